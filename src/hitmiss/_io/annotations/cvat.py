"""CVAT for images 1.1: one XML file, with an <image> for each image and its shapes within."""

import re
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from hitmiss._core.messages import InputError, quoted, suggest
from hitmiss._io.annotations.annotations import Annotations, known_size
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import around_ellipse, points_of, turned
from hitmiss._io.annotations.source import Source
from hitmiss._io.nested_text import number_in, parse_xml


def read(source: Source) -> Annotations:
    if source.is_folder:  # an export, unpacked
        paths = list(source.label_files(".xml").values())
        if len(paths) != 1:
            raise InputError(f"{source.name} holds {len(paths):,} XML files, but a CVAT export is one. Name that file.")
        source = Source(paths[0], source.side, source.reading, split=source.split, shape=source.shape)
    root = parse_xml(source.utf8().decode(), source.name, "annotations", "a CVAT export")
    if root.find("track") is not None:
        raise InputError(f'{source.name} holds the tracks of a video. Export it as "CVAT for images".')
    found, images = Collector(source), of_wanted_subset(root.findall("image"), source)
    for image in images:
        found.begin_image(image.get("name", ""), known_size(*numbers(image, "width height")))
        for shape in image:
            add_shape(shape, found)
    listing, subsets = found.annotations(), [image.get("subset", "") for image in images]
    ids = [image.id for image in listing.images or ()]
    return replace(listing, splits=dict(zip(ids, subsets, strict=True))) if len(set(subsets)) > 1 else listing


def of_wanted_subset(images: list[Element], source: Source) -> list[Element]:
    """A project's export holds all of its subsets."""
    if source.split is None and source.side != "train":
        return images
    wanted = [image for image in images if image.get("subset", "").casefold() == source.wanted_split.casefold()]
    if not wanted and source.split is not None:
        subsets = sorted({image.get("subset", "") for image in images} - {""})
        raise InputError(f"{source.name} has no subset {quoted(source.split)}. {suggest(source.split, subsets)}")
    return wanted or images


def add_shape(shape: Element, found: Collector) -> None:
    label, rotation = shape.get("label", ""), number_in(shape.get("rotation", "0"))
    stated = shape.findtext("attribute[@name='score']", shape.findtext("attribute[@name='confidence']"))
    score = None if stated is None else number_in(stated)
    if shape.tag == "box" and rotation == 0:
        found.add_box(label, numbers(shape, "xtl ytl xbr ybr"), score)
    elif shape.tag == "box":
        x1, y1, x2, y2 = numbers(shape, "xtl ytl xbr ybr")
        found.add_turned(label, turned((x1, y1, x2, y2), rotation, ((x1 + x2) / 2, (y1 + y2) / 2)), score)
    elif shape.tag == "ellipse":
        x, y, radius_x, radius_y = numbers(shape, "cx cy rx ry")
        found.add_outline(label, around_ellipse((x, y), (radius_x, radius_y), rotation), score, is_polygon=False)
    elif shape.tag == "polygon":
        points = points_of(list(map(number_in, re.split("[,;]", shape.get("points", "")))))
        found.add_outline(label, points, score, shape.get("group_id"))
    elif shape.tag == "mask":
        left, top, width, height = numbers(shape, "left top width height")
        corners = [(left, top), (left + width, top + height)]
        found.add_outline(label, corners, score, shape.get("group_id"), is_polygon=False)
    elif shape.tag != "tag":  # which labels the whole image
        found.skip(shape.tag)


def numbers(element: Element, attributes: str) -> list[float]:
    return [number_in(element.get(name)) for name in attributes.split()]
