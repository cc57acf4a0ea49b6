"""The adapters' rules, on stand-ins. The real libraries run in `tests/with_libraries`."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO

import hitmiss
from samples import as_coco, assert_same, boxes

LEFT, RIGHT = [0, 0, 20, 20], [50, 0, 90, 20]


def results(box, path="image0.jpg", names=None):
    found = SimpleNamespace(xyxy=np.array([box], float), cls=np.array([1.0]), conf=np.array([0.9]))
    return SimpleNamespace(boxes=found, names=names or {0: "cat", 1: "dog"}, path=path, orig_shape=(40, 100))


def target(box, label=1, **more):
    return {"boxes": [box], "labels": [label], **more}


def found_dogs(evaluation):
    return evaluation.to_dict()["classes"]["dog"]["tp"]


def test_the_models_names_serve_a_truth_of_numbers():
    assert hitmiss.detect([target(LEFT), target(RIGHT, 7)], [results(LEFT), results(RIGHT)]).classes == ("7", "dog")
    assert found_dogs(hitmiss.detect([target(LEFT, "dog")], [results(LEFT)])) == 1
    assert found_dogs(hitmiss.detect([target(LEFT, 0)], [results(LEFT)], truth_names=["dog"])) == 1
    assert hitmiss.detect([target(LEFT, 2)], [results(LEFT)], class_offset=1).summary["tp"] == 1


def test_a_model_with_no_names_has_numbers():
    unnamed = results(LEFT, names={0: "0", 1: "1"})
    assert found_dogs(hitmiss.detect([target(LEFT, "dog")], [unnamed], names=["cat", "dog"])) == 1


def test_two_models_names_are_refused():
    with pytest.raises(hitmiss.InputError, match="class 1 both 'dog' and 'fox'"):
        hitmiss.detect([target(LEFT)] * 2, [results(LEFT), results(LEFT, names={1: "fox"})])


def test_paths_join_the_ids_that_they_name_and_else_the_order_does():
    truth = [target(LEFT, image_id=7), target(RIGHT, image_id=8)]
    assert found_dogs(hitmiss.detect(truth, [results(RIGHT, "/val/008.jpg"), results(LEFT, "/val/007.jpg")])) == 2
    assert found_dogs(hitmiss.detect(truth, [results(LEFT, "/val/b.jpg"), results(RIGHT, "/val/a.jpg")])) == 2
    with pytest.raises(hitmiss.InputError, match=r"a\.jpg"):
        hitmiss.detect(truth, [results(LEFT, "/val/007.jpg"), results(RIGHT, "/val/a.jpg")])


@pytest.mark.parametrize(("path", "images"), [("image0.jpg", 2), ("/clips/match.mp4", 2), ("/val/a.jpg", 1)])
def test_only_the_path_of_a_image_marks_a_repeat(path, images):
    accumulator = hitmiss.Accumulator()
    for _ in range(2):
        accumulator.update([target(LEFT)], [results(LEFT, path)])
    assert pickle.loads(pickle.dumps(accumulator)).compute().summary["images"] == images


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_a_box_format_leaves_alone_the_objects_that_have_their_own(box_format):
    truth = [target({"xywh": [50, 0, 40, 20], "cxcywh": [70, 10, 40, 20]}[box_format])]
    accumulator = hitmiss.Accumulator(box_format=box_format, iou=0.99)
    accumulator.update(truth, [results(RIGHT)])
    assert found_dogs(accumulator.compute()) == 1
    assert found_dogs(hitmiss.detect(truth, iter([results(RIGHT)]), box_format=box_format, iou=0.99)) == 1


@pytest.mark.parametrize(
    ("truth", "complaint"),
    [
        ([{"objects": {"bbox": [LEFT], "category": [1]}}], "Name it with truth_box_format"),
        ([{"objects": {"bbox": [LEFT], "kind": [1]}}], 'must hold "bbox" and "category"'),
        ([{"objects": 3}], "must be a dict of lists"),
        ({"objects": [{"bbox": LEFT, "category": 1}], "image_id": 4}, "Put it in a list"),
        ([{"class_labels": [1], "boxes": [[0.5, 0.5, 0.1, 0.1]]}], 'no "orig_size"'),
        ([{"class_labels": [1], "boxes": [RIGHT], "orig_size": [40, 100]}], "as fractions of the image"),
        ([SimpleNamespace(boxes=None, names={}, path="", orig_shape=(9, 9))], "holds no boxes"),
        (SimpleNamespace(logits=None, pred_boxes=None), "post_process_object_detection"),
        ([SimpleNamespace(xyxy=[LEFT], class_id=None, confidence=None, mask=None, data={})], "no class_id"),
    ],
)
def test_what_an_object_does_not_say_is_asked_for(truth, complaint):
    with pytest.raises(hitmiss.InputError, match=complaint):
        hitmiss.detect(truth, [results(LEFT)])


@pytest.mark.parametrize("shape", ["box", "mask"])
def test_pycocotools_objects_equal_their_records(shape):
    dataset, predictions = as_coco(*boxes(0))
    if shape == "mask":
        for record in (*dataset["annotations"], *predictions):
            x, y, w, h = record["bbox"]
            record["segmentation"] = rle.frPyObjects([[x, y, x + w, y, x, y + h]], 256, 256)[0]
        for record in predictions:
            del record["bbox"]
    want = hitmiss.detect(dataset, predictions, shape=shape).to_dict()
    truth = COCO()
    truth.dataset = dataset
    truth.createIndex()
    assert_same(hitmiss.detect(truth, truth.loadRes(predictions), shape=shape).to_dict(), want)


def test_a_coco_of_predictions_keeps_its_own_boxes_beside_masks():
    small_mask = rle.frPyObjects([[0, 0, 10, 0, 0, 10]], 64, 64)[0]
    record = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 40, 40]}
    listing = {"images": [{"id": 1, "width": 64, "height": 64}], "categories": [{"id": 1, "name": "dog"}]}
    pred = COCO()
    pred.dataset = listing | {"annotations": [record | {"score": 0.9, "segmentation": small_mask, "area": 45}]}
    pred.createIndex()
    assert found_dogs(hitmiss.detect(listing | {"annotations": [record]}, pred)) == 1


class FormattedDataset:
    """Its rows are dicts only once its format is taken off."""

    def __init__(self, format_type):
        self.format, self.features = {"type": format_type}, {"objects": {}}

    def select_columns(self, names):
        return self

    def with_format(self, format_type):
        return FormattedDataset(format_type)

    def __iter__(self):
        yield object() if self.format["type"] else {"objects": {"bbox": [LEFT], "category": [1]}}


@pytest.mark.parametrize("format_type", ["arrow", "pandas", "polars"])
def test_a_data_set_whose_rows_are_tables(format_type):
    assert found_dogs(hitmiss.detect(FormattedDataset(format_type), [results(LEFT)], truth_box_format="xyxy")) == 1


def test_a_data_set_of_several_splits_needs_one_named():
    splits = {"train": FormattedDataset(None), "test": FormattedDataset(None)}
    with pytest.raises(hitmiss.InputError, match=r"Name one, as in dataset\['test'\]"):
        hitmiss.detect(splits, [results(LEFT)], truth_box_format="xyxy")


def test_a_model_called_on_each_image_gives_lists_of_one_result():
    truth, pred = [target(LEFT), target(RIGHT)], [[results(LEFT)], [results(RIGHT)]]
    assert found_dogs(hitmiss.detect(truth, pred)) == 2
    accumulator = hitmiss.Accumulator()
    accumulator.update(pred, pred)
    assert found_dogs(accumulator.compute()) == 2
    with pytest.raises(hitmiss.InputError, match=r"pred\[0\] holds the results of 2 images"):
        hitmiss.detect(truth, [[results(LEFT), results(RIGHT)]])


def test_ids_that_may_be_places_are_not_paired_with_numbered_files_in_another_order():
    pred = [results(LEFT, "0.jpg"), results(RIGHT, "10.jpg"), results(LEFT, "1.jpg")]
    truth = [target(box, image_id=place) for place, box in enumerate((LEFT, RIGHT, LEFT))]
    with pytest.raises(hitmiss.InputError, match="may be places in the list"):
        hitmiss.detect(truth, pred)
    assert found_dogs(hitmiss.detect([target(box) for box in (LEFT, RIGHT, LEFT)], pred)) == 3
    assert (
        found_dogs(hitmiss.detect(truth, [results(box, f"{n}.jpg") for n, box in enumerate((LEFT, RIGHT, LEFT))])) == 3
    )


def test_categories_of_one_name_get_a_note():
    truth, pred = as_coco(*boxes(0))
    truth["categories"][1]["name"] = truth["categories"][0]["name"]
    assert "repeated_class_name" in [note["code"] for note in hitmiss.detect(truth, pred).to_dict()["notes"]]


def detections(boxes, scores=None, **data):
    classes = np.zeros(len(boxes), int)
    return SimpleNamespace(xyxy=np.array(boxes, float), class_id=classes, confidence=scores, mask=None, data=data)


def test_supervisions_crowds_and_areas_count_for_the_truth():
    truth = detections([[0, 0, 40, 40], [100, 100, 300, 300]], iscrowd=[0, 1], area=np.array([900.0, 40_000]))
    pred = detections([[0, 0, 40, 40], [120, 120, 150, 160], [50, 0, 90, 40]], [0.8, 0.9, 0.95], area=np.array(1.0))
    accumulator = hitmiss.Accumulator()
    accumulator.update([truth], [pred])
    for summary in (hitmiss.detect([truth], [pred]).summary, accumulator.compute().summary):
        assert [summary[key] for key in ("tp", "fp", "fn", "map", "map_small")] == pytest.approx([1, 1, 0, 0.5, 1])


def test_supervisions_ignored_objects_are_not_counted_as_ordinary_ones():
    with pytest.raises(hitmiss.InputError, match=r'data\["ignore"\]'):
        hitmiss.detect([detections([LEFT], ignore=[1])], [detections([LEFT], [0.9])])


def test_supervisions_key_points():
    points = np.array([[[10.0, 10], [30, 40], [0, 0]]])
    visible, box = np.array([[True, True, False]]), np.array([[0.0, 0, 40, 50]])
    poses = SimpleNamespace(xy=points, class_id=np.zeros(1, int), visible=visible, data={"xyxy": box})
    truth = SimpleNamespace(classes=["bird"], image_paths=["a.jpg"], annotations={"a.jpg": poses})
    elsewhere = np.where(visible[..., None], points, 99)
    pred = SimpleNamespace(xy=elsewhere, class_id=np.zeros(1, int), detection_confidence=[0.9], data={})
    found = hitmiss.detect(truth, [pred], shape="keypoints", sigmas=[0.05] * 3)
    assert (found.classes, found.summary["map"]) == (("bird",), pytest.approx(1))


@pytest.mark.parametrize("ids", [{"image_id": 1}, {}])
@pytest.mark.parametrize("shape", ["box", "mask"])
def test_a_target_with_only_an_id_is_an_image_with_no_objects(shape, ids):
    entry = {"boxes": [[0, 0, 4, 4]], "labels": [1], "masks": np.ones((1, 4, 4), bool)}
    found = hitmiss.detect([{"image_id": 2}, entry | ids], [entry | {"scores": [0.9]}] * 2, shape=shape)
    assert [found.summary[key] for key in ("tp", "fp", "fn")] == [1, 1, 0]


def test_a_stream_that_has_lost_its_features():
    class Stream(FormattedDataset):
        def __init__(self):
            self.format, self.features = {"type": "arrow"}, None

        def with_format(self, format_type):
            return iter(FormattedDataset(format_type))

    assert found_dogs(hitmiss.detect(Stream(), [results(LEFT)], truth_box_format="xyxy")) == 1
