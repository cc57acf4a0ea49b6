"""JSON and XML, with their depth and size checked before a parser recurses into them."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core import limits
from hitmiss._core.messages import InputError
from hitmiss._io.columns import number_or_nan

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

CHUNK = 2**22
NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def require_shallow(data: bytes, name: str) -> None:
    depth, in_string, escape = 0, False, b""
    for start in range(0, len(data), CHUNK):
        chunk = (escape + data[start : start + CHUNK]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if chunk.endswith(b"\\") else b""
        marks = np.frombuffer(chunk.translate(None, NOT_STRUCTURE), np.uint8)
        if not marks.size:
            continue
        is_quote = marks == ord('"')
        inside = np.logical_xor.accumulate(is_quote) ^ in_string
        brackets = marks[~inside & ~is_quote]
        depths = depth + np.cumsum(np.where((brackets == ord("[")) | (brackets == ord("{")), 1, -1))
        if depths.max(initial=0) > limits.NESTING:
            raise InputError(f"{name} is nested more than {limits.NESTING} levels deep, which is the limit.")
        depth, in_string = depths[-1] if depths.size else depth, inside[-1]


def parse_json(data: bytes, name: str) -> Any:
    require_shallow(data, name)
    try:
        return json.loads(data)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}. Check that it was written to the end.") from None


def parse_xml(text: str, name: str, root_tag: str, title: str) -> "Element":
    from xml.etree import ElementTree

    if "<!ENTITY" in text:
        raise InputError(f"{name} declares XML entities, which are not expanded. Remove the declarations.")
    if text.count("<") > limits.XML_TAGS:
        raise InputError(f"{name} has more than the limit of {limits.XML_TAGS:,} tags. Split it, or export COCO JSON.")
    try:
        root = ElementTree.fromstring(text.strip() or f"<{root_tag}/>")
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{name} is not valid XML: {error}. Fix the file.") from None
    if root.tag != root_tag:
        raise InputError(f"{name} is not {title}: it must hold one <{root_tag}>.")
    return root


def number_in(text: str | None) -> float:
    """NaN where there is none. Some tools write a decimal comma."""
    return number_or_nan((text or "").replace(",", "."))
