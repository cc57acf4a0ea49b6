"""Any truth format goes with any prediction format."""

import json
import random
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hitmiss
from inputs import writers
from inputs.damage import mutated
from inputs.writers import NAMES, PRED_WRITERS, TRUTH_WRITERS, codes, file, in_memory
from samples import assert_same, boxes

TRUTH, PRED = boxes(1, crowds=False)


def assert_same_metrics(got):
    want = hitmiss.detect(in_memory(TRUTH), in_memory(PRED))
    assert_same(got.to_dict(), want.to_dict(), but=["notes"])


@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), images=st.integers(3, 11), protocol=st.sampled_from(["coco", "voc2007", "voc2010"]))
def test_one_scene_in_every_pair_of_formats_gives_one_result(tmp_path_factory, seed, images, protocol):
    folder, (truth, pred) = tmp_path_factory.mktemp("scene"), boxes(seed, images, crowds=False)
    options = {
        "names": NAMES,
        "images": writers.pictures(folder / "pictures", truth),
        "protocol": protocol,
        "shape": "box",
    }
    truths = [write(folder / f"truth-{write.__name__}", truth) for write in TRUTH_WRITERS]
    preds = [write(folder / f"pred-{write.__name__}", pred) for write in PRED_WRITERS]
    want = hitmiss.detect(in_memory(truth), in_memory(pred), protocol=protocol).to_dict()
    for pair in product(truths, preds):
        assert_same(hitmiss.detect(*pair, **options).to_dict(), want, but=["notes"])


@pytest.mark.parametrize("write", writers.MORE_TRUTH_WRITERS)
def test_more_formats_of_truth_give_the_same_result(write, tmp_path):
    truth = write(tmp_path / "truth", TRUTH)
    assert_same_metrics(hitmiss.detect(truth, writers.csv(tmp_path / "pred", PRED)))
    assert_same_metrics(hitmiss.detect(truth, writers.results(tmp_path / "pred", PRED), names=NAMES))


@pytest.mark.parametrize("write", writers.MORE_PRED_WRITERS)
def test_more_formats_of_predictions_give_the_same_result(write, tmp_path):
    pred = write(tmp_path / "pred", PRED)
    assert_same_metrics(hitmiss.detect(writers.coco(tmp_path / "truth", TRUTH), pred))
    assert_same_metrics(hitmiss.detect(writers.voc(tmp_path / "truth", TRUTH), pred))


@pytest.mark.parametrize("write", dict.fromkeys(writers.MORE_TRUTH_WRITERS + writers.MORE_PRED_WRITERS))
def test_a_damaged_file_of_those_formats_gives_a_result_or_a_refusal(write, tmp_path):
    truth, pred = boxes(1, images=2, crowds=False)
    is_truth = write in writers.MORE_TRUTH_WRITERS
    source = write(tmp_path / "damaged", truth if is_truth else pred)
    other = writers.csv(tmp_path / "pred", pred) if is_truth else writers.coco(tmp_path / "truth", truth)
    pair = (source, other) if is_truth else (other, source)
    path = max(source.iterdir(), key=lambda each: each.stat().st_size) if source.is_dir() else source
    whole, rng, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(25):
        path.write_bytes(mutated(whole, rng))
        try:
            hitmiss.detect(*pair)
        except hitmiss.InputError:
            refused += 1
    assert refused


def test_fractions_without_sizes_give_every_figure_but_those_by_size(tmp_path):
    found = hitmiss.detect(writers.yolo(tmp_path / "truth", TRUTH), writers.yolo(tmp_path / "pred", PRED))
    want = hitmiss.detect(TRUTH, PRED).to_dict()["summary"]
    by_size = dict.fromkeys(key for key in want if key.endswith(("small", "medium", "large")))
    assert_same(found.to_dict()["summary"], want | by_size)
    assert "no_sizes" in codes(found)


def test_fractions_against_pixels_need_the_sizes(tmp_path):
    with pytest.raises(hitmiss.InputError, match="images="):
        hitmiss.detect(writers.yolo(tmp_path / "truth", TRUTH), writers.text(tmp_path / "pred", PRED), names=NAMES)


def test_a_yolo_folder_as_tools_leave_it(tmp_path):
    truth = writers.yolo(tmp_path / "truth", [entry for entry in TRUTH if len(entry["boxes"])])
    for path in truth.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b" ", b"\t").replace(b"\n", b" \r\n\r\n"))
    file(truth / "classes.txt", "\n".join(NAMES))
    file(truth / "._000001.txt", "\0")
    names = file(tmp_path / "data.yaml", "names:\n" + "".join(f"  {k}: {name}\n" for k, name in enumerate(NAMES)))
    pictures = writers.pictures(tmp_path / "pictures", TRUTH)
    found = hitmiss.detect(truth, writers.yolo(tmp_path / "pred", PRED), names=names, images=pictures)
    assert_same_metrics(found)
    assert {"name_list_skipped", "missing_label_files"} <= codes(found)


def test_coco_with_text_ids_and_no_names_of_files(tmp_path):
    dataset = json.loads(writers.coco(tmp_path / "truth", TRUTH).read_text())
    records = writers.records(PRED)
    dataset["images"] = [{"id": f"frame-{image['id']:02}"} for image in dataset["images"]]
    for record in (*dataset["annotations"], *records):
        record["image_id"] = f"frame-{record['image_id']:02}"
    paths = (file(tmp_path / name, json.dumps(x)) for name, x in (("truth.json", dataset), ("pred.json", records)))
    assert_same_metrics(hitmiss.detect(*paths))
    assert_same_metrics(hitmiss.detect(dataset, records))


@pytest.mark.parametrize("write", PRED_WRITERS)
def test_predictions_without_scores_give_counts_and_no_ap(write, tmp_path):
    unscored = [{key: value for key, value in entry.items() if key != "scores"} for entry in PRED]
    found = hitmiss.detect(writers.voc(tmp_path / "truth", TRUTH), write(tmp_path / "pred", unscored), names=NAMES)
    summary = found.to_dict()["summary"]
    assert summary["tp"] + summary["fp"] == sum(len(entry["boxes"]) for entry in PRED)
    assert summary.get("map") is None
    assert "no_scores" in codes(found)
