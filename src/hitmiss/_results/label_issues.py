"""The ranked label issues, as a table or as a COCO data set for a labelling tool."""

from pathlib import Path

import polars as pl

from hitmiss._core.abilities import BoxTask
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._explain.analysis import unlabelled_chances
from hitmiss._explain.label_issues import MISPLACED, MISSING, LabelIssues, label_issues
from hitmiss._io.exports import write_table
from hitmiss._io.files import PathLike
from hitmiss._results.frames import errors_frame
from hitmiss._results.results import Results
from hitmiss._review.coco_export import CocoExport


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
        return write_coco(run, detector, found, path) + notes
    write_table(label_issues_frame(run, found), path)
    return notes


def write_coco(run: Run, detector: BoxTask, found: LabelIssues, path: PathLike) -> list[Note]:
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
