"""Large input works; past a limit it is refused quickly; and text in a file never acts on the reader's machine."""

import csv
import gzip
import time
from pathlib import Path

import pytest
import xlsxwriter
from PIL import Image

import hitmiss
from hitmiss._core import limits
from inputs.writers import file

MANY = 21_000
BOXES = "image,label,x1,y1,x2,y2,score\n"


def test_a_classifier_of_21000_classes(cli):
    file("table.csv", "truth,pred\n" + "".join(f"n{k},n{k - k % 2}\n" for k in range(MANY)))
    found = cli("classify", "table.csv", "--json").json
    assert (len(found["classes"]), len(found["confusion"]["pairs"]), found["summary"]["accuracy"]) == (MANY, MANY, 0.5)


def test_a_detector_of_21000_classes(tmp_path):
    table = file(tmp_path / "boxes.csv", BOXES + "".join(f"{k // 50},n{k},0,0,9,9,1\n" for k in range(MANY)))
    summary = hitmiss.detect(table, table).summary
    assert (summary["tp"], summary["map"]) == (MANY, pytest.approx(1))


def far_cell():
    with xlsxwriter.Workbook("input") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["truth", "pred"])
        sheet.write(1_000_000, 16_000, "stray")


PAST_A_LIMIT = {
    "classes": ("classify input", lambda: "truth,pred\n" + "".join(f"n{k},a\n" for k in range(limits.CLASSES + 1))),
    "ids": ("classify input", lambda: "truth,pred\n" + "".join(f"n{k},a\n" for k in range(3 * limits.CLASSES))),
    "columns": ("classify input", lambda: "truth,pred" + ",x" * limits.COLUMNS + "\na,a\n"),
    "line": ("classify input", lambda: "truth,pred\na," + "b" * limits.LINE_BYTES),
    "missing cells": ("classify input", lambda: "truth,pred" + ",x" * 5000 + "\n" * 5000),
    "nested table": ("classify input", lambda: '{"truth": ' + "[" * 100_000),
    "nested boxes": ("detect input input", lambda: '{"info": ' + "[" * 100_000),
    "sheet": ("classify input", far_cell),
    "matrix": ("matrix input", lambda: "1 " * (limits.MATRIX_BYTES // 2 + 1)),
    "tags": ("detect input.xml input.xml", lambda: "<annotation>" + "<a>" * limits.XML_TAGS),
}


@pytest.mark.parametrize(("command", "make"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_seconds(command, make, cli):
    if text := make():
        file(command.split()[1], text)
    start = time.process_time()
    result = cli(*command.split())
    assert time.process_time() - start < 5
    assert result.status == 2
    assert "limit" in result.err


def test_unpacking_stops_at_the_limit(cli, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2**22)
    Path("table.csv.gz").write_bytes(gzip.compress(b"a,a\n" * 2**18) * 10_000)
    assert "unpacks to more than the limit of 4 MB" in cli("classify", "table.csv.gz").err


def test_an_image_past_the_limit_gives_no_size(cli, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_PIXELS", 99)
    Image.new("1", (10, 10)).save("a.png")
    file("labels/a.txt", "0 0.5 0.5 0.2 0.2")
    assert "limit of 99 pixels" in cli("detect", "labels", "labels", "--images", ".").err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("entity", ['"private"', 'SYSTEM "own.txt"'])
def test_xml_entities_are_not_expanded(entity, encoding, cli):
    file("own.txt", "private")
    text = f"<!DOCTYPE a [<!ENTITY e {entity}>]><annotation><object><name>&e;</name></object></annotation>"
    Path("a.xml").write_text(text, encoding=encoding)
    result = cli("detect", "a.xml", "a.xml")
    assert (result.status, result.out) == (2, "")
    assert "entities" in result.err


def test_text_in_a_written_table_is_never_a_formula(cli):
    file("table.csv", "id,truth,pred\n=1+1,@SUM(A1),+A1\n-A1,=A2,-5\n")
    assert cli("classify", "table.csv", "--id", "id", "--errors", "errors.csv").status == 0
    cells = {cell for row in csv.reader(Path("errors.csv").read_text().splitlines()) for cell in row}
    assert {"'=1+1", "'@SUM(A1)", "'+A1", "'-A1", "'=A2", "-5"} <= cells
    assert {cell for cell in cells if cell.startswith(("=", "+", "-", "@"))} == {"-5"}


@pytest.mark.parametrize("options", ["", "--markdown", "--json", "--explain", "--by site", "--positive z", "--truth z"])
def test_control_characters_never_reach_the_terminal(options, cli):
    marks = "\x1b\x07\x08\x9b\u202e"
    file("table.csv", f"truth,pred,site,{marks}\n" + f"a{marks}a,b,x{marks}x,\nb,b,y,\nc,A{marks}a,y,\n" * 5)
    result = cli("classify", "table.csv", "--encoding", "utf-8", *options.split())
    assert result.status == (2 if options.endswith("z") else 0)
    assert set(marks).isdisjoint(result.out + result.err)
