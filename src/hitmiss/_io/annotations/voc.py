"""Pascal VOC: an XML file for each image; and the devkit's results, a file of boxes for each class."""

import math
import re
from xml.etree.ElementTree import Element

from hitmiss._core.labels import Labels, class_name
from hitmiss._core.parallel import tracked
from hitmiss._io.annotations.annotations import Annotations, known_size
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import turned
from hitmiss._io.annotations.source import Source
from hitmiss._io.nested_text import number_in, parse_xml

BEFORE_CLASS = re.compile(r"^Task2_|^(.*?_)??det_[^_]+_")


def read(source: Source) -> Annotations:
    files, found = source.label_files(".xml"), Collector(source)
    texts = tracked(source.reading.texts(list(files.values())), "Reading labels", len(files))
    for (image, path), text in zip(files.items(), texts, strict=True):
        root = parse_xml(text, str(path), "annotation", "Pascal VOC")
        size = known_size(number_in(root.findtext("size/width")), number_in(root.findtext("size/height")))
        found.begin_image(image.file_name, size, path)  # by the file's own name: <filename> is often stale
        for element in root.findall("object"):  # not the <part>s within
            add_object(element, found)
    return found.annotations(files)


def add_object(element: Element, found: Collector) -> None:
    x1, y1, x2, y2 = (number_in(element.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax"))
    label, stated = element.findtext("name", ""), element.findtext("score", element.findtext("confidence"))
    score = None if stated is None else number_in(stated)
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    # CVAT exports a rotated box unturned, with its angle among the attributes.
    rotation = number_in(element.findtext("attributes/attribute[name='rotation']/value"))
    if (rotated := element.find("robndbox")) is not None:  # roLabelImg's: radians, clockwise
        x, y, width, height, angle = (number_in(rotated.findtext(name)) for name in ("cx", "cy", "w", "h", "angle"))
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        found.add_turned(label, turned(box, math.degrees(angle), (x, y)), score, difficult=difficult)
    elif math.isnan(rotation) or rotation == 0:
        found.add_box(label, (x1, y1, x2, y2), score, difficult)
    else:
        corners = turned((x1, y1, x2, y2), rotation, ((x1 + x2) / 2, (y1 + y2) / 2))
        found.add_turned(label, corners, score, difficult=difficult)


def read_results(source: Source) -> Annotations:
    lines = source.lines
    if (odd := lines.counts != 5).any():
        cause = f"{lines.counts[odd.argmax()]} numbers follow the image"
        raise lines.refuse(odd, cause, "Write a score and the four of a box.")
    classes = [class_name(BEFORE_CLASS.sub("", path.stem)) for path in source.text_files.values()]
    labels = Labels.of_integers(lines.file).renamed(lambda place: classes[int(place)])
    return Annotations(
        source.name, lines.words, labels, lines.four_from(1), "xyxy", lines.locate, lines.column(0), is_results=True
    )
