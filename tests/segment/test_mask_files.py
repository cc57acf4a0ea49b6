"""Label maps as files: those that are read rightly, and those that are refused."""

import io
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter

import hitmiss
from samples import label_maps

TRUTH, PRED = (side.astype(np.uint8) for side in label_maps(0, images=3, classes=4))
COLOURS = np.array([[200, 0, 0], [0, 9, 0], [7, 7, 200], [0, 0, 0]], np.uint8)


def with_palette(label_map):
    picture = Image.fromarray(label_map)
    picture.putpalette(COLOURS.ravel())
    return picture


def write_png(path, lines, width, depth=8):
    """Grey. Each of the lines starts with the number of its filter."""

    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header, packed = struct.pack(">IIBBBBB", width, len(lines), depth, 0, 0, 0, 0), zlib.compress(lines.tobytes())
    chunks = [(b"IHDR", header), (b"IDAT", packed[:9]), (b"IDAT", packed[9:]), (b"IEND", b"")]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks))


def write_shallow_png(label_map, path):
    """Of four bits, which Pillow reads but does not write."""
    even = np.pad(label_map, ((0, 0), (0, label_map.shape[1] % 2)))
    write_png(path, np.pad(even[:, ::2] << 4 | even[:, 1::2], ((0, 0), (1, 0))), label_map.shape[1], depth=4)


WRITERS = {
    "grey.png": lambda x, path: Image.fromarray(x).save(path),
    "palette.png": lambda x, path: with_palette(x).save(path),
    "deep.png": lambda x, path: Image.fromarray(x.astype(np.uint16)).save(path),
    "shallow.png": write_shallow_png,
    "equal-channels.png": lambda x, path: Image.fromarray(x).convert("RGB").save(path),
    "opaque.png": lambda x, path: Image.fromarray(x).convert("RGBA").save(path),
    "lzw.tif": lambda x, path: Image.fromarray(x).save(path, compression="tiff_lzw"),
    "palette.tiff": lambda x, path: with_palette(x).save(path),
    "big-endian.tif": lambda x, path: Image.fromarray(x.astype(">u2")).save(path),
    "float.tif": lambda x, path: Image.fromarray(x.astype(np.float32)).save(path),
    "channel.npy": lambda x, path: np.save(path, x[None].astype(np.int64)),
}


def write(folder, maps, kind="grey.png", name="scan.{}"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for image, label_map in enumerate(maps):
        WRITERS[kind](label_map, Path(folder, name.format(image) + Path(kind).suffix))


def cells_of(truth, pred):
    return hitmiss.segment(truth, pred).to_dict()["confusion"]


def codes_of(result):
    return {note["code"] for note in result["notes"]}


def disc():
    rows, columns = np.indices((96, 96))
    return np.where(np.hypot(rows - 40, columns - 50) < 25, 255, 0).astype(np.uint8)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_file_gives_the_arrays_counts(kind, cli):
    write("truth", TRUTH, kind), write("pred", PRED)
    assert cli("segment", "truth", "pred", "--json").json["confusion"] == cells_of(TRUTH, PRED)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 64, 203])
@pytest.mark.parametrize("changes", [0.002, 0.05, 1])
def test_every_png_filter_gives_pillow_s_pixels(width, changes, tmp_path):
    rng, path = np.random.default_rng(width), tmp_path / "map.png"
    lines = np.where(rng.random((200, 1 + width)) < changes, rng.integers(0, 256, (200, 1 + width)), 0)
    lines[:, 0] = rng.integers(0, 5, 200)
    write_png(path, lines.astype(np.uint8), width)
    assert hitmiss.segment(path, np.asarray(Image.open(path)), names=range(256)).summary["accuracy"] == 1


