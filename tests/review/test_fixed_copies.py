"""A copy of the truth differs from its source only where a label was fixed.

Each test writes one seeded file twice, with the old labels and with the right ones. The copy must equal the second.
"""

import gzip
import io
import json
import re
import shutil
import sys
import tempfile
import warnings
import zipfile
from contextlib import chdir
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

import hitmiss

SEEDS = settings(max_examples=25, phases=[Phase.generate])
seeded = given(seed=st.integers(0, 10**9))
ROWS = 9
WORDS = ["cat", "émeu", "guinea pig"]
CLASS_SETS = [WORDS, [0, 1, 2], [0.0, 1.0, 2.0], [False, True]]
REMARKS = ["", "007", "0.10", "=1+1", 'a "b" c', "x,y;z|w", "two\nlines", "ünï", "-"]
ENCODINGS = [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("cp1252", "")]


@pytest.fixture(autouse=True)
def copies_only():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*made from the loaded data")
        yield


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def all_wrong(evaluation):
    return evaluation.errors().with_columns(verdict=pl.lit("label_wrong"))


def old_and_right(rng, classes):
    """Each class keeps a row, so that the file shows how it is written."""
    old = [rng.choice(classes) for _ in range(ROWS - len(classes))]
    right = [rng.choice([x for x in classes if x != old[0]]), *(rng.choice([x, *classes]) for x in old[1:])]
    return [*old, *classes], [*right, *classes]


def copy_of(content, name, right, packed=False, **options):
    """The fixed copy of a truth whose model always gives the right answer."""
    suffix = ".gz" if packed else ""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        truth = write(name + suffix, gzip.compress(content) if packed else content)
        answers = [{"pred": x} for x in right]
        if "truth_prefix" in options.get("columns", ()):
            answers = [{f"score_{number}": int(number in x) for number in range(3)} for x in right]
        pred = write("pred.jsonl", "\n".join(map(json.dumps, answers)))
        evaluation = hitmiss.classify(truth, pred, **options)
        evaluation.write_fixed_labels(f"fixed-{truth}", all_wrong(evaluation))
        copy = Path(f"fixed-{truth}").read_bytes()
        return gzip.decompress(copy) if packed else copy


def delimited(rng, header, rows, encoding=ENCODINGS[0]):
    separator, newline = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting, padding = rng.choice(["minimal", "all", "text"]), rng.choice(["", "", " "]) * (separator != "\t")

    def cell(value):
        text = "" if value is None else str(value).replace("\n", newline)
        needs_quotes = any(mark in text for mark in (separator, "\r", "\n")) or ('"' in text and separator != "\t")
        is_quoted = needs_quotes or quoting == "all" or (quoting == "text" and isinstance(value, str))
        return '"' + text.replace('"', '""') + '"' if is_quoted else text

    lines = [(separator + padding).join(map(cell, row)) for row in (header, *rows)]
    if rng.random() < 0.3:
        lines.insert(2, "")
    if rng.random() < 0.3:
        lines[:0] = ["Results of May", ""]
    return (encoding[1] + newline.join(lines) + rng.choice(["", newline])).encode(encoding[0])


@settings(SEEDS, max_examples=120)
@seeded
def test_delimited_text(seed):
    rng = Random(seed)
    old, right = old_and_right(rng, rng.choice(CLASS_SETS))
    encoding, remarks = rng.choice(ENCODINGS), rng.choices(REMARKS, k=ROWS)

    def render(labels):
        return delimited(
            Random(seed), ["remark", "truth", "more"], zip(remarks, labels, remarks, strict=True), encoding
        )

    options = {"encoding": "cp1252"} if encoding[0] == "cp1252" else {}
    name = rng.choice(["truth.csv", "truth.tsv", "truth.txt"])
    assert copy_of(render(old), name, right, packed=rng.random() < 0.3, **options) == render(right)


def test_a_tsv_keeps_a_quotation_mark_that_is_never_closed(cli):
    text = 'text\ttruth\tpred\n"Hello\ta\tb\nsay "hi"\tb\tb\n5" nail\ta\tb\nend\ta\ta\n'
    evaluation = hitmiss.classify(write("truth.tsv", text))
    evaluation.write_fixed_labels("fixed.tsv", all_wrong(evaluation))
    assert Path("fixed.tsv").read_text() == text.replace("\ta\tb", "\tb\tb")


