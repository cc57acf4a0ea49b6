"""The values of two label maps are made to mean the same classes, or the maps are refused."""

import json
import struct
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

import hitmiss
from inputs.writers import file
from samples import label_maps

TRUTH, PRED = (side.astype(np.uint8) for side in label_maps(0, images=4, classes=6))
COLOURS = np.array([[200, 0, 0], [0, 9, 0], [7, 7, 200], [0, 0, 0], [90, 90, 90], [1, 2, 3]], np.uint8)
NAMES = ["sky", "road", "car", "wall", "tree", "sign"]
RIGHT = pytest.approx(hitmiss.segment(TRUTH, PRED).summary)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder(name, maps, save=lambda x, path: Image.fromarray(x).save(path), suffix="png"):
    Path(name).mkdir()
    for image, label_map in enumerate(maps):
        save(label_map, f"{name}/{image}.{suffix}")
    return name


def shuffled_palette(colours):
    def save(label_map, path):
        order = np.random.default_rng(list(path.encode())).permutation(len(colours))
        image = Image.fromarray(np.argsort(order).astype(np.uint8)[label_map])
        image.putpalette(colours[order].ravel())
        image.save(path)

    return save


@pytest.mark.parametrize("void", [255, -1, -100])
def test_a_value_that_only_the_truth_holds_beside_counted_classes_is_void(void, tmp_path):
    truth = TRUTH.astype(int)
    truth[1:, :3] = void
    want = pytest.approx(hitmiss.segment(truth, PRED, ignore=void).summary)
    hitmiss.merge([hitmiss.segment(truth[rows], PRED[rows]) for rows in (slice(1), slice(1, None))]).save("run")
    assert hitmiss.load("run").summary == hitmiss.segment(truth, PRED, names=NAMES).summary == want
    for stated in ({"ignore": []}, {"names": {void: "edge"}}):
        assert hitmiss.segment(truth, PRED, **stated).summary["n"] == truth.size


@pytest.mark.parametrize("greys", [[0, 255], [0, 128, 255]])
def test_white_is_a_class_among_greys_though_a_weak_model_never_predicts_it(greys):
    truth = np.array(greys)[TRUTH % len(greys)]
    assert hitmiss.segment(truth, 0 * truth).summary["n"] == truth.size


@pytest.mark.parametrize(("true", "predicted", "offset"), [(1, 0, 1), (0, 1, -1)])
def test_classes_that_are_counted_from_another_number(true, predicted, offset):
    with pytest.raises(hitmiss.InputError, match=f"class_offset={offset}"):
        hitmiss.segment(TRUTH + true, PRED + predicted)
    assert hitmiss.segment(TRUTH + true, PRED + predicted, class_offset=offset).summary == RIGHT
    assert hitmiss.segment(TRUTH + true, PRED + predicted, class_offset=0).summary["accuracy"] < 0.1


def test_a_truth_with_numbers_of_its_own(cli):
    ids = np.array([7, 8, 11, 21, 23, 26], np.uint8)
    truth = ids[TRUTH]
    truth[:, 0] = 0
    sides, want = (folder("truth", truth), folder("pred", PRED)), hitmiss.segment(TRUTH[:, 1:], PRED[:, 1:]).summary
    assert "--truth-names" in cli("segment", *sides).err
    file("ids.json", json.dumps(dict(zip(ids.tolist(), NAMES, strict=True)))), file("names.txt", "\n".join(NAMES))
    options = ["--truth-names", "ids.json", "--names", "names.txt", "--json", "--report", "page.html"]
    assert "value 0" in cli("segment", *sides, *options).err
    assert cli("segment", *sides, *options, "--ignore", "0").json["summary"] == pytest.approx(want)
    by_number = dict(zip(ids.tolist(), range(6), strict=True))
    assert hitmiss.segment(*sides, truth_names=by_number, ignore=0).summary == pytest.approx(want)


