"""Which class a column without a name belongs to, and label sets over many classes."""

import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import hitmiss
from samples import assert_same


@pytest.mark.parametrize("classes", [[1, 2, 10], range(12), [2, 10]])
def test_columns_in_the_order_of_text_are_refused_and_those_in_natural_order_work(classes):
    rng = np.random.default_rng(0)
    places = np.arange(240) % len(classes)
    features, numbers = (
        np.eye(len(classes))[places] + rng.normal(0, 0.3, (240, len(classes))),
        np.array(classes)[places],
    )
    labels = numbers.astype(str)
    as_text, as_numbers = (LogisticRegression().fit(features, each) for each in (labels, numbers))
    with pytest.raises(hitmiss.InputError, match="classes="):
        hitmiss.classify(labels, scores=as_text.predict_proba(features))
    named = hitmiss.classify(labels, scores=as_text.predict_proba(features), classes=as_text.classes_)
    natural = hitmiss.classify(labels, scores=as_numbers.predict_proba(features))
    assert named.summary["accuracy"] == natural.summary["accuracy"] == as_text.score(features, labels)


def test_an_untrained_model_is_not_refused_for_the_order_of_its_columns():
    rng = np.random.default_rng(0)
    for _ in range(100):
        truth = rng.choice(12, 200, p=rng.dirichlet(np.ones(12)))
        scores = rng.normal(0, 1, (200, 12)) + rng.normal(0, 0.5, 12)
        assert hitmiss.classify(truth, scores=scores).summary["accuracy"] == (scores.argmax(axis=1) == truth).mean()


def test_bare_scores_beside_label_sets_are_in_the_order_of_the_classes_not_of_their_first_use():
    truth, scores = [{"dog"}, {"cat"}], [[0.1, 0.9], [0.8, 0.2]]
    assert hitmiss.classify(truth, scores=scores, multilabel=True).summary["subset_accuracy"] == 1
    batches = hitmiss.Accumulator(multilabel=True)
    batches.update(truth[:1], scores=scores[:1]), batches.update(truth[1:], scores=scores[1:])
    assert batches.compute().summary["subset_accuracy"] == 1


@pytest.mark.parametrize(
    ("truth", "pred"), [(["yes", "yes"], ["Yes.", "Yes."]), (["True", "False"], ["True.", "False"])]
)
def test_punctuation_is_noted_for_one_true_class_and_for_truth_values(truth, pred):
    assert "labels_with_punctuation" in [note["code"] for note in hitmiss.classify(truth, pred).to_dict()["notes"]]


def label_sets(seed, items, classes):
    rng = np.random.default_rng(seed)
    truth = [set(rng.integers(classes, size=rng.integers(4)).tolist()) for _ in range(items)]
    return truth, [{x if rng.random() < 0.7 else int(rng.integers(classes)) for x in row} for row in truth]


@pytest.mark.parametrize("settings", [{}, {"class_map": {1: 2, 3: 2}, "exclude": [5]}])
def test_label_sets_over_many_classes_equal_their_table_of_flags(settings, tmp_path):
    sets, weights = label_sets(0, 600, 80), np.arange(600) % 3 + 0.5
    flags = [np.array([[label in row for label in range(80)] for row in side]) for side in sets]

    def evaluate(sides, rows=slice(None)):
        given = (side[rows] for side in sides)
        return hitmiss.classify(*given, weights=weights[rows], multilabel=True, **settings)

    table, whole = evaluate(flags), evaluate(sets)
    whole.save(tmp_path / "saved")
    merged = hitmiss.merge([evaluate(sets, rows) for rows in (slice(9), slice(9, 300), slice(300, None))])
    for each in (whole, hitmiss.load(tmp_path / "saved"), merged):
        assert_same(each.to_dict(by=np.arange(600) % 2), table.to_dict(by=np.arange(600) % 2), but=["notes"])
        assert each.errors().equals(table.errors())


def test_memory_follows_the_labels_that_items_have_not_the_number_of_classes(tmp_path):
    sets = label_sets(0, 10_000, 5000)
    tracemalloc.start()
    try:
        evaluation = hitmiss.classify(*sets, multilabel=True)
        evaluation.errors(), evaluation.save(tmp_path / "saved")
        assert hitmiss.load(tmp_path / "saved").summary == evaluation.summary
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10_000 * len(evaluation.classes)  # the bytes of one table of flags