def test_a_damaged_png_is_refused_or_read_rightly(tmp_path):
    Image.fromarray(TRUTH[0]).save(path := tmp_path / "map.png")
    sound, refused = path.read_bytes(), 0
    for place in range(len(sound)):
        for content in (sound[:place], sound[:place] + bytes([sound[place] ^ 16]) + sound[place + 1 :]):
            path.write_bytes(content)
            try:
                assert hitmiss.segment(path, TRUTH[0]).summary["accuracy"] == 1
            except hitmiss.InputError:
                refused += 1
    assert refused > len(sound)


def test_no_output_lands_among_the_masks(cli):
    write("truth", TRUTH), write("pred", PRED)
    assert "would overwrite" in cli("segment", "truth", "pred", "--save", "truth/scan.0.png").err
    assert "input folder" in " ".join(cli("segment", "truth", "pred", "--plots", "pred/plots").err.split())


def test_sixteen_bits_keep_their_values(cli):
    write("truth", TRUTH * np.uint16(20_000), "deep.png"), write("pred", PRED * np.uint16(20_000), "big-endian.tif")
    found = cli("segment", "truth", "pred", "--json").json["confusion"]
    assert found == cells_of(TRUTH, PRED) | {"labels": ["0", "20000", "40000", "60000"]}


def test_binary_masks_may_be_bits_or_ones_or_white(cli):
    truth, pred = TRUTH > 1, PRED > 1
    write("bits", truth), write("white", pred * np.uint8(255))
    result = cli("segment", "bits", "white", "--json").json
    assert result["confusion"] == cells_of(truth, pred)
    assert "binary_masks" in codes_of(result)
    assert hitmiss.segment("white", "white").classes == ("0", "255")
    assert hitmiss.segment("white", "white", names=["skin", "lesion"]).classes == ("skin", "lesion")


def test_colours_need_a_table(cli):
    write("truth", COLOURS[TRUTH]), write("pred", COLOURS[PRED])
    assert "no colour table" in cli("segment", "truth", "pred").err
    names = {f"#{bytes(colour).hex()}": f"class {place}" for place, colour in enumerate(COLOURS)}
    found = hitmiss.segment("truth", "pred", names=names).to_dict()["classes"]
    assert [found[name] for name in names.values()] == list(hitmiss.segment(TRUTH, PRED).to_dict()["classes"].values())
    with pytest.raises(hitmiss.InputError, match="holds the colour #c80000"):
        hitmiss.segment("truth", "pred", names=dict(list(names.items())[1:]))


def after_jpeg(picture):
    picture.save(encoded := io.BytesIO(), "JPEG", quality=90)
    return Image.open(encoded)


@pytest.mark.parametrize(
    "soften",
    [
        lambda picture: picture.filter(ImageFilter.GaussianBlur(1)),
        lambda picture: picture.resize((70, 70), Image.BILINEAR),
        lambda picture: picture.resize((150, 150), Image.BICUBIC),
        after_jpeg,
    ],
)
def test_soft_edges_are_refused(soften):
    soft = np.asarray(soften(Image.fromarray(disc())))
    with pytest.raises(hitmiss.InputError, match=r"pred\[0\] has soft edges"):
        hitmiss.segment(np.zeros_like(soft), soft)
    assert hitmiss.segment(soft, soft, names=range(256)).summary["accuracy"] == 1


@pytest.mark.parametrize("share", [0.001, 0.05, 0.45])
def test_speckle_is_not_taken_for_soft_edges(share):
    rng = np.random.default_rng(0)
    pred = np.where(rng.random((96, 96)) < share, rng.integers(0, 256, (96, 96)), disc())
    assert hitmiss.segment(disc(), pred).summary["accuracy"] == np.mean(pred == disc())


