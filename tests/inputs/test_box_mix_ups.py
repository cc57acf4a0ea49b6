"""A mix-up is refused, with the option that fixes it. A poor model is left alone."""

import json
import re
from contextlib import nullcontext

import numpy as np
import pytest

import hitmiss
from inputs import writers
from inputs.writers import HEIGHT, NAMES, WIDTH, file, lines
from samples import boxes

TRUTH, PRED = boxes(1, images=30, crowds=False)
TRUTH, PRED = ([x | {"boxes": x["boxes"] / 2 + [300, 120, 300, 120]} for x in side] for side in (TRUTH, PRED))
SIZES = np.array([WIDTH, HEIGHT, WIDTH, HEIGHT])


def notes(truth, pred, **options):
    return {note["code"]: note["message"] for note in hitmiss.detect(truth, pred, **options).to_dict()["notes"]}


def changed(key, change, entries=PRED):
    return [entry | {key: change(entry[key])} for entry in entries]


def corners_in_xywh(b):
    return np.c_[b[:, :2], b[:, :2] + b[:, 2:]]


def centres_in_xywh(b):
    return b + np.tile((b[:, 2:] - b[:, :2]) / 2, 2)


def score_last(path, entries):
    return lines(path, entries, lambda label, box, score: (NAMES[label], *box, *score))


MIX_UPS = {
    "corners": (writers.coco, TRUTH, changed("boxes", corners_in_xywh), "--pred-box-format xyxy"),
    "centres": (writers.coco, TRUTH, changed("boxes", centres_in_xywh), "--pred-box-format cxcywh"),
    "true corners": (writers.coco, changed("boxes", corners_in_xywh, TRUTH), PRED, "--truth-box-format xyxy"),
    "fractions": (writers.text, TRUTH, changed("boxes", lambda b: b / SIZES), "--pred-relative"),
    "score column": (score_last, TRUTH, PRED, "--pred-score-column last"),
    "classes from 0": (writers.results, TRUTH, PRED, "--class-offset 1"),
}


@pytest.mark.parametrize(("write", "truth", "pred", "option"), MIX_UPS.values(), ids=MIX_UPS)
def test_the_option_that_is_named_gives_the_right_result(write, truth, pred, option, cli, tmp_path):
    command = ("detect", writers.coco(tmp_path / "truth", truth), write(tmp_path / "pred", pred), "--json")
    mixed, fixed = cli(*command), cli(*command, *option.split()).json
    assert option in mixed.err
    assert mixed.status == 2
    assert fixed["summary"] == pytest.approx(hitmiss.detect(TRUTH, PRED).to_dict()["summary"])
    assert "likely_mix_up" not in [note["code"] for note in fixed["notes"]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels + 1, "class_offset=-1"),
        (np.array([0, 3, 4, 1, 2, 5]).__getitem__, "list their classes differently"),
        (lambda labels: labels + 10, "class_map="),
    ],
)
def test_other_class_numbers_are_refused_unless_they_are_stated_to_be_right(change, cause):
    with pytest.raises(hitmiss.InputError, match=cause):
        hitmiss.detect(TRUTH, changed("labels", change))
    assert hitmiss.detect(TRUTH, changed("labels", change), class_offset=0).summary["map"] < 0.05


def test_a_stated_box_format_is_obeyed(tmp_path):
    truth, pred = writers.coco(tmp_path / "truth", TRUTH), changed("boxes", centres_in_xywh)
    as_stated = hitmiss.detect(truth, writers.coco(tmp_path / "pred", pred), pred_box_format="xywh")
    assert as_stated.summary == pytest.approx(hitmiss.detect(TRUTH, pred, box_format="xyxy").summary, nan_ok=True)
    assert as_stated.summary["map"] < 0.05


@pytest.mark.parametrize("unit", [100, 1000])
def test_boxes_on_another_grid_are_refused(unit, tmp_path):
    pred = writers.coco(tmp_path / "pred", changed("boxes", lambda boxes: boxes / SIZES * unit))
    with pytest.raises(hitmiss.InputError, match=f"from 0 to {unit}:"):
        hitmiss.detect(writers.coco(tmp_path / "truth", TRUTH), pred)


