"""All that follows from an evaluation of boxes follows from one of shapes too."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hitmiss
from shape_scenes import POINTS, SCENES, keypoint_scene, lvis_scene

KINDS = {shape: (scene, ("--shape", shape)) for shape, scene in SCENES.items()}
KINDS["lvis"] = (lvis_scene, ("--protocol", "lvis"))
METRICS = ("summary", "classes", "confusion", "presence", "keypoints")
MIRROR = [0, *(point + 1 if point % 2 else point - 1 for point in range(1, 17))]


def write(name, truth, pred, images=range(100)):
    def own(records, key="image_id"):
        return [record for record in records if record[key] in images]

    part = truth | {"images": own(truth["images"], "id"), "annotations": own(truth["annotations"])}
    Path(f"truth-{name}.json").write_text(json.dumps(part))
    Path(f"pred-{name}.json").write_text(json.dumps(own(pred)))
    return f"truth-{name}.json", f"pred-{name}.json"


def figures(result):
    return {key: result.json.get(key) for key in METRICS}


@pytest.mark.parametrize("kind", KINDS)
def test_saved_merged_and_sharded_parts_give_the_whole(kind, cli):
    scene, options = KINDS[kind][0](3), KINDS[kind][1]
    whole = figures(cli("detect", *write("all", *scene), *options, "--json", "--save", "all.hitmiss"))
    assert figures(cli("show", "all.hitmiss", "--json")) == whole
    for name, images in (("1", range(7, 13)), ("2", range(8))):  # both hold image 7
        assert cli("detect", *write(name, *scene, images), *options, "--save", f"{name}.hitmiss").status == 0
    assert figures(cli("merge", "1.hitmiss", "2.hitmiss", "--json")) == whole
    assert figures(cli("detect", "truth-[12].json", "pred-[12].json", *options, "--json")) == whole


@pytest.mark.parametrize("kind", KINDS)
def test_causes_slices_targets_gates_and_the_report(kind, cli):
    scene, options = KINDS[kind][0](3), KINDS[kind][1]
    command = ("detect", *write("all", *scene), *options, "--json")
    Path("meta.csv").write_text("image,half\n" + "".join(f"{k},{'ab'[k > 6]}\n" for k in range(1, 13)))
    views = ("--explain", "--errors", "errors.csv", "--report", "report.html", "--meta", "meta.csv", "--by", "half")
    found, errors = cli(*command, *views).json, pl.read_csv("errors.csv")
    assert len(errors) == found["summary"]["fp"] + found["summary"]["fn"] and found["advice"]
    assert {"duplicate", "loose_box"} <= set(errors["cause"])
    first_half = cli("detect", *write("a", *scene, range(7)), *options, "--json").json["summary"]
    assert found["slices"]["half"]["a"]["recall"] == first_half["recall"]
    assert ("Worst keypoints" in Path("report.html").read_text()) == (kind == "keypoints")

    chosen = cli(*command, "--target-recall", 0.2).json
    assert chosen["threshold"] != 0.5 and chosen["summary"]["recall"] >= 0.2
    ap = found["summary"]["map"]
    assert [cli(*command, "--require", f"map>={ap + step:.6f}").status for step in (-0.01, 0.01)] == [0, 1]


@pytest.mark.parametrize("shape", SCENES)
def test_a_comparison_needs_the_same_shapes_in_the_truth(shape, cli):
    truth, pred = SCENES[shape](3)
    old, new = (hitmiss.detect(truth, each, shape=shape) for each in (pred[::2], pred))
    difference = hitmiss.compare(old, new).difference["summary"]["recall"]["change"]
    assert difference == pytest.approx(new.summary["recall"] - old.summary["recall"]) and difference > 0

    first, key = truth["annotations"][0], {"mask": "segmentation", "keypoints": "keypoints", "rotated": "poly"}[shape]
    first[key] = truth["annotations"][1][key]  # under the same bounding box
    with pytest.raises(hitmiss.InputError, match="differ"):
        hitmiss.compare(old, hitmiss.detect(truth, pred, shape=shape))


def test_other_sigmas_are_neither_compared_nor_merged():
    usual, other = (hitmiss.detect(*keypoint_scene(0), shape="keypoints", sigmas=x) for x in (None, [0.05] * 17))
    for join in (hitmiss.compare, lambda *both: hitmiss.merge(both)):
        with pytest.raises(hitmiss.InputError, match="sigmas"):
            join(usual, other)


@pytest.mark.parametrize("is_a_file", [True, False])
@pytest.mark.parametrize("shape", SCENES)
def test_fixed_labels_carry_the_predicted_shapes(shape, is_a_file, cli):
    truth, pred = SCENES[shape](4)
    run = hitmiss.detect(write("all", truth, pred)[0] if is_a_file else truth, pred, shape=shape)
    verdicts = run.errors().with_columns(verdict=pl.lit("label_wrong"))
    corrected = run.to_dict(verdicts=verdicts)["corrected"]["summary"]
    assert corrected["fn"] == 0 and corrected["tp"] > run.summary["tp"]
    run.write_fixed_labels("fixed.json", verdicts=verdicts)
    names = {category["id"]: category["name"] for category in truth["categories"]}
    assert hitmiss.detect("fixed.json", pred, shape=shape, names=names).to_dict()["summary"] == corrected


def poses(change):
    """Ten people, predicted exactly but for `change`."""
    points = np.random.default_rng(0).uniform(0, 100, (10, 17, 2))
    truth = [{"keypoints": [each], "labels": ["person"], "area": [2000]} for each in points]
    pred = [{"keypoints": [each], "labels": ["person"], "scores": [0.9]} for each in change(points.copy())]
    return hitmiss.detect(truth, pred, shape="keypoints", iou=0.75)


def test_the_worst_point_is_named():
    def move_a_wrist(points):
        points[:4, POINTS.index("left_wrist")] += 500
        return points

    found = poses(move_a_wrist)
    section = found.to_dict()["keypoints"]
    assert section["points"].pop("left_wrist") == {"labelled": 10, "similarity": 0.6, "misplaced": 4, "swapped": 0}
    assert {x["similarity"] for x in section["points"].values()} == {1} and section["mirrored"] == 0
    assert str(found).index("left_wrist") < str(found).index("nose") and "are swapped" not in str(found)


def test_swapped_sides_are_named():
    def swap_the_limbs(points):
        points[:7, 5:] = points[:7, MIRROR[5:]]
        return points

    found = poses(swap_the_limbs)
    document = found.to_dict(explain=True)
    assert document["summary"]["tp"] == 3 and "Left and right are swapped in 7" in str(found)
    assert (document["keypoints"]["poses"], document["keypoints"]["mirrored"]) == (10, 7)
    assert document["keypoints"]["points"]["right_elbow"]["swapped"] == 7
    assert "swap left and right" in json.dumps(document["advice"])


def test_a_loose_mask_is_judged_by_its_pixels():
    """A ring's bounding box holds that of the disc that it half covers, but the disc does not lie in the ring."""
    radius = np.hypot(*np.mgrid[-50:50, -50:50])
    truth = [{"masks": [radius < 30], "labels": [1]}]
    pred = [{"masks": [(radius > 20) & (radius < 40)], "labels": [1], "scores": [0.9]}]
    assert "mask is shifted" in json.dumps(hitmiss.detect(truth * 4, pred * 4, shape="mask").explain().advice)


