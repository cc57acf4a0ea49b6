"""The images on which the model was judged to raise false positives, with their labels, to train on."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, Note, counted, quoted, some
from hitmiss._core.task import Threshold
from hitmiss._io.files import PathLike
from hitmiss._io.writing import new_folder, write_table
from hitmiss._labels.correction import Correction
from hitmiss._labels.fixed_copies.detector_truth import DetectorTruth
from hitmiss._labels.verdicts import MODEL_WRONG
from hitmiss._options import Options
from hitmiss._similarity.image_store import ImageStore

TEST_ITEMS = "remove-from-test.csv"


def write_hard_negatives(
    correction: Correction, path: PathLike, images: PathLike | None, add_classes: bool
) -> list[Note]:
    """A detector's images go beside their fixed labels, and a classifier's into a folder for each true class."""
    task, truth, judged = correction.task, correction.truth, correction.judged
    correction.require_writable(Options(hard_negatives=path, images=images, add_classes=add_classes))
    if (folder := images or correction.run.image_files) is None:
        raise InputError(f"{Options.hard_negatives} copies images. Name their folder with {Options.images}.")
    wanted = np.unique(np.concatenate([x.errors.item[x.model_wrong & x.errors.is_fp] for x in judged]))
    if not len(wanted):
        raise InputError(f"No false positive has the verdict {MODEL_WRONG}, so there is no hard negative. Judge some.")
    store = ImageStore.of(correction.run, folder)
    if len(missing := wanted[store.places[wanted] < 0]):
        raise InputError(
            f"{folder} has no image of {some(task.items.names(missing))}. Name the test images with {Options.images}."
        )
    files = {item: Path(store.files[store.places[item]]) for item in wanted.tolist()}

    with new_folder(Path(path)) as scratch:
        if isinstance(truth, DetectorTruth):
            notes = truth.write_part(truth.fixes(judged, add_classes), files, scratch)
            copies = [Path("images", file) for file in files.values()]
        else:
            notes, copies = [], in_class_folders(task, correction.run.threshold, files)
        for file, copy in zip(files.values(), copies, strict=True):
            (scratch / copy).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(store.folder / file, scratch / copy)
        listed = {"item": task.items.names(wanted), "file_name": [file.as_posix() for file in files.values()]}
        write_table(pl.DataFrame(listed), scratch / TEST_ITEMS)
    message = (
        f"{path} holds {counted(len(wanted), 'image')} of the test set. Before you train on them, take them out of "
        f"it: {TEST_ITEMS} lists them."
    )
    return [*notes, Note("hard_negatives_from_test", message + on_unjudged(correction, wanted))]


def in_class_folders(task: ItemTask, threshold: Threshold, files: Mapping[int, Path]) -> list[Path]:
    if (labels := task.labels(threshold)) is None:
        raise InputError(f"{Options.hard_negatives} needs one class for each image, or boxes. Leave it out.")
    names = [task.classes[labels[0][item]] for item in files]
    for name in names:
        if name in ("", ".", "..") or any(character in name for character in "/\\:\0"):
            raise InputError(f"The class {quoted(name)} cannot name a folder. Rename it with {Options.class_map}.")
    # Images that lie in a folder for their class already do not get a second one.
    return [
        file if file.parts[0] == name else Path(name, file) for name, file in zip(names, files.values(), strict=True)
    ]


def on_unjudged(correction: Correction, items: Array) -> str:
    """An object that has no label would be trained as background."""
    verdicts, errors = correction.verdicts, correction.verdicts.errors
    is_open = errors.is_fp & ~(verdicts.model_wrong | verdicts.label_wrong) & np.isin(errors.item, items)
    if not is_open.any():
        return ""
    return f" They also hold {counted(int(is_open.sum()), 'unsettled false positive')}, which may lack a label."
