"""An image classifier's answers: checked, and put in a table like one that a user would export."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.labels import Labels, class_name, natural_order
from hitmiss._core.messages import InputError, counted, some
from hitmiss._io import columns
from hitmiss._io.files import PathLike
from hitmiss._io.label_arrays import SCORE_PREFIX
from hitmiss._io.label_scores import Answers, pairs_in
from hitmiss._io.libraries import ultralytics
from hitmiss._io.writing import write_data
from hitmiss._models.model import Answer, AnswerFormat, ClassNames, Model
from hitmiss._models.runners import Probabilities
from hitmiss._options import Options
from hitmiss._similarity.image_store import ImageStore
from hitmiss._tasks.classification.by_class import ByClass

EXPECTED = "Return a score for each class: a row of numbers, or a dict by class name."


def classifier_of(spec: object) -> Model:
    return Model(spec, AnswerFormat(lambda returned, _: read_scores(returned), "classes"))


def read_scores(returned: Any) -> tuple[Answer, ClassNames | None]:
    """As "scores", with "labels" where each answer names its classes; or as a bare "label"."""
    if isinstance(returned, str | Integral):
        return {"label": class_name(returned)}, None
    answer, names = {}, None
    if ultralytics.is_results(returned) and getattr(returned, "probs", None) is not None:
        returned = Probabilities(returned.probs.data, returned.names)
    if isinstance(returned, Probabilities):
        returned, names = returned
    elif ultralytics.is_results(returned) or (isinstance(returned, Mapping) and "boxes" in returned):
        raise InputError("it holds boxes. For a detector, use hitmiss detect.")
    elif pairs := pairs_in(returned) or (isinstance(returned, Mapping) and list(returned.items())):
        answer["labels"], returned = [class_name(label) for label, _ in pairs], [score for _, score in pairs]
    scores = columns.as_array([returned] if isinstance(returned, Real) else returned, "it")
    if scores.dtype.kind not in "iuf" or scores.ndim > 1 or not scores.size or not np.isfinite(scores).all():
        raise InputError(f"it is not a row of finite numbers (its shape is {scores.shape}). {EXPECTED}")
    return answer | {"scores": np.atleast_1d(scores)}, names


def outputs_of(answers: Sequence[Answer], images: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    """As fields of `Predictions`. `names` are the classes of a bare row of scores."""
    forms = [(tuple(answer), 0 if "labels" in answer else np.size(answer.get("scores", ()))) for answer in answers]
    if odd := [image for image, form in zip(images, forms, strict=True) if form != forms[0]]:
        raise InputError(f"The model's answers for the images {some([images[0], odd[0]])} differ in form. {EXPECTED}")
    if "label" in answers[0]:
        return {"pred": Labels.of(answer["label"] for answer in answers)}
    if "labels" in answers[0]:
        return Answers.of(answers, columns.Origin("model")).fields(multilabel=False)[0]
    scores = np.stack([answer["scores"] for answer in answers])
    if scores.shape[1] == 1:
        return {"scores": scores[:, 0]}
    if scores.shape[1] != len(names):
        raise InputError(
            f"The model gave {counted(scores.shape[1], 'score')} for the image {some(images[:1])}, and it is unknown "
            f"which class each is for. Name them all, in the model's order, with {Options.classes}."
        )
    return {"scores": ByClass(scores, tuple(map(str, range(len(names))))).renamed(lambda x: names[int(x)], True)}


def score_names(model: Model, width: int, stated: Sequence[str] | None, true: Sequence[str]) -> Sequence[str]:
    """The classes of a bare row of scores. Unless they are stated, they are the truth's, where those have one order."""
    if stated:
        return stated
    is_numbered = bool(true) and all(map(str.isdecimal, true))
    if model.class_names and not (is_numbered and set(true).isdisjoint(model.class_names.values())):
        return [class_name(name) for _, name in sorted(model.class_names.items())]
    if is_numbered and set(true) <= set(numbers := list(map(str, range(width)))) and width <= 10:
        return numbers  # from 10 on, folders sort in another order than numbers
    return sorted(true) if tuple(sorted(true)) == natural_order(true) else ()


def classifications_on(
    model: Model,
    store: ImageStore,
    id_column: str,
    stated: Sequence[str] | None,
    true: Sequence[str],
    saved_as: PathLike | None,
) -> tuple[pl.DataFrame, Sequence[str]]:
    """With the classes that a bare row of scores was taken to have."""
    answers = [answer for answer, _ in model.on_images(store)]
    names = score_names(model, np.size(answers[0].get("scores", ())), stated, true)
    table: dict[str, Any] = {id_column: store.names}
    for field, values in outputs_of(answers, store.names, names).items():
        if isinstance(values, ByClass):
            table |= {SCORE_PREFIX + name: column for name, column in zip(values.named, values.values.T, strict=True)}
        else:
            heading = {"scores": "score", "confidences": "confidence"}.get(field, field)
            table[heading] = values.texts().tolist() if isinstance(values, Labels) else values
    frame = pl.DataFrame(table)
    if saved_as is not None:
        write_data(frame, saved_as)
    return frame, names
