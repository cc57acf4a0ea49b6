"""The side files of Open Images: image-level labels, and the hierarchy of classes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import msgspec
from msgspec import field

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, some
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, shown
from hitmiss._io.nested_text import require_shallow

Pair = tuple[str, str]  # an image's id and a class

IMAGE = ("imageid", "image_id", "image")
LABEL = ("labelname", "label", "class")


class ImageLevel(Frozen):
    present: Sequence[Pair] = ()
    absent: Sequence[Pair] = ()
    partly_labelled: Sequence[Pair] = ()  # some of the class's objects may have no box
    frequencies: Mapping[str, str] = field(default_factory=dict)  # by class: rare, common or frequent


class Node(msgspec.Struct, rename="pascal"):
    """A class. Its `Part` links are not read, since a wheel is no kind of car."""

    label_name: str | int
    subcategory: list["Node"] = []


def read_image_labels(source: object, reading: Reading) -> ImageLevel:
    from hitmiss._io.tables import Expected, read_table

    table = read_table(source, reading, Expected(frozenset((*IMAGE, *LABEL))))
    image, label = (next((name for name in names if name in table), None) for names in (IMAGE, LABEL))
    if not (image and label and "confidence" in table):
        raise InputError(
            f"{table.name} needs the columns ImageID,LabelName,Confidence, but has {some(table.names, 12)}. "
            "Confidence is 1 for a class that is present, and 0 for one that is absent."
        )
    ids = columns.filled(table.series(image), table.origin(image), "image")
    pairs = list(zip(ids.texts().tolist(), table.labels(label).texts().tolist(), strict=True))
    remedy = "Give the labels that people verified, which are 0 or 1."
    is_present = columns.flags(table.texts("confidence"), table.origin("confidence"), remedy)
    return ImageLevel(list(compress(pairs, is_present)), list(compress(pairs, ~is_present)))


def read_ancestors(path: PathLike, reading: Reading) -> dict[str, list[str]]:
    """All the classes above each class. A class may stand in several places, and the root is no class."""
    data, name = reading.text(path).encode(), shown(path)
    require_shallow(data, name)
    try:
        root = msgspec.json.decode(data, type=Node)
    except msgspec.DecodeError as error:
        example = '{"LabelName": "all", "Subcategory": [{"LabelName": "animal", "Subcategory": [...]}]}'
        raise InputError(f"{name} is not a hierarchy of classes: {error}. Write it as {example}.") from None
    ancestors: dict[str, set[str]] = defaultdict(set)
    waiting: list[tuple[Node, tuple[str, ...]]] = [(node, ()) for node in root.subcategory]
    while waiting:
        node, above = waiting.pop()
        label = class_name(node.label_name)
        ancestors[label].update(above)
        waiting += [(child, (*above, label)) for child in node.subcategory]
    return {label: sorted(above - {label}) for label, above in ancestors.items()}
