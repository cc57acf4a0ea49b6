import re
import warnings

import numpy as np
import polars as pl
import pytest

import hitmiss
from samples import boxes, labels


def views_of(evaluation):
    """The metrics, errors and text of an evaluation with items and scores."""
    return {
        "json": evaluation.to_dict(intervals=True, cost_fp=1, cost_fn=3, calibration=True, by=halves(evaluation)),
        "elsewhere": evaluation.at(0.3).to_dict(),
        "errors": evaluation.errors().to_dicts(),
        "curve": evaluation.curve().to_dicts(),
        "text": str(evaluation),
    }


def computed_views_of(evaluation, train, folder):
    """All that such an evaluation gives without drawing, by the name of its method or property."""
    explanation = evaluation.explain(train=train, by=halves(evaluation))
    explanation.write_review(folder / "review.csv")
    evaluation.write_label_issues(folder / "issues.csv")
    verdicts = evaluation.errors().head(3).with_columns(verdict=pl.lit("label_wrong"))
    with pytest.warns(UserWarning, match="made from the loaded data"):
        evaluation.write_fixed_labels(folder / "fixed.csv", verdicts)
    return views_of(evaluation) | {
        "task": evaluation.task,
        "classes": evaluation.classes,
        "threshold": evaluation.threshold,
        "summary": evaluation.summary,
        "metrics": evaluation.metrics(per_class=True),
        "at": evaluation.at(0.6).summary,
        "to_dict": evaluation.to_dict(),
        "per_class": evaluation.per_class().to_dicts(),
        "by": evaluation.by(halves(evaluation)).to_dicts(),
        "intervals": evaluation.intervals(),
        "calibration": evaluation.calibration().to_dicts(),
        "choose_threshold": repr(evaluation.choose_threshold(target_recall=0.3)),
        "explain": explanation.to_dict(),
        "review": (folder / "review.csv").read_text(encoding="utf-8"),
        "label_issues": evaluation.label_issues().to_dicts(),
        "write_label_issues": (folder / "issues.csv").read_text(encoding="utf-8"),
        "corrected": evaluation.to_dict(verdicts=verdicts)["corrected"],
        "write_fixed_labels": (folder / "fixed.csv").read_text(encoding="utf-8"),
        "pick": picks_of(evaluation),
        "compare": hitmiss.compare(evaluation, evaluation.at(0.6)).to_dict(),
    }


def picks_of(evaluation):
    """From a pool of 30 items with made-up scores and embeddings."""
    rng, classes = np.random.default_rng(0), evaluation.classes
    if evaluation.task == "detection":
        pool = [{"boxes": [[0, 0, 9, 9]], "labels": classes[:1], "scores": [score]} for score in rng.random(30)]
    else:
        pool = rng.dirichlet(np.ones(len(classes)), 30)
    tested, offered = rng.normal(size=(len(halves(evaluation)), 8)), rng.normal(size=(30, 8))
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return evaluation.pick(pool, 10, embeddings=tested, pool_embeddings=offered).to_dicts()


def drawn_views_of(evaluation, train, folder):
    evaluation.report(folder / "report.html", explain=True, train=train)
    page = (folder / "report.html").read_text(encoding="utf-8")
    return {
        "charts": {name: chart.to_dict(validate=False) for name, chart in evaluation.charts().items()},
        "report": re.sub(r"(clip|gradient_)\d+", r"\1", page),  # Vega numbers these on from one page to the next
    }


def halves(evaluation):
    return np.arange(evaluation.summary.get("n") or evaluation.summary["images"]) % 2


def batch(task, seed, rows, with_ids=True):
    """The keywords that evaluate some of 40 items."""
    if task == "detection":
        sides = ([side[row] | ({} if with_ids else {"image_id": None}) for row in rows] for side in boxes(seed, 40))
        return dict(zip(("truth", "pred"), sides, strict=True))
    return {name: values[rows] for name, values in labels(task, seed, 40).items()} | ({"ids": rows} if with_ids else {})


def settings_for(task):
    return {"multilabel": True} if task == "multilabel" else {}


def evaluate(task, keywords):
    return (hitmiss.detect if task == "detection" else hitmiss.classify)(**keywords, **settings_for(task))