def test_real_soft_edges_are_refused(data):
    for path in sorted((data / "skin-lesions/truth-soft").iterdir()):
        with pytest.raises(hitmiss.InputError, match=f"{path.name} has soft edges"):
            hitmiss.segment(path, data / "skin-lesions/pred" / path.name)


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("a.jpg", lambda x, path: x.point(lambda grey: grey // 2).save(path), "JPEG"),
        ("a.png", lambda x, path: x.point(lambda grey: grey // 255 * 9).save(path, "JPEG"), "JPEG"),
        ("a.tif", lambda x, path: x.point(lambda grey: max(grey, 60)).save(path, compression="jpeg"), "JPEG"),
        ("a.tif", lambda x, path: x.save(path, save_all=True, append_images=[x]), "several pages"),
        ("a.png", lambda x, path: x.crop((0, 0, 96, 48)).save(path), "is 96 by 96 pixels, but pred"),
        ("a.png", lambda x, path: Image.merge("LA", [x, x]).save(path), "transparent"),
        ("a.png", lambda x, path: path.write_bytes(Path("truth/a.png").read_bytes()[:90]), "damaged"),
        ("a.npy", lambda x, path: path.write_bytes(b"\x93NUMPY"), "cut off"),
        ("a.npy", lambda x, path: np.save(path, np.full((96, 96), None)), "no array of numbers"),
        ("a.npy", lambda x, path: np.save(path, np.full((96, 96), 0.7)), "holds 0.7 in row 0"),
        ("a.npy", lambda x, path: np.save(path, np.zeros((5, 96, 96))), "argmax"),
        ("b.png", lambda x, path: x.save(path), "no name in common"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(name, save, cause, cli):
    write("truth", [disc()], name="a"), Path("pred").mkdir()
    save(Image.fromarray(disc()), Path("pred", name))
    result = cli("segment", "truth", "pred")
    assert result.status == 2 and cause in " ".join(result.err.split())


def test_files_pair_up_by_name(cli):
    (
        write("truth/city", TRUTH, name="frame_{}_gtFine_labelIds"),
        write("pred/city", PRED[:2], name="frame_{}_leftImg8bit"),
    )
    assert "no prediction for 1 of 3 images ('city/frame_2')" in " ".join(cli("segment", "truth", "pred").err.split())
    result = cli("segment", "truth", "pred", "--only-images", "predicted", "--json").json
    assert result["confusion"] == cells_of(TRUTH[:2], PRED[:2])
    listed = hitmiss.segment("truth/*/*.png", "pred/*", only_images=["frame_1.jpg"])
    assert listed.to_dict()["confusion"] == cells_of(TRUTH[1], PRED[1])


def test_every_form_in_memory_gives_the_same(tmp_path):
    np.save(tmp_path / "stack.npy", TRUTH)
    forms = [TRUTH[:, None], TRUTH[..., None], TRUTH.tolist(), map(with_palette, TRUTH), tmp_path / "stack.npy"]
    assert [cells_of(form, PRED) for form in forms] == [cells_of(TRUTH, PRED)] * len(forms)
    assert cells_of(dict(enumerate(TRUTH)), dict(reversed(list(enumerate(PRED))))) == cells_of(TRUTH, PRED)
    with pytest.raises(hitmiss.InputError, match="pred has 2 label maps, and truth has more"):
        hitmiss.segment(TRUTH, PRED[:2])
    with pytest.raises(hitmiss.InputError, match=r"shape \(24, 37, 3\)"):
        hitmiss.segment(COLOURS[TRUTH[0]], COLOURS[PRED[0]])


def test_a_stream_may_use_one_buffer_and_memory_stays_flat():
    def stream(shift):
        buffer = np.zeros((1000, 1000), np.uint8)
        for image in range(100):
            buffer[: image + shift] = 1
            yield buffer

    hitmiss.segment(TRUTH, PRED)  # so that the imports are done
    tracemalloc.start()
    result = hitmiss.segment(stream(0), stream(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.to_dict()["classes"]["1"]["tp"] == 1000 * sum(range(100))
    assert peak < 10e6  # of 200 MB of pixels


def test_a_value_that_the_names_lack_gets_a_note():
    truth, pred = label_maps(0)
    assert codes_of(hitmiss.segment(truth, pred).to_dict()) <= {"too_few_examples"}
    assert "unnamed_values" in codes_of(hitmiss.segment(truth, pred, names=list("abcd")).to_dict())
