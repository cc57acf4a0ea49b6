"""What a model of images and words adds: verdicts on the false positives, and names."""

import numpy as np
import pytest

import hitmiss
from fake_model import TILES, FakeModel, detector, scenes
from hitmiss._similarity import embedders

FOUND = ("bottle", True, 0.9, 40)
UNLABELLED = ("bottle", False, 0.6, 14)
LOOKALIKE = ("fire extinguisher", False, 0.6, 9)
DAY, NIGHT = (
    [("bottle", True, 0.9, 50), ("bottle", True, None, 4)],
    [("bottle at night", True, 0.01, 18), ("bottle at night", True, 0.9, 2)],
)


@pytest.fixture(autouse=True)
def fake_model(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(embedders, "has_extra", lambda: True)
    monkeypatch.setattr(embedders, "PretrainedModel", FakeModel)
    monkeypatch.setattr(embedders, "newest_revision", lambda name, remedy: "first")
    FakeModel.embedded.clear()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "test"


def by_action(explanation):
    return {each["action"]: each for each in explanation.advice}


@pytest.mark.parametrize("label", ["bottle", "Flasche", "7"])
def test_missing_labels_are_told_from_a_lookalike_whatever_the_class_is_called(folder, label):
    found = detector(folder, [FOUND, UNLABELLED, LOOKALIKE], label=label).explain()
    assert [(x["action"], x["errors"]) for x in found.advice] == [("review_labels", 14), ("label_lookalike", 9)]
    assert [(x["name"], x["like_truth"]) for x in found["lookalikes"]] == [(label, True), ("fire extinguisher", False)]
    assert "Label the fire extinguisher" in found.advice[1]["todo"]
    assert "precision would be 85.7%, not 63.5%" in found.advice[0]["evidence"]


@pytest.mark.parametrize("how", [{"embed": "simple"}, {"side": 20}], ids=["no model", "too small to read"])
def test_in_doubt_it_asks(folder, how):
    found = detector(folder, [FOUND, LOOKALIKE], side=how.get("side", 44)).explain(embed=how.get("embed"))
    assert [(x["action"], x["errors"]) for x in found.advice] == [("check_false_alarms", 9)]


def test_the_question_leaves_out_the_groups_of_a_class_that_has_no_labels(folder):
    truth, pred = scenes(folder, [FOUND, LOOKALIKE, ("gizmo", False, 0.7, 9)])
    for image in pred:
        image["labels"] = ["fridge" if score == 0.7 else "bottle" for score in image["scores"]]
    found = hitmiss.detect(truth, pred, images=folder).explain(embed="simple")
    groups = {x["class"]: x for x in found["lookalikes"]}
    assert groups.keys() == {"bottle", "fridge"}
    (detail,) = by_action(found)["check_false_alarms"]["details"]
    assert groups["bottle"]["examples"][0] in detail


def test_unlike_things_that_share_a_faint_likeness_are_no_lookalike(folder, monkeypatch):
    monkeypatch.setattr("fake_model.WORDS", ["bottle", "fire extinguisher", "gravel", "ladder", "mirror", "whiteboard"])
    monkeypatch.delitem(TILES, "bottle at night")
    monkeypatch.setitem(TILES, "gizmo", ((0, 0, 250), ["fire extinguisher", "ladder", "mirror"]))
    monkeypatch.setitem(TILES, "gadget", ((250, 0, 0), ["fire extinguisher", "gravel", "whiteboard"]))
    mostly_real = [FOUND, ("bottle", False, 0.6, 40)]
    found = detector(folder, [*mostly_real, ("gizmo", False, 0.6, 3), ("gadget", False, 0.6, 3)]).explain()
    assert list(by_action(found)) == ["review_labels"]
    alike = detector(folder.with_name("alike"), [*mostly_real, ("fire extinguisher", False, 0.6, 6)]).explain()
    assert by_action(alike)["label_lookalike"]["errors"] == 6


def test_the_threshold_is_raised_against_other_things_but_not_against_real_ones(tmp_path):
    def actions(tile):
        return by_action(detector(tmp_path / tile, [FOUND, (tile, False, 0.6, 30)]).explain())

    assert actions("fire extinguisher")["change_threshold"]["threshold"] == 0.9
    assert list(actions("bottle")) == ["review_labels"]


def test_the_user_may_add_nouns(folder, tmp_path):
    ev = detector(folder, [FOUND, ("gizmo", False, 0.6, 9)])
    (tmp_path / "nouns.txt").write_text("# ours\nwidget\ngizmo\n")
    assert [x["name"] for x in ev.explain()["lookalikes"]] == [None]
    for nouns in (["gizmo"], tmp_path / "nouns.txt"):
        assert [x["name"] for x in ev.explain(nouns=nouns)["lookalikes"]] == ["gizmo"]
    for unfit in (7, [1, 2], tmp_path / "absent.txt"):
        with pytest.raises(hitmiss.InputError, match=r"nouns|absent"):
            ev.explain(nouns=unfit)


def test_a_model_that_knows_only_images_gives_no_names(folder, monkeypatch):
    monkeypatch.setattr(FakeModel, "knows_words", False)
    monkeypatch.delattr(FakeModel, "words")
    found = detector(folder, [*DAY, *NIGHT, LOOKALIKE]).explain()
    assert [(x["name"], x["errors"]) for x in found["lookalikes"]] == [(None, 9)]
    assert [(x["name"], x["errors"]) for x in found["missed_groups"]] == [(None, 18)]


def test_a_new_revision_of_the_model_embeds_again(folder, monkeypatch):
    ev = detector(folder, [FOUND, UNLABELLED, LOOKALIKE])
    ev.explain()
    first = FakeModel.embedded["pictures"]
    monkeypatch.setattr(embedders, "newest_revision", lambda name, remedy: "second")
    ev.explain()
    assert FakeModel.embedded["pictures"] == 2 * first


def test_a_second_run_needs_no_model(folder):
    ev = detector(folder, [FOUND, UNLABELLED, LOOKALIKE])
    first, work = ev.explain().to_dict(), FakeModel.embedded.copy()
    assert work["loads"] == 1
    assert ev.explain().to_dict() == first
    assert FakeModel.embedded == work


@pytest.mark.parametrize(("nights_in_training", "is_advised"), [(2, True), (20, False)])
def test_misses_that_look_alike_are_named_and_set_beside_training(folder, tmp_path, nights_in_training, is_advised):
    things = [("bottle", True, None, 40 - nights_in_training), ("bottle at night", True, None, nights_in_training)]
    train, _ = scenes(tmp_path / "train", things, seed=1)
    found = detector(folder, [*DAY, *NIGHT]).explain(train=train, train_images=tmp_path / "train")
    (group,) = found["missed_groups"]
    assert (group["class"], group["name"], group["errors"]) == ("bottle", "at night", 18)
    assert group["found"] <= 2
    assert group["train_share"] == pytest.approx(nights_in_training / 40, abs=0.1)
    assert ("that are at night" in str(by_action(found).get("collect_examples"))) == is_advised
    assert is_advised or "collect_examples" not in by_action(found)


def test_misses_at_random_make_no_group(tmp_path):
    things = [
        (tile, True, score, count) for tile in ("bottle", "bottle at night") for score, count in ((0.9, 24), (None, 8))
    ]
    runs = [detector(tmp_path / f"run{seed}", things, seed=seed).explain() for seed in range(10)]
    assert np.count_nonzero(["missed_groups" in run for run in runs]) <= 1


def test_darkness_is_not_taken_on_the_models_word(folder, monkeypatch):
    monkeypatch.setitem(TILES, "bottle at night", ((250, 250, 0), TILES["bottle at night"][1]))
    (group,) = detector(folder, [*DAY, *NIGHT]).explain()["missed_groups"]
    assert group["name"] is None
