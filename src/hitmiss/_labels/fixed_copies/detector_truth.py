"""A detector's truth. With no files to edit, it is written from the loaded boxes, as COCO or as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from hitmiss._core.abilities import BoxTask
from hitmiss._core.messages import InputError, Note
from hitmiss._core.run import Run
from hitmiss._io.writing import write_data
from hitmiss._labels.box_fixes import BoxFix, box_fixes, named_things, with_box_fixes
from hitmiss._labels.coco_export import CocoExport, is_plain_number
from hitmiss._labels.fixed_copies.box_file import BoxFile
from hitmiss._labels.fixed_copies.box_rows import BoxTable
from hitmiss._labels.fixed_copies.coco_file import CocoFile, keep_images
from hitmiss._labels.fixed_copies.truth import Truth, exported
from hitmiss._labels.fixed_copies.yolo_folder import YoloFolder
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset

BEYOND_USUAL_IDS = 10_001  # so that predictions with the truth's old category ids are refused, not misread
EDITABLE: dict[str, type[BoxFile]] = {"coco": CocoFile, "yolo": YoloFolder, "yolo-yaml": YoloFolder, "csv": BoxTable}


class DetectorTruth(Truth):
    def __init__(self, run: Run, dataset: Dataset):
        form = EDITABLE.get(run.provenance.truth_format or "")
        self.dataset, self.file = dataset, form.open(run, dataset) if form else None
        super().__init__(run, self.file.spellings if self.file else None)

    def fixes(self, judged: Sequence[Verdicts], add_classes: bool = False) -> list[BoxFix]:
        return [*box_fixes(self.dataset, judged), *(named_things(self.dataset, judged) if add_classes else ())]

    def fixed(self, judged: Sequence[Verdicts]) -> Dataset:
        return self.with_fixes(self.fixes(judged))

    def with_fixes(self, fixes: Sequence[BoxFix]) -> Dataset:
        dataset = with_box_fixes(self.dataset, [self.file.as_stored(fix) if self.file else fix for fix in fixes])
        named = {fix.label for fix in fixes if fix.is_named}
        kept = tuple(name for name in dataset.classes if self.kept_classes.keeps(name) or name in named)
        return dataset.with_classes(kept).without_unused_classes()

    def write_part(self, fixes: Sequence[BoxFix], files: Mapping[int, Path], folder: Path) -> list[Note]:
        """The labels of some images, which have these files: as YOLO's where the truth is, and else as COCO's."""
        fixes, path = [fix for fix in fixes if fix.image in files], folder / "annotations.json"
        if isinstance(self.file, YoloFolder):
            self.file.write_part(list(map(self.file.edit_for, fixes)), files, folder / "labels")
            return self.file.notes()
        if isinstance(self.file, CocoFile) and self.file.suits(path) and self.file.listing.images:
            self.file.write(list(map(self.file.edit_for, fixes)), path)
            by_id = {self.file.image_ids[image]: file for image, file in files.items()}
            keep_images(path, by_id, self.run.provenance.options.encoding)
            return self.file.notes()
        task = BoxTask.require(self.run.task.with_data(self.with_fixes(fixes)), Options.hard_negatives)
        export = CocoExport(task)
        export.add_labels(files)
        export.write(path, list(files), "Hard negatives, from hitmiss")
        keep_images(path, {str(export.image_ids[image]): file for image, file in files.items()})
        return [exported(Path(path.name), "COCO")]

    def write(self, judged: Sequence[Verdicts], path: Path, add_classes: bool = False) -> list[Note]:
        fixes = self.fixes(judged, add_classes)
        if self.file and self.file.suits(path):
            notes = self.file.write(list(map(self.file.edit_for, fixes)), path)
            return [*self.file.notes(), *notes]
        dataset = self.with_fixes(fixes)
        # COCO's records keep an ignored pose, as num_keypoints 0.
        has_ignored = dataset.truth.flags("ignore").any() and dataset.protocol.shape != "keypoints"
        if dataset.protocol.convention.federated or has_ignored:
            raise InputError(
                f"{path} would lose what the truth says of ignored objects, or of the classes that were looked for in "
                "each image. Only a copy in the truth's own format keeps that, and it needs the original file."
            )
        if path.suffix.lower() in (".json", ""):
            return self.write_coco(dataset, path)
        if dataset.truth.shapes:
            raise InputError(f"A table holds only bounding boxes, so {path} would lose the shapes. Name a .json file.")
        write_data(box_frame(dataset), path)
        return [exported(path, "a table", f"It names its classes: predictions that number them need {Options.names}.")]

    def write_coco(self, dataset: Dataset, path: Path) -> list[Note]:
        if dataset.truth.flags("difficult").any() and dataset.protocol.convention.skips_difficult:
            remedy = (
                f"Use {Options.protocol('coco')}, which needs none." if dataset.truth.shapes else "Name a .csv file."
            )
            raise InputError(f"COCO has no flag for a difficult object, so {path} would lose them. {remedy}")
        categories, caveat = self.category_ids(dataset)
        task = BoxTask.require(self.run.task.with_data(dataset), Options.fixed_labels)
        export, images = CocoExport(task, categories), np.argsort(dataset.arrival).tolist()
        export.add_labels(images)
        return [exported(path, "COCO", caveat), *export.write(path, images, "Fixed labels, from hitmiss")]

    def category_ids(self, dataset: Dataset) -> tuple[dict[str, int], str]:
        """The class numbers that predictions may use, by name; and what to say if they could not be kept."""
        known = self.run.class_names or {name: name for name in dataset.classes}
        if not all(map(is_plain_number, known)):
            had_numbers = self.run.provenance.truth_format in (None, "coco")
            first = BEYOND_USUAL_IDS if had_numbers else 1
            caveat = f"Its classes are numbered anew: predictions that number them need {Options.names}."
            return {name: number for number, name in enumerate(dataset.classes, first)}, caveat
        if "0" in known:
            caveat = f"Its class numbers start at 1: predictions need {Options.names}, or {Options.class_offset(1)}."
            return {name: int(number) + 1 for number, name in known.items()}, caveat
        return {name: int(number) for number, name in known.items()}, ""


def box_frame(dataset: Dataset) -> pl.DataFrame:
    """A row for each true box, then one for each image that has none. Corners would not give the sides back exactly."""
    truth = dataset.truth
    columns = {"label": pl.Series(dataset.classes, dtype=pl.String).gather(truth.label)}
    columns |= {name: pl.Series(values) for name, values in zip("xywh", truth.xywh.T, strict=True)}
    if truth.area is not None:
        columns["area"] = pl.Series(truth.sizes())
    for name, flags in (("iscrowd", truth.crowd), ("difficult", truth.difficult)):
        if flags is not None:
            columns[name] = pl.Series(flags.astype(int))
    bare = np.setdiff1d(np.arange(dataset.images.count), truth.image)
    images = np.r_[truth.image, bare]
    columns = {name: column.extend_constant(None, len(bare)) for name, column in columns.items()}
    if dataset.in_pixels and np.isfinite(dataset.sizes).any():
        for name, lengths in zip(("image_width", "image_height"), dataset.sizes.T, strict=True):
            columns[name] = pl.Series(lengths[images], nan_to_null=True)
    return pl.DataFrame({"image": pl.Series(dataset.image_ids()).gather(images), **columns})
