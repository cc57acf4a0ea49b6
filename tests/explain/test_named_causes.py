"""The advice names what is wrong, gives a cure that can be typed, and follows the verdicts."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hitmiss

TALL, WIDE, FAR = [100, 100, 140, 200], [100, 100, 200, 140], [400, 300, 440, 400]


def scenes(*kinds, **options):
    """A kind is its labels, its predictions and a number of images. A box is a class, corners and any score."""
    images = [kind[:2] for kind in kinds for _ in range(kind[2])]
    truth, pred = (
        [
            {
                key: [box[place] for box in image[side]]
                for place, key in enumerate(("labels", "boxes", "scores")[: 2 + side])
            }
            for image in images
        ]
        for side in (0, 1)
    )
    return hitmiss.detect(truth, pred, **options)


def hit(count):
    return [("person", TALL)], [("person", TALL, 0.9)], count


def by_action(evaluation, **options):
    return {each["action"]: each for each in evaluation.explain(**options).advice}


def test_objects_that_lie_across_their_class_s_usual_pose():
    advice = by_action(scenes(hit(45), ([("person", WIDE)], [], 42), ([("person", WIDE)], [("person", WIDE, 0.9)], 17)))
    assert "lying down" in advice["collect_examples"]["todo"]


def test_a_large_effect_in_few_cameras_is_shown_as_unproven_with_its_counts(cli):
    kinds = hit(45), ([("person", WIDE)], [], 42), ([("person", WIDE)], [("person", WIDE, 0.9)], 17)
    cameras = np.r_[np.arange(45) % 5, 5 + np.arange(42) % 3, np.full(17, 8)]
    found = scenes(*kinds, groups=cameras).explain()
    across = found["slices"]["orientation"]["across"]
    assert not across["flagged"] and across["unproven"] == ["misses"]
    assert "Large but unproven: 42 of 59 are missed, against 0 of 45" in found.advice[0]["evidence"]
    assert "No large weakness: by orientation" not in repr(found)


def test_an_object_may_touch_a_label_of_a_class_that_is_left_out(tmp_path):
    ball, player = ("ball", [130, 190, 150, 210]), ("player", TALL)
    kinds = ([ball, ("player", FAR)], [(*ball, 0.9)], 30), ([ball, player], [], 20)
    scenes(*kinds, only="ball").save(tmp_path / "run")
    halves = [hitmiss.load(tmp_path / "run"), scenes((*kinds[0][:2], 1), only="ball")]
    for evaluation in (halves[0], hitmiss.merge(halves)):
        assert "touch or are partly hidden by a 'player'" in by_action(evaluation)["collect_examples"]["todo"]


def test_the_nms_overlap_is_the_one_that_serves_and_its_cost_is_counted():
    second, neighbour = [100, 115, 140, 215], [112, 100, 152, 200]  # at IoUs of 0.74 and 0.54
    twice = [("person", TALL)], [("person", TALL, 0.9), ("person", second, 0.8)], 9
    pair = [("person", TALL), ("person", neighbour)], [("person", TALL, 0.9), ("person", neighbour, 0.8)], 5
    advice = by_action(scenes(twice, pair))["suppress_duplicates"]
    assert (advice["iou"], advice["errors"], advice["net"]) == (0.7, 9, 9) and "iou=0.7" in advice["todo"]
    assert "suppress_duplicates" not in by_action(scenes((*twice[:2], 2), pair))


def test_objects_of_a_few_pixels_get_an_input_size():
    truth = {
        "images": [{"id": k, "width": 1920, "height": 1080} for k in range(30)],
        "annotations": [{"id": k, "image_id": k, "category_id": 1, "bbox": [50, 50, 15, 15]} for k in range(30)],
        "categories": [{"id": 1, "name": "ball"}],
    }
    pred = [{"image_id": k, "category_id": 1, "bbox": [50, 50, 15, 15], "score": 0.9} for k in range(10)]
    advice = by_action(hitmiss.detect(truth, pred))["change_input"]
    assert "imgsz=1920" in advice["todo"] and "20 of 30 tiny objects" in advice["evidence"]


def test_only_the_commonest_kind_of_loose_box_gets_a_remedy():
    small = [("person", TALL)], [("person", [110, 120, 130, 180], 0.9)], 8
    large = [("person", TALL)], [("person", [80, 50, 160, 250], 0.9)], 5
    advice = by_action(scenes(hit(10), small, large))["tighten_boxes"]
    assert (advice["errors"], advice["details"]) == (16, []) and "of 26 errors" in advice["evidence"]


@pytest.mark.parametrize(
    "kind",
    [
        ([("person", [0, 0, 300, 300])], [("person", [0, 0, 300, 300], 0.9), ("person", [10, 10, 40, 70], 0.8)], 12),
        ([("dummy", FAR)], [("person", FAR, 0.9)], 12),
    ],
    ids=["inside a label of its class", "on a class that is left out"],
)
def test_a_box_on_a_labelled_thing_is_no_missing_label(kind):
    assert not {"review_labels", "check_false_alarms"} & by_action(scenes(hit(20), kind, only="person")).keys()


def test_two_boxes_on_one_object_are_one_question():
    twice = [], [("person", FAR, 0.9), ("person", [401, 301, 441, 401], 0.8)], 6
    assert by_action(scenes(hit(20), twice))["check_false_alarms"]["errors"] == 6


def test_verdicts_change_the_advice():
    evaluation = scenes(hit(20), ([], [("person", FAR, 0.9)], 15))
    assert "check_false_alarms" in by_action(evaluation)
    verdicts = {"verdict": ["label_wrong"] * 4 + ["model_wrong"] * 11, "what": [""] * 4 + ["steward"] * 6 + [""] * 5}
    verdicts = evaluation.errors().select("error_id").hstack(pl.DataFrame(verdicts))
    advice = by_action(evaluation, verdicts=verdicts)
    assert advice.keys() == {"label_lookalike", "review_labels"}
    assert "Label the steward" in advice["label_lookalike"]["todo"] and advice["label_lookalike"]["errors"] == 11
    assert "judged wrong" in advice["review_labels"]["todo"] and advice["review_labels"]["errors"] == 4


def test_a_tuned_threshold_is_judged_on_rows_that_did_not_choose_it():
    """On noise, the threshold with the least cost looks better than it is."""
    flattery = []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        choice = hitmiss.classify(rng.random(60) < 0.5, scores=rng.random(60)).choose_threshold(cost_fp=1, cost_fn=1)
        flattery.append((choice.fp + choice.fn, choice.held_out["fp"] + choice.held_out["fn"]))
    on_this_data, held_out = np.mean(flattery, axis=0)
    assert on_this_data < 26 and held_out == pytest.approx(30, abs=2)


def test_the_report_recommends_no_threshold_that_the_advice_rules_out(tmp_path):
    evaluation = scenes(hit(30), ([], [("person", FAR, 0.6)], 12))
    assert "change_threshold" not in by_action(evaluation)
    evaluation.report(tmp_path / "page.html")
    assert "Use threshold" not in (tmp_path / "page.html").read_text().partition("<script")[0]


def test_the_terminal_tells_one_story_and_the_review_lists_the_leaked_items(cli):
    words = np.random.default_rng(0).bytes(60 * 12).hex(" ", 4).split()
    rows = [f"{k},{k % 2},{k % 2 if k < 20 or k % 3 else 1 - k % 2},{' '.join(words[k::60])}" for k in range(60)]
    Path("test.csv").write_text("\n".join(["id,truth,pred,text", *rows]))
    Path("train.csv").write_text("\n".join(["id,truth,pred,text", *rows[:20]]))
    command = ("classify", "test.csv", "--id", "id", "--text", "text", "--train", "train.csv", "--review", "review.csv")
    brief, full = cli(*command).out, cli(*command, "--full").out
    places = [brief.index(text) for text in ("recall", "Without the 20 items that leaked", "What to do")]
    assert places == sorted(places) and "Confusion matrix" not in brief and "Confusion matrix" in full
    leaked = pl.read_csv("review.csv").filter(action="remove_leakage")
    assert leaked["item"].to_list() == leaked["train"].to_list() == list(range(20))


def test_a_weak_class_does_not_hide_the_slice_that_makes_it_weak():
    car = [("car", WIDE)], [("car", WIDE, 0.9)], 200
    lying = [("person", WIDE)], [], 35
    found = [("person", WIDE)], [("person", WIDE, 0.9)], 15
    others = ([("person", TALL)], [], 20), ([("car", WIDE)], [], 15)
    advice = by_action(scenes(hit(130), car, lying, found, *others))["collect_examples"]
    assert "lying down" in advice["todo"]


def test_boxes_in_another_scale_are_no_hard_negatives():
    advice = by_action(scenes(([("person", FAR)], [("person", [side / 2 for side in FAR], 0.9)], 40)))
    assert list(advice) == ["check_coordinates"]