def test_boxes_of_resized_images_are_refused(tmp_path):
    pred = writers.coco(tmp_path / "pred", changed("boxes", lambda boxes: boxes / 2))
    halved = json.loads(pred.read_text())
    halved["images"] = [image | {"width": WIDTH / 2, "height": HEIGHT / 2} for image in halved["images"]]
    with pytest.raises(hitmiss.InputError, match="resized"):
        hitmiss.detect(writers.coco(tmp_path / "truth", TRUTH), file(pred, json.dumps(halved)))


def test_a_file_that_covers_one_split_is_refused_and_a_list_is_not(tmp_path):
    truth, pred = writers.coco(tmp_path / "truth", TRUTH), writers.csv(tmp_path / "pred", PRED[:8])
    with pytest.raises(hitmiss.InputError, match='only_images="all"'):
        hitmiss.detect(truth, pred)
    everything = hitmiss.detect(truth, pred, only_images="all").summary
    assert everything == pytest.approx(hitmiss.detect(TRUTH, PRED[:8]).summary, nan_ok=True)
    assert hitmiss.detect(truth, pred, only_images="predicted").summary["recall"] > 2 * everything["recall"]


@pytest.mark.parametrize("recall", [0.05, 0.2, 0.5])
@pytest.mark.parametrize("objects", [1, 4])
def test_a_file_of_a_model_that_seldom_finds_anything_is_scored(recall, objects, tmp_path):
    row = np.array([[50 * place, 0, 50 * place + 40, 40] for place in range(objects)], float)
    truth = [{"image_id": image, "boxes": row, "labels": np.ones(objects, int)} for image in range(1, 61)]
    for seed in range(10):
        found = np.random.default_rng(seed).random((len(truth), objects)) < recall
        pred = [
            entry | {"boxes": row[own], "labels": entry["labels"][own], "scores": np.full(own.sum(), 0.9)}
            for entry, own in zip(truth, found, strict=True)
            if own.any()
        ]
        summary = hitmiss.detect(writers.csv(tmp_path / "truth", truth), writers.csv(tmp_path / "pred", pred)).summary
        assert summary["tp"] == found.sum()


def test_an_untrained_models_many_small_boxes_are_scored():
    """Read as xywh they would be large, and some would fit each object."""
    rng = np.random.default_rng(0)
    truth = [{"boxes": [[x, y, 2 * x, 2 * y]], "labels": [0]} for x, y in rng.uniform(80, 200, (40, 2))]
    corners = rng.uniform(50, 250, (40, 100, 2))
    pred = [{"boxes": np.c_[x, x + 4], "labels": [0] * 100, "scores": rng.random(100)} for x in corners]
    assert hitmiss.detect(truth, pred, pred_box_format="xywh", threshold=0).summary["recall"] > 0.9
    assert hitmiss.detect(truth, pred, threshold=0).summary["tp"] == 0


def test_a_model_that_gives_every_object_one_wrong_class_is_scored(tmp_path):
    truth = changed("labels", lambda labels: np.r_[np.ones(len(labels) - 1, int), 2] if len(labels) else labels, TRUTH)
    pred = [entry | {"labels": entry["labels"] * 0 + 2, "scores": entry["labels"] * 0 + 0.9} for entry in truth]
    files = writers.coco(tmp_path / "truth", truth), writers.csv(tmp_path / "pred", pred)
    assert hitmiss.detect(truth, pred).summary["tp"] == hitmiss.detect(*files).summary["tp"] > 0


@pytest.mark.parametrize("write", [writers.coco, writers.results, writers.yolo, writers.csv, writers.text])
def test_swapped_arguments_are_refused(write, tmp_path):
    with pytest.raises(hitmiss.InputError, match="swapped"):
        hitmiss.detect(write(tmp_path / "pred", PRED), writers.coco(tmp_path / "truth", TRUTH))


@pytest.mark.parametrize("images", [2, 6, 30])
@pytest.mark.parametrize("fault", ["random boxes", "loose boxes", "random classes", "one class"])
def test_a_model_that_is_merely_bad_gets_no_diagnosis(fault, images):
    for seed in range(10):
        rng, (truth, pred) = np.random.default_rng(seed), boxes(seed, images)
        for entry in pred:
            count = len(entry["boxes"])
            entry |= {
                "random boxes": {"boxes": np.sort(rng.uniform(0, 200, (count, 2, 2)), axis=1).reshape(-1, 4)},
                "loose boxes": {"boxes": entry["boxes"] + np.tile(rng.normal(0, 25, (count, 2)), 2)},
                "random classes": {"labels": rng.integers(1, 5, count)},
                "one class": {"labels": np.ones(count, int)},
            }[fault]
        assert "likely_mix_up" not in notes(truth, pred), seed