def test_a_character_with_two_codes_keeps_its_own(cli):
    content = b"name,truth,pred\n\xfb\xfc,a,b\n\xee\xe0,b,b\n"
    evaluation = hitmiss.classify(write("truth.csv", content), encoding="cp932")
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert Path("fixed.csv").read_bytes() == content.replace(b"a,b", b"b,b")


@pytest.mark.parametrize(("old", "new"), [("False", "True"), ("FALSE", "TRUE"), ("0.0", "1.0"), ("0", "1")])
def test_a_class_that_the_file_lacks_is_written_like_the_others(cli, old, new):
    evaluation = hitmiss.classify(write("truth.csv", f"truth,score\n{old},0.9\n{old},0.1\n"))
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert Path("fixed.csv").read_text() == f"truth,score\n{new},0.9\n{old},0.1\n"


@pytest.mark.parametrize("number", ["%d", "%.18e"])
@SEEDS
@seeded
def test_a_file_with_no_header(number, seed):
    old, right = old_and_right(Random(seed), [1, 2, 3])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        np.savetxt("truth.txt", old, number)
        np.savetxt("pred.txt", right, number)
        evaluation = hitmiss.classify("truth.txt", "pred.txt")
        evaluation.write_fixed_labels("fixed.txt", all_wrong(evaluation))
        assert Path("fixed.txt").read_bytes() == Path("pred.txt").read_bytes()


def json_text(rng, layout, columns):
    """One of the layouts of pandas and others, in a seeded style."""
    style = rng.choice([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": "\t"}])
    style["ensure_ascii"] = rng.random() < 0.5
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    records, first = [dict(zip(columns, row, strict=True)) for row in rows], next(iter(columns.values()))
    index = columns.pop("index", None) or list(range(len(rows)))
    if layout == "lines":
        newline, style["indent"] = rng.choice(["\n", "\r\n"]), None
        lines = [json.dumps(record, **style) for record in records]
        lines[1:1] = [""] * rng.randrange(2)
        return (newline.join(lines) + rng.choice(["", newline])).encode()
    if len(columns) < len(rows[0]) and layout not in ("records", "table"):
        rows, records = [row[:-1] for row in rows], [{name: record[name] for name in columns} for record in records]
    documents = {
        "records": records,
        "table": {"schema": {"fields": [{"name": name} for name in columns]}, "data": records},
        "split": {"columns": list(columns), "index": index, "data": rows},
        "index": dict(zip(map(str, index), records, strict=True)),
        "columns": {name: dict(zip(map(str, index), cells, strict=True)) for name, cells in columns.items()},
        "lists": columns,
        "bare": first,
        "bare rows": [[cell] for cell in first],
        "series": {f"item {number}": cell for number, cell in zip(index, first, strict=True)},
        "split series": {"name": "truth", "index": index, "data": first},
        "bare split series": {"name": None, "index": index, "data": first},
    }
    return json.dumps(documents[layout], **style).encode()


TABLE_LAYOUTS = ["lines", "records", "table", "split", "index", "columns", "lists"]


@pytest.mark.parametrize("layout", [*TABLE_LAYOUTS, "bare", "bare rows", "series", "split series", "bare split series"])
@SEEDS
@seeded
def test_json(layout, seed):
    rng = Random(seed)
    old, right = old_and_right(rng, rng.choice([*CLASS_SETS, ["0", "1"]]))
    others = rng.choices([*REMARKS, 1e-07, 10**20, 0.5, True, None, float("nan"), {"page": [3, {}]}], k=ROWS)

    def render(labels):
        return json_text(Random(seed), layout, {"truth": labels, "other": others, "spans": [[1, 2.0]] * ROWS})

    name = "truth.jsonl" if layout == "lines" else "truth.json"
    assert copy_of(render(old), name, right, packed=rng.random() < 0.3) == render(right)


def saved(save, *arguments, **keywords):
    save(content := io.BytesIO(), *arguments, **keywords)
    return content.getvalue()


def members(content):
    archive = zipfile.ZipFile(io.BytesIO(content))
    return [(each.filename, each.compress_type, archive.read(each)) for each in archive.infolist()]


@SEEDS
@seeded
def test_numpy_files(seed):
    rng = Random(seed)
    kinds = [([0, 1, 2], "i1"), ([0, 1, 2], ">i4"), ([0, 1, 2], "f4"), ([False, True], "?"), (WORDS, "U12")]
    classes, dtype = rng.choice([*kinds, (["a", "b"], "S1")])
    old, right = old_and_right(rng, classes)
    for render in (
        lambda labels: np.array(labels, dtype),
        lambda labels: np.array(labels, dtype)[:, None],
        lambda labels: np.array([(np.nan, x) for x in labels], [("weight", "f2"), ("truth", dtype)]),
    ):
        assert copy_of(saved(np.save, render(old)), "truth.npy", right) == saved(np.save, render(right))

    def archive(labels, save=rng.choice([np.savez, np.savez_compressed])):  # noqa: B008
        return saved(save, truth=np.array(labels, dtype), features=np.ones((ROWS, 2)), about=np.array([{}]))

    assert members(copy_of(archive(old), "truth.npz", right)) == members(archive(right))


def arrow_table(labels, dtype):
    columns = {
        "truth": pa.array(labels, dtype) if dtype else pa.array(pd.Categorical(labels, WORDS[::-1], ordered=True)),
        "time": pa.array(range(ROWS), pa.time32("ms")),
        "wait": pa.array(range(ROWS), pa.duration("s")),
        "size": pa.array(pd.Categorical(["large"] * ROWS, ["small", "large"], ordered=True)),
        "meta": pa.array([{"page": 3}] * ROWS),
    }
    return pa.table(columns, metadata={"owner": "me"})


@SEEDS
@seeded
def test_parquet(seed):
    rng = Random(seed)
    kinds = [([0, 1, 2], pa.uint8()), ([0, 1, 2], pa.float32()), ([False, True], pa.bool_()), (WORDS, pa.string())]
    classes, dtype = rng.choice([*kinds, (WORDS, None)])
    old, right = old_and_right(rng, classes)

    def render(labels):
        return saved(lambda file: pq.write_table(arrow_table(labels, dtype), file))

    copy, expected = (pq.read_table(io.BytesIO(x)) for x in (copy_of(render(old), "t.parquet", right), render(right)))
    assert copy.equals(expected, check_metadata=True)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(WORDS)])
