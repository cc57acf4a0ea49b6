"""Intervals, slices, advice, the report and the pipeline, for label maps."""

import base64
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hitmiss
from samples import label_maps

TRUTH, PRED = label_maps(0, images=40, void=255)
IDS = [f"scan{image}" for image in range(40)]


def whole(**keywords):
    return hitmiss.segment(TRUTH, PRED, ignore=255, ids=IDS, **keywords)


def overlays_in(evaluation, path):
    evaluation.report(path)
    found = re.findall(r'base64,([^"]+)" alt="Wrong pixels of ([^"]+)"', path.read_text(encoding="utf-8"))
    return {name: np.asarray(Image.open(io.BytesIO(base64.b64decode(text))).convert("RGB")) for text, name in found}


def with_wrong_columns(shares):
    """Images of two classes, in each of which the given share of 1,000 pixels is wrong."""
    truth = np.tile(np.uint8([[0], [1]]), (len(shares), 1, 500))
    return truth, truth ^ (np.arange(500) < 500 * np.asarray(shares)[:, None, None])


def test_more_pixels_of_the_same_images_make_no_interval_narrower():
    small = whole().intervals()
    large = hitmiss.segment(*(x.repeat(8, 1).repeat(8, 2) for x in (TRUTH, PRED)), ignore=255, ids=IDS).intervals()
    for key in ("accuracy", "miou", "mean_dice"):
        widths = [each["summary"][key]["high"] - each["summary"][key]["low"] for each in (small, large)]
        assert widths[1] == pytest.approx(widths[0], rel=0.05)


def test_the_interval_of_mean_iou_is_near_that_of_a_bootstrap_of_images():
    def pixels(flags):
        return np.stack([(flags(label) & (TRUTH != 255)).sum(axis=(1, 2)) for label in range(5)], axis=1)

    both, either = pixels(lambda k: (k == TRUTH) & (k == PRED)), pixels(lambda k: (k == TRUTH) | (k == PRED))
    draws = np.random.default_rng(0).integers(0, 40, (4000, 40))
    low, high = np.quantile((both[draws].sum(1) / either[draws].sum(1)).mean(1), [0.025, 0.975])
    found = whole().intervals()["summary"]["miou"]
    assert found["low"] <= low and high <= found["high"]
    assert found["high"] - found["low"] < 1.6 * (high - low)


def squares(widths, missed, side=32):
    """An image for each square, which is either missed whole or found but for its first column."""
    inside = np.arange(side) < widths[:, None]
    truth = np.uint8(inside[:, :, None] & inside[:, None, :])
    pred = truth.copy()
    pred[:, :, 0], pred[missed] = 0, 0
    return hitmiss.segment(truth, pred)


def test_where_only_small_objects_were_missed_the_intervals_allow_for_a_large_one():
    widths = np.repeat([3, 6, 20], [50, 40, 6])
    lucky, unlucky = squares(widths, np.r_[0:5, 50:54]), squares(widths, np.r_[0:5, 50:54, 95])
    found, values = lucky.intervals(), unlucky.to_dict()
    for name in ("accuracy", "miou", "mean_dice"):
        assert found["summary"][name]["low"] < values["summary"][name], name
    for label, name in [("1", "iou"), ("1", "recall"), ("1", "f1"), ("0", "iou"), ("0", "precision")]:
        assert found["classes"][label][name]["low"] < values["classes"][label][name], (label, name)


def test_a_large_background_is_not_taken_to_fail_whole():
    ev = squares(np.repeat([3, 6, 20], [50, 40, 6]), np.r_[0:5, 50:54], side=256)
    assert 1 - ev.intervals()["summary"]["accuracy"]["low"] < 4 * (1 - ev.summary["accuracy"])