CAUTIONS = {
    "repeated_truth": ([*TRUTH, {"image_id": 99, "boxes": [[0, 0, 9, 9]] * 2, "labels": [1, 1]}], PRED),
    "partial_cover": (TRUTH, PRED[:10]),
    "filtered_scores": (TRUTH, changed("scores", lambda x: 0.5 + x / 2)),
    "no_shared_labels": (changed("labels", lambda x: x + 10, TRUTH[:1]), PRED[:1]),
}


@pytest.mark.parametrize("code", CAUTIONS)
def test_a_caution_is_given_only_where_it_applies(code):
    assert code in notes(*CAUTIONS[code])
    assert code not in notes(TRUTH, PRED)


@pytest.mark.parametrize(("positive", "noted"), [("ham", True), ("spam", False)])
def test_an_auc_far_below_a_half_is_noted(positive, noted):
    found = hitmiss.classify(["ham"] * 50 + ["spam"] * 50, scores=np.linspace(0, 1, 100), positive=positive)
    assert ("auc_below_chance" in [note["code"] for note in found.to_dict()["notes"]]) == noted


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ('"image_id": 2, "category_id": 1, "bbox": [0, NaN, 5, 5], "score": 0.5', "NaN"),
        ('"image_id": 2, "category_id": 1, "bbox": [0, 0, 5, 5], "score": NaN', "score is missing"),
        ('"image_id": 2, "category_id": 1, "bbox": [0, 0, 5, 5]', "score is missing"),
        ('"image_id": 2, "category_id": 1, "bbox": [9, 9, -5, 5], "score": 0.5', "negative width"),
        ('"image_id": 777, "category_id": 1, "bbox": [0, 0, 5, 5], "score": 0.5', "'777' is not in"),
        ('"image_id": 2, "category_id": 80, "bbox": [0, 0, 5, 5], "score": 0.5', "names="),
    ],
)
def test_a_bad_record_is_refused_by_its_number(record, words, tmp_path):
    good = '{"image_id": 1, "category_id": 1, "bbox": [0, 0, 5, 5], "score": 0.9}'
    pred = file(tmp_path / "pred.json", f"[{good}, {{{record}}}]")
    with pytest.raises(hitmiss.InputError, match=rf"pred\.json, record 2 .*{re.escape(words)}"):
        hitmiss.detect(writers.coco(tmp_path / "truth", TRUTH), pred)


@pytest.mark.parametrize("line", ["cat 0.5 9 9 3 3", "cat 0.5 nan 0 3 3", "cat 0.5 1 2", "cat 0 0 3 3"])
def test_a_bad_line_is_refused_by_its_file_and_row(line, tmp_path):
    file(tmp_path / "pred/000001.txt", "cat 0.5 0 0 9 9\n")
    pred = file(tmp_path / "pred/000002.txt", f"cat 0.5 0 0 9 9\n\n{line}\n").parent
    with pytest.raises(hitmiss.InputError, match=r"000002\.txt, row 3"):
        hitmiss.detect(writers.coco(tmp_path / "truth", TRUTH), pred)


@pytest.mark.parametrize(("predicted_ids", "is_refused"), [([2, 1, 3, 4], True), ([1, 2, 3, 4], False)])
@pytest.mark.parametrize("prefix", ["", "val/000", "a1b2c3d4-"])
def test_ids_that_were_made_from_file_names_are_refused(predicted_ids, is_refused, prefix):
    records = [{"category_id": 1, "bbox": [50 * place, 0, 40, 40]} for place in range(4)]
    truth = {
        "images": [{"id": place, "file_name": f"{prefix}{name}.jpg"} for place, name in enumerate([2, 1, 3, 4], 1)],
        "annotations": [record | {"image_id": place} for place, record in enumerate(records, 1)],
    }
    pred = [record | {"image_id": image, "score": 0.9} for image, record in zip(predicted_ids, records, strict=True)]
    with pytest.raises(hitmiss.InputError, match="file_name") if is_refused else nullcontext():
        assert hitmiss.detect(truth, pred).summary["tp"] == 4
