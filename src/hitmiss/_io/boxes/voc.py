"""Pascal VOC: an XML file for each image."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from hitmiss._core.problems import InputError
from hitmiss._core.work import tracked
from hitmiss._io.boxes.listing import Image, Listing, Rows
from hitmiss._io.columns import number_or_nan
from hitmiss._io.files import Reading


def parse(path: Path, reading: Reading) -> ElementTree.Element:
    text = reading.text(path).strip()
    if "<!ENTITY" in text:
        raise InputError(f"{path} declares XML entities, which are not expanded. Remove the declarations.")
    try:
        root = ElementTree.fromstring(text or "<annotation/>")
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}. Mend the file.") from None
    if root.tag != "annotation":
        raise InputError(f"{path} is not Pascal VOC: it must hold one <annotation>.")
    return root


def number(element: ElementTree.Element, path: str) -> float:
    return number_or_nan((element.findtext(path) or "").replace(",", "."))


def read(name: str, paths: Sequence[Path], reading: Reading) -> Listing:
    rows = Rows()
    for path in tracked(paths, "Reading labels", len(paths)):
        root = parse(path, reading)
        size = number(root, "size/width"), number(root, "size/height")
        # The file's own name: <filename> is often stale.
        rows.images.append(Image(path.stem, path.name, size if size[0] > 1 and size[1] > 1 else None))
        for count, thing in enumerate(root.findall("object"), 1):  # not the <part>s within
            if not (label := (thing.findtext("name") or "").strip()):
                raise InputError(f"{path}, object {count}: the class is missing. Give it a <name>.")
            box = [number(thing, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
            score = next((number(thing, tag) for tag in ("score", "confidence") if thing.find(tag) is not None), None)
            difficult = (thing.findtext("difficult") or "").strip().lower() in ("1", "true")
            rows.add((str(path), f"object {count}"), label, box, score, difficult)
    return rows.listing(name, "voc", "xyxy")
