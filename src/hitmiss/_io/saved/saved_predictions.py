"""Converts a classifier's labels and scores."""

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._io.saved import members, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter, require
from hitmiss._tasks.classification.by_class import FEW_CLASSES, ByClass, LabelSets
from hitmiss._tasks.classification.predictions import Predictions, Rules

SavedSide = schema.Text | schema.PerClass | schema.LabelSets


def write(data: Predictions, arrays: ArrayWriter) -> schema.Predictions:
    rules = data.rules
    return schema.Predictions(
        items=members.write_items(data.items, arrays),
        truth=write_side("truth", data.truth, arrays),
        pred=None if data.pred is None else write_side("pred", data.pred, arrays),
        scores=write_scores("scores", data.scores, arrays),
        logits=write_scores("logits", data.logits, arrays),
        confidences=arrays.optional("confidences", data.confidences),
        rules=schema.Rules(
            classes=rules.classes,
            positive=rules.positive,
            logits=bool(rules.logits),
            top_k=rules.top_k,
            ignore_case=bool(rules.ignore_case),
            max_fpr=rules.max_fpr,
            lower_is_positive=rules.lower_is_positive,
            exact_labels=rules.exact_labels,
            only=rules.only,
            partial_labels=rules.partial_labels,
        ),
        notes=members.write_notes(data.notes),
        population=write(data.population, arrays.within("population")) if data.population else None,
    )


def read(saved: schema.Predictions, arrays: ArrayReader) -> Predictions:
    items, rules = members.read_items(saved.items, arrays), saved.rules
    truth = read_side(saved.truth, items.count, arrays)
    pred = None if saved.pred is None else read_side(saved.pred, items.count, arrays)
    scores = read_scores(saved.scores, items.count, arrays)
    logits = read_scores(saved.logits, items.count, arrays)
    require(logits is None or layout_of(logits) == layout_of(scores), "logits")
    confidences = arrays.optional(saved.confidences, "f", items.count)
    require(scores is not None if pred is None else type(pred) is type(truth), "pred")
    require(isinstance(truth, Labels) or not isinstance(scores, np.ndarray), "scores")
    require(confidences is None or (isinstance(pred, Labels) and scores is None), "confidences")
    population = read(saved.population, arrays) if saved.population else None
    if population:
        strata = population.items.strata
        require(isinstance(population.truth, Labels) and items.weights is not None, "population")
        require(strata and items.strata and set(items.strata.names) <= set(strata.names), "population")
    return Predictions(
        items=items,
        truth=truth,
        pred=pred,
        scores=scores,
        confidences=confidences,
        logits=logits,
        rules=Rules(
            classes=rules.classes,
            positive=rules.positive,
            logits=rules.logits,
            top_k=rules.top_k,
            ignore_case=rules.ignore_case,
            max_fpr=rules.max_fpr,
            lower_is_positive=rules.lower_is_positive,
            exact_labels=rules.exact_labels,
            only=rules.only,
            partial_labels=rules.partial_labels,
        ),
        notes=members.read_notes(saved.notes),
        population=population,
    )


def layout_of(scores: Array | ByClass | None) -> object:
    return (scores.names, scores.named) if isinstance(scores, ByClass) else scores is None


def write_side(name: str, side: Labels | ByClass, arrays: ArrayWriter) -> SavedSide:
    """The true or the predicted labels: one for each item, or a set of them."""
    if isinstance(side, Labels):
        return members.write_labels(name, side, arrays)
    item_count, class_count = len(side), len(side.named)
    if item_count * class_count > limits.LABEL_CELLS:  # more than a reader will unpack from label sets
        return schema.PerClass(values=arrays.array(name, side.values), names=side.names)
    items, labels = LabelSets.of(side).pairs()
    narrowest = np.min_scalar_type(class_count)
    return schema.LabelSets(
        lengths=arrays.array(f"{name}/lengths", np.bincount(items, minlength=item_count).astype(narrowest)),
        labels=arrays.array(f"{name}/labels", labels.astype(narrowest)),
        class_count=class_count,
        names=side.names,
        may_be_labels=bool(side.may_be_labels),
    )


def read_side(saved: SavedSide, count: int, arrays: ArrayReader) -> Labels | ByClass:
    if isinstance(saved, schema.Text):
        return members.read_labels(saved, count, arrays)
    if isinstance(saved, schema.PerClass):
        return read_per_class(saved, "b", count, arrays)
    require(count * saved.class_count <= limits.LABEL_CELLS, "the number of classes")
    require(saved.names is None or len(saved.names) == saved.class_count, "the number of classes")
    lengths = arrays.codes(saved.lengths, count, saved.class_count + 1)
    labels = arrays.codes(saved.labels, int(lengths.sum(dtype=np.int64)), saved.class_count)
    items = np.repeat(np.arange(count), lengths)
    if saved.names is not None and saved.class_count > FEW_CLASSES:
        return LabelSets(count, saved.names, items, labels)
    flags = np.zeros((count, saved.class_count), bool)
    flags[items, labels] = True
    return ByClass(flags, saved.names, saved.may_be_labels)


def write_scores(
    name: str, scores: Array | ByClass | None, arrays: ArrayWriter
) -> schema.Member | schema.PerClass | None:
    if isinstance(scores, ByClass):
        return schema.PerClass(values=arrays.array(name, scores.values), names=scores.names)
    return arrays.optional(name, scores)


def read_scores(
    saved: schema.Member | schema.PerClass | None, count: int, arrays: ArrayReader
) -> Array | ByClass | None:
    if isinstance(saved, schema.PerClass):
        return read_per_class(saved, "f", count, arrays)
    return arrays.optional(saved, "f", count)


def read_per_class(saved: schema.PerClass, kinds: str, count: int, arrays: ArrayReader) -> ByClass:
    class_count = None if saved.names is None else len(saved.names)
    return ByClass(arrays.array(saved.values, kinds, count, class_count), saved.names)
