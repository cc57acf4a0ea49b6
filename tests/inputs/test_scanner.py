"""The compiled COCO scanner either gives up or agrees with msgspec, whatever the bytes."""

import json
import mmap
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitmiss import InputError
from hitmiss._io.annotations import _scanning, coco, scanning
from hitmiss._io.annotations.source import Source
from hitmiss._io.files import Reading, read_bytes
from inputs.damage import mutated

NUMBERS = st.one_of(
    st.integers(0, 10**18).map(str),
    st.floats(0, 1e90).map(repr),
    st.floats(0, 2000, width=32).map(repr),
    st.builds(
        "{}.{:04}{}".format, st.integers(0, 10**12), st.integers(0, 10**24), st.sampled_from(["", "", "E+2", "e-7"])
    ),
)
SIGNED = st.tuples(st.sampled_from(["", "-"]), NUMBERS).map("".join)
IDS = st.one_of(st.integers(0, 5), st.integers(0, 10**18 - 1)).map(str)
EXTRAS = st.sampled_from(
    [None, True, -1.5e-7, [], {}, [[1, 2.5, 3]], {"counts": 'a\\"}, {"', "size": [2, 3]}, "é\n😀", [{"bbox": 1}, {}]]
).map(json.dumps)
RECORDS = st.fixed_dictionaries(
    {"image_id": IDS, "category_id": IDS, "bbox": st.tuples(*[SIGNED] * 4).map(lambda box: f"[{', '.join(box)}]")},
    optional={"score": SIGNED, "area": NUMBERS, "iscrowd": st.sampled_from("01"), "segmentation": EXTRAS},
).flatmap(lambda record: st.permutations(list(record.items())))
RECORD = (
    b'{"image_id":1,"category_id":2,"bbox":[1,2.5,3e1,4],"area":9,"iscrowd":0,"score":0.5,"x":[{"a":"\\u00e9"},{}]}'
)
RESULTS = b"[%s]" % b", ".join([RECORD] * 4)
DATASET = b'{"info":{"a":[null,true]},"annotations":%s,"categories":[{"id":2,"name":"cat"}]}' % RESULTS


def contents(read):
    try:
        found = read()
    except InputError:
        return None
    arrays = (found.numbers, found.score, found.area, found.crowd)
    texts = (
        found.image.texts().tolist(),
        found.label.texts().tolist(),
        found.is_results,
        found.categories,
        found.images,
    )
    return texts, [None if array is None else repr((array + 0).tolist()) for array in arrays]


def assert_readers_agree(data):
    source = Source("boxes.json", "truth", Reading("utf-8"))
    source.content = data
    scanned = contents(lambda: coco.read(source))
    assert scanned == contents(
        lambda: coco.listing(coco.decode(data, source.name, "box"), source.name, Reading(), "box")
    ), data
    return scanned


@settings(max_examples=60)
@given(
    st.lists(RECORDS, min_size=1, max_size=6),
    st.sampled_from(["", " ", "\r\n\t"]),
    st.sampled_from(["[%s]", '{"images": [{"id": 1}], "annotations": [%s], "info": {}}']),
    st.sampled_from([40, 200, 2**21]),
)
def test_valid_documents_are_scanned_as_msgspec_reads_them(records, gap, frame, piece):
    objects = ("{" + gap + f",{gap}".join(f'"{key}"{gap}:{gap}{x}' for key, x in fields) + "}" for fields in records)
    data = (frame % f"{gap},{gap}".join(objects)).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "PIECE", piece)
        assert scanning.scan(data) is not None
        assert assert_readers_agree(data) is not None


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"image_id":1', b'"image_id":"1"'),
        (b'"image_id":1', b'"image_id":-1'),
        (b'"image_id":1', b'"image_id":1.0'),
        (b'"image_id":1', b'"image_id":01'),
        (b'"image_id":1', b'"image_id":9223372036854775808'),
        (b'"score":0.5', b'"score":NaN'),
        (b'"score":0.5', b'"score":1e999'),
        (b'"score":0.5', b'"score":0.5,"score":0.7'),
        (b'"score":0.5', b'"sc\\u006fre":0.5'),
        (b'"score":0.5', b'"score":0.' + b"3" * 80),
        (b'"iscrowd":0', b'"iscrowd":true'),
        (b"3e1,4]", b"3e1,4,5]"),
        (b"{}]}]", b"{}]},]"),
        (b'"x":', b'"x":' + b"[" * 100_000),
        (b'"categories"', b'"annotations":[],"categories"'),
    ],
    ids=lambda text: text[:24].decode(),
)
def test_what_is_unusual_is_left_to_msgspec(old, new):
    data = DATASET.replace(old, new)
    assert scanning.scan(data) is None
    assert_readers_agree(data)


@pytest.mark.parametrize("piece", [100, 2**21])
@pytest.mark.parametrize("document", [RESULTS, DATASET], ids=["results", "dataset"])
def test_damaged_documents_are_read_alike_or_refused_alike(document, piece, monkeypatch):
    monkeypatch.setattr(scanning, "PIECE", piece)
    rng = random.Random(piece)
    damaged = (mutated(document, rng) for _ in range(500))
    outcomes = {assert_readers_agree(data) is None for data in damaged if data.isascii()}
    assert outcomes == {True, False}


