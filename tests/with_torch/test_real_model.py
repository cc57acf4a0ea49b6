"""DINOv2 on the CPU. The first run downloads the model, about 90 MB."""

import pytest

import hitmiss
from planted import is_mostly, leading, planted

pytest.importorskip("torch", reason="the real model needs the embed extra")
transformers = pytest.importorskip("transformers", reason="the real model needs the embed extra")


@pytest.fixture
def made(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return planted(tmp_path / "pictures", 0)


def test_the_default_model_finds_the_planted_faults_and_its_vectors_are_cached(made, tmp_path, monkeypatch):
    found = made.evaluation().explain()
    assert found["notes"] == []
    assert is_mostly("lookalike", made, leading(found, "label_lookalike", tmp_path / "review.csv"), 10)
    assert is_mostly("unlabelled", made, leading(found, "review_labels", tmp_path / "review.csv"), 5)

    monkeypatch.setattr(transformers.AutoModel, "from_pretrained", pytest.fail)
    assert made.evaluation().explain() == found


def test_a_folder_that_holds_no_model_is_refused(made, tmp_path):
    with pytest.raises(hitmiss.InputError, match="Cannot load the model"):
        made.evaluation().explain(embed=made.folder)
