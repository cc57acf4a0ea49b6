"""Loading a model: a tiny one with random weights, from a folder or from the hub's cache. Nothing is downloaded."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

import hitmiss
from hitmiss._similarity.embedders import choose_embedder
from planted import planted

NEEDED = "models need the embed extra"
torch, transformers, hub = (pytest.importorskip(x, reason=NEEDED) for x in ("torch", "transformers", "huggingface_hub"))

CROPS = [Image.new("RGB", (50, 50), "red")]


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)


def model_in(folder, seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.ViTModel(transformers.ViTConfig(**sizes, patch_size=32)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_processor_type": "ViTImageProcessor"}')
    return folder


def vectors(model):
    return choose_embedder(model)[0].images(CROPS)


def test_cached_vectors_belong_to_one_revision(tmp_path):
    repository, found = tmp_path / "hub" / "models--someone--model", []
    (repository / "refs").mkdir(parents=True)
    for seed in (1, 2):
        snapshot = model_in(repository / "snapshots" / f"{seed:040x}", seed)
        (repository / "refs" / "main").write_text(snapshot.name)
        found.append(vectors("someone/model"))
        np.testing.assert_array_equal(found[-1], vectors(snapshot))
    assert not np.allclose(*found)


def test_cached_vectors_do_not_outlive_a_folder_whose_dates_stay_the_same(tmp_path):
    for seed in (1, 2):
        original = model_in(tmp_path / str(seed), seed)
        for file in shutil.copytree(original, tmp_path / "model", dirs_exist_ok=True).iterdir():
            os.utime(file, (0, 0))
        np.testing.assert_array_equal(vectors(tmp_path / "model"), vectors(original))


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "preprocessor_config.json"])
def test_a_file_that_is_cut_off_is_refused(tmp_path, name):
    file = model_in(tmp_path / "model", 0) / name
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(hitmiss.InputError, match="Cannot load the model"):
        planted(tmp_path / "images", 0, images=20).evaluation().explain(embed=file.parent)


@pytest.mark.parametrize(("own", "of_hub"), [(False, False), (False, True), (True, False), (True, True)])
def test_the_progress_bars_stay_as_they_were(tmp_path, own, of_hub):
    logging, folder = transformers.utils.logging, model_in(tmp_path / "model", 0)
    (logging.enable_progress_bar if own else logging.disable_progress_bar)()
    (hub.utils.enable_progress_bars if of_hub else hub.utils.disable_progress_bars)()
    vectors(folder)
    assert (logging.is_progress_bar_enabled(), not hub.utils.are_progress_bars_disabled()) == (own, of_hub)
