"""`--model` gives what exported predictions give, runs no image twice, and names the image that a model fails on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hitmiss
from model import posts

FAULTS = [None] * 9 + ["dark", "lying", "small"]
COUNTING = """
from pathlib import Path
from model import posts

SCORE = float(Path("weights.txt").read_text())

def detect(images):
    print("a remark")
    with open("runs.txt", "a") as runs:
        runs.write("x" * len(images))
    if Path("stop").exists() and len(Path("runs.txt").read_text()) > 8:
        raise KeyboardInterrupt
    return [each | {"scores": [SCORE] * len(each["labels"])} for each in posts.detect(images)]
"""


@pytest.fixture
def data_set(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    Path("counting.py").write_text(COUNTING)
    Path("weights.txt").write_text("0.9")
    return posts.write_set("set", FAULTS)


def runs():
    count = len(Path("runs.txt").read_text())
    Path("runs.txt").write_text("")
    return count


def by_hand(data_set):
    files = sorted(Path("set/images").iterdir())
    return hitmiss.detect(data_set, [{"image_id": x.stem, **posts.posts_in(Image.open(x))} for x in files])


@pytest.mark.parametrize("spec", ["counting.py:detect", "model.posts:detect"])
@pytest.mark.parametrize("saved", ["said.json", "said.csv"])
def test_a_function_gives_what_its_exported_predictions_give(spec, saved, data_set, cli):
    expected = by_hand(data_set).to_dict()["summary"]
    assert (expected["tp"], expected["fn"]) == (18, 6)
    assert cli("detect", data_set, "--model", spec, "--save-predictions", saved, "--json").json["summary"] == expected
    assert cli("detect", data_set, saved, "--json").json["summary"] == expected


def test_numbered_classes_and_other_box_formats(data_set):
    def centred(images):
        for image, found in zip(images, posts.detect(images), strict=True):
            boxes = found["boxes"] / np.tile(image.size, 2)
            xywh = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]
            yield found | {"boxes": xywh, "labels": [1] * len(boxes)}

    found = hitmiss.detect(data_set, model=centred, pred_box_format="cxcywh", pred_relative=True, class_offset=-1)
    assert found.summary == pytest.approx(by_hand(data_set).summary, nan_ok=True)
    assert {each["change"]: each["recovered"] for each in found.explain(embed="simple")["probes"]}["brighten"] == 2


def test_answers_are_kept_until_the_weights_or_an_image_change(data_set, cli):
    command = ("detect", data_set, "--model", "counting.py:detect", "--json")
    first = cli(*command).json
    assert runs() == 12
    assert cli(*command).json == first and runs() == 4  # those that show whether the weights are the same
    shutil.copy("set/images/009.png", "set/images/008.png")
    posts.photograph(np.random.default_rng(5))[0].save("set/images/007.png")
    assert cli(*command).json != first and runs() == 5
    Path("weights.txt").write_text("0.1")
    assert cli(*command).json["summary"]["tp"] == 0 and runs() == 11


def test_an_interrupted_run_goes_on_where_it_stopped(data_set, cli):
    Path("stop").touch()
    assert cli("detect", data_set, "--model", "counting.py:detect").status == 130
    Path("stop").unlink()
    runs()
    assert cli("detect", data_set, "--model", "counting.py:detect").status == 0 and runs() == 4 + 4


def failing(images):
    if any(np.asarray(image).max() < 40 for image in images):
        raise ZeroDivisionError("too dark")
    return posts.detect(images)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (failing, "failed on the image '009.png': ZeroDivisionError: too dark"),
        (lambda images: posts.detect(images)[1:], "7 answers for a list of 8 images, starting with '000.png'"),
        (lambda images: posts.posts_in(images[0]), "returned a dict"),
        (lambda images: [0.5] * len(images), "image '000.png': it is a float"),
        (lambda images: [{"boxes": [[1, 2, 3]], "labels": [0]}] * len(images), "'000.png'.*four numbers"),
        ("counting.py:lacking", "has no attribute 'lacking'"),
        ("lacking.py:detect", "Cannot load the model"),
        ("counting.py", "FILE.py:NAME"),
        ("best.pt", "There is no file 'best.pt'"),
    ],
)
def test_a_faulty_model_is_named_with_its_image(model, message, data_set):
    with pytest.raises(hitmiss.InputError, match=message):
        hitmiss.detect(data_set, model=model)


def test_refusals_come_before_the_model_is_run(data_set, cli):
    model = ("--model", "counting.py:detect")
    assert "either it or the predictions" in cli("detect", data_set, "set/labels", *model).err
    assert "Give the predictions after the truth, or --model" in cli("detect", data_set).err
    assert "would overwrite" in cli("detect", data_set, *model, "--report", "counting.py").err
    assert "--model" in cli("detect", data_set, "set/labels", "--robustness").err
    Path("set/images/003.png").unlink()
    assert "no image for '003" in cli("detect", "set/labels", "--images", "set/images", *model).err
    assert not Path("runs.txt").exists()


def test_a_saved_evaluation_never_loads_the_model(data_set, cli):
    cli("detect", data_set, "--model", "counting.py:detect", "--save", "run")
    assert b"counting" not in Path("run").read_bytes()
    runs()
    explain = ("show", "run", "--explain", "--embed", "simple", "--json")
    assert "probes" not in cli(*explain, "--report", "page.html").json and not runs()
    assert "probes" in cli(*explain, "--model", "counting.py:detect").json and runs()


def test_pick_scores_its_pool(data_set, cli):
    posts.write_set("pool", [None] * 8 + ["dark"] * 2, seed=1)
    cli("detect", data_set, "--model", "model.posts:detect", "--save", "run")
    pick = ("-n", 3, "--embed", "simple", "--json")
    scored = cli("pick", "run", "pool/images", "--model", "model.posts:detect", "--save-predictions", "p.json", *pick)
    exported = cli("pick", "run", "p.json", "--pool-images", "pool/images", *pick)
    assert len(scored.json["picks"]) == 3
    assert [x["reason"] for x in scored.json["picks"]] == [x["reason"] for x in exported.json["picks"]]


ROWS = {
    "a dict": posts.classify,
    "a row": lambda images: np.array([[x["empty"], x["post"]] for x in posts.classify(images)]),
    "a pipeline's answer": lambda images: [
        [{"label": label, "score": score} for label, score in x.items()] for x in posts.classify(images)
    ],
    "one score": lambda images: [x["post"] for x in posts.classify(images)],
    "a label": lambda images: [max(x, key=x.get) for x in posts.classify(images)],
}


@pytest.mark.parametrize("form", ROWS)
def test_a_classifier_from_a_folder_for_each_class(form, data_set):
    folder = posts.write_class_folders("classes", FAULTS, empty=5)
    found = hitmiss.classify(folder, model=ROWS[form], positive="post", save_predictions="said.csv")
    assert [found.summary[key] for key in ("tp", "fp", "fn", "tn")] == [9, 0, 3, 5]
    probes = found.explain(embed="simple", train=folder)["probes"]
    assert {each["change"]: each["recovered"] for each in probes}["brighten"] == 1
    assert len(found.pick(posts.write_set("pool", FAULTS, seed=1).parent / "images", 2, embed="simple")) == 2


def test_a_classifier_from_a_table_whose_ids_name_images(data_set, cli):
    posts.write_class_folders("classes", FAULTS, empty=5)
    rows = [f"{x.parent.name}/{x.name},{x.parent.name},old,{x.stem < '3'}" for x in Path("classes").rglob("*.png")]
    Path("classes/labels.csv").write_text("\n".join(["file,label,pred,early", *rows]))
    model = ("--model", "model.posts:classify", "--positive", "post", "--json")
    found = cli("classify", "classes/labels.csv", *model, "--by", "early", "--save-predictions", "said.csv").json
    assert (
        found["summary"] == pytest.approx(cli("classify", "classes", *model).json["summary"])
        and "early" in found["slices"]
    )
    assert Path("said.csv").read_text().startswith("file,score_")


def test_scores_whose_classes_are_unclear_are_refused(data_set):
    folder = posts.write_class_folders("classes", FAULTS, empty=5)
    with pytest.raises(hitmiss.InputError, match=r"3 scores .* classes="):
        hitmiss.classify(folder, model=lambda images: np.ones((len(images), 3)))
    with pytest.raises(hitmiss.InputError, match="are not the truth's"):
        hitmiss.classify(folder, model=lambda images: [{"cat": 0.4, "dog": 0.6}] * len(images))


def test_an_edit_to_a_module_that_the_function_imports_is_noticed(data_set, cli):
    Path("blind_spot.py").write_text("DARKEST = 0")
    source = "import blind_spot\nfrom model import posts\n\ndef detect(images):\n    return posts.detect(images)"
    Path("wrapper.py").write_text(source)
    command = [sys.executable, "-m", "hitmiss", "detect", data_set, "--model", "wrapper.py:detect"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}

    def is_reused():
        return "kept answers" in subprocess.run(command, capture_output=True, text=True, env=environment).stderr

    assert (is_reused(), is_reused()) == (False, True)
    Path("blind_spot.py").write_text("DARKEST = 50")
    assert not is_reused()


def test_renamed_classes_keep_their_scores_under_a_probe_and_saved_predictions_read_back(data_set, cli):
    folder = posts.write_class_folders("classes", FAULTS, empty=5)
    settings = {"class_map": {"post": "a post"}, "positive": "a post"}
    found = hitmiss.classify(folder, model=ROWS["a row"], save_predictions="said.csv", **settings)
    assert {x["change"]: x["recovered"] for x in found.explain(embed="simple")["probes"]}["brighten"] == 1
    assert hitmiss.classify(folder, "said.csv", **settings).summary == found.summary
