"""A program written against any release still runs: the interface may gain things, but never lose or change one."""

import json
from pathlib import Path

import pytest

import hitmiss
import public_interface
from hitmiss._cli.options import parse
from samples import evaluation

RELEASES = sorted(Path(__file__).with_name("released").glob("interface-*.json"))

# Each is now None, which leaves it to the files. CHANGELOG.md says where that changes a result.
RESTATED_DEFAULTS = {
    "classify: ignore_case defaults to False",
    "detect: class_offset defaults to 0",
    "detect: max_dets defaults to 100",
    "detect: protocol defaults to 'coco'",
    "detect: shape defaults to 'box'",
    "from_matrix: rows defaults to 'truth'",
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def test_the_first_release_is_recorded():
    assert "interface-0.1.0.json" in [path.name for path in RELEASES]


@pytest.mark.parametrize("listing", public_interface.MAY_ONLY_GROW, ids=lambda listing: listing.__name__)
def test_nothing_released_is_lost(released, listing):
    assert sorted(set(released[listing.__name__]) - set(listing()) - RESTATED_DEFAULTS) == []


@pytest.mark.parametrize("protocol", ["coco", "voc2007", "voc2010"])
def test_the_released_protocols_keep_their_cap(protocol):
    default, stated = (evaluation("detection", protocol=protocol, **cap).to_dict() for cap in ({}, {"max_dets": 100}))
    assert default == stated


def test_a_released_function_gains_no_required_argument(released):
    functions = {line.partition(":")[0] for line in released["names"]}
    gained = set(public_interface.required_arguments()) - set(released["required_arguments"])
    assert [line for line in gained if line.partition(":")[0] in functions] == []


def test_every_released_command_line_parses(released):
    refused = {}
    for line in released["command_lines"]:
        try:
            parse(line.split())
        except hitmiss.InputError as refusal:
            refused[line] = refusal.message
    assert refused == {}
