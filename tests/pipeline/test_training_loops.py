"""What a training loop needs: flat metrics, and padding in half precision."""

import math
import re

import numpy as np
import pytest

import hitmiss
from samples import TASKS, boxes, evaluation


@pytest.mark.parametrize("task", TASKS)
def test_the_flat_metrics_are_those_of_the_json(task):
    found = evaluation(task)
    document, metrics = found.to_dict(), found.metrics(prefix="val/", per_class=True)
    groups = {"": document["summary"]} | {f"{name}/": document[name] for name in ("macro", "micro", "weighted")}
    groups |= {f"classes/{name}/": figures for name, figures in document["classes"].items()}
    want = {f"val/{group}{key}": value for group, figures in groups.items() for key, value in figures.items()}
    assert {key: None if math.isnan(value) else value for key, value in metrics.items()} == want
    assert set(map(type, metrics.values())) == {float}
    assert set(found.metrics()) == {key.removeprefix("val/") for key in want if "classes/" not in key}


def test_every_class_keeps_a_key_of_its_own():
    classes = ["C++", "C#", "C_", "a/b", "..", "größe", "x" * 300, "x" * 301]
    truth = [name for count, name in enumerate(classes, 1) for _ in range(count)]
    metrics = hitmiss.classify(truth, truth).metrics(per_class=True)
    supports = {key: value for key, value in metrics.items() if key.endswith("/support")}
    assert sorted(supports.values()) == list(range(1, 9))
    assert (supports["classes/C_/support"], supports["classes/größe/support"]) == (3, 6)
    assert all(re.fullmatch(r"classes/[\w -]{1,110}/support", key) for key in supports)


def float16(values):
    return np.asarray(values).astype(np.float16)


def bfloat16(values):
    return (np.asarray(values, np.float32).view(np.uint32) & 0xFFFF0000).view(np.float32)


def both_ways(batches, **settings):
    """To be merged as accumulators, and as evaluations."""
    accumulators = [hitmiss.Accumulator(**settings) for _ in batches]
    for accumulator, batch in zip(accumulators, batches, strict=True):
        accumulator.update(**batch)
    return accumulators, [each.compute() for each in accumulators]


@pytest.mark.parametrize("as_logits", [False, True])
@pytest.mark.parametrize(("rounded", "drift"), [(float16, 0.003), (bfloat16, 0.025)])
def test_a_classifiers_padding_counts_once_in_half_precision(rounded, drift, as_logits):
    rng = np.random.default_rng(0)
    truth, logits, ids = rng.integers(0, 3, 40), rng.normal(0, 4, (40, 3)), np.arange(40)

    def parts(truth_again, logits_again):
        batches = [(truth, logits), (truth_again, logits_again)]
        return both_ways([{"truth": y, "scores": rounded(x), "ids": ids} for y, x in batches], logits=as_logits)

    for each in parts(truth, logits * (1 + drift)):
        assert hitmiss.merge(each).summary == hitmiss.classify(truth, scores=rounded(logits), logits=as_logits).summary
    for each in (*parts(truth, logits * 1.5), *parts(truth[::-1], logits)):
        with pytest.raises(hitmiss.InputError, match="different content"):
            hitmiss.merge(each)


@pytest.mark.parametrize(("rounded", "drift"), [(float16, 0.003), (bfloat16, 0.025)])
def test_a_detectors_padding_counts_once_in_half_precision(rounded, drift):
    truth, pred = boxes(0)

    def run(factor=1, edit=lambda values: values):
        return [
            {"boxes": edit(x["boxes"]), "labels": edit(x["labels"]), "scores": edit(rounded(x["scores"] * factor))}
            for x in pred
        ]

    def parts(truth_again, pred_again):
        return both_ways([{"truth": truth, "pred": run()}, {"truth": truth_again, "pred": pred_again}])

    reordered_with_one_more = run(1 - drift, lambda values: np.concatenate([values[::-1], values[:1]]))
    for each in parts(truth, reordered_with_one_more):
        np.testing.assert_equal(hitmiss.merge(each).summary, hitmiss.detect(truth, run()).summary)
    moved = [image | {"boxes": image["boxes"] + 1} for image in truth]
    for each in (*parts(truth, run(0.8)), *parts(moved, run())):
        with pytest.raises(hitmiss.InputError, match="different boxes"):
            hitmiss.merge(each)


def as_tensors(side):
    """As a model gives them: 32-bit numbers, in which a score of 0.7 is a hair under 0.7."""
    kinds = {"boxes": np.float32, "labels": np.int32, "scores": np.float32}
    return [entry | {key: entry[key].astype(kinds[key]) for key in kinds.keys() & entry.keys()} for entry in side]


