"""What is known of one option, and how a message refers to it.

`f"Name it with {Options.positive}."` holds both the flag and the keyword. `for_command` or `for_python` picks one when
the message is shown.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar, overload

Value = TypeVar("Value")

# Neither a path nor a quoted label can hold a NUL, so users' text is never taken for a reference.
EDGE, DIVIDER = "\0\1", "\0\2"


def either(in_command: str, in_python: str) -> str:
    """A piece of a message that is worded in two ways."""
    return f"{EDGE}{in_command}{DIVIDER}{in_python}{EDGE}"


def for_command(message: str) -> str:
    return "".join(piece.split(DIVIDER)[0] for piece in message.split(EDGE))


def for_python(message: str) -> str:
    return "".join(piece.split(DIVIDER)[-1] for piece in message.split(EDGE))


def flags_in(message: str) -> set[str]:
    """The flags of the options that a message refers to."""
    words = (word for reference in message.split(EDGE)[1::2] for word in for_command(reference).split())
    return {word for word in words if word.startswith("--")}


class Role(Enum):
    READING = auto()  # says how the input is read, and is saved with the evaluation
    RUNNING = auto()  # also goes with the input, but is not saved
    ANALYSIS = auto()  # asks something of an evaluation: a keyword of `to_dict`, `explain`, `charts` and `report`
    PRINTING = auto()
    WRITING = auto()  # names a file to write, or shapes one


class Reads(Enum):
    """What an option's value may name. No output may overwrite it, or land where it would be read next time."""

    FILE = auto()
    IMAGES = auto()  # a folder of them
    LABELS = auto()  # a file, a folder or a glob of labels or predictions


class Section(NamedTuple):
    """A heading in `--help`, and what the options under it have in common."""

    title: str
    role: Role
    commands: Collection[str] = ()


class Option(Generic[Value]):
    """A row of the table. On the class `Options` it is the row itself; on an instance, the option's value.

    `usage` is the flag and its placeholder, as in "--top-k K". A flag with no placeholder and no choices is a switch.
    `parse` turns the command's text into the value. `gather` says what becomes of repeats: a list, or one dict.
    `python` spells the option in a message where that is not `name=`; "{}" stands for its value.
    `required` lists the commands that cannot do without it.
    `writes` is set for an output, and lists the suffixes that it creates if it is a folder.
    """

    name: str

    def __init__(
        self,
        section: Section,
        usage: str = "",
        help: str = "",
        parse: Callable[[str], object] = str,
        *,
        commands: Collection[str] | None = None,
        default: object = None,
        choices: tuple[object, ...] | None = None,
        gather: type[list[Any]] | type[dict[str, Any]] | None = None,
        required: Collection[str] = (),
        python: str = "",
        reads: Reads | None = None,
        writes: tuple[str, ...] | None = None,
    ):
        self.flag, _, self.placeholder = usage.partition(" ")
        self.is_switch = bool(self.flag) and not self.placeholder and not choices
        self.section, self.role, self.help, self.parse = section.title, section.role, help, parse
        self.commands = section.commands if commands is None else commands
        self.default = False if self.is_switch and default is None else default
        self.choices, self.gather, self.required = choices, gather, required
        self.python, self.reads, self.writes = python, reads, writes

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @overload
    def __get__(self, values: None, owner: type) -> Self: ...
    @overload
    def __get__(self, values: "OptionValues", owner: type) -> Value: ...
    def __get__(self, values: "OptionValues | None", owner: type) -> Any:
        return self if values is None else values.given.get(self.name, self.default)

    def __str__(self) -> str:
        in_python = self.python.replace("{}", "...") or f"{self.name}={'True' if self.is_switch else ''}"
        return either(self.flag or in_python, in_python)

    @property
    def subject(self) -> str:
        """For a message about the option's value, where `logits=True` would mislead."""
        return either(self.flag, f"{self.name}=") if self.is_switch else str(self)

    def __call__(self, value: object) -> str:
        """A reference to the option with a value. A user's text must be quoted first."""
        in_python = f'"{value}"' if isinstance(value, str) and value[0] not in "'\"" else str(value)
        return either(f"{self.flag} {value}", (self.python or f"{self.name}={{}}").replace("{}", in_python))


Subject: TypeAlias = str | Option[Any]  # what a message is about


class OptionValues:
    """The values that were given, by the options' names. None stands for one that was not given."""

    def __init__(self, given: Mapping[str, Any] = {}, /, **more: Any):
        self.given: Mapping[str, Any] = {name: value for name, value in {**given, **more}.items() if value is not None}

    def __getitem__(self, option: Option[Value]) -> Value:
        return option.__get__(self, type(self))

    def __contains__(self, option: Option[Any]) -> bool:
        return option.name in self.given

    def replace(self, **changes: Any) -> Self:
        return type(self)(self.given, **changes)

    def without(self, *options: Option[Any]) -> Self:
        return self.replace(**{option.name: None for option in options})

    @classmethod
    def table(cls) -> Iterator[Option[Any]]:
        return (row for base in reversed(cls.__mro__) for row in vars(base).values() if isinstance(row, Option))

    @classmethod
    def named(cls, name: str) -> Option[Any]:
        return getattr(cls, name)

    def stated(self, *roles: Role) -> dict[Option[Any], Any]:
        """The given options that have one of these roles, or any role."""
        return {row: self[row] for row in self.table() if row in self and (row.role in roles or not roles)}
