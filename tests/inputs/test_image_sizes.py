"""Which size an image has, and what follows where that is in doubt or unknown."""

import pytest
from PIL import Image

import hitmiss
from inputs import writers
from inputs.writers import codes, file
from samples import boxes

BY_SIZE = [f"{figure}_{size}" for figure in ("map", "mar") for size in ("small", "medium", "large")]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_a_turned_photograph_has_its_upright_size(suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100)).save(tmp_path / f"a.{suffix}", exif=exif)
    truth, pred = file(tmp_path / "t/a.txt", "0 0.5 0.5 1 1"), file(tmp_path / "p/a.txt", "0 0.9 0 0 100 200")
    assert hitmiss.detect(truth.parent, pred.parent, images=tmp_path).summary["map"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("stated", "real", "outcome"),
    [((400, 400), (200, 100), "own size was used"), ((200, 100), (50, 25), "resized copy")],
)
def test_a_stated_size_yields_to_the_image_unless_only_it_fits_the_boxes(stated, real, outcome, tmp_path):
    Image.new("1", real).save(tmp_path / "a.png")
    truth = {
        "images": [{"id": 1, "file_name": "a.png", "width": stated[0], "height": stated[1]}],
        "annotations": [{"image_id": 1, "category_id": 0, "bbox": [50, 25, 100, 50]}],
    }
    found = hitmiss.detect(truth, file(tmp_path / "p/a.txt", "0 0.5 0.5 0.5 0.5 0.9").parent, images=tmp_path).to_dict()
    assert found["summary"]["map"] == pytest.approx(1)
    assert any(note["code"] == "stated_size_differs" and outcome in note["message"] for note in found["notes"])


def test_metrics_by_size_leave_out_the_images_that_have_no_image(tmp_path):
    truth, pred = boxes(1, crowds=False)
    folders = writers.yolo(tmp_path / "truth", truth), writers.yolo(tmp_path / "pred", pred)
    found = hitmiss.detect(*folders, images=writers.pictures(tmp_path / "pictures", truth[2:]))
    with_image_file = hitmiss.detect(truth[2:], pred[2:]).summary
    want = hitmiss.detect(truth, pred).summary | {key: with_image_file[key] for key in BY_SIZE}
    assert found.summary == pytest.approx(want)
    assert {"missing_pictures", "no_sizes"} <= codes(found)
    assert not any("--images" in note["message"] for note in found.to_dict()["notes"])
