"""A mix-up is named with the option that mends it, and never mended unasked. A poor model is left alone."""

import re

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
    mixed, mended = cli(*command), cli(*command, *option.split()).json
    assert option in mixed.err
    assert mixed.status == 2 or mixed.json["summary"]["map"] < mended["summary"]["map"] / 3
    assert mended["summary"] == pytest.approx(hitmiss.detect(TRUTH, PRED).to_dict()["summary"])
    assert "likely_mix_up" not in [note["code"] for note in mended["notes"]]


def test_class_numbers_off_by_one_are_found_without_a_list_of_classes():
    assert "--class-offset -1" in notes(TRUTH, changed("labels", lambda x: x + 1))["likely_mix_up"]


def test_another_order_of_classes_is_found():
    pred = changed("labels", np.array([0, 3, 4, 1, 2, 5]).__getitem__)
    assert "list their classes differently" in notes(TRUTH, pred)["likely_mix_up"]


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
    "no_shared_labels": (changed("labels", lambda x: x + 10, TRUTH), PRED),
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


@pytest.mark.parametrize(("predicted_ids", "is_noted"), [([2, 1, 3, 4], True), ([1, 2, 3, 4], False)])
@pytest.mark.parametrize("prefix", ["", "val/000", "a1b2c3d4-"])
def test_ids_that_were_made_from_file_names_are_named(predicted_ids, is_noted, prefix):
    records = [{"category_id": 1, "bbox": [50 * place, 0, 40, 40]} for place in range(4)]
    truth = {
        "images": [{"id": place, "file_name": f"{prefix}{name}.jpg"} for place, name in enumerate([2, 1, 3, 4], 1)],
        "annotations": [record | {"image_id": place} for place, record in enumerate(records, 1)],
    }
    pred = [record | {"image_id": image, "score": 0.9} for image, record in zip(predicted_ids, records, strict=True)]
    assert ("file_name" in notes(truth, pred).get("likely_mix_up", "")) == is_noted
