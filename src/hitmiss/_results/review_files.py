"""Lists for a person to go through, as tables or as COCO data sets: label issues, and the errors behind the advice."""

from pathlib import Path

import numpy as np
import polars as pl

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.boxes import CORNERS
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._explain.analysis import ErrorAnalysis, unlabelled_chances
from hitmiss._io.files import PathLike
from hitmiss._io.writing import write_table
from hitmiss._labels.coco_export import CocoExport, shape_fields
from hitmiss._labels.label_issues import MISPLACED, MISSING, LabelIssues, label_issues
from hitmiss._results.frames import errors_frame
from hitmiss._results.results import Results


def label_issues_frame(run: Run, found: LabelIssues) -> pl.DataFrame:
    issue = pl.Series("issue", found.issue.tolist(), pl.String)
    return errors_frame(run).with_columns(issue, pl.Series("suspicion", found.suspicion, pl.Float64))[found.ranked]


def label_issues_of(results: Results) -> tuple[LabelIssues, list[Note]]:
    """With the notes on looking at the images, if an explanation has not done that already."""
    if results.explanation:
        return label_issues(results.run, results.explanation.unlabelled), []
    unlabelled, notes = unlabelled_chances(results.run, results.options)
    return label_issues(results.run, unlabelled), notes


def write_label_issues(results: Results, path: PathLike) -> list[Note]:
    """Returns what the user should know of the file."""
    run, (found, notes) = results.run, label_issues_of(results)
    detector = BoxTask.of(run.task)
    if detector is not None and Path(path).suffix.lower() == ".json":
        return write_issues_as_coco(run, detector, found, path) + notes
    write_table(label_issues_frame(run, found), path)
    return notes


def write_issues_as_coco(run: Run, detector: BoxTask, found: LabelIssues, path: PathLike) -> list[Note]:
    """The images that have an issue, the most suspect first, with all their labels under the real classes.

    A suspect label has its issue among its attributes. Where one is missing or misplaced, the model's box is added.
    """
    errors, rows = detector.errors(run.threshold), found.ranked
    boxes, export = errors.boxes, CocoExport(detector)
    assert boxes is not None
    images = list(dict.fromkeys(errors.item[rows].tolist()))
    labels = export.add_labels(images)
    for row in rows.tolist():
        issue = str(found.issue[row])
        attributes = {"issue": issue, "suspicion": float(found.suspicion[row]), "error_id": str(errors.ids[row])}
        if errors.is_fp[row]:
            attributes["predicted"] = detector.classes[errors.pred[row]]
        if issue != MISSING:
            label = labels[boxes.truth_row[row]]
            label["attributes"] = attributes | label.get("attributes", {})  # its most suspect issue stands
        if issue in (MISSING, MISPLACED):
            proposal = export.add_prediction(boxes.pred_row[row])
            proposal["attributes"] = attributes | {"proposed": True}
    return export.write(path, images, "Label issues, from hitmiss")


def write_review(explanation: ErrorAnalysis, path: PathLike) -> None:
    """A table; or for a detector and a name that ends in .json, a COCO data set."""
    task = ItemTask.require(explanation.run.task, "A list to review")
    advice = list(enumerate(explanation.advice, 1))
    rows = np.concatenate([np.empty(0, np.intp), *(each.rows for _, each in advice)])
    sizes = [len(each.rows) for _, each in advice]
    frame = errors_frame(explanation.run)[rows].select(
        pl.Series("advice", np.repeat([number for number, _ in advice], sizes), pl.Int64),
        pl.Series("action", np.repeat([each.action for _, each in advice], sizes).tolist(), pl.String),
        pl.all(),
    )
    images, leakage = explanation.mistakes.item[rows].tolist(), explanation.data.leakage
    if leakage and advice and advice[0][1].action == "remove_leakage":  # these are items, and need not be errors
        copies = pl.DataFrame(leakage.copies(leaked := np.flatnonzero(leakage.leaked)))
        copies = copies.select(advice=pl.lit(1, pl.Int64), action=pl.lit("remove_leakage"), item="item", train="train")
        frame, images = pl.concat([frame.clear(), copies, frame], how="diagonal_relaxed"), [*leaked.tolist(), *images]
    if (box_task := BoxTask.of(task)) and Path(path).suffix.lower() == ".json":
        write_review_as_coco(box_task, frame, images, path)
    else:
        write_table(frame, path)


def write_review_as_coco(task: BoxTask, review: pl.DataFrame, images: list[int], path: PathLike) -> None:
    """The images with all their labels, and each box to review under a category named after its advice."""
    export, shown = CocoExport(task), sorted(set(images))
    truth = task.truth[np.flatnonzero(np.isin(task.truth.image, shown))]
    labels = zip(truth.image, truth.label, truth.xywh.tolist(), truth.flags("crowd"), strict=True)
    for place, (image, label, box, crowd) in enumerate(labels):
        record = export.add(image, task.classes[label], box)
        record |= {"iscrowd": int(crowd), **(shape_fields(truth, place) if truth.shapes else {})}
    for image, row in zip(images, review.iter_rows(named=True), strict=True):
        if row["kind"] is None:  # a leaked image, as a whole
            export.add(image, f"{row['advice']} {row['action']}", [0, 0, *np.nan_to_num(task.sizes[image]).tolist()])
            continue
        x1, y1, x2, y2 = (row[name] for name in CORNERS)
        name = row["pred"] if row["kind"] == "FP" else row["truth"]
        export.add(image, f"{row['advice']} {row['action']}: {name}", [x1, y1, x2 - x1, y2 - y1])
    export.write(path, shown, "Errors to review, from hitmiss")
