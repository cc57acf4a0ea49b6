"""Small side files: thresholds, class maps, class names, image lists, and what a data set says of its keypoints."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter, class_name, encodable
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.columns import as_vector, class_names, text_of
from hitmiss._io.files import PathLike, Reading, is_path, lines_of, shown
from hitmiss._io.nested_text import parse_json, require_shallow
from hitmiss._options import Options

OLD, NEW = {"from", "old", "source", "original"}, {"to", "new", "target", "mapped", "merged"}
HEADING_WORDS = frozenset({*OLD, *NEW, "class", "label", "name"})
YAML_SUFFIXES = (".yaml", ".yml")
GAP = r"[\s,;:]+"
# A name and three levels, in either order. A class number may come first.
COLOUR_ROW = re.compile(
    rf"((?P<id>\d+){GAP})??((?P<before>[^\W\d][^,;:\t]*?){GAP})?(?P<levels>\d{{1,3}}({GAP}\d{{1,3}}){{2}})({GAP}(?P<after>\D.*?))?[,;:]*"
)


def read_class_map(source: Any, reading: Reading) -> dict[str, str]:
    if is_path(source) and os.fspath(source).lower().endswith(".json"):
        source = parse_json(reading.text(source).encode(), shown(source))
        if not isinstance(source, dict):
            raise InputError('A class map in JSON is one object, as in {"truck": "car"}.')
    pairs = source.items() if isinstance(source, Mapping) else source
    if not isinstance(source, Mapping | list | tuple):
        pairs = pairs_in_table(source, reading)
    renames: dict[str, str] = {}
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InputError(f"The class map must hold pairs of an old name and a new one, but has {quoted(pair)}.")
        old, new = (class_name(text_of(name)) for name in pair)
        if renames.setdefault(old, new) != new or not (old and new):
            raise InputError(
                f"The class map must give {quoted(old)} exactly one new name. Drop classes with {Options.exclude}."
            )
    return renames


def pairs_in_table(source: Any, reading: Reading) -> Iterable[Any]:
    """The header is optional, so in a file it may be the first pair."""
    from hitmiss._io.tables import Expected, header_key, read_table

    table = read_table(source, reading, Expected(HEADING_WORDS, header_is_optional=True))
    words = {name: set(header_key(name).split("_")) for name in table.names}
    old, new = ([name for name in words if words[name] & side and words[name] <= HEADING_WORDS] for side in (OLD, NEW))
    if len(old) == len(new) == 1 and old != new:
        return zip(table.texts(old[0]).texts(), table.texts(new[0]).texts(), strict=True)
    rows = [[cell for cell in map(text_of, row) if cell.strip()] for row in (table.header, *table.frame.rows())]
    has_header = not is_path(source) or all(used <= HEADING_WORDS for used in words.values())
    for place, row in enumerate(rows, -1):
        if len(row) != 2:
            where = table.locate(place) if place >= 0 else f"{table.name}, row {table.first_line - 1}"
            raise InputError(f"{where}: a class map needs two columns, the old name and the new, not {quoted(row)}.")
    return rows[has_header:]


def read_thresholds(path: PathLike) -> Mapping[str, Any]:
    if not os.path.exists(path):
        raise InputError(
            f"{Options.threshold(quoted(path))} is neither a number, such as 0.5, nor a file of thresholds."
        )
    found = parse_json(Reading().text(path).encode(), shown(path))
    if not isinstance(found, dict):
        raise InputError(f'{shown(path)} must give a threshold for each class, as in {{"cat": 0.4, "dog": 0.6}}.')
    return found


def class_filter(options: Options, reading: Reading) -> ClassFilter:
    return ClassFilter(
        {} if options.class_map is None else read_class_map(options.class_map, reading),
        None if options.only is None else class_names(options.only, Options.only),
        () if options.exclude is None else class_names(options.exclude, Options.exclude),
    )


def read_names(source: PathLike | Mapping[Any, Any] | Iterable[Any], reading: Reading) -> dict[str, str]:
    """Class names by number, from a YOLO data.yaml, JSON, a file of one name a line, a list or a dict."""
    names: Any = source
    if is_path(source):
        text, suffix = reading.text(source), Path(source).suffix.lower()
        read = {".yaml": yaml_names, ".yml": yaml_names, ".json": json_names}.get(suffix)
        names = read(text, shown(source)) if read else colour_table(text) or lines_of(text)
    return names_by_number(names)


def colour_table(text: str) -> dict[str, str] | None:
    """Names by colour, from lines that each hold a name and red, green and blue, perhaps under a header."""
    lines = [line for line in lines_of(text) if line.strip(" ,;\t") and not line.startswith("#")]
    rows = [COLOUR_ROW.fullmatch(line.strip().replace('"', "")) for line in lines]
    found = list(filter(None, rows))
    if len(found) < 2 or not all(rows[1:]):
        return None
    header = re.findall(r"[a-z]+", "" if rows[0] else lines[0].casefold())
    order = [word[0] for word in header if word in ("r", "g", "b", "red", "green", "blue")]
    order = order if sorted(order) == ["b", "g", "r"] else ["r", "g", "b"]
    names = {}
    for row in found:
        levels = dict(zip(order, map(int, re.findall(r"\d+", row["levels"])), strict=True))
        if max(levels.values()) > 255 or not (row["before"] or row["after"]):
            return None
        names["#{r:02x}{g:02x}{b:02x}".format(**levels)] = row["before"] or row["after"]
    ids = [row["id"] for row in found]
    if all(ids) and ids != list(map(str, range(len(ids)))):  # or else a class's number is its row's
        names |= {row["id"]: row["before"] or row["after"] for row in found}
    return names


def names_by_number(names: Mapping[Any, Any] | Iterable[Any]) -> dict[str, str]:
    pairs = names.items() if isinstance(names, Mapping) else enumerate(as_vector(names, "names"))
    found = {class_name(number): class_name(name) for number, name in pairs if text_of(name).strip()}
    if not found:
        raise InputError(f"{Options.names} holds no name. Write one a line, in the order of the class numbers.")
    return found


def yaml_document(text: str, name: str) -> dict[str, Any]:
    import yaml

    require_shallow(text.encode(), name)
    try:
        document = yaml.load(text, yaml.BaseLoader)  # all text: a class called "no" or "007" keeps its spelling
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{name} is not valid YAML: {' '.join(str(error).split())}") from None
    return document if isinstance(document, dict) else {}


def yaml_names(text: str, name: str) -> Any:
    return checked_names(yaml_document(text, name).get("names"), name, "`names: [cat, dog]`")


def keypoint_numbers(document: Mapping[str, Any], name: str) -> int | None:
    """How many numbers a YOLO row spends on keypoints, by the `kpt_shape` of a data.yaml."""
    match document.get("kpt_shape"):
        case None | "":
            return None
        case [str(points), "2" | "3" as each] if points.isdecimal() and len(points) < 6:
            return int(points) * int(each)
    raise InputError(f"{name}: kpt_shape must be the number of keypoints, then 2 or 3, as in `kpt_shape: [17, 3]`.")


def read_keypoint_numbers(source: object, reading: Reading) -> int | None:
    """From whatever was given as the class names, if that is a data.yaml."""
    if not is_path(source) or Path(source).suffix.lower() not in YAML_SUFFIXES:
        return None
    return keypoint_numbers(yaml_document(reading.text(source), shown(source)), shown(source))


def json_names(text: str, name: str) -> Any:
    document = parse_json(text.encode(), name)
    names = document.get("id2label", document) if isinstance(document, dict) else document
    return checked_names(names, name, '["cat", "dog"] or {"0": "cat", "1": "dog"}')


def checked_names(names: Any, name: str, example: str) -> Any:
    listed = list(names.values()) if isinstance(names, dict) else names
    if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
        raise InputError(f"{name} has no list of class names. Add one, as in {example}.")
    return names


def read_list(source: PathLike | Iterable[Any], reading: Reading) -> list[str]:
    if is_path(source):
        lines = lines_of(reading.text(source))
    else:
        lines = list(map(text_of, as_vector(list(source) if isinstance(source, set) else source, "only_images")))
    return [line.strip() for line in lines if line.strip()]


class KeypointFacts(Frozen):
    count: int
    names: tuple[str, ...] = ()
    limbs: tuple[tuple[int, int], ...] = ()  # pairs of points, from 0
    mirror: tuple[int, ...] = ()  # by point: the same point on the other side of the body
    sigmas: tuple[float, ...] = ()


class PoseYaml(msgspec.Struct):
    kpt_shape: tuple[int, int]
    flip_idx: tuple[int, ...] = ()
    kpt_names: dict[str, tuple[str, ...]] | tuple[str, ...] = ()  # by class number, or for all classes
    kpt_oks_sigmas: tuple[float, ...] = ()


def read_facts(source: object, reading: Reading) -> KeypointFacts | None:
    """From whatever was given as the class names, if that is a data.yaml."""
    if not is_path(source) or Path(source).suffix.lower() not in YAML_SUFFIXES:
        return None
    return facts_of_yaml(yaml_document(reading.text(source), shown(source)), shown(source))


def facts_of_yaml(document: Mapping[str, Any], name: str) -> KeypointFacts | None:
    if not keypoint_numbers(document, name):
        return None
    try:
        stated = msgspec.convert({key: value for key, value in document.items() if value}, PoseYaml, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} does not describe its keypoints properly: {error}. Fix that entry.") from None
    lists = set(stated.kpt_names.values()) if isinstance(stated.kpt_names, dict) else {stated.kpt_names}
    names = lists.pop() if len(lists) == 1 else ()
    return KeypointFacts(stated.kpt_shape[0], names, (), stated.flip_idx, stated.kpt_oks_sigmas)


def facts_of_category(names: object, skeleton: object) -> KeypointFacts | None:
    """They serve only to name and to draw the points, so a list that makes no sense is passed over."""
    if not isinstance(names, Sequence) or isinstance(names, str) or not names:
        return None
    try:
        limbs = msgspec.convert(skeleton, list[tuple[int, int]])
    except msgspec.ValidationError:
        limbs = []
    first = 0 if any(0 in limb for limb in limbs) else 1  # COCO counts the points from 1, and some tools from 0
    return KeypointFacts(
        len(names),
        tuple(encodable(str(name)) for name in names),
        tuple((start - first, end - first) for start, end in limbs),
    )