@pytest.mark.parametrize("fault", ["noise", "one class", "random regions", "random classes"])
@pytest.mark.parametrize("classes", [2, 3, 8])
def test_a_weak_models_maps_are_scored(fault, classes):
    for seed in range(15):
        rng, truth = np.random.default_rng(seed), label_maps(seed, images=4, classes=classes)[0]
        pred = {
            "noise": rng.integers(0, classes, truth.shape),
            "one class": np.full_like(truth, seed % classes),
            "random regions": label_maps(seed + 99, images=4, classes=classes)[0],
            "random classes": np.array([rng.integers(0, classes, classes)[each] for each in truth]),
        }[fault]
        assert hitmiss.segment(truth, pred).summary["accuracy"] == pytest.approx((truth == pred).mean())


def test_a_number_for_each_object_is_no_class():
    rng, cells = np.random.default_rng(0), np.kron(np.arange(1, 13).reshape(3, 4), np.pad(np.ones((5, 5), int), 1))
    truth, pred = ([np.r_[0, rng.permutation(12) + 1][cells] for _ in range(3)] for _ in range(2))
    with pytest.raises(hitmiss.InputError, match="instance"):
        hitmiss.segment(truth, pred)


def test_only_keeps_the_other_classes_false_positives():
    found = hitmiss.segment(TRUTH, PRED, only=[1, 4]).to_dict(intervals=True)
    flat = TRUTH.ravel(), PRED.ravel()
    assert list(found["classes"]) == ["1", "4"] and found["summary"]["n"] == TRUTH.size
    assert found["summary"]["miou"] == pytest.approx(metrics.jaccard_score(*flat, labels=[1, 4], average="macro"))
    assert found["macro"]["precision"] == pytest.approx(metrics.precision_score(*flat, labels=[1, 4], average="macro"))


def test_compared_models_share_the_classes_of_their_means():
    strays = PRED.copy()
    strays[0, 0, :3] = [7, 8, 9]
    change = hitmiss.compare(hitmiss.segment(TRUTH, PRED), hitmiss.segment(TRUTH, strays)).to_dict()["difference"]
    assert abs(change["summary"]["miou"]["change"]) < 0.01


@pytest.mark.parametrize(
    "table",
    [
        "name,r,g,b\n" + "".join(f"{name},{r}, {g}, {b}\n" for name, (r, g, b) in zip(NAMES, COLOURS, strict=True)),
        "id;class;blue;green;red\n" + "".join(f"{k};{NAMES[k]};{b};{g};{r}\n" for k, (r, g, b) in enumerate(COLOURS)),
        "".join(f"{r} {g} {b}\t{name}\n" for name, (r, g, b) in zip(NAMES, COLOURS, strict=True)),
    ],
)
def test_a_table_of_colours_reads_colours_palettes_and_row_numbers(table):
    in_colour, names = folder("truth", COLOURS[TRUTH]), file("classes.csv", table)
    for pred in (folder("rgb", COLOURS[PRED]), folder("rows", PRED), folder("p", PRED, shuffled_palette(COLOURS))):
        found = hitmiss.segment(in_colour, pred, names=names)
        assert found.summary == RIGHT and set(found.classes) == set(NAMES)
        assert found.to_dict()["classes"]["sky"]["support"] == (TRUTH == 0).sum()


def test_palettes_in_other_orders_are_refused_unless_they_hold_greys():
    with pytest.raises(hitmiss.InputError, match="palettes differ"):
        hitmiss.segment(folder("colours", TRUTH, shuffled_palette(COLOURS)), folder("pred", PRED))
    greys = np.arange(6, dtype=np.uint8).repeat(3).reshape(6, 3)
    assert hitmiss.segment(folder("greys", TRUTH, shuffled_palette(greys)), "pred").summary == RIGHT
    assert hitmiss.segment(folder("gif", 3 * TRUTH, suffix="gif"), folder("png", 3 * PRED)).summary == RIGHT


def test_greys_that_only_show_the_indices_are_no_classes():
    def save(label_map, path):
        image = Image.fromarray(label_map)
        image.putpalette((40 * np.arange(6, dtype=np.uint8)).repeat(3))
        image.save(path)

    assert hitmiss.segment(folder("truth", TRUTH, save), folder("pred", PRED)).summary == RIGHT