def with_names(side):
    return [entry | {"labels": [f"class {label}" for label in entry["labels"]]} for entry in side]


def as_fractions(side):
    return [entry | {"boxes": (entry["boxes"] + 4) / 256} for entry in side]


def without_ids(side):
    return [{key: value for key, value in entry.items() if key != "image_id"} for entry in side]


@pytest.mark.parametrize("form", [list, as_tensors, with_names, as_fractions, without_ids])
@pytest.mark.parametrize(
    "settings",
    [{}, {"threshold": 0.7, "iou": 0.75}, {"threshold": {"1": 0.9}}, {"protocol": "voc2010"}, {"exclude": "2"}],
    ids=str,
)
def test_a_batchs_counts_are_those_of_detect(form, settings):
    if form is with_names and "threshold" in settings:
        settings = settings | {"threshold": 0.3}
    accumulator, (truth, pred) = hitmiss.Accumulator(**settings), map(form, boxes(3, images=48))
    for first in range(0, 48, 8):
        batch = truth[first : first + 8], pred[first : first + 8]
        accumulator.update(*batch)
        found, expected = accumulator.batch_counts(), hitmiss.detect(*batch, **settings).summary
        assert (found.tp, found.fp, found.fn) == (expected["tp"], expected["fp"], expected["fn"])
    assert accumulator.compute().to_dict() == hitmiss.detect(truth, pred, **settings).to_dict()


def test_a_batchs_sides_pair_up_by_their_ids_and_padding_counts_once():
    truth, pred = boxes(0)
    expected = hitmiss.detect(truth, pred).summary
    for batch in ((truth, pred[::-1]), (truth + truth[:2], pred + pred[:2])):
        accumulator = hitmiss.Accumulator()
        accumulator.update(*batch)
        assert (accumulator.batch_counts().tp, accumulator.batch_counts().fn) == (expected["tp"], expected["fn"])


def test_a_batch_of_logits_has_no_counts_without_a_threshold():
    accumulator, (truth, pred) = hitmiss.Accumulator(), boxes(0)
    accumulator.update(truth, [entry | {"scores": entry["scores"] * 8 - 4} for entry in pred])
    assert math.isnan(accumulator.batch_counts().tp)


def test_a_batch_is_copied_so_that_its_buffers_may_be_used_again():
    accumulator, (truth, pred) = hitmiss.Accumulator(box_format="xywh"), boxes(0, images=1)
    expected = hitmiss.detect(truth, pred, box_format="xywh").summary["tp"]
    accumulator.update(truth, pred)
    truth[0]["boxes"][:] = 0
    assert accumulator.batch_counts().tp == accumulator.compute().summary["tp"] == expected > 0


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [("boxes", np.nan, "not a finite"), ("boxes", -5, "negative width"), ("scores", np.inf, "not a finite")],
)
def test_a_bad_number_is_refused_with_its_batch(key, value, cause):
    truth, pred = boxes(0)
    pred[0][key].flat[-1] = value
    with pytest.raises(hitmiss.InputError, match=rf"pred\[0\].*{cause}"):
        hitmiss.Accumulator().update(truth, pred)


@pytest.mark.parametrize(
    "settings", [{"only": [2]}, {"exclude": [1]}, {"threshold": {2: 0.3, 3: 0.7}}, {"threshold": {2: 0.3}, "only": [2]}]
)
def test_a_batch_may_lack_the_classes_that_the_settings_name(settings):
    (truth, pred), accumulator, total = map(list, boxes(1)), hitmiss.Accumulator(**settings), np.zeros(3, int)
    truth += [{"image_id": 98, "boxes": [[0, 0, 9, 9]], "labels": [1]}, {"image_id": 99, "boxes": [], "labels": []}]
    pred += [{"image_id": image, "boxes": [], "labels": [], "scores": []} for image in (98, 99)]
    for true, predicted in zip(truth, pred, strict=True):
        accumulator.update([true], [predicted])
        counts = accumulator.batch_counts()
        total += (counts.tp, counts.fp, counts.fn)
    assert total.tolist() == [accumulator.compute().summary[name] for name in ("tp", "fp", "fn")]


def test_only_boxes_have_batch_counts():
    accumulator = hitmiss.Accumulator()
    accumulator.update([1, 0], [1, 1])
    with pytest.raises(hitmiss.InputError, match="no batch of boxes"):
        accumulator.batch_counts()
