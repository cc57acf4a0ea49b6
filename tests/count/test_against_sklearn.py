import numpy as np
import pytest
from sklearn import metrics

import hitmiss
from samples import assert_same, labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")
SEEDS = range(12)


def weights_for(seed, n):
    return np.random.default_rng(seed).choice([0, 0.5, 1, 3.25], n) if seed % 2 else None


def check_counts(found, truth, pred, weights, zero_division=np.nan):
    """Every metric that follows from the labels."""
    settings = {"sample_weight": weights, "zero_division": zero_division}
    table = metrics.multilabel_confusion_matrix(truth, pred, sample_weight=weights).reshape(-1, 4)
    ratios = metrics.precision_recall_fscore_support(truth, pred, **settings)
    names = ("tn", "fp", "fn", "tp", "precision", "recall", "f1", "support")
    got = np.array([[each[name] for name in names] for each in found["classes"].values()], float)
    np.testing.assert_allclose(got, np.c_[table, *ratios], rtol=0, atol=1e-12)
    for average in ("macro", "micro", "weighted"):
        want = metrics.precision_recall_fscore_support(truth, pred, average=average, **settings)[:3]
        assert [found[average][name] for name in names[4:7]] == pytest.approx(want, abs=1e-12)


def check_agreement(found, truth, pred, weights):
    references = {
        "accuracy": metrics.accuracy_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "mcc": metrics.matthews_corrcoef,
        "kappa": metrics.cohen_kappa_score,
    }
    want = {name: reference(truth, pred, sample_weight=weights) for name, reference in references.items()}
    assert_same({name: found["summary"][name] for name in want}, want)
    np.testing.assert_allclose(
        found["confusion"]["cells"], metrics.confusion_matrix(truth, pred, sample_weight=weights)
    )


def check_areas(found, flags, scores, weights):
    for name, reference in (("roc_auc", metrics.roc_auc_score), ("ap", metrics.average_precision_score)):
        by_class = reference(flags, scores, average=None, sample_weight=weights)
        assert [each[name] for each in found["classes"].values()] == pytest.approx(by_class, abs=1e-12)
        for average in ("macro", "micro", "weighted"):
            want = reference(flags, scores, average=average, sample_weight=weights)
            assert found[average][name] == pytest.approx(want, abs=1e-12)


@pytest.mark.parametrize("zero_division", [None, 0, 1])
@pytest.mark.parametrize("seed", SEEDS)
def test_labels_with_absent_classes(seed, zero_division):
    rng, classes = np.random.default_rng(seed), [4, 9, 90][seed % 3]
    truth, pred = rng.integers(0, classes, 200), rng.integers(1, classes + 1, 200)
    pred = np.where((rng.random(200) < 0.5) & (truth > 0), truth, pred)
    weights = weights_for(seed, 200)
    found = hitmiss.classify(truth, pred, weights=weights, zero_division=zero_division).to_dict()
    check_counts(found, truth, pred, weights, np.nan if zero_division is None else zero_division)
    check_agreement(found, truth, pred, weights)


@pytest.mark.parametrize(("seed", "n"), [*((seed, 150) for seed in SEEDS), (0, 250_000), (1, 60_000)])
def test_binary_scores_with_ties(seed, n):
    (truth, scores), weights = labels("binary", seed, n).values(), weights_for(seed, n)
    found = hitmiss.classify(truth, scores=scores, weights=weights).to_dict()
    check_counts(found, truth, scores >= 0.5, weights)
    check_agreement(found, truth, scores >= 0.5, weights)
    references = {
        "roc_auc": metrics.roc_auc_score,
        "ap": metrics.average_precision_score,
        "brier": metrics.brier_score_loss,
        "log_loss": metrics.log_loss,
    }
    want = {name: reference(truth, scores, sample_weight=weights) for name, reference in references.items()}
    assert_same({name: found["summary"][name] for name in want}, want)
    negative = metrics.average_precision_score(1 - truth, -scores, sample_weight=weights)
    assert found["classes"]["0"]["ap"] == pytest.approx(negative, abs=1e-12)


