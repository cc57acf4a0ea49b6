"""What is said when input is refused, or accepted with a warning."""

from collections.abc import Iterable, Sequence
from numbers import Real

from hitmiss._options import Subject
from hitmiss._options.option import for_command, for_python

FALSE_POSITIVES, BY_IMAGE = "false alarms", "picture"  # as values of the JSON


class InputError(ValueError):
    """The input cannot be evaluated. The message gives the place, the cause and a remedy.

    `str(error)` names Python's keywords. `error.message` names the command's options instead.

    Parameters
    ----------
    message : str
        What is wrong.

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
        self._text = str(message)
        self.message = for_command(self._text)
        super().__init__(for_python(self._text))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._text,), vars(self)


def unworded(refusal: InputError) -> str:
    """The message with its references to options, to put into a note or another error."""
    return refusal._text


class Note:
    """Something the reader should know before trusting the numbers. `text` may refer to options."""

    def __init__(self, code: str, text: str):
        self.code, self.text, self.message = code, text, for_command(text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Note) and (self.code, self.message) == (other.code, other.message)

    def __hash__(self) -> int:
        return hash((self.code, self.message))

    def _asdict(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


def joined_notes(parts: Sequence[Sequence[Note]]) -> tuple[Note, ...]:
    """The notes of merged parts. A class is unknown to the whole only if it is unknown to every part."""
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


def plural(noun: str) -> str:
    """The plural of one of the package's own nouns. Users' words are never inflected."""
    return f"{noun}es" if noun.endswith(("s", "x", "ch")) else f"{noun}s"


def counted(count: float, noun: str) -> str:
    return f"{amount(count)} {noun if count == 1 else plural(noun)}"


def require_fraction(value: float, option: Subject) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        given = value if isinstance(value, Real) else f"the {type(value).__name__} {quoted(value)}"
        raise InputError(f"{option} must lie between 0 and 1, such as 0.95 for 95%, but is {given}.")


def term_for(key: str) -> str:
    """The field's term for a value of the JSON. Two were released in other words, and programs rely on those."""
    return {FALSE_POSITIVES: "false positives", BY_IMAGE: "image"}.get(key, key)
