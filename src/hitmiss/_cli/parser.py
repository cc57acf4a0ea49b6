"""The command line's parser and `--help`, both built from the table of options."""

import argparse
from typing import Any, NoReturn

from hitmiss._core.messages import InputError, capitalised, suggest
from hitmiss._options import Option, Options
from hitmiss._options.table import COMMANDS
from hitmiss._version import __version__


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any):
        # An abbreviation that works today would break when a later release adds an option.
        super().__init__(**settings, allow_abbrev=False, argument_default=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{capitalised(message)}. See {self.prog} --help.")


class GatherDicts(argparse.Action):
    def __call__(self, parser: object, given: argparse.Namespace, values: Any, option: str | None = None) -> None:
        setattr(given, self.dest, getattr(given, self.dest, {}) | values)


def parse(arguments: list[str]) -> tuple[str, Options]:
    """The command, and the options that were given."""
    parser = Parser(prog="hitmiss", description="Evaluate classifiers and object detectors.")
    parser.add_argument("--version", action="version", version=f"hitmiss {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        summary = COMMANDS[name].summary
        subparser = commands.add_parser(name, help=summary, description=f"{capitalised(summary)}.")
        if name in arguments[:1]:
            add_arguments(subparser, name)
    found, unknown = parser.parse_known_args(arguments or ["--help"])
    given = vars(found)
    command = given.pop("command")
    if unknown:
        raise InputError(f"hitmiss {command} does not take {unknown[0]!r}. {remedy_for(unknown[0], command)}")
    return command, Options(given)


def options_of(command: str) -> list[Option[Any]]:
    return [option for option in Options.table() if option.flag and command in option.commands]


def add_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    positional = COMMANDS[command].arguments
    options = options_of(command)
    names = [f"[{each.placeholder}]" if each.nargs == "?" else each.placeholder for each in positional]
    required = [f"{option.flag} {option.placeholder}" for option in options if command in option.required]
    parser.usage = " ".join(["%(prog)s", *names, *required, "[options]"])
    for option, placeholder, help, nargs in positional:
        action = "store" if nargs in (None, "?") else "extend"
        parser.add_argument(option.name, metavar=placeholder, help=help, nargs=nargs, action=action)
    sections = {title: parser.add_argument_group(title) for title in dict.fromkeys(x.section for x in options)}
    for option in options:
        help = f"{option.help} (default: {option.default:,})" if option.default else option.help
        sections[option.section].add_argument(option.flag, dest=option.name, help=help, **parsing_of(option, command))


def parsing_of(option: Option[Any], command: str) -> dict[str, Any]:
    if option.is_switch:
        return {"action": "store_true"}
    return {
        "action": GatherDicts if option.gather is dict else "append" if option.gather else "store",
        "metavar": option.placeholder or None,
        "type": option.parse,
        "choices": option.choices,
        "required": command in option.required,
    }


def remedy_for(unknown: str, command: str) -> str:
    flag = unknown.partition("=")[0]
    if other := next((option for option in Options.table() if option.flag == flag), None):
        why = COMMANDS[command].limit if "show" in other.commands else ""
        return f"That {why}is for {', '.join(name for name in COMMANDS if name in other.commands)}."
    near = suggest(flag, ["--help", *(option.flag for option in options_of(command))]) if flag.startswith("-") else ""
    return near if near.startswith("Did") else f"See hitmiss {command} --help."
