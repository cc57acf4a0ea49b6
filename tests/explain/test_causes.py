"""What each cause costs, and the kinds of loose box."""

import tracemalloc

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import hitmiss
from samples import evaluation

BOX, BESIDE = [10, 10, 50, 50], [52, 10, 92, 50]
HIT = ("a", BOX, 0.8)
CASES = {  # the objects, the predictions, and the predictions once they are fixed
    "hit": ([BOX], [HIT], [HIT]),
    "duplicate": ([BOX], [("a", BOX, 0.95), ("a", BOX, 0.9)], [("a", BOX, 0.95)]),
    "second_label": ([BOX], [HIT, ("b", BOX, 0.95)], [HIT]),
    "wrong_class": ([BOX], [("b", BOX, 0.9)], [("a", BOX, 0.9)]),
    "loose_box": ([BOX], [("a", [28, 10, 68, 50], 0.85)], [("a", BOX, 0.85)]),
    "background": ([], [("a", BOX, 0.93), ("a", BESIDE, 0.4)], [("a", BESIDE, 0.4)]),
    "low_score": ([BOX], [("a", BOX, 0.3)], [("a", BOX, 0.5)]),
    "unseen": ([BOX], [], [("a", BOX, 0.5)]),
}


def entries(images):
    """From the objects, as (class, box), and the predictions of each image."""
    return [
        [
            {"image_id": number} | {key: [box[place] for box in image[side]] for place, key in enumerate(keys)}
            for number, image in enumerate(images, 1)
        ]
        for side, keys in enumerate((("labels", "boxes"), ("labels", "boxes", "scores")))
    ]


def images(fixed=None):
    cases = [([("a", box) for box in case[0]], case[2 if name == fixed else 1]) for name, case in CASES.items()]
    return [*cases, ([("b", BOX)], [("b", BOX, 0.7)])]


def reference_map(images):
    def box(corners):
        return [*corners[:2], corners[2] - corners[0], corners[3] - corners[1]]

    truth, numbers = COCO(), {"a": 1, "b": 2}
    objects = [(image, *each) for image, (labelled, _) in enumerate(images, 1) for each in labelled]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in range(1, len(images) + 1)],
        "categories": [{"id": 1}, {"id": 2}],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": numbers[name],
                "bbox": box(corners),
                "area": 1600,
                "iscrowd": 0,
            }
            for number, (image, name, corners) in enumerate(objects, 1)
        ],
    }
    truth.createIndex()
    results = [
        {"image_id": image, "category_id": numbers[name], "bbox": box(corners), "score": score}
        for image, (_, predicted) in enumerate(images, 1)
        for name, corners, score in predicted
    ]
    reference = COCOeval(truth, truth.loadRes(results), "bbox")
    for step in (reference.evaluate, reference.accumulate, reference.summarize):
        step()
    return reference.stats[0]


def test_a_causes_map_is_that_of_the_fixed_predictions():
    gains, now = hitmiss.detect(*entries(images())).explain()["if_mended"], reference_map(images())
    for by_cause in gains.values():
        for cause, gain in by_cause.items():
            expected = reference_map(images(cause))
            assert expected > now, cause
            assert (gain["map"], gain["map_cost"]) == pytest.approx((expected, expected - now)), cause


@pytest.mark.parametrize(
    ("kind", "objects", "boxes", "errors", "cure"),
    [
        ("several", [BOX, BESIDE], [[10, 10, 92, 50]], 3, "crowded scenes"),
        ("part", [BOX], [BOX, [12, 12, 30, 30]], 1, "inside a better one"),
        ("neighbour", [BOX], [BOX, [35, 10, 75, 50]], 1, "where objects touch"),
        ("neighbour", [BOX, [35, 10, 75, 50]], [BOX], 1, "where objects touch"),
        ("too_small", [BOX], [[18, 18, 42, 42]], 2, "equally wide"),
        ("too_large", [BOX], [[0, 0, 70, 70]], 2, "equally tight"),
        ("shifted", [BOX], [[28, 10, 68, 50]], 2, "input size"),
        ("repeated_label", [BOX, BOX], [BOX], 1, "drawn twice"),
    ],
)
def test_each_kind_of_loose_box_has_its_cure(kind, objects, boxes, errors, cure):
    image = ([("a", box) for box in objects], [("a", box, 0.9) for box in boxes])
    found = hitmiss.detect(*entries([image] * 5)).explain()
    assert {name: count for name, count in found["loose_boxes"].items() if count} == {kind: 5 * errors}
    assert [cure in each["todo"] for each in found.advice] == [True]


@pytest.mark.parametrize("columns", [1, 50, 2000])
def test_in_a_crowded_image_a_loose_box_is_compared_only_with_the_objects_near_it(columns):
    """Every other box holds two objects. Arrays of a box by all objects would show in the peak memory."""
    corner = 200 * np.c_[np.divmod(np.arange(2000), columns)]
    shift = np.tile(corner, 2)
    objects = np.r_[shift + BOX, shift[::2] + BESIDE]
    boxes = shift + np.tile([[10, 10, 92, 50], [0, 0, 70, 70]], (1000, 1))
    truth, pred = ({"boxes": each, "labels": ["a"] * len(each)} for each in (objects, boxes))
    ev = hitmiss.detect([truth], [pred | {"scores": [0.9] * 2000}], max_dets=2000)
    evaluation("detection").explain()  # so that no import is traced
    tracemalloc.start()
    found = ev.explain()["loose_boxes"]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert {kind: count for kind, count in found.items() if count} == {"several": 3000, "too_large": 2000}
    assert peak < 15e6


@pytest.mark.parametrize("seed", range(3))
def test_the_kinds_add_up_to_the_loose_boxes(seed):
    found = evaluation("detection", seed).explain()
    assert sum(found["loose_boxes"].values()) == sum(found.causes[kind]["loose_box"] for kind in ("fp", "fn")) > 0