def test_masks_and_label_maps_may_be_anything_that_numpy_converts():
    class Stack:
        def __array__(self, dtype=None, copy=None):
            return np.stack([np.eye(8, dtype=np.uint8), np.tri(8, dtype=np.uint8)])

    truth, pred = ([{"masks": masks, "labels": [1, 2]}] for masks in (Stack(), np.asarray(Stack())))
    assert hitmiss.detect(truth, pred, shape="mask", iou=0.99).summary["tp"] == 2
    summary = hitmiss.segment(Stack(), np.asarray(Stack())).summary
    assert (summary["images"], summary["miou"]) == (2, 1)


def test_advice_on_masks_speaks_of_masks():
    def squares(*places):
        outlines = [[[x, 0, x + 20, 0, x + 20, 20, x, 20]] for x in places]
        return [{"image_id": image, "category_id": 1, "segmentation": each} for image in range(4) for each in outlines]

    images, categories = [{"id": k, "width": 99, "height": 99} for k in range(4)], [{"id": 1, "name": "cell"}]
    truth = {"images": images, "categories": categories, "annotations": squares(0, 30)}
    pred = [square | {"score": 0.9} for square in squares(0, 1, 60)]
    advice = json.dumps(hitmiss.detect(truth, pred, shape="mask").to_dict(explain=True)["advice"])
    for words in ("overlap better masks", "4 masks lay where", "no matching mask", "weaker masks"):
        assert words in advice


