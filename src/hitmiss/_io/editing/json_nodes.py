"""The places of the values in a JSON text, and splices that change them in the text's own layout."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from hitmiss._io.editing.edits import Splice

GAP = re.compile(r"[\s,:]*")
# It only finds where a value ends, so it keeps no object, however large the document is.
scan = json.JSONDecoder(object_pairs_hook=len).raw_decode


class Literal(str):
    """JSON text that is written as it is, such as a number with its trailing zeros."""


class Node:
    """A value in a valid document. In an object, `key` is its name, and `head` is where that name starts."""

    def __init__(self, text: str, start: int, end: int, key: str | None = None, head: int | None = None):
        self.text, self.start, self.end, self.key = text, start, end, key
        self.head = start if head is None else head

    @classmethod
    def root(cls, text: str) -> "Node":
        return cls(text, len(text) - len(text.lstrip()), len(text.rstrip()))

    @property
    def source(self) -> str:
        return self.text[self.start : self.end]

    @property
    def is_object(self) -> bool:
        return self.text[self.start] == "{"

    @property
    def is_array(self) -> bool:
        return self.text[self.start] == "["

    @cached_property
    def children(self) -> list["Node"]:
        if not (self.is_object or self.is_array):
            return []
        return list(nodes_between(self.text, self.start + 1, self.end - 1, self.is_object))

    @cached_property
    def members(self) -> dict[str, "Node"]:
        return {child.key: child for child in self.children if child.key is not None}

    @property
    def separator(self) -> str:
        """What stands between two children."""
        if len(self.children) > 1:
            return self.text[self.children[0].end : self.children[1].head]
        indent = self.text[self.start + 1 : self.children[0].head] if self.children else ""
        return "," + (indent or " ")

    def replaced(self, value: Any, example: "Node | None" = None) -> Splice:
        return Splice(self.start, self.end, dumped(value, example or self))

    def rearranged(self, removed: Collection[int] = (), added: Sequence[Any] | dict[str, Any] = ()) -> list[Splice]:
        """Removes the children at these places, and appends others that are laid out like the last one."""
        children = self.children
        first_kept = next((place for place in range(len(children)) if place not in removed), len(children))
        splices = []
        for place in removed:
            if place > first_kept:
                splices.append(Splice(children[place - 1].end, children[place].end))
            else:
                is_last = place == len(children) - 1
                splices.append(
                    Splice(children[place].head, children[place].end if is_last else children[place + 1].head)
                )
        if added:
            end = children[-1].end if children else self.start + 1
            lead = self.separator if first_kept < len(children) else ""
            splices.append(Splice(end, end, lead + dumped_children(added, self)))
        return splices

    def updated(self, fields: dict[str, Any], removed: Collection[str] = ()) -> list[Splice]:
        """Sets, adds and removes the members of an object."""
        splices = [self.members[key].replaced(value) for key, value in fields.items() if key in self.members]
        places = [place for place, child in enumerate(self.children) if child.key in removed]
        return splices + self.rearranged(places, {key: fields[key] for key in fields if key not in self.members})


def nodes_between(text: str, start: int, end: int, have_keys: bool) -> Iterator[Node]:
    while (start := after_gap(text, start)) < end:
        key, head = None, start
        if have_keys:
            key, start = scan(text, start)
            start = after_gap(text, start)
        node = Node(text, start, scan(text, start)[1], key, head)
        yield node
        start = node.end


def after_gap(text: str, start: int) -> int:
    gap = GAP.match(text, start)
    assert gap is not None
    return gap.end()


def dumped(value: Any, example: Node | None) -> str:
    """With the line breaks and spaces of the example. A text of ASCII stays one."""
    if isinstance(value, Literal):
        return value
    if not isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=example is None or example.text.isascii())
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    if value and example and example.children and example.text[example.start] == opening:
        opening = example.text[example.start : example.children[0].head]
        closing = example.text[example.children[-1].end : example.end]
    return opening + dumped_children(value, example) + closing


def dumped_children(values: Sequence[Any] | dict[str, Any], example: Node | None) -> str:
    separator = example.separator if example else ", "
    last = example.children[-1] if example and example.children else None
    if not isinstance(values, dict):
        return separator.join(dumped(value, last or example) for value in values)
    colon = ": "
    if last and last.key is not None:
        colon = last.text[scan(last.text, last.head)[1] : last.start]
    members = example.members if example else {}
    return separator.join(dumped(key, last) + colon + dumped(values[key], members.get(key, last)) for key in values)