def test_parquet_needs_no_pyarrow(monkeypatch, dtype):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    old, right = old_and_right(Random(0), WORDS)
    frames = [pl.DataFrame({"truth": pl.Series(x, dtype=dtype), "meta": [{"page": 3}] * ROWS}) for x in (old, right)]
    copy = copy_of(saved(frames[0].write_parquet, metadata={"owner": "me"}), "truth.parquet", right)
    assert pl.read_parquet(copy).equals(frames[1]) and pl.read_parquet_schema(io.BytesIO(copy)) == frames[1].schema
    assert pl.read_parquet_metadata(io.BytesIO(copy))["owner"] == "me"


@pytest.mark.parametrize(
    "column", [pl.Series([1, 2], dtype=pl.Int128), pl.Series(["x", "x"], dtype=pl.Enum(["y", "x"]))]
)
def test_parquet_keeps_the_types_that_only_polars_has(column):
    frames = [pl.DataFrame({"truth": labels, "other": column}) for labels in ([0, 1], [1, 1])]
    copy = pl.read_parquet(copy_of(saved(frames[0].write_parquet), "truth.parquet", [1, 1]))
    assert (copy.schema, copy.rows()) == (frames[1].schema, frames[1].rows())


def workbook(rng, header, rows):
    top, left = rng.randrange(3), rng.choice([0, 1, 26])
    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        hidden, sheet, bold = book.add_worksheet("old"), book.add_worksheet("a & b"), book.add_format({"bold": True})
        hidden.write_row(0, 0, ["truth", "pred"])
        sheet.activate()
        hidden.hide()
        if top:
            sheet.write(0, left, "Results of May")
        for number, row in enumerate([header, *rows], top):
            sheet.write_row(number, left, row, bold)
    return content.getvalue()


def sheet_cells(content):
    """Of the second sheet, by reference: the style, whether it is text, and the value."""
    parts = {name: data.decode() for name, _, data in members(content)}
    shared = re.findall(r"<t[^>]*>([^<]*)</t>", parts["xl/sharedStrings.xml"])
    cells = re.findall(r'<c r="(\w+)"( s="\d")?(?: t="(\w+)")?>(.*?)</c>', parts["xl/worksheets/sheet2.xml"], re.S)
    found = {}
    for reference, style, kind, inner in cells:
        value = shared[int(re.sub("<.*?>", "", inner))] if kind == "s" else re.sub("</?(v|t|is)>", "", inner)
        found[reference] = (style, "s" if kind == "inlineStr" else kind, value)
    return found


