"""The metrics of label maps, against scikit-learn on all pixels together."""

import json

import numpy as np
import pytest
from sklearn import metrics

import hitmiss
from samples import label_maps


def assert_agrees(evaluation, truth, pred, ignore=()):
    truth, pred = (np.concatenate([np.ravel(each) for each in side]).astype(np.int64) for side in (truth, pred))
    judged = ~np.isin(truth, ignore)
    truth, pred = truth[judged], pred[judged]
    labels = np.setdiff1d(np.union1d(truth, pred), ignore)
    by_class = {"labels": labels, "average": None, "zero_division": np.nan}
    precision, recall, dice, _ = metrics.precision_recall_fscore_support(truth, pred, **by_class)
    iou = metrics.jaccard_score(truth, pred, labels=labels, average=None)

    result = evaluation.to_dict()
    expected = {"n": len(truth), "accuracy": np.mean(truth == pred), "miou": iou.mean(), "mean_dice": dice.mean()}
    assert {key: result["summary"][key] for key in expected} == pytest.approx(expected, rel=0, abs=1e-12)
    for key, values in {"precision": precision, "recall": recall, "f1": dice, "iou": iou}.items():
        found = np.array([result["classes"][str(label)][key] for label in labels], float)
        np.testing.assert_allclose(found, values, rtol=0, atol=1e-12)
    places = [result["confusion"]["labels"].index(str(label)) for label in labels]
    cells = np.array(result["confusion"]["cells"])[np.ix_(places, places)]
    assert (cells == metrics.confusion_matrix(truth, pred, labels=labels)).all()


@pytest.mark.parametrize("seed", range(20))
def test_maps_of_any_size_and_type(seed):
    rng = np.random.default_rng(seed)
    types = rng.choice(["u1", "i1", "u2", ">u2", "i2", "i4", "u4", "i8", "u8", "f4"], 2)
    void = 100 if seed % 2 else None
    pairs = [label_maps([seed, image], 1, 2 + seed, rng.integers(3, 90, 2), void) for image in range(5)]
    truth, pred = ([pair[side][0].astype(types[side]) for pair in pairs] for side in (0, 1))
    assert_agrees(hitmiss.segment(truth, pred, ignore=void), truth, pred, [void] if void else [])


@pytest.mark.parametrize("dtype", ["u1", "i8"])
def test_one_odd_pixel_is_seen_wherever_it_lies_in_a_run(dtype):
    odd, plain = np.eye(131, dtype=dtype)[:, None], np.zeros((131, 1, 131), dtype)
    assert hitmiss.segment(odd, plain).to_dict()["confusion"]["cells"] == [[131 * 130, 0], [131, 0]]
    assert hitmiss.segment(plain, odd).to_dict()["confusion"]["cells"] == [[131 * 130, 131], [0, 0]]


@pytest.mark.parametrize("classes", [255, 256, 257, 600])
def test_noise_in_about_as_many_classes_as_a_byte_holds(classes):
    truth, pred = np.random.default_rng(classes).integers(0, classes, (2, 2, 60, 70)) * 97 - 500
    assert_agrees(hitmiss.segment(truth, pred), truth, pred)


def test_strided_maps_and_several_ignored_values():
    truth, pred = label_maps(0, void=-100)
    truth, pred = truth.transpose(0, 2, 1)[:, ::2], np.asfortranarray(pred.transpose(0, 2, 1)[:, ::2])
    assert_agrees(hitmiss.segment(truth, pred, ignore=[-100, 0]), truth, pred, [-100, 0])


def test_to_predict_the_ignored_value_is_a_miss_and_no_false_positive():
    classes = hitmiss.segment([[1, 1, 2, 255]], [[1, 255, 2, 2]], ignore=255).to_dict()["classes"]
    assert {name: (x["tp"], x["fp"], x["fn"]) for name, x in classes.items()} == {"1": (1, 0, 1), "2": (1, 0, 0)}


@pytest.mark.parametrize("zero_division", [None, 0, 1])
def test_a_class_with_no_pixel_stays_out_of_the_means(zero_division):
    evaluation = hitmiss.segment([[0, 0, 2]], [[0, 2, 2]], names=["sky", "bus", "road"], zero_division=zero_division)
    assert evaluation.classes == ("sky", "bus", "road")
    assert (evaluation.summary["miou"], evaluation.summary["mean_dice"]) == pytest.approx((1 / 2, 2 / 3))


def test_classes_are_merged_and_left_out():
    truth, pred = label_maps(1)
    evaluation = hitmiss.segment(truth, pred, class_map={"1": "2"}, exclude="4")
    assert_agrees(evaluation, np.where(truth == 1, 2, truth), np.where(pred == 1, 2, pred), [4])


def test_the_worst_images_and_the_errors():
    truth, pred = label_maps(2, images=20)
    evaluation, wrong = hitmiss.segment(truth, pred), (truth != pred).sum(axis=(1, 2))
    worst = evaluation.to_dict()["worst_images"]
    assert [int(image["item"]) for image in worst] == np.argsort(-wrong, kind="stable")[:12].tolist()
    for image in worst:
        own = truth[int(image["item"])].ravel(), pred[int(image["item"])].ravel()
        assert image["miou"] == pytest.approx(metrics.jaccard_score(*own, average="macro"))
        assert image["accuracy"] == pytest.approx(metrics.accuracy_score(*own))
    errors = evaluation.errors()
    for item, true, said, pixels in errors.select("item", "truth", "pred", "pixels").rows():
        assert pixels == ((truth[int(item)] == int(true)) & (pred[int(item)] == int(said))).sum()
    assert errors["pixels"].sum() == wrong.sum()
    assert errors["error_id"].is_unique().all()


def test_maps_without_a_counted_pixel_have_undefined_metrics():
    result = hitmiss.segment([[9, 9]], [[0, 9]], ignore=9).to_dict(intervals=True, explain=True)
    assert result["summary"] == {"images": 1, "n": 0, "accuracy": None, "miou": None, "mean_dice": None}


@pytest.mark.parametrize("name", ["leaf-black-rot", "skin-lesions"])
def test_real_masks(name, data, cli, monkeypatch):
    monkeypatch.chdir(data / name)
    for check in json.loads((data / name / "checks.json").read_text()):
        result = cli(*check["args"], "--json").json
        assert result["summary"] == pytest.approx(check["expect"]["summary"], rel=0, abs=1e-11)
        for label, expected in check["expect"].get("classes", {}).items():
            assert {key: result["classes"][label][key] for key in expected} == pytest.approx(expected, rel=0, abs=1e-11)
