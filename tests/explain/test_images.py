import shutil
import sys
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import hitmiss
from hitmiss._explain import image_analysis
from hitmiss._explain.appearance import inspection
from hitmiss._similarity import image_store
from planted import draw, is_mostly, leading, planted


@pytest.fixture
def made(tmp_path):
    return planted(tmp_path / "pictures", 0, images=60)


@pytest.fixture
def no_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


def notes(found):
    return {note["code"]: note["message"] for note in found["notes"]}


def test_without_the_extra_the_simple_descriptor_serves_and_says_so(made, no_torch):
    found = made.evaluation().explain()
    assert "hitmiss[embed]" in notes(found)["simple_descriptor"]
    assert found["lookalikes"] == made.evaluation().explain(embed="simple")["lookalikes"]
    with pytest.raises(hitmiss.InputError, match="needs torch"):
        made.evaluation().explain(embed="facebook/dinov2-small")


def test_any_function_can_embed(made, tmp_path):
    def red_pixels(pictures):
        pixels = np.array([np.asarray(picture.resize((12, 12))) for picture in pictures], float)
        return (pixels[..., 0] > 2 * pixels[..., 1:].max(axis=-1)).reshape(len(pictures), -1)

    found = made.evaluation().explain(embed=red_pixels)
    assert "simple_descriptor" not in notes(found)
    assert is_mostly("lookalike", made, leading(found, "label_lookalike", tmp_path / "review.csv"), 8)
    assert "lookalikes" not in made.evaluation().explain(embed=lambda pictures: np.ones((len(pictures), 3)))


@pytest.mark.parametrize(
    "embed", [7, lambda x: [1.0] * len(x), lambda x: [[1.0]], lambda x: [[np.nan]] * len(x), lambda x: [["a"]] * len(x)]
)
def test_an_unfit_embedding_is_refused(made, embed):
    with pytest.raises(hitmiss.InputError, match="embed="):
        made.evaluation().explain(embed=embed)


def test_missing_and_unreadable_images_are_notes(made):
    (made.folder / "scene1.jpg").unlink()
    (made.folder / "scene2.jpg").write_text("not an image")
    (cut_short := made.folder / "scene3.jpg").write_bytes(cut_short.read_bytes()[:900])
    document = made.evaluation().to_dict(explain=True, embed="simple")
    assert [note["code"] for note in document["notes"]].count("missing_pictures") == 1
    assert "'scene1'" in notes(document)["missing_pictures"]
    assert "('scene2.jpg', 'scene3.jpg')" in notes(document)["unreadable_pictures"]
    assert sum(x["images"] for x in document["slices"]["brightness"].values()) == 57


def test_a_saved_evaluation_outlives_its_images(made, tmp_path):
    made.evaluation().save(tmp_path / "run.hitmiss")
    shutil.rmtree(made.folder)
    found = hitmiss.load(tmp_path / "run.hitmiss").explain()
    assert "missing_pictures" in notes(found)
    assert found.causes["fp"]["background"] > 0


def test_each_image_is_decoded_once(made, monkeypatch):
    """For its lighting and all its crops. The search for near copies reads thumbnails of its own."""
    ev, opened, real = made.evaluation(), [], image_store.decode
    monkeypatch.setattr(image_store, "decode", lambda path, longest: opened.append(path) or real(path, longest))
    assert ev.explain(embed="simple")["lookalikes"]
    assert list(Counter(opened).values()) == [1] * 60


def test_a_large_set_is_sampled_with_a_note(made, monkeypatch):
    monkeypatch.setattr(image_analysis, "MOST_IMAGES", 30)
    monkeypatch.setattr(inspection, "LARGE", inspection.LARGE._replace(false_positives=20))
    found = made.evaluation().explain(embed="simple")
    assert sum(x["images"] for x in found["slices"]["brightness"].values()) == 30
    assert 0 < sum(x["errors"] for x in found["lookalikes"]) <= 20
    assert [note["code"] for note in found["notes"]].count("sampled") == 2


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda picture: picture.filter(ImageFilter.GaussianBlur(2)), ("blur", "blurred")),
        (lambda picture: picture.point(lambda level: 100 + level / 5), ("contrast", "low")),
        (lambda picture: picture.point(lambda level: level / 4), ("brightness", "dark")),
    ],
)
def test_each_kind_of_poor_image_is_told_from_the_others(tmp_path, spoil, expected):
    rng, spoiled = np.random.default_rng(0), np.arange(90) % 5 == 0
    for number, is_spoiled in enumerate(spoiled):
        picture = Image.fromarray(rng.integers(0, 256, (8, 8), np.uint8)).resize((256, 256), Image.Resampling.NEAREST)
        (spoil(picture) if is_spoiled else picture).save(tmp_path / f"{number}.bmp")
    truth = np.arange(90) % 3
    found = hitmiss.classify(truth, (truth + spoiled) % 3, ids=range(90)).explain(images=tmp_path, embed="simple")
    weak = {(name, value): x["n"] for name, of in found["slices"].items() for value, x in of.items() if x["flagged"]}
    assert weak == {expected: 18}


def test_a_classifiers_errors_are_grouped_when_its_ids_name_images(tmp_path):
    rng, kinds = np.random.default_rng(0), ["disc"] * 40 + ["clutter"] * 40 + ["lookalike"] * 10 + ["unlabelled"] * 5
    ids = [f"{kind}{number}.png" for number, kind in enumerate(kinds)]
    for name, kind in zip(ids, kinds, strict=True):
        picture = Image.new("RGB", (48, 48), tuple(rng.integers(120, 170, 3).tolist()))
        draw(ImageDraw.Draw(picture), kind, [6, 6, 42, 42], rng)
        picture.save(tmp_path / name)
    truth, scores = [kind == "disc" for kind in kinds], [0.05 if kind == "clutter" else 0.95 for kind in kinds]
    groups = hitmiss.classify(truth, scores=scores, ids=ids).explain(images=tmp_path, embed="simple")["lookalikes"]
    assert [(x["like_truth"], x["errors"], x["examples"][0][:4]) for x in groups] == [
        (False, 10, "look"),
        (True, 5, "unla"),
    ]
    assert "ids" in notes(hitmiss.classify(truth, scores=scores).explain(images=tmp_path))["missing_pictures"]


def test_the_labels_that_a_public_set_repeats_are_found(data):
    folder = data / "blood-smear-yolo"
    ev = hitmiss.detect(
        folder / "labels/test", folder / "predictions.json", images=folder / "images/test", class_offset=-1
    )
    files = [path.read_text().splitlines() for path in (folder / "labels/test").glob("*.txt")]
    repeats = sum(len(lines) - len(set(lines)) for lines in files)
    assert f"In {repeats} misses, the label repeats" in str(ev.explain(embed="simple").advice)


def test_without_a_model_real_masks_are_not_called_a_lookalike(data):
    folder = data / "ppe-yolo"
    given = {"names": folder / "data.yaml", "class_offset": -1, "threshold": 0.25, "only": "Mask"}
    ev = hitmiss.detect(folder / "valid/labels", folder / "predictions.json", images=folder / "valid/images", **given)
    advice = ev.explain(embed="simple").advice
    assert advice[0]["action"] == "check_false_alarms"
    assert not {"label_lookalike", "change_threshold"} & {x["action"] for x in advice}
