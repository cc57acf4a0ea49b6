import numpy as np

import hitmiss
from samples import boxes, labels


def views_of(evaluation):
    """Everything that can be read from an evaluation with items and scores."""
    count = evaluation.summary.get("n") or evaluation.summary["images"]
    return {
        "json": evaluation.to_dict(intervals=True, cost_fp=1, cost_fn=3, calibration=True, by=np.arange(count) % 2),
        "elsewhere": evaluation.at(0.3).to_dict(),
        "errors": evaluation.errors().to_dicts(),
        "curve": evaluation.curve().to_dicts(),
        "text": str(evaluation),
    }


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
