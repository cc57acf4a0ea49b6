"""Label maps as tifffile saves them."""

import sys

import numpy as np
import pytest

import hitmiss
from samples import label_maps

tifffile = pytest.importorskip("tifffile", reason="tifffile is not installed; CI runs these")


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"bigtiff": True}])
@pytest.mark.parametrize("dtype", [bool, np.int64, np.uint64, np.float64])
def test_every_type_gives_the_values_that_were_saved(dtype, options, tmp_path):
    label_map = label_maps(0, images=1, classes=3)[0][0].astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", label_map, **options)
    assert hitmiss.segment(tmp_path / "a.tif", label_map).summary["accuracy"] == 1


def test_without_tifffile_the_refusal_names_the_extra(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((4, 4), np.int64))
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(hitmiss.InputError, match=r"64-bit.*volumes"):
        hitmiss.segment(tmp_path / "a.tif", tmp_path / "a.tif")
