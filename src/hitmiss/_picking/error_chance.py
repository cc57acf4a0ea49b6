"""The chance that the model is wrong about a thing: a logistic regression on the signs in its scores and neighbours."""

from collections.abc import Callable

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.messages import InputError
from hitmiss._picking.pool import Examples, Level, ModelOutputs, Vectors
from hitmiss._picking.spaces import cosines

SMALLEST = 1e-6  # probability, so that its logarithm is finite
ENOUGH_TO_TELL = 100  # scores. A few logits or percentages may lie from 0 to 1 by chance.
NEIGHBOURS = 20
SHARPNESS = 3  # a neighbour's vote is its cosine to this power
VOTE_PRIOR = 0.01  # the share of the votes that any answer is given beforehand
NEWTON_STEPS = 25
BLOCK = 1024  # rows


def log_odds(probabilities: Array | float) -> Array:
    clipped = np.clip(probabilities, SMALLEST, 1 - SMALLEST)
    return np.log(clipped / (1 - clipped))


def distance_from(threshold: Array | float, scores: Array, are_probabilities: bool) -> Array:
    return np.abs(log_odds(scores) - log_odds(threshold) if are_probabilities else scores - threshold)


def threshold_signs(flagged: Array, distance: Array) -> dict[str, Array]:
    """The chance of an error falls off at its own rate on each side of the threshold."""
    return {
        "flagged": flagged.astype(float),
        "above": np.where(flagged, distance, 0),
        "below": np.where(flagged, 0, distance),
    }


def bare(answers: Array, flagged: Array | None = None) -> ModelOutputs:
    """The outputs for whole items that have no scores."""
    signs = {} if flagged is None else {"flagged": flagged.astype(float)}
    count = len(answers)
    return ModelOutputs(item=np.arange(count), answer=answers, doubt=np.zeros(count), signs=signs, flagged=flagged)


def require_same_scale(scores: Array, source: str, *, tested_in_unit_range: bool) -> None:
    in_unit_range = within_unit_range(scores)
    if tested_in_unit_range and not in_unit_range:
        finding = f"scores from {scores.min():g} to {scores.max():g}, but the test set's lie from 0 to 1"
    elif in_unit_range and not tested_in_unit_range and scores.size >= ENOUGH_TO_TELL:
        finding = "scores that all lie from 0 to 1, but the test set's were on another scale"
    else:
        return
    raise InputError(f"The pool ({source}) has {finding}. Give both in one form: probabilities, logits or percentages.")


def chance_from_scores(level: Level) -> Array:
    """For each of the pool's outputs."""
    names = shared_signs(level)
    return fitted(level.examples, sign_columns(level.examples.outputs, names))(sign_columns(level.pool, names))


def chance_with_neighbours(level: Level, rows: Array, vectors: Vectors) -> Array:
    """For some of the pool's outputs. The model is more likely wrong where similar test items have another truth."""
    assert level.space is not None
    examples, known, names, outputs = level.examples, level.space.examples, shared_signs(level), level.pool[rows]
    known_votes = votes(examples, known, known, examples.outputs.answer, leave_one_out=True)
    predict = fitted(examples, np.hstack([sign_columns(examples.outputs, names), known_votes]))
    pool_votes = votes(examples, known, vectors, outputs.answer)
    # The fit says nothing beyond the votes that it saw: a thing with no neighbour at all would be a certain error.
    pool_votes = pool_votes.clip(known_votes.min(axis=0), known_votes.max(axis=0))
    return predict(np.hstack([sign_columns(outputs, names), pool_votes]))


def shared_signs(level: Level) -> list[str]:
    return [name for name in level.examples.outputs.signs if name in level.pool.signs]


def sign_columns(outputs: ModelOutputs, names: list[str]) -> Array:
    return np.column_stack([np.empty((len(outputs), 0)), *(outputs.signs[name] for name in names)])


def votes(examples: Examples, known: Vectors, vectors: Vectors, answers: Array, leave_one_out: bool = False) -> Array:
    """Two columns, as logarithms: the share of the neighbours whose truth is the answer, and that of the commonest."""
    shares = np.zeros((len(answers), 2))
    count = min(NEIGHBOURS, len(examples.truth))
    for start in range(0, len(answers), BLOCK):
        block = slice(start, start + BLOCK)
        similarity = cosines(vectors[block], known)
        if leave_one_out:
            np.fill_diagonal(similarity[:, start:], 0)
        nearest = np.argpartition(-similarity, count - 1, axis=1)[:, :count]
        weights = np.take_along_axis(similarity, nearest, axis=1) ** SHARPNESS * examples.weights[nearest]
        weights /= weights.sum(axis=1, keepdims=True) + 1e-12
        truths = examples.truth[nearest]
        for_each_truth = np.einsum("ij,ijk->ik", weights, truths[:, :, None] == truths[:, None, :])
        shares[block, 0] = (weights * (truths == answers[block, None])).sum(axis=1)
        shares[block, 1] = for_each_truth.max(axis=1)
    return np.log(shares + VOTE_PRIOR)


def fitted(examples: Examples, columns: Array) -> Callable[[Array], Array]:
    """Fits by Newton's method. A standard normal prior on each coefficient keeps a fit to few errors finite."""
    if not examples.is_wrong.any():
        return lambda rows: np.zeros(len(rows))
    centre, scale = columns.mean(axis=0), columns.std(axis=0)
    scale[scale < 1e-9] = np.inf

    def design(rows: Array) -> Array:
        return np.column_stack([np.ones(len(rows)), (rows - centre) / scale])

    inputs, weights = design(columns), examples.weights / examples.weights.mean()
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        chance = sigmoid(inputs @ coefficients)
        gradient = inputs.T @ (weights * (examples.is_wrong - chance)) - coefficients
        curvature = inputs.T * (weights * chance * (1 - chance)) @ inputs + np.eye(len(coefficients))
        step = np.linalg.solve(curvature, gradient)
        coefficients += step / max(1, np.abs(step).max())  # a long step can overshoot
    return lambda rows: sigmoid(design(rows) @ coefficients)


def sigmoid(log_odds: Array) -> Array:
    return np.exp(-np.logaddexp(0, -log_odds))
