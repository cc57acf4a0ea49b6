"""A program that follows the docs of any release still runs: the names that they show may gain company, but stay."""

import inspect
import tomllib
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import hitmiss
from hitmiss._options import Options
from samples import ANIMAL_CELLS, ANIMALS, TASKS, boxes, evaluation, flat, labels

NAMES = tomllib.loads((Path(__file__).with_name("released") / "names.toml").read_text())


def halves(task):
    return np.arange(12 if task == "detection" else 120) % 2


@pytest.mark.parametrize(("name", "released"), NAMES["functions"].items(), ids=NAMES["functions"])
def test_a_released_call_still_binds(name, released):
    signature = inspect.signature(reduce(getattr, name.split("."), hitmiss))
    positional, _, keywords = (part.split() for part in released.partition("*"))
    own = ["self"] if "." in name else []
    bound = signature.bind(*own, *positional, **{keyword: keyword for keyword in keywords})
    assert list(bound.arguments) == list(bound.arguments.values())


@pytest.mark.parametrize(("name", "released"), NAMES["attributes"].items(), ids=NAMES["attributes"])
def test_a_released_attribute_is_still_there(name, released):
    owner = getattr(hitmiss, name)
    assert set(released.split()) <= {*dir(owner), *getattr(owner, "__dataclass_fields__", ())}


def test_every_released_option_is_still_taken():
    taken = {(command, option.flag) for option in Options.table() for command in option.commands}
    released = {(x, flag) for names, flags in NAMES["options"].items() for x in names.split() for flag in flags.split()}
    assert released - taken == set()


def test_an_accumulator_still_takes_the_settings_of_the_entry_points():
    keywords = {x for name in ("classify", "detect") for x in NAMES["functions"][name].partition("*")[2].split()}
    per_batch = {"scores", "confidences", "weights", "ids", "strata", "text"}
    hitmiss.Accumulator(**dict.fromkeys(keywords - per_batch - {"columns", "keep_columns", "scheduler", "keep_rows"}))


@pytest.mark.parametrize("protocol", ["coco", "voc2007", "voc2010"])
def test_the_released_protocols_keep_their_cap(protocol):
    default, stated = (evaluation("detection", protocol=protocol, **cap).to_dict() for cap in ({}, {"max_dets": 100}))
    assert default == stated


def documents():
    yield hitmiss.from_matrix(ANIMAL_CELLS, ANIMALS).to_dict(explain=True, images=None, train_images=None, embed=None)
    yield evaluation("binary").to_dict(prevalence=0.1, best_f1=True)
    yield evaluation("binary").to_dict(target_precision=0.5, target_specificity=0.5)
    yield evaluation("binary").to_dict(target_recall=0.99)
    yield evaluation("detection").to_dict(target_fp_per_image=5)
    for task in TASKS:
        one, by = evaluation(task), {"half": halves(task)}
        train = boxes(1)[0] if task == "detection" else labels(task, 1)["truth"]
        sure = {"intervals": True, "level": 0.9, "seed": 1, "calibration": True}
        rule = "recall > 0" if task in ("binary", "detection") else "macro.f1 > 0"
        yield one.to_dict(**sure, cost_fp=1, cost_fn=3, by=by, explain=True, train=train, require=rule)
        yield hitmiss.compare(one, one.at(0.6), by=by).to_dict()


def test_no_released_json_key_is_lost():
    paths = [path.split("/")[1:] for document in documents() for path in flat(document)]
    found = {(path[0], key) for path in paths for key in path}
    released = {(section, key) for section, keys in NAMES["json"].items() for key in (section, *keys.split())}
    assert released - found == set()


def test_no_released_column_is_lost():
    found = set()
    for task in TASKS:
        one = evaluation(task)
        tables = {name: getattr(one, name)() for name in ("per_class", "curve", "errors", "calibration")}
        tables |= {"by": one.by(halves(task)), "changed": hitmiss.compare(one, one.at(0.6)).changed()}
        found |= {(name, column) for name, table in tables.items() for column in table.columns}
    assert {(name, column) for name, columns in NAMES["tables"].items() for column in columns.split()} - found == set()
