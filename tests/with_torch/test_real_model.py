"""The real models, on a few crops. The first run downloads SigLIP (813 MB) and DINOv2 (88 MB)."""

import logging
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw

import hitmiss
from hitmiss._explain.appearance.vocabulary import Vocabulary, usual_phrases
from hitmiss._picking.weaknesses import quarter_turned, turn_score
from hitmiss._similarity.embedders import DEFAULT_MODEL, CachedModel, choose_embedder
from hitmiss._similarity.pretrained import announce_download
from planted import is_mostly, largest_group, planted

pytest.importorskip("torch", reason="the real model needs the embed extra")
transformers = pytest.importorskip("transformers", reason="the real model needs the embed extra")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def shape(kind, colour):
    picture = Image.new("RGB", (64, 64), "white")
    if kind == "circle":
        ImageDraw.Draw(picture).ellipse([8, 8, 56, 56], colour)
    else:
        ImageDraw.Draw(picture).polygon([(32, 8), (56, 56), (8, 56)], colour)
    return picture


def test_the_default_model_names_what_it_sees_and_its_vectors_are_cached(monkeypatch):
    def names():
        embedder, notes = choose_embedder(None)
        assert notes == []
        vocabulary = Vocabulary(embedder.words, [])
        vocabulary.nouns = ["bottle", "circle", "dog", "square", "triangle"]
        groups = [[shape(kind, colour) for colour in ("red", "blue")] for kind in ("circle", "triangle")]
        return [vocabulary.name_of(embedder.images(group)) for group in groups]

    assert names() == ["circle", "triangle"]
    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", pytest.fail)
    assert names() == ["circle", "triangle"]


def test_the_usual_phrases_come_with_the_package_as_the_default_model_embeds_them():
    model, phrases = CachedModel(DEFAULT_MODEL), usual_phrases()
    shipped = model.words(phrases)
    assert "loaded" not in vars(model), "run scripts/embed_phrases.py"
    assert ((shipped[::40] * model.loaded.words(phrases[::40])).sum(axis=1) > 0.995).all()


@pytest.mark.parametrize("model", [None, "facebook/dinov2-small"])
def test_turned_photographs_are_told_from_upright_ones(model, data):
    files = sorted((data / "ppe-yolo/train/images").iterdir())[::20]
    photographs, embed = [Image.open(file).convert("RGB") for file in files], choose_embedder(model)[0].layouts
    score, unseen = turn_score(photographs[::3], embed), photographs[1::3]
    upright, turned = (score(embed([quarter_turned(image, way) for image in unseen])) for way in (0, 90))
    assert (turned[:, None] > upright).mean() > 0.9


def test_a_model_of_images_alone_groups_the_planted_lookalikes_without_a_name(tmp_path):
    made = planted(tmp_path / "pictures", 0, images=50)
    found = made.evaluation().explain(embed="facebook/dinov2-small")
    assert is_mostly("lookalike", made, largest_group(made, found, like_truth=False), 5)
    assert {group["name"] for group in found["lookalikes"]} == {None}


def test_a_downloads_size_is_said_first(monkeypatch, caplog):
    import huggingface_hub

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda url: SimpleNamespace(size=812_672_320))
    for is_cached in (False, True):
        monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, found=is_cached: found)
        with caplog.at_level(logging.WARNING):
            announce_download("some/model")
    assert caplog.messages == ["Downloading some/model from Hugging Face, once: 813 MB."]


def test_a_folder_that_holds_no_model_is_refused(tmp_path):
    made = planted(tmp_path / "pictures", 0, images=20)
    with pytest.raises(hitmiss.InputError, match="Cannot load the model"):
        made.evaluation().explain(embed=made.folder)
