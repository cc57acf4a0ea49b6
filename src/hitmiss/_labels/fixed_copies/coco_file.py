"""A copy of a COCO data set, in which only the fixed annotations differ."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hitmiss._core.labels import class_name
from hitmiss._core.messages import Note
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.coco import id_text
from hitmiss._io.editing.edits import SourceText
from hitmiss._io.editing.json_nodes import Node
from hitmiss._io.files import read_bytes
from hitmiss._io.writing import suffix_of, write_packed, write_text
from hitmiss._labels.coco_export import box_fields, shape_fields
from hitmiss._labels.fixed_copies.box_file import BoxFile, Edit, next_id


class CocoFile(BoxFile):
    def suits(self, path: Path) -> bool:
        return suffix_of(path) in (".json", "") and not (self.relative and self.dataset.truth.shapes)

    def new_label(self, name: str, may_number: bool) -> str:
        """Declares a new category, under a number that no option speaks of."""
        if not self.listing.categories:
            return super().new_label(name, may_number)
        name, wanted = self.spellings.new_name(name), self.run.wanted
        for number, declared in self.declared.items():
            if declared == name:
                return number
        number = str(next_id([*self.declared, *wanted.renames, *wanted.exclude]))
        self.declared[number] = name
        return number

    def write(self, edits: Sequence[Edit], path: Path) -> list[Note]:
        source = SourceText(read_bytes(self.source), self.run.provenance.options.encoding)
        root = Node.root(source.text)
        annotations = root.members.get("annotations", root)
        records, splices = annotations.children, []
        if self.listing.categories:
            new = [number for number in self.declared if number not in self.listing.categories]
            categories = [{"id": int(number), "name": self.declared[number]} for number in new]
            splices += root.members["categories"].rearranged(added=categories)

        # An id goes back as the file has it, which may be as text.
        ids, image_ids, category_ids, has_angles = [], {}, {}, False
        for record in values_of(annotations):
            ids.append(str(record.get("id")))
            image_ids[id_text(record["image_id"])] = record["image_id"]
            category_ids[class_name(id_text(record["category_id"]))] = record["category_id"]
            has_angles |= len(record.get("bbox") or ()) == 5
        image_ids |= {id_text(each["id"]): each["id"] for each in values_of(root.members.get("images"))}
        category_ids |= {class_name(id_text(x["id"])): x["id"] for x in values_of(root.members.get("categories"))}

        added, new_ids = [], count(next_id(ids))
        for edit in edits:
            if edit.label is None:
                continue
            category = category_ids.get(edit.label, int(edit.label) if is_number(edit.label) else edit.label)
            fields = {"category_id": category, **self.drawn_fields(edit, has_angles)}
            if edit.record is None:
                added.append({"id": next(new_ids), "image_id": image_ids[edit.image], "iscrowd": 0} | fields)
                continue
            node = records[edit.record]
            if edit.shape is None:  # it gains no outline or area that it did not have
                fields = {key: value for key, value in fields.items() if key in (*node.members, "bbox")}
            splices += node.updated(fields, removed=["rbox"] if edit.shape and "rbox" not in fields else [])
        splices += annotations.rearranged({x.record for x in edits if x.label is None and x.record is not None}, added)
        write_packed(source.spliced(splices), path)
        return []

    def drawn_fields(self, edit: Edit, has_angles: bool) -> dict[str, Any]:
        """Those of a new or a redrawn object. A moved box loses its outline, which was around another box."""
        if edit.shape is not None:
            fields = shape_fields(edit.shape, 0)
            return fields | {"bbox": cxcywha_of(fields["poly"]) if has_angles and "poly" in fields else edit.numbers}
        if edit.numbers is None:
            return {}
        return box_fields(self.listed_xywh(edit.numbers).tolist()) | {"bbox": edit.numbers}


def values_of(array: Node | None) -> Iterator[Any]:
    """One at a time, since a data set's outlines take ten times their size once they are parsed."""
    return (json.loads(child.source) for child in (array.children if array else ()))


def cxcywha_of(poly: list[float]) -> list[float]:
    """Detectron2's centre, size and degrees, from the corners of a rectangle."""
    corners = np.reshape(poly, (4, 2))
    across, down = corners[1] - corners[0], corners[2] - corners[1]
    angle = -np.degrees(np.arctan2(across[1], across[0]))
    return [*corners.mean(axis=0).tolist(), float(np.hypot(*across)), float(np.hypot(*down)), float(angle)]


def keep_images(path: Path, files: Mapping[str, Path], encoding: str | None = None) -> None:
    """Cuts a COCO file down to the images with these ids, and gives them these file names."""
    document = json.loads(SourceText(read_bytes(path), encoding).text)
    images = [(image, files.get(id_text(image["id"]))) for image in document["images"]]
    document["images"] = [image | {"file_name": file.as_posix()} for image, file in images if file]
    document["annotations"] = [each for each in document["annotations"] if id_text(each["image_id"]) in files]
    write_text(path, json.dumps(document))