@pytest.mark.parametrize("quality", [50, 75, 95])
def test_binary_masks_as_jpeg(quality):
    masks = np.uint8(255) * (TRUTH > 2)
    truth = folder("truth", masks, lambda x, path: Image.fromarray(x).convert("RGB").save(path, quality=quality), "jpg")
    assert hitmiss.segment(truth, folder("pred", masks // 255)).summary["accuracy"] == 1


def test_a_tiff_in_which_zero_is_white_gives_its_stored_values():
    def save(flags, path):  # Pillow inverts the values as it writes them
        Image.fromarray(~flags).save(path, tiffinfo={262: 0})

    assert hitmiss.segment(folder("truth", TRUTH > 2, save, "tif"), folder("pred", TRUTH > 2)).summary["accuracy"] == 1


def png(path, label_map, depth, colour_type, damage=lambda packed: packed):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", *label_map.shape[1::-1], depth, colour_type, 0, 0, 0)
    packed = damage(zlib.compress(b"".join(b"\0" + row.tobytes() for row in label_map), 0))
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", packed) + chunk(b"IEND", b""))


def test_a_png_of_three_equal_16_bit_channels():
    values = np.array([0, 1, 2, 3, 256, 257])
    truth = folder("truth", values[TRUTH], lambda x, path: png(path, np.dstack([x] * 3).astype(">u2"), 16, 2))
    assert hitmiss.segment(truth, folder("pred", values[PRED].astype(np.uint16))).summary == RIGHT


def test_a_png_whose_data_fails_its_own_checksum_is_refused():
    pred = folder("pred", PRED, lambda x, path: png(path, x, 8, 0, lambda z: z[:10] + bytes([z[10] ^ 1]) + z[11:]))
    with pytest.raises(hitmiss.InputError, match="damaged"):
        hitmiss.segment(folder("truth", TRUTH), pred)


def test_nifti_volumes_in_two_orientations(cli):
    def save(volume, path):
        nibabel.Nifti1Image(volume, np.eye(4)).to_filename(path)

    def save_flipped(volume, path):
        affine = np.diag([-1, 1, 1, 1])
        affine[0, 3] = len(volume) - 1
        nibabel.Nifti1Image(volume[::-1].astype(np.float32), affine).to_filename(path)

    sides = folder("truth", [TRUTH], save, "nii.gz"), folder("pred", [PRED], save_flipped, "nii")
    found = cli("segment", *sides, "--report", "page.html", "--json").json["summary"]
    assert found | {"images": 4} == RIGHT
    Path("truth/0.nii.gz").write_bytes(Path("truth/0.nii.gz").read_bytes()[:150])
    assert "damaged" in cli("segment", *sides).err


def test_nifti_volumes_whose_headers_disagree_are_refused(cli):
    def saver(affine):
        return lambda volume, path: nibabel.Nifti1Image(volume, affine).to_filename(path)

    truth = folder("truth", [TRUTH], saver(np.diag([-0.8, -0.8, 2.5, 1])), "nii")
    assert "in different places" in cli("segment", truth, folder("pred", [PRED], saver(np.eye(4)), "nii")).err


@pytest.mark.parametrize(
    ("true", "predicted"),
    [([0, 127, 255], [0, 1, 2]), ([0, 38, 38], [0, 1, 1]), ([0, 1, 4], [0, 1, 3]), ([0, 1, 255], [0, 1, 2])],
)
def test_one_class_under_two_numbers_is_refused(true, predicted, cli):
    truth, pred = np.array(true, np.uint8)[TRUTH % 3], np.array(predicted, np.uint8)[TRUTH % 3]
    sides = folder("truth", truth), folder("pred", pred)
    assert "number their classes differently" in cli("segment", *sides).err
    assert cli("segment", *sides, "--class-offset", 0).status == 0


@pytest.mark.parametrize("ids", [[0, 2, 1, 5, 4, 3], [1, 2, 3, 4, 5, 6], [7, 8, 11, 12, 20, 26]])
def test_the_ids_of_a_colour_table_are_the_class_numbers(ids, cli):
    rows = [f"{number},{name},{r},{g},{b}" for number, name, (r, g, b) in zip(ids, NAMES, COLOURS, strict=True)]
    table = file("colours.csv", "\n".join(["id,name,r,g,b", *rows]))
    sides = folder("truth", COLOURS[TRUTH]), folder("pred", np.array(ids, np.uint8)[PRED])
    assert cli("segment", *sides, "--names", table, "--json").json["summary"] == RIGHT