@pytest.mark.parametrize("document", [RESULTS, DATASET], ids=["results", "dataset"])
def test_nothing_past_the_end_is_read(document):
    """An array has no closing NUL, unlike bytes, so that AddressSanitizer sees a read of one byte too many."""
    rng = random.Random(0)
    cut = [document[:end] for end in range(len(document))]
    for data in (*cut, *(mutated(rng.choice(cut), rng) for _ in range(2000))):
        exact = np.frombuffer(data, np.uint8).copy()
        if (first := _scanning.find_records(exact)) >= 0:
            assert scanning.read_piece(exact, first, len(data), "bbox").stop < len(data)


def test_every_number_is_the_nearest_double():
    rng = np.random.default_rng(0)
    sizes = 10 ** rng.uniform(-5, 9, 20_000)
    numbers = [f"{size:.{decimals}f}" for size, decimals in zip(sizes, rng.integers(0, 24, len(sizes)), strict=True)]
    numbers += [repr(float(np.float32(size))) for size in sizes]
    # Halfway between two doubles, and a hair to either side.
    numbers += [f"{2**52 + odd}.{tail}" for odd in range(4) for tail in ("5", "50", "49", "51")]
    numbers += [str(2**53 + step) for step in range(8)] + [str(2**64 + step) for step in range(-4, 4)]
    record = '{{"image_id": 1, "category_id": 1, "bbox": [{0}, -{0}, {0},{0}]}}'
    boxes = scanning.scan(f"[{', '.join(map(record.format, numbers))}]".encode()).columns.boxes
    np.testing.assert_array_equal(boxes, np.outer(list(map(float, numbers)), [1, -1, 1, 1]))


def test_a_list_that_is_skipped_must_still_be_json():
    rng, verdicts = random.Random(0), set()
    for _ in range(4000):
        text = list(rng.choice([",", ", "]).join(f"{10 ** rng.uniform(-1, 3):.{rng.randrange(3)}f}" for _ in range(40)))
        for _ in range(rng.randrange(3)):
            place = rng.randrange(len(text))
            text[place : place + rng.randrange(2)] = rng.choice(["", *"00.., \n-e]"])
        data = b'[{"image_id":1,"segmentation":[[%b]],"category_id":1,"bbox":[1,2,3,4]}]' % "".join(text).encode()
        try:
            is_json = bool(json.loads(data))
        except ValueError:
            is_json = False
        assert (scanning.scan(data) is not None) == is_json, data
        verdicts.add(is_json)
    assert verdicts == {True, False}


@pytest.mark.parametrize("flagged", [[0], [25], [49], [3, 40]])
def test_a_field_may_appear_in_only_some_pieces(flagged, monkeypatch):
    monkeypatch.setattr(scanning, "PIECE", 200)
    records = [{"image_id": row, "category_id": 1, "bbox": [1, 2, 3, 4]} for row in range(50)]
    records[0]["note"] = "x" * 1000  # so that the first piece misleads about the size of the whole
    for row in flagged:
        records[row] |= {"area": 7, "iscrowd": 1}
    data = json.dumps({"annotations": records}).encode()
    assert np.flatnonzero(scanning.scan(data).columns.crowd).tolist() == flagged
    assert assert_readers_agree(data) is not None


@pytest.mark.parametrize(
    ("last", "is_scanned"),
    [({}, True), ({"poly": [0, 0, 2, 0, 2, 2, 0, 2]}, False), ({"rbox": None, "bbox": [1, 2, 3, 4]}, False)],
)
def test_rectangles_are_scanned_unless_a_record_has_another_form(last, is_scanned):
    records = [{"image_id": 1, "category_id": 1, "rbox": [5, 6, 4, 2, turn]} for turn in (-1.25, 0, 0.5)]
    records[-1] |= last
    source = Source("boxes.json", "pred", Reading(), shape="rotated")
    source.content = json.dumps(records).encode()
    assert (scanning.scan(source.content, "rotated") is not None) == is_scanned
    np.testing.assert_array_equal(
        coco.read(source).corners, coco.from_memory(records, "", Reading(), "rotated").corners
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells how much of a file is in memory")
def test_a_large_file_is_never_in_memory_whole(tmp_path, monkeypatch):
    """Written at one go, so that a recent kernel holds it in huge pages."""
    record = json.dumps({"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "note": "x" * 1000})
    (path := tmp_path / "large.json").write_text(f"[{','.join([record] * 60_000)}]")
    release, mapped_bytes = scanning.release, []

    def measure_and_release(*span):
        mapped_bytes.append(int(Path("/proc/self/statm").read_text().split()[2]) * mmap.PAGESIZE)
        release(*span)

    monkeypatch.setenv("HITMISS_THREADS", "2")
    monkeypatch.setattr(scanning, "release", measure_and_release)
    assert len(scanning.scan(read_bytes(path)).columns.boxes) == 60_000
    assert 0 < np.ptp(mapped_bytes) < path.stat().st_size / 3