def test_a_fixed_pose_is_a_hit_though_its_points_lie_outside_its_box():
    def pose(corner):
        return {"labels": [1], "keypoints": [[[corner, corner, 2], [corner + 9, corner + 9, 2]]]}

    truth, pred = [pose(60) | {"boxes": [[10, 10, 40, 40]]}], [pose(300) | {"scores": [0.9]}]
    found = hitmiss.detect(truth, pred, shape="keypoints", sigmas=[0.05, 0.05]).to_dict(explain=True)
    assert found["if_mended"]["fn"]["unseen"]["map"] == pytest.approx(0.5)


def rotated_entry(sides, degrees):
    turn = np.radians(degrees)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    return {"corners": [100 + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * sides @ rotation]}


TRIANGLE, DIAGONAL = np.tri(20, dtype=bool), np.eye(20, dtype=bool)
MIRRORED = {
    "ship": ("rotated", rotated_entry([30, 3], 40), rotated_entry([30, 3], -40)),
    "square": ("rotated", rotated_entry([30, 30], 22.5), rotated_entry([30, 30], -22.5)),
    "triangle": ("mask", {"masks": [TRIANGLE]}, {"masks": [TRIANGLE.T]}),
    "diagonal": ("mask", {"masks": [DIAGONAL]}, {"masks": [DIAGONAL[::-1]]}),
}


def one_image(shape, true, predicted):
    image = {"image_id": 1, "labels": ["a"] * len(next(iter(true.values())))}
    return hitmiss.detect([image | true], [image | predicted | {"scores": [0.9] * len(image["labels"])}], shape=shape)


@pytest.mark.parametrize("name", MIRRORED)
def test_a_shape_and_its_mirror_image_differ(name):
    shape, one, other = MIRRORED[name]
    run = one_image(shape, one, one)
    for changed in (one_image(shape, other, one), one_image(shape, one, other)):
        with pytest.raises(hitmiss.InputError, match="different boxes"):
            hitmiss.merge([run, changed])
    with pytest.raises(hitmiss.InputError, match="true boxes differ"):
        hitmiss.compare(run, one_image(shape, other, one))
    assert hitmiss.merge([run, run]).summary["tp"] == 1

    ((key, shapes),) = one.items()
    both, swapped = {key: shapes + other[key]}, {key: other[key] + shapes}
    assert hitmiss.compare(one_image(shape, both, both), one_image(shape, swapped, both)).difference["broken"] == 0


def test_a_copy_may_start_at_another_corner_or_differ_by_a_predicted_pixel():
    ship = MIRRORED["ship"][1]
    turned = {"corners": [np.roll(ship["corners"][0], 1, axis=0)[::-1]]}
    assert hitmiss.merge([one_image("rotated", ship, ship), one_image("rotated", turned, turned)]).summary["tp"] == 1
    mask = np.tri(200, dtype=bool)
    flipped = mask.copy()
    flipped[100, 100] = False
    runs = [one_image("mask", {"masks": [mask]}, {"masks": [each]}) for each in (mask, flipped)]
    assert hitmiss.merge(runs).summary["tp"] == 1


@pytest.mark.parametrize("count", [3, 7, 20_000])
def test_a_mask_of_many_parts(count):
    corners = np.random.default_rng(0).integers(0, 3990 if count > 10 else 12, (count, 2)).tolist()
    parts, pixels = [[x, y, x + 8, y, x + 8, y + 8, x, y + 8] for x, y in corners], np.zeros((4000, 4000), bool)
    for x, y in corners:
        pixels[y : y + 8, x : x + 8] = True
    truth = {"images": [{"id": 1, "width": 4000, "height": 4000}], "categories": [{"id": 1, "name": "a"}]}
    truth["annotations"] = [{"image_id": 1, "category_id": 1, "segmentation": parts}]
    pred = [{"image_id": 1, "labels": ["a"], "scores": [0.9], "masks": [pixels]}]
    assert hitmiss.detect(truth, pred, shape="mask", iou=1).summary["tp"] == 1