@SEEDS
@seeded
def test_excel(seed):
    rng = Random(seed)
    old, right = old_and_right(rng, rng.choice([*CLASS_SETS, ["0", "1"]]))
    remarks = rng.choices(REMARKS, k=ROWS)
    source, expected = (workbook(Random(seed), ["remark", "truth"], zip(remarks, x, strict=True)) for x in (old, right))
    copy = copy_of(source, "truth.xlsx", right)
    assert sheet_cells(copy) == sheet_cells(expected)
    assert [new[0] for new, was in zip(members(copy), members(source), strict=True) if new != was] == [
        "xl/worksheets/sheet2.xml"
    ]


def test_a_label_that_a_formula_computes_is_not_replaced(cli):
    with xlsxwriter.Workbook("truth.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["truth", "pred"])
        sheet.write_formula(1, 0, "=2-1", value=1)
        sheet.write(1, 1, 0)
    evaluation = hitmiss.classify("truth.xlsx")
    with pytest.raises(hitmiss.InputError, match="a formula computes A2"):
        evaluation.write_fixed_labels("fixed.xlsx", all_wrong(evaluation))
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert Path("fixed.csv").read_text() == "truth,pred\n0,0\n"


def one_column(cells):
    return delimited(Random(1), ["id", "truth"], enumerate(cells))


def hot(labels, dtype=int):
    return np.array([[number in each for number in range(3)] for each in labels], dtype)


# How the classes 0, 1 and 2 of each item are written, the file's name, and the options that it needs.
LIST_FORMS = {
    "separated": (lambda sets: one_column(" / ".join(map(str, x)) for x in sets), "t.csv", {"label_separator": "/"}),
    "printed": (lambda sets: one_column(str(list(map(str, x))) for x in sets), "t.csv", {}),
    "printed tuples": (lambda sets: one_column(str(tuple(x)) for x in sets), "t.csv", {"truth": "truth"}),
    "printed flags": (lambda sets: one_column(map(str, hot(sets, float))), "t.csv", {}),
    "json": (lambda sets: json_text(Random(2), "records", {"truth": sets}), "t.json", {}),
    "json series": (lambda sets: json_text(Random(2), "split series", {"truth": sets}), "t.json", {}),
    "json frame": (lambda sets: json_text(Random(2), "split", {"truth": sets}), "t.json", {}),
    "bare json": (lambda sets: json_text(Random(2), "bare", {"truth": sets}), "t.json", {}),
    "json flags": (lambda sets: json_text(Random(3), "lines", {"truth": hot(sets, bool).tolist()}), "t.jsonl", {}),
    "bare json flags": (lambda sets: json.dumps(hot(sets).tolist()).encode(), "t.json", {}),
    "npy flags": (lambda sets: saved(np.save, np.asfortranarray(hot(sets, "u1"))), "t.npy", {}),
    "columns": (
        lambda sets: delimited(Random(4), ["is_0", "is_1", "is_2"], np.where(hot(sets), "Yes", "No").tolist()),
        "t.csv",
        {"truth_prefix": "is_"},
    ),
}


@pytest.mark.parametrize("form", LIST_FORMS)
@settings(SEEDS, max_examples=8)
@seeded
def test_several_labels_an_item(form, seed):
    rng, (render, name, columns) = Random(seed), LIST_FORMS[form]
    old = [[0, 1, 2], [], *(rng.sample(range(3), rng.randrange(3)) for _ in range(ROWS))]
    gained = [[number for number in range(3) if number not in each][: rng.randrange(2)] for each in old]
    right = [old[0], [2], *(was[rng.randrange(2) :] + more for was, more in zip(old[2:], gained[2:], strict=True))]
    assert copy_of(render(old), name, right, multilabel=True, columns=columns) == render(right)


@pytest.mark.parametrize("form", ["printed flags", "json flags", "npy flags", "printed"])
def test_one_label_as_a_list(form):
    (old, right), (render, name, _) = old_and_right(Random(0), [0, 1, 2]), LIST_FORMS[form]
    assert copy_of(render([[x] for x in old]), name, right) == render([[x] for x in right])


@pytest.mark.parametrize("name", ["fixed.json", "fixed.parquet"])
def test_json_lines_keep_their_types_in_another_format(cli, name):
    rows = [{"truth": x, "score": 0.2, "ok": True, "meta": {"page": 3}, "spans": [1, 2], "id": "7"} for x in (1, 0)]
    evaluation = hitmiss.classify(write("truth.jsonl", "\n".join(map(json.dumps, rows))))
    evaluation.write_fixed_labels(name, all_wrong(evaluation))
    assert (pl.read_json if name.endswith("json") else pl.read_parquet)(name).to_dicts() == [rows[1], rows[1]]


def test_a_csv_file_keeps_its_numbers_and_its_spellings_in_another_format(cli):
    evaluation = hitmiss.classify(write("truth.csv", "id,truth,score\n007,1,0.25\n008,0,0.1\n"))
    evaluation.write_fixed_labels("fixed.parquet", all_wrong(evaluation))
    assert pl.read_parquet("fixed.parquet").rows() == [("007", 0, 0.25), ("008", 0, 0.1)]


def box_scene(rng):
    """Rows of number, image, class, x, y, w, h: the old labels and the right ones. Every image keeps its first."""
    old = [(image, image, image % 2, 0, 0, 16, 16) for image in (1, 2)]
    old += [(3 + place, rng.choice([1, 2]), rng.randrange(2), 32 * (1 + place), 32, 16, 16) for place in range(5)]
    rng.shuffle(old)
    right = []
    for number, image, label, x, y, w, h in old:
        fix = rng.choice(["none", "class", "box", "drop"]) if number > 2 else "none"
        if fix != "drop" or number == 7:
            right.append((number, image, label ^ (fix == "class"), x, y, w, 48 if fix == "box" else h))
    right += [(8 + place, 1, 0, 32 * (1 + place), 128, 16, 32) for place in range(rng.randrange(3))]
    return old, right


def fix_boxes(truth, fixed, right, names, **options):
    pred = [
        {"image_id": image, "category_id": label, "bbox": box, "score": 1 - number / 100}
        for number, image, label, *box in right
    ]
    evaluation = hitmiss.detect(truth, pred, names=names, **options)
    evaluation.write_fixed_labels(fixed, all_wrong(evaluation))


def box_columns(rows):
    _, images, labels, *box = map(list, zip(*rows, strict=True))
    return {"image": images, "label": [WORDS[label] for label in labels], **dict(zip("xywh", box, strict=True))}


def numbered(rows):
    return box_columns(rows) | {"index": [row[0] for row in rows]}


def as_rows(columns):
    return list(columns), list(zip(*columns.values(), strict=True))


# The file's name, its content from a seed and the rows, and what of that content is compared.
BOX_TABLES = {
    **{
        layout: ("t.json", lambda rng, rows, layout=layout: json_text(rng, layout, numbered(rows)), bytes)
        for layout in TABLE_LAYOUTS[1:-1]
    },
    "lists": ("t.json", lambda rng, rows: json_text(rng, "lists", box_columns(rows)), bytes),
    "lines": ("t.jsonl", lambda rng, rows: json_text(rng, "lines", numbered(rows)), bytes.split),
    "csv": ("t.csv", lambda rng, rows: delimited(rng, *as_rows(numbered(rows))), re.compile(rb"[\r\n]+").split),
    "npz": ("t.npz", lambda rng, rows: saved(np.savez, **box_columns(rows)), members),
    "parquet": (
        "t.parquet",
        lambda rng, rows: saved(pl.DataFrame(box_columns(rows)).cast({"x": pl.Float32, "y": pl.UInt8}).write_parquet),
        lambda content: (pl.read_parquet(content).schema, pl.read_parquet(content).rows()),
    ),
    "excel": (
        "t.xlsx",
        lambda rng, rows: workbook(rng, *as_rows(box_columns(rows))),
        lambda content: list(sheet_cells(content).values()),
    ),
}


@pytest.mark.parametrize("form", BOX_TABLES)
@settings(SEEDS, max_examples=12)
@seeded
def test_a_table_of_boxes(form, seed):
    (old, right), (name, render, compared) = box_scene(Random(seed)), BOX_TABLES[form]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fix_boxes(write(name, render(Random(seed), old)), f"fixed-{name}", right, WORDS, truth_format="csv")
        assert compared(Path(f"fixed-{name}").read_bytes()) == compared(render(Random(seed), right))


@SEEDS
@seeded
def test_coco(seed):
    old, right = box_scene(Random(seed))

    def render(rows):
        rng = Random(seed)
        style = rng.choice([{}, {"separators": (",", ":")}, {"indent": 2}])
        records = [
            {"id": number, "image_id": image, "iscrowd": 0, "category_id": label, "bbox": list(map(float, box))}
            | {"area": float(box[2] * box[3]), "segmentation": []}
            | ({"attributes": {"by": "é", "sure": "SURE"}} if number < 8 else {})
            for number, image, label, *box in rows
        ]
        categories = [{"id": number, "name": name} for number, name in enumerate(WORDS)]
        document = {"annotations": records, "images": [{"id": 1}, {"id": 2}], "categories": categories}
        text = json.dumps(document, ensure_ascii=False, **style).replace('"SURE"', "0.50") + "\n"
        encoding, mark = rng.choice(ENCODINGS[:4])
        return (mark + text).encode(encoding)

    name, pack = Random(seed).choice([("t.json", bytes), ("t.json.gz", lambda x: gzip.compress(x, mtime=0))])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fix_boxes(write(name, pack(render(old))), f"fixed-{name}", right, WORDS)
        assert Path(f"fixed-{name}").read_bytes() == pack(render(right))


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def image(path):
    write(path, saved(Image.new("L", (256, 256)).save, "png"))


@pytest.mark.parametrize("truth", ["project/data.yaml", "project/labels"])
@SEEDS
@seeded
def test_yolo(truth, seed):
    old, right = box_scene(Random(seed))

    def render(rows):
        rng, files = Random(seed), {"classes.txt": b"cat\n"}
        for name in (1, 2):
            newline, (encoding, mark) = rng.choice(["\n", "\r\n"]), rng.choice(ENCODINGS[:4])
            boxes = [(label, x + w / 2, y + h / 2, w, h) for _, image, label, x, y, w, h in rows if image == name]
            lines = [" ".join([str(label), *(str(x / 256) for x in box)]) for label, *box in boxes]
            text = newline.join(["# checked", "", *lines]) + newline
            files[f"{name}.txt"] = (mark + text).encode(encoding)
        return files

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, content in render(old).items():
            write(f"project/labels/{name}", content)
        for name in (1, 2):
            image(f"project/images/{name}.png")
        write("project/data.yaml", "val: images\nnames: [cat, dog]\n")
        fix_boxes(truth, "fixed", right, ["cat", "dog"], images="project/images")
        assert files_in("fixed") == render(right)


BOX = "0 0.5 0.5 0.25 0.25"
# The truth, its options, the folder that the copy stands for, and the label file of each image. The last has none yet.
PROJECTS = {
    "two folders": ("[a/images, b/images]", {}, "p", ["a/labels/1", "b/labels/2", "b/labels/3"]),
    "a folder with no labels": ("[a/images, b/images]", {}, "p", ["a/labels/1", "a/labels/2", "b/labels/3"]),
    "subfolders": ("images", {}, "p/labels", ["labels/x/1", "labels/x/2", "labels/y/3"]),
    "beside the images": (".", {}, "p", ["1", "2", "3"]),
    "the project's folder": (None, {"images": "p/images"}, "p", ["labels/1", "labels/2", "labels/3"]),
}


@pytest.mark.parametrize("layout", PROJECTS)
@pytest.mark.filterwarnings("ignore:.*Copy its files over")
def test_a_yolo_copy_holds_only_labels_and_each_in_its_place(cli, layout):
    split, options, top, names = PROJECTS[layout]
    for name in names:
        image(f"p/{name.replace('labels', 'images')}.png")
        write(f"pred/{name[-1]}.txt", f"{BOX} 0.9\n")
    for name in names[:-1]:
        write(f"p/{name}.txt", f"{BOX}\n")
    for other in ("runs/best.pt", "last.pt", ".git/HEAD"):
        write(f"p/{other}", "x")
    truth = write("p/data.yaml", f"val: {split}\nnames: [x]\n") if split else "p"
    evaluation = hitmiss.detect(truth, "pred", **options)
    evaluation.write_fixed_labels("fixed", all_wrong(evaluation))
    assert files_in("fixed") == {f"p/{name}.txt".removeprefix(f"{top}/"): f"{BOX}\n".encode() for name in names}
    shutil.copytree("fixed", top, dirs_exist_ok=True)
    assert hitmiss.detect(truth, "pred", **options).summary["tp"] == 3


def test_a_class_keeps_its_commonest_spelling(cli):
    text = "truth,pred\nCAT,dog\nCat,cat\nDog,cat\nCat,cat\nDog,dog\n"
    evaluation = hitmiss.classify(write("truth.csv", text), ignore_case=True)
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert Path("fixed.csv").read_text() == text.replace("CAT,", "Dog,").replace("Dog,cat", "Cat,cat")