def test_copies_within_a_group_add_no_certainty():
    copies = hitmiss.segment(TRUTH.repeat(5, 0), PRED.repeat(5, 0), ignore=255, groups=np.arange(200) // 5)
    found, expected = (x.to_dict()["intervals"]["summary"]["accuracy"] for x in (copies, whole()))
    assert (found["low"], found["high"]) == pytest.approx((expected["low"], expected["high"]), abs=1e-3)


def test_a_class_in_few_images_is_too_rare_whatever_its_pixels():
    truth = np.zeros((30, 50, 50), np.uint8)
    truth[:2] = 1
    (note,) = hitmiss.segment(truth, truth).to_dict()["notes"]
    assert "too few images with '1'" in note["message"]


def test_a_weak_slice_is_flagged_and_advised_on():
    night = np.arange(80) < 30
    truth, pred = with_wrong_columns(np.random.default_rng(0).uniform(0, 0.1, 80) + 0.1 * night)
    result = hitmiss.segment(truth, pred).to_dict(by={"time": np.where(night, "night", "day")}, explain=True)
    slices = result["slices"]["time"]
    assert (slices["night"]["flagged"], slices["day"]["flagged"]) == (True, False)
    assert slices["night"]["miou"] == hitmiss.segment(truth[night], pred[night]).summary["miou"]
    assert [advice["todo"] for advice in result["advice"]] == ["Collect more images with time = 'night'."]


@pytest.mark.parametrize("few", [6, 30])
def test_slices_by_chance_are_seldom_flagged(few):
    """Errors are skewed, so a few images often all lie below the mean."""
    rng = np.random.default_rng(few)
    evaluation = hitmiss.segment(*with_wrong_columns(np.minimum(rng.lognormal(-4, 1.2, 60), 1)))
    flagged = [evaluation.by(np.where(rng.permutation(60) < few, "a", "b"))["flagged"].any() for _ in range(60)]
    assert sum(flagged) <= 6


def test_advice_names_confused_unshared_and_outlying_parts():
    truth, _ = label_maps(1, images=60, classes=5)
    pred = np.where((truth == 1) & (np.arange(37) % 2 == 0), 2, truth)
    advice = {x["action"]: x for x in hitmiss.segment(truth, pred).to_dict(explain=True)["advice"]}
    assert advice.keys() == {"separate_classes", "collect_examples"}
    assert advice["separate_classes"]["classes"] == ["1", "2"]
    assert advice["separate_classes"]["errors"] == (truth != pred).sum()

    (advice,) = hitmiss.segment(truth, np.where(truth == 4, 0, truth)).to_dict(explain=True)["advice"]
    assert (advice["action"], advice["classes"]) == ("align_classes", ["4"])

    pred = truth.copy()
    pred[7] = truth[8]
    (advice,) = hitmiss.segment(truth, pred).to_dict(explain=True)["advice"]
    assert (advice["action"], advice["examples"]) == ("review_labels", ["7"])


def test_borders_that_are_a_pixel_off_get_no_advice():
    truth = np.tile(np.repeat(np.uint8([0, 1, 2]), [700, 200, 100]), (300, 1, 1))
    assert hitmiss.segment(truth, np.roll(truth, 1, axis=2)).to_dict(explain=True)["advice"] == []


def test_a_small_gain_in_every_image_is_no_chance():
    old, new = (hitmiss.segment(*with_wrong_columns(np.linspace(0, 0.01, 100) + more)) for more in (0.004, 0))
    assert hitmiss.compare(old, new).difference["summary"]["accuracy"]["p"] < 0.01


def test_the_report_marks_exactly_the_wrong_pixels_of_the_worst_images(tmp_path):
    for name in IDS:
        Image.new("RGB", (74, 48), "green").save(tmp_path / f"{name}.jpg")
    halves = [hitmiss.segment(TRUTH[x], PRED[x], ignore=255, ids=IDS[x]) for x in (slice(25), slice(25, None))]
    hitmiss.merge(halves).save(tmp_path / "saved")
    for evaluation in (whole(images=tmp_path), hitmiss.load(tmp_path / "saved")):
        overlays = overlays_in(evaluation, tmp_path / "report.html")
        assert list(overlays) == [image["item"] for image in whole().to_dict()["worst_images"]]
        for name, overlay in overlays.items():
            truth, pred = TRUTH[IDS.index(name)], PRED[IDS.index(name)]
            assert ((overlay[..., 0] != overlay[..., 2]) == ((truth != pred) & (truth != 255))).all()


def test_accumulators_equal_one_call_and_count_padding_once():
    parts = [hitmiss.Accumulator(ignore=255), hitmiss.Accumulator(ignore=255)]
    for start in range(0, 40, 4):
        batch = slice(start, start + 4)
        parts[start >= 12].update(TRUTH[batch], list(PRED[batch]), ids=IDS[batch])
    parts[0].update(TRUTH[:0], PRED[:0])
    parts[1].update(TRUTH[:1], PRED[:1], ids=IDS[:1])
    found, expected = hitmiss.merge(pickle.loads(pickle.dumps(parts))).to_dict(), whole().to_dict()
    assert found.pop("notes")[0]["code"] == "repeated_items"
    assert found == {key: section for key, section in expected.items() if key != "notes"}
    parts[1].update(TRUTH[:1], PRED[1:2], ids=IDS[:1])
    with pytest.raises(hitmiss.InputError, match="'scan0' occurs twice"):
        parts[1].compute()


def test_parts_with_other_settings_do_not_merge():
    with pytest.raises(hitmiss.InputError, match="differ in their ignore="):
        hitmiss.merge([whole(), hitmiss.segment(TRUTH, PRED, ids=IDS)])


def test_a_saved_run_is_filtered_and_gated(cli):
    whole().save("saved")
    assert hitmiss.load("saved").to_dict(intervals=True) == whole().to_dict(intervals=True)
    result = cli("show", "saved", "--exclude", "2", "--require", "miou.low > 0.5", "--require", "*.iou > 0.9", "--json")
    assert result.json["classes"] == whole(exclude="2").to_dict()["classes"]
    assert (result.status, [rule["passed"] for rule in result.json["requirements"]]) == (1, [True, False])


def test_a_comparison_is_paired_by_image(tmp_path):
    def against(pred, truth=TRUTH):
        return hitmiss.compare(whole(), hitmiss.segment(truth[::-1], pred[::-1], ignore=255, ids=IDS[::-1]))

    better = np.where(np.arange(37) < 18, TRUTH, PRED)
    comparison = against(better)
    change = comparison.difference["summary"]["miou"]
    gain = hitmiss.segment(TRUTH, better, ignore=255).summary["miou"] - whole().summary["miou"]
    assert change["change"] == pytest.approx(gain)
    assert change["low"] > 0 and change["p"] < 0.001
    comparison.report(tmp_path / "change.html")
    assert "Mean IoU went from" in (tmp_path / "change.html").read_text(encoding="utf-8")

    one_fixed = np.concatenate([TRUTH[:1], PRED[1:]])  # hundreds of pixels, but one image
    assert against(one_fixed).difference["summary"]["accuracy"]["p"] > 0.2
    with pytest.raises(hitmiss.InputError, match="different test sets"):
        against(PRED, truth=PRED)


def test_dask_gives_what_threads_give(tmp_path, monkeypatch):
    monkeypatch.setenv("HITMISS_THREADS", "1")
    for side, maps in (("truth", TRUTH), ("pred", PRED)):
        for image, label_map in enumerate(maps):
            (folder := tmp_path / f"shard{image % 2}" / side).mkdir(parents=True, exist_ok=True)
            np.save(folder / IDS[image], label_map)
    found = hitmiss.segment(tmp_path / "*/truth", tmp_path / "*/pred", ignore=255, scheduler="local")
    assert found.to_dict() == whole().to_dict()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threshold 0.5", "needs scores"),
        ("--target-recall 0.9", "needs scores"),
        ("--cost-fp 1 --cost-fn 5", "needs scores"),
        ("--cost-fp 1 --cost-fn 5 --explain", "needs scores"),
        ("--best-f1", "needs scores"),
        ("--calibration", "needs scores"),
        ("--prevalence 0.1", "does not apply to pixels"),
        ("--train saved", "not for label maps"),
        ("--verdicts saved", "not for label maps"),
        ("--label-issues issues.csv", "not for label maps"),
    ],
)
def test_what_has_no_meaning_for_pixels_is_refused(options, cause, cli):
    whole().save("saved")
    result = cli("show", "saved", *options.split())
    assert result.status == 2 and cause in " ".join(result.err.split())
    assert not Path("issues.csv").exists()
