"""A pool is read by the readers of test sets, whose messages may advise options that a pick does not have."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from itertools import takewhile

from hitmiss._core.keywords import OPTION
from hitmiss._core.messages import InputError, Note
from hitmiss._picking.request import Request

OWN_OPTIONS = {"id", "images", "threshold", *(field.name.replace("_", "-") for field in fields(Request))}
SENTENCE_BREAK = re.compile(r"(?<=\.) (?=[A-Z])")
CLAUSE_BREAK = re.compile(r"(?=[,;] (?:or|and)\b)")


@contextmanager
def only_usable_remedies(notes: list[Note]) -> Iterator[None]:
    """Cuts the others from a refusal that is raised in the block, and from these notes."""
    try:
        yield
    except InputError as refusal:
        raise InputError(usable_message(refusal.message)) from None
    notes[:] = [note._replace(message=usable_message(note.message)) for note in notes]


def usable_message(message: str) -> str:
    cause, *remedies = SENTENCE_BREAK.split(message)
    return " ".join([cause, *filter(None, map(usable_part, remedies))])


def usable_part(remedy: str) -> str:
    """The clauses before the first that names a foreign option: `Add them, or give --shape.` becomes `Add them.`"""
    if is_usable(remedy):
        return remedy
    clauses = "".join(takewhile(is_usable, CLAUSE_BREAK.split(remedy)))
    return f"{clauses}." if clauses else ""


def is_usable(text: str) -> bool:
    return set(re.findall(OPTION, text)) <= OWN_OPTIONS
