"""Small side files: thresholds, class maps, class names and image lists."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hitmiss._core import limits
from hitmiss._core.labels import ClassFilter, class_name
from hitmiss._core.problems import InputError, quoted
from hitmiss._io.columns import class_names, text_of
from hitmiss._io.files import PathLike, Reading, lines_of, shown

MAP_HEADINGS = {
    "from",
    "to",
    "old",
    "new",
    "source",
    "target",
    "class",
    "label",
    "name",
    "original",
    "mapped",
    "merged",
}


def require_shallow(data: bytes, name: str) -> None:
    """Parsers recurse, so measure the nesting first."""
    if data.count(b"[") + data.count(b"{") <= limits.NESTING:
        return
    plain = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, bytes(set(range(256)) - set(b'"[]{}')))
    marks = np.frombuffer(plain, np.uint8)
    outside = marks[~np.logical_xor.accumulate(marks == ord('"')) & (marks != ord('"'))]
    steps = np.isin(outside, list(b"[{")).view(np.int8) * np.int8(2) - np.int8(1)
    depth = 0
    for start in range(0, len(steps), 2**20):
        depths = depth + np.cumsum(steps[start : start + 2**20])
        if depths.max() > limits.NESTING:
            raise InputError(f"{name} is nested more than {limits.NESTING} levels deep, which is the limit.")
        depth = depths[-1]


def parse_json(data: bytes, name: str) -> Any:
    require_shallow(data, name)
    try:
        return json.loads(data)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}. Check that it was written to the end.") from None


def read_thresholds(path: PathLike) -> Mapping[str, Any]:
    if not os.path.exists(path):
        raise InputError(f"--threshold {quoted(path)} is neither a number, such as 0.5, nor a file of thresholds.")
    found = parse_json(Reading().text(path).encode(), shown(path))
    if not isinstance(found, dict):
        raise InputError(f'{shown(path)} must give a threshold for each class, as in {{"cat": 0.4, "dog": 0.6}}.')
    return found


def class_filter(
    class_map: PathLike | Mapping[Any, Any] | None, only: Any, exclude: Any, reading: Reading
) -> ClassFilter:
    pairs = (
        class_map.items()
        if isinstance(class_map, Mapping)
        else ()
        if class_map is None
        else read_pairs(class_map, reading)
    )
    renames: dict[str, str] = {}
    for old, new in ((class_name(text_of(old)), class_name(text_of(new))) for old, new in pairs):
        if renames.setdefault(old, new) != new or not (old and new):
            raise InputError(
                f"The class map must give {quoted(old)} exactly one new name. Drop classes with --exclude."
            )
    kept = None if only is None else class_names(only, "--only")
    return ClassFilter(renames, kept, () if exclude is None else class_names(exclude, "--exclude"))


def read_pairs(path: PathLike, reading: Reading) -> Iterable[tuple[Any, Any]]:
    """A two-column table, whose header is optional."""
    from hitmiss._io.tables import header_key, read_table

    table = read_table(path, reading)
    rows = [[cell for cell in row if cell and str(cell).strip()] for row in (table.header, *table.frame.rows())]
    if wrong := [row for row in rows if len(row) != 2]:
        raise InputError(
            f"{table.name} must have two columns, the old name and the new, but has the row {quoted(wrong[0])}."
        )
    has_header = all(set(header_key(cell).split("_")) <= MAP_HEADINGS for cell in rows[0])
    return [(old, new) for old, new in rows[has_header:]]


def read_names(source: PathLike | Mapping[Any, Any] | Iterable[Any], reading: Reading) -> dict[str, str]:
    """Class names by number, from a YOLO data.yaml, a file of one name a line, a list or a dict."""
    names: Any = source
    if isinstance(source, str | os.PathLike):
        text = reading.text(source)
        names = (
            yaml_names(text, shown(source))
            if Path(source).suffix.lower() in (".yaml", ".yml")
            else lines_of(text.rstrip())
        )
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {class_name(number): class_name(name) for number, name in pairs if str(name).strip()}


def yaml_names(text: str, name: str) -> Any:
    import yaml

    require_shallow(text.encode(), name)
    try:
        document = yaml.load(text, yaml.BaseLoader)  # all text: a class called "no" or "007" keeps its spelling
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    names = document.get("names") if isinstance(document, dict) else None
    if not isinstance(names, list | dict) or not all(
        isinstance(x, str) for x in (names.values() if isinstance(names, dict) else names)
    ):
        raise InputError(f"{name} has no list of class names. Add one, as in `names: [cat, dog]`.")
    return names


def read_list(source: PathLike | Iterable[Any], reading: Reading) -> list[str]:
    lines = lines_of(reading.text(source)) if isinstance(source, str | os.PathLike) else map(text_of, source)
    return [line.strip() for line in lines if line.strip()]