@pytest.mark.parametrize("spread", ["logits", "ties", "wide", "largest", "signed zeros", "one score"])
@pytest.mark.parametrize("positives", [1, 5, 3000])
def test_few_positives_among_many_rows(spread, positives, monkeypatch):
    """Only they are sorted then, which must change no digit."""
    rng = np.random.default_rng(positives)
    truth = rng.permutation(20_000) < positives
    logits = rng.normal(2 * truth)
    scores = {
        "logits": logits,
        "ties": logits.round(1),
        "wide": logits * 10.0 ** rng.integers(-300, 300, len(truth)),
        "largest": rng.choice([-1.7e308, 0, 1, 1.7e308], len(truth)),
        "signed zeros": rng.choice([-0.0, 0.0, 5e-324, -5e-324], len(truth)),
        "one score": np.where(truth, 0.5, rng.choice([0.25, 0.5, 0.75], len(truth))),
    }[spread]
    all_sorted = hitmiss.classify(truth, scores=scores).summary
    monkeypatch.setattr("hitmiss._core.ranking.FEWEST_ROWS", 0)
    summary, ranks = hitmiss.classify(truth, scores=scores).summary, np.unique(scores, return_inverse=True)[1]
    assert summary["roc_auc"] == all_sorted["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, ranks), abs=1e-12)
    assert summary["ap"] == all_sorted["ap"] == pytest.approx(metrics.average_precision_score(truth, ranks), abs=1e-12)


@pytest.mark.parametrize("spread", ["wide", "narrow", "signed zeros"])
def test_the_radix_sort_orders_any_floats(spread):
    rng = np.random.default_rng(0)
    scores = {
        "wide": rng.normal(size=70_000) * 10.0 ** rng.integers(-300, 300, 70_000),
        "narrow": 0.5 + rng.integers(0, 5000, 70_000) * 2.0**-53,
        "signed zeros": rng.choice([-0.0, 0.0, 5e-324, -5e-324, 1], 70_000),
    }[spread]
    truth = rng.random(70_000) < 0.2 + 0.3 * (scores > np.median(scores))
    summary = hitmiss.classify(truth, scores=scores).summary
    assert summary["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-12)
    assert summary["ap"] == pytest.approx(metrics.average_precision_score(truth, scores), abs=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_curves(seed):
    truth, scores = labels("binary", seed).values()
    curve = hitmiss.classify(truth, scores=scores).curve()
    fpr, tpr, thresholds = metrics.roc_curve(truth, scores, drop_intermediate=False)
    np.testing.assert_allclose(curve["fpr", "recall"].to_numpy(), np.c_[fpr, tpr], atol=1e-12)
    np.testing.assert_array_equal(curve["threshold"][1:], thresholds[1:])
    np.testing.assert_allclose(curve["precision"][1:], metrics.precision_recall_curve(truth, scores)[0][-2::-1])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_score_for_each_class(seed):
    (truth, scores), weights = labels("multiclass", seed).values(), weights_for(seed, 120)
    found = hitmiss.classify(truth, scores=scores, weights=weights, top_k=2).to_dict()
    check_counts(found, truth, scores.argmax(axis=1), weights)
    check_agreement(found, truth, scores.argmax(axis=1), weights)
    check_areas(found, np.eye(4)[truth], scores, weights)
    want = {
        "brier": metrics.brier_score_loss(truth, scores, sample_weight=weights),
        "log_loss": metrics.log_loss(truth, scores, sample_weight=weights),
        # scikit-learn lets the last class win a tie, so it is given the classes in reverse.
        "top_k_accuracy": metrics.top_k_accuracy_score(3 - truth, scores[:, ::-1], k=2, sample_weight=weights),
    }
    assert_same({name: found["summary"][name] for name in want}, want)


@pytest.mark.parametrize("seed", SEEDS)
def test_multilabel(seed):
    (truth, scores), weights = labels("multilabel", seed).values(), weights_for(seed, 120)
    found = hitmiss.classify(truth, scores=scores, weights=weights, multilabel=True).to_dict()
    check_counts(found, truth, scores >= 0.5, weights)
    check_areas(found, truth, scores, weights)
    exact, hamming = (
        x(truth, scores >= 0.5, sample_weight=weights) for x in (metrics.accuracy_score, metrics.hamming_loss)
    )
    assert_same(found["summary"], {"n": 120, "subset_accuracy": exact, "hamming_loss": hamming})


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_logits_equal_their_probabilities(task):
    truth, scores = labels(task, 0).values()
    scores = scores.clip(0.01, 0.99)
    logits = np.log(scores / (1 - scores)) if task == "binary" else np.log(scores) + 800
    assert_same(
        hitmiss.classify(truth, scores=logits, logits=True).summary,
        hitmiss.classify(truth, scores=scores).summary,
        1e-9,
    )


@pytest.mark.parametrize("names", [np.arange(256), np.arange(257), np.arange(1, 256, 2), np.arange(-3, 200) * 10**12])
def test_integer_labels_of_any_range(names):
    truth, pred = np.random.default_rng(0).choice(names, (2, 5000))
    pred[pred == names[1]] = names[0]  # so that the two sides number their classes differently
    found = hitmiss.classify(truth, pred, groups=np.arange(5000) % 256).to_dict()
    assert found["confusion"]["cells"] == metrics.confusion_matrix(truth, pred).tolist()
