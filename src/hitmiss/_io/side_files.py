"""Small side files: thresholds, class filters, class names and image lists."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hitmiss._core.labels import ClassFilter, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.class_maps import read_class_map
from hitmiss._io.columns import as_vector, class_names, text_of
from hitmiss._io.files import PathLike, Reading, is_path, lines_of, shown
from hitmiss._io.json_text import parse_json, require_shallow
from hitmiss._options import Options

YAML_SUFFIXES = (".yaml", ".yml")
GAP = r"[\s,;:]+"
# A name and three levels, in either order. A class number may come first.
COLOUR_ROW = re.compile(
    rf"(\d+{GAP})??((?P<before>[^\W\d][^,;:\t]*?){GAP})?(?P<levels>\d{{1,3}}({GAP}\d{{1,3}}){{2}})({GAP}(?P<after>\D.*?))?[,;:]*"
)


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
