"""Picking for detectors, on the demo's scenes: cones are taken for balls, and balls are missed at dusk."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hitmiss
from hitmiss._cli.demo_scenes import photograph
from model import posts
from samples import as_coco, boxes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("scenes")
    tested = photograph(folder / "test", rng, 60, dim_share=0.2, cones=0.6)
    pool = photograph(folder / "pool", rng, 150, dim_share=0.05, cones=0.05)
    return tested, pool, hitmiss.detect(tested.truth, tested.pred, images=tested.folder)


def test_the_picks_hold_the_lookalike_and_the_dark_scenes_and_no_copies(scenes, tmp_path):
    tested, pool, evaluation = scenes
    folder = shutil.copytree(pool.folder, tmp_path / "pool")
    for name in tested.dim:
        Image.open(tested.folder / f"{name}.jpg").resize((240, 180)).save(folder / f"leak-{name}.png")
    for name in pool.dim:
        shutil.copy(folder / f"{name}.jpg", folder / f"again-{name}.jpg")
    drawn = [each for each in pool.pred if each["image_id"] not in pool.dim]  # as if it drew nothing in the dark
    picks = evaluation.pick(drawn, 10, pool_images=folder, embed="simple")

    names = {name.removeprefix("again-") for name in picks["item"]}
    assert len(names) == 10
    assert not any(name.startswith("leak") for name in names)
    assert len(names & (pool.dim | pool.with_cones)) >= 7
    assert names & pool.dim
    assert names & (pool.with_cones - pool.dim)
    boxes = {each["image_id"]: each["boxes"].tolist() for each in drawn}
    for pick in picks.to_dicts():
        box = [pick[name] for name in ("x1", "y1", "x2", "y2")]
        assert box in boxes[pick["item"]] if "has a box" in pick["reason"] else box == [None] * 4


def test_embeddings_follow_the_order_of_the_input():
    box = {"boxes": [[0, 0, 9, 9]], "labels": ["ball"]}
    truth = [box | {"image_id": number} for number in range(30, 0, -1)]
    pred = [box | {"image_id": number, "scores": [0.8]} for number in range(1, 26)]  # the first five are missed
    pool = [box | {"image_id": number, "scores": [0.8]} for number in range(60, 40, -1)]
    tested, offered = (np.random.default_rng(count).normal(size=(count, 12)) for count in (30, 20))
    tested[:5] += 4
    offered[:3] += 4
    picks = hitmiss.detect(truth, pred).pick(pool, 3, embeddings=tested, pool_embeddings=offered)
    assert set(picks["item"]) == {"60", "59", "58"}


def coco_results(photographs, category):
    return [
        {"image_id": each["image_id"], "category_id": category, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
        for each in photographs.pred
        for (x1, y1, x2, y2), score in zip(each["boxes"].tolist(), each["scores"], strict=True)
    ]


@pytest.fixture
def saved(scenes, cli):
    """An evaluation of COCO files, which are then gone; and the pool's results."""
    tested, pool, _ = scenes
    truth = {
        "images": [{"id": each["image_id"], "file_name": f"{each['image_id']}.jpg"} for each in tested.truth],
        "categories": [{"id": 7, "name": "ball"}],
        "annotations": [
            {"image_id": each["image_id"], "category_id": 7, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for each in tested.truth
            for x1, y1, x2, y2 in each["boxes"].tolist()
        ],
    }
    hitmiss.detect(truth, coco_results(tested, 7), images=tested.folder).save("run")
    Path("pool.json").write_text(json.dumps(coco_results(pool, 7)))
    return pool


def test_the_coco_file_has_the_predictions_as_drafts_and_the_report_the_images(saved, cli):
    options = ("--pool-images", saved.folder, "--embed", "simple", "--out", "drafts.json", "--json")
    picks = cli("pick", "run", "pool.json", "-n", 8, *options, "--report", "picks.html").json["picks"]
    assert Path("picks.html").read_text(encoding="utf-8").count("data:image/webp") == 2 * 8
    coco = json.loads(Path("drafts.json").read_text())
    files = {image["id"]: image["file_name"] for image in coco["images"]}
    assert list(files.values()) == [f"{pick['item']}.jpg" for pick in picks]
    assert {(image["width"], image["height"]) for image in coco["images"]} == {(320, 240)}
    assert [category["name"] for category in coco["categories"]] == ["ball"]
    counted = [(f"{each['image_id']}.jpg", each["bbox"]) for each in coco_results(saved, 7) if each["score"] >= 0.5]
    drafts = [(files[each["image_id"]], each["bbox"]) for each in coco["annotations"]]
    assert drafts
    assert sorted(drafts) == sorted(each for each in counted if each[0] in files.values())


def test_without_images_the_scores_decide(saved, cli):
    result = cli("pick", "run", "pool.json", "-n", 5, "--json").json
    assert "scores_only" in [note["code"] for note in result["notes"]]
    assert [pick["near"] for pick in result["picks"]] == [None] * 5


def test_a_pool_that_does_not_fit_is_refused(scenes, saved, cli, tmp_path):
    Path("other.json").write_text(json.dumps(coco_results(saved, 3)))
    assert "class number '3' is not among" in cli("pick", "run", "other.json", "-n", 5).err
    (tmp_path / "empty").mkdir()
    assert "no image for any item of the pool" in cli("pick", "run", "pool.json", "-n", 5, "--pool-images", "empty").err
    box = {"boxes": [[0, 0, 9, 9]], "labels": ["ball"]}
    with pytest.raises(hitmiss.InputError, match="has the classes 'cat', not 'ball'"):
        scenes[2].pick([box | {"labels": ["cat"], "scores": [0.9]}], 1)
    with pytest.raises(hitmiss.InputError, match="the test set's lie from 0 to 1"):
        scenes[2].pick([box | {"scores": [90]}], 1)
    with pytest.raises(hitmiss.InputError, match="has no scores"):
        scenes[2].pick([box], 1)


def test_fractions_need_the_pools_own_images_to_become_coco(cli):
    for folder, line in (("truth", "0 0.5 0.5 0.2 0.2"), ("pred", "0 0.1 0.1 0.1 0.1 0.8")):
        Path(folder).mkdir()
        Path(folder, "one.txt").write_text(line)
    cli("detect", "truth", "pred", "--save", "run")
    assert "sizes with --pool-images" in cli("pick", "run", "pred", "-n", 1, "--out", "drafts.json").err


def test_no_message_advises_an_option_that_pick_lacks(saved, cli):
    record = {"image_id": 1, "category_id": 7, "score": 0.9}
    Path("poses.json").write_text(json.dumps([record | {"keypoints": [5, 5, 2]}]))
    assert cli("pick", "run", "poses.json", "-n", 1).err.endswith("Give each a bbox of four numbers.\n")
    Path("polygons").mkdir()
    Path("polygons/one.txt").write_text("7 0.1 0.1 0.5 0.1 0.3 0.6 0.9")
    result = cli("pick", "run", "polygons", "-n", 1)
    assert result.status == 0 and "upright bounding box" in result.err and "--shape" not in result.err


def test_a_merge_of_parts_that_were_read_in_two_ways_is_refused_with_the_option(cli):
    truth, pred = as_coco(*boxes(0, images=8))
    for name, offset, kept in (("a", 0, range(4)), ("b", 1, range(4, 8))):
        ids = {truth["images"][place]["id"] for place in kept}
        own = {key: [x for x in truth[key] if x.get("image_id", x["id"]) in ids] for key in ("images", "annotations")}
        shifted = [x | {"category_id": x["category_id"] - offset} for x in pred if x["image_id"] in ids]
        Path(f"{name}-truth.json").write_text(json.dumps(truth | own))
        Path(f"{name}.json").write_text(json.dumps(shifted))
        stated = ["--class-offset", offset] if offset else []
        assert cli("detect", f"{name}-truth.json", f"{name}.json", *stated, "--save", name).status == 0
    assert cli("merge", "a", "b", "--save", "both").status == 0
    refused = cli("pick", "both", "b.json", "-n", 2)
    assert refused.status == 2 and "read with different --class-offset" in refused.err
    assert len(cli("pick", "b", "b.json", "-n", 2, "--json").json["picks"]) == 2


@pytest.mark.parametrize("fault", ["dark", "lying"])
def test_picks_show_the_condition_in_which_the_model_is_weak(fault, tmp_path):
    tested = posts.write_set(tmp_path / "test", [None] * 30 + [fault] * 15)
    faults = [None] * 32 + [fault] * 8
    pool = posts.write_set(tmp_path / "pool", faults, seed=1).parent / "images"
    rng = np.random.default_rng(0)
    for file in sorted(tmp_path.rglob("*.png")):  # so that no two are near copies
        shade = np.kron(rng.uniform(0.7, 1.3, (6, 8, 1)), np.ones((16, 16, 1)))
        pixels = np.asarray(posts.Image.open(file).crop((0, 4, 128, 92)).resize((128, 96), 0)) * shade
        posts.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file)
    picks = hitmiss.detect(tested, model=posts.detect).pick(pool, 8, embed="simple")
    shown = picks.filter(picks["reason"].str.starts_with("for the weakness"))["item"]
    assert len(shown) >= 4 and np.mean([faults[int(item)] == fault for item in shown]) > 3 / 4
