"""A copy of a COCO data set, in which only the fixed annotations differ."""

import json
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from hitmiss._core.labels import class_name
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.coco import id_text
from hitmiss._io.atomic_write import write_text
from hitmiss._io.files import read_bytes
from hitmiss._io.json_text import parse_json
from hitmiss._io.recorded import reading_of
from hitmiss._review.coco_export import box_fields
from hitmiss._review.shape_labels import shape_fields
from hitmiss._review.truths.box_file import BoxFile, Edit


class CocoFile(BoxFile):
    formats = ("coco",)

    def suits(self, path: Path) -> bool:
        return path.suffix.lower() in (".json", "") and not (self.relative and self.dataset.truth.shapes)

    def new_label(self, name: str) -> str:
        """Declares a new category, under a number that no option speaks of."""
        if not self.listing.categories:
            return super().new_label(name)
        name, wanted = self.spellings.new_name(name), self.run.wanted
        for number, declared in self.declared.items():
            if declared == name:
                return number
        number = str(next_id([*self.declared, *wanted.renames, *wanted.exclude]))
        self.declared[number] = name
        return number

    def write_copy(self, edits: Sequence[Edit], path: Path) -> None:
        text = reading_of(self.run).utf8(read_bytes(self.source), self.source)
        document = parse_json(text[:], str(self.source))
        parts = document if isinstance(document, dict) else {"annotations": document}
        records = parts["annotations"]
        if self.listing.categories:
            new = {number: name for number, name in self.declared.items() if number not in self.listing.categories}
            parts["categories"] += [{"id": int(number), "name": name} for number, name in new.items()]
        # An id goes back as the file has it, which may be as text.
        image_ids = {id_text(id): id for id in ids_among(records, "image_id", parts.get("images"))}
        category_ids = {
            class_name(id_text(id)): id for id in ids_among(records, "category_id", parts.get("categories"))
        }
        new_ids = count(next_id(str(record.get("id")) for record in records))
        has_angles = any(len(record.get("bbox") or ()) == 5 for record in records)

        for edit in edits:
            if edit.label is None:
                continue
            if edit.record is None:
                records.append({"id": next(new_ids), "image_id": image_ids[edit.image], "iscrowd": 0})
            record = records[-1 if edit.record is None else edit.record]
            record["category_id"] = category_ids.get(
                edit.label, int(edit.label) if is_number(edit.label) else edit.label
            )
            if edit.shape is not None:
                record.pop("rbox", None)
                record |= shape_fields(edit.shape, 0)
                record["bbox"] = cxcywha_of(record["poly"]) if has_angles and "poly" in record else edit.numbers
            elif edit.numbers is not None:
                xywh = self.listed_xywh(edit.numbers).tolist()
                record |= box_fields(xywh) | {"bbox": edit.numbers}  # the old outline was around another box
        removed = {edit.record for edit in edits if edit.label is None}
        records[:] = [record for place, record in enumerate(records) if place not in removed]
        # As ASCII, it reads alike under any --encoding but UTF-16, and lone surrogates survive.
        write_text(path, json.dumps(document))


def cxcywha_of(poly: list[float]) -> list[float]:
    """Detectron2's centre, size and degrees, from the corners of a rectangle."""
    corners = np.reshape(poly, (4, 2))
    across, down = corners[1] - corners[0], corners[2] - corners[1]
    angle = -np.degrees(np.arctan2(across[1], across[0]))
    return [*corners.mean(axis=0).tolist(), float(np.hypot(*across)), float(np.hypot(*down)), float(angle)]


def ids_among(annotations: list[Any], key: str, declared: list[Any] | None) -> list[Any]:
    return [*(annotation[key] for annotation in annotations), *(entry["id"] for entry in declared or ())]


def next_id(taken: Iterable[str]) -> int:
    return max((int(id) for id in taken if is_number(id)), default=0) + 1
