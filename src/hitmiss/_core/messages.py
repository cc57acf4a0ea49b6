"""What is said when input is refused, or accepted with a warning."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import NamedTuple

from hitmiss._core.keywords import in_python


class InputError(ValueError):
    """The input cannot be evaluated. The message gives the place, the cause and a remedy.

    `str(error)` names Python's keywords. `error.message` names the command's options instead, so it is the one to
    print in the command, or to put into a note or another error.

    Parameters
    ----------
    message : str
        What is wrong, written with the command's options.

    Examples
    --------
    >>> try:
    ...     hitmiss.classify(["spam", "ham"], scores=[0.9, 0.2])
    ... except hitmiss.InputError as error:
    ...     print("positive=" in str(error), "--positive" in error.message)
    True True
    """

    __module__ = "hitmiss"

    def __init__(self, message: str = ""):
        self.message = str(message)
        super().__init__(in_python(self.message))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.message,), vars(self)


class Note(NamedTuple):
    """Something the reader should know before trusting the numbers."""

    code: str
    message: str


def joined_notes(parts: Sequence[Sequence[Note]]) -> tuple[Note, ...]:
    """Of the parts of one evaluation. A class is unknown to the whole only if it is to every part."""
    every = dict.fromkeys(note for notes in parts for note in notes)
    return tuple(note for note in every if note.code != "unknown_class" or all(note in notes for notes in parts))


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(values: Iterable[object], most: int = 3) -> str:
    """A few examples: 'a', 'b', 'c' and 12 more."""
    every = list(values)
    shown = ", ".join(map(quoted, every[:most]))
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def close_matches(name: str, known: Sequence[str]) -> list[str]:
    from difflib import get_close_matches

    return get_close_matches(name, known)


def suggest(name: str, known: Sequence[str]) -> str:
    if near := close_matches(name, known):
        return f"Did you mean {' or '.join(map(quoted, near))}?"
    return f"Known: {some(known, 12) or 'none'}."


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def amount(value: float) -> str:
    """A count, or a sum of weights."""
    if value == round(value) or abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def percentage(share: float, digits: int = 0) -> str:
    """Never 0% or 100% unless it is exactly that."""
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 8:
        digits += 1
    return f"{100 * share:.{digits}f}%"


def counted(count: float, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith(("s", "x", "ch")) else "s"
    return f"{amount(count)} {noun}{ending}"


def as_switch(value: object, option: str) -> bool:
    if not (value is None or isinstance(value, Integral) or getattr(value, "ndim", None) == 0):
        raise InputError(f"{option} is True or False, but got the type {type(value).__name__}.")
    return bool(value)


def require_fraction(value: float, option: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        given = value if isinstance(value, Real) else f"the {type(value).__name__} {quoted(value)}"
        raise InputError(f"{option} must lie between 0 and 1, such as 0.95 for 95%, but is {given}.")
