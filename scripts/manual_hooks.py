"""MkDocs hooks that make a site of the manual, whose Markdown is written to be read in the repository too."""

import functools
import inspect
import re
from pathlib import Path

from mkdocs.structure.files import File

import hitmiss
from hitmiss._options.table import ANALYSIS_KEYWORDS, COMMANDS, Options

ROOT = Path(__file__).parent.parent
FILES_OUTSIDE_DOCS = {
    "index.md": "README.md",
    "CHANGELOG.md": "CHANGELOG.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "examples/tour.ipynb": "examples/tour.ipynb",
}


def on_files(files, config):
    for address, path in FILES_OUTSIDE_DOCS.items():
        files.append(File.generated(config, address, abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown, **_):
    markdown = re.sub(r"\]\((docs|\.\.)/", "](", markdown)  # on the site, all pages lie in one folder
    markdown = markdown.replace("](README.md", "](index.md")
    markdown = re.sub(r"^```(\w+) (\S+)$", r'```\1 title="\2"', markdown, flags=re.M)
    for marker, render in {"<!-- commands -->": commands, "<!-- options -->": options, "<!-- api -->": api}.items():
        if marker in markdown:
            markdown = markdown.replace(marker, "\n".join(render()))
    return markdown


def api():
    for name in sorted(hitmiss.__all__, key=lambda name: (name[0].isupper(), name.lower())):
        yield f"::: hitmiss.{name}\n"


def escaped(text):
    return text.replace("<", "&lt;").replace("_", r"\_")


def usage_of(option):
    value = option.placeholder or "|".join(option.choices or ())
    return f"{option.flag} {value}".strip()


def commands():
    yield "| command | does | arguments |\n|---|---|---|"
    for name, command in COMMANDS.items():
        names = [f"[{each.placeholder}]" if each.nargs == "?" else each.placeholder for each in command.arguments]
        required = [usage_of(option) for option in Options.table() if name in option.required]
        arguments = "<br>".join(f"`{each.placeholder}`: {escaped(each.help)}" for each in command.arguments)
        yield f"| `{' '.join([name, *names, *required])}` | {command.summary} | {arguments} |"


def commands_that_take(option):
    taking = [name for name in COMMANDS if name in option.commands]
    others = [name for name in COMMANDS if name not in option.commands]
    if len(others) < len(taking):
        return f"all but {', '.join(others)}" if others else "all"
    return ", ".join(taking)


@functools.cache
def python_keywords():
    owners = [hitmiss, hitmiss.Evaluation]
    members = [getattr(owner, name) for owner in owners for name in dir(owner) if not name.startswith("_")]
    functions = [each for each in members if inspect.isfunction(each) or each is hitmiss.Counts]
    return {name for each in functions for name in inspect.signature(each).parameters} | set(ANALYSIS_KEYWORDS)


def python_of(option):
    """The option's spelling in Python, or nothing if only the command has it."""
    if option.name in python_keywords():
        return f"`{option.name}=`"
    return f"`{option.python.replace('{}', '...')}`" if option.python else ""


def options():
    rows = [option for option in Options.table() if option.flag]
    for section in dict.fromkeys(option.section for option in rows):
        yield f"\n## {section[0].upper()}{section[1:]}\n"
        yield "| option, and in Python | meaning | commands |\n|---|---|---|"
        for option in rows:
            if option.section == section:
                meaning = f"{option.help} (default: {option.default:,})" if option.default else option.help
                names = f"`{usage_of(option)}`<br>{python_of(option)}"
                yield f"| {names} | {escaped(meaning)} | {commands_that_take(option)} |"
