import json
import re
from collections import Counter

import numpy as np
import polars as pl
import pytest
from pycocotools.coco import COCO

import hitmiss
from samples import ANIMAL_CELLS, ANIMALS, TASKS, as_coco, boxes, evaluation, labels

ON_THE_METRICS = {"remove_leakage", "align_classes", "review_labels", "check_false_alarms"}
ON_THE_MODEL = {
    "label_lookalike",
    "collect_examples",
    "separate_classes",
    "change_threshold",
    "suppress_duplicates",
    "tighten_boxes",
}
BOX, NEAR, FAR = [10, 10, 50, 50], [28, 10, 68, 50], [200, 200, 240, 240]
CASES = {  # the objects, the predictions, and how many images are like that
    "hit": ([("a", BOX)], [("a", BOX, 0.9)], 20),
    "duplicate": ([("b", BOX)], [("b", BOX, 0.9), ("b", BOX, 0.8)], 4),
    "wrong_class": ([("a", BOX)], [("b", BOX, 0.9)], 3),
    "loose_box": ([("a", BOX)], [("a", NEAR, 0.9)], 4),
    "background": ([], [("a", FAR, 0.6)], 5),
    "low_score": ([("a", BOX)], [("a", BOX, 0.3)], 12),
    "unseen": ([("a", BOX)], [], 1),
}


def detector(cases=CASES):
    def entries(side):
        for name, case in cases.items():
            columns = [[box[k] for box in case[side]] for k in range(2 + side)]
            for copy in range(case[2]):
                yield {"image_id": f"{name}-{copy}", **dict(zip(("labels", "boxes", "scores"), columns, strict=False))}

    return hitmiss.detect(list(entries(0)), list(entries(1)))


def by_action(explanation):
    return {each["action"]: each for each in reversed(explanation.advice)}


def on_the_model(explanation):
    return [each for each in explanation.advice if each["action"] in ON_THE_MODEL]


@pytest.mark.parametrize("seed", range(5))
def test_causes_add_up_to_the_counts_and_match_the_list_of_errors(seed):
    ev = evaluation("detection", seed)
    causes, listed = ev.explain().causes, Counter(ev.errors().select("kind", "cause").rows())
    assert {kind: sum(counts.values()) for kind, counts in causes.items()} == {x: ev.summary[x] for x in ("fp", "fn")}
    assert all(listed[kind.upper(), cause] == n for kind, counts in causes.items() for cause, n in counts.items())


@pytest.mark.parametrize(
    ("kind", "cause", "fixed"),
    [
        ("fp", "duplicate", [("b", BOX, 0.9)]),
        ("fp", "background", []),
        *((kind, cause, [("a", BOX, 0.9)]) for kind in ("fp", "fn") for cause in ("wrong_class", "loose_box")),
        *(("fn", cause, [("a", BOX, 0.9)]) for cause in ("low_score", "unseen")),
    ],
)
def test_the_gain_is_what_fixing_the_predictions_gives(kind, cause, fixed):
    after = detector(CASES | {cause: (CASES[cause][0], fixed, CASES[cause][2])}).summary
    expected = {name: after[name] for name in ("precision", "recall")}
    gain = detector().explain()["if_mended"][kind][cause]
    assert {name: gain[name] for name in expected} == pytest.approx(expected)


def test_each_cause_has_its_advice_with_counts_and_examples():
    advice = by_action(detector().explain())
    expected = {
        "change_threshold": (12, "low_score"),
        "tighten_boxes": (8, "loose_box"),
        "separate_classes": (6, "wrong_class"),
        "suppress_duplicates": (4, "duplicate"),
    }
    for action, (errors, case) in expected.items():
        assert advice[action]["errors"] == errors
        assert {name.partition("-")[0] for name in advice[action]["examples"]} == {case}
    assert "At 0.3 the misses go from 20 to 8" in advice["change_threshold"]["evidence"]
    assert "change_threshold" not in by_action(detector().at(0.3).explain())


def test_costs_rank_the_advice():
    def order(**costs):
        return [(x["action"], x["cost"]) for x in on_the_model(detector().at(0.5).explain(**costs))]

    assert order(cost_fp=1, cost_fn=10)[:2] == [("change_threshold", 120), ("tighten_boxes", 44)]
    assert [action for action, _ in order(cost_fp=1, cost_fn=0.01)[-2:]] == ["suppress_duplicates", "separate_classes"]


def test_repeated_labels_and_unknown_classes_are_told_from_other_misses():
    cases = {"twice": ([("a", BOX)] * 2, [("a", BOX, 0.9)], 4), "unknown": ([("z", BOX)], [], 7)}
    advice = by_action(detector(cases).explain())
    assert (advice["review_labels"]["errors"], advice["review_labels"]["examples"][0]) == (4, "twice-0")
    assert advice["align_classes"]["errors"] == 7
    assert "no prediction at all" in advice["align_classes"]["evidence"]


def test_a_bare_matrix_gives_its_confused_pairs():
    found = hitmiss.from_matrix(ANIMAL_CELLS, ANIMALS).explain()
    assert found["confused_pairs"][0] == {"truth": "Tiger", "pred": "Leopard", "errors": 10, "support": 90}
    assert "10 of 90 'Tiger' items were called Leopard." in str(found)
    entry = found.advice[0]
    assert [x["action"] for x in found.advice].count("separate_classes") == 1
    assert (entry["action"], entry["classes"][:2]) == ("separate_classes", ["Tiger", "Leopard"])
    counts = re.findall(r"(\d+) of \d+", " ".join([entry["evidence"], *entry["details"]]))
    assert entry["errors"] == sum(map(int, counts)) >= 14 + 8


def test_a_classifiers_confident_errors_are_up_for_review():
    scores, truth = [0.99, 0.95, 0.6, 0.02, 0.8, 0.1], [0, 0, 0, 1, 1, 0]
    (advice,) = hitmiss.classify(truth, scores=scores, ids=list("abcdef"), weights=[2, 1, 1, 1, 1, 1]).explain().advice
    assert (advice["action"], advice["errors"], advice["examples"]) == (
        "review_labels",
        pytest.approx(3.81),
        ["a", "d", "b"],
    )


def test_an_honest_models_confident_errors_are_not():
    rng = np.random.default_rng(0)
    scores = rng.choice([0.05, 0.95], 20_000)
    assert hitmiss.classify(rng.random(20_000) < scores, scores=scores).explain().advice == []


def test_a_better_f1_is_advised_though_it_makes_more_errors():
    truth, scores = np.repeat([1, 0, 1, 0], [5, 5, 95, 150]), np.repeat([0.9, 0.9, 0.3, 0.3], [5, 5, 95, 150])
    (advice,) = (x for x in hitmiss.classify(truth, scores=scores).explain().advice if "threshold" in x["action"])
    assert (advice["todo"], advice["errors"]) == ("Lower the threshold to 0.3.", 95)
    assert (advice["threshold"], advice["net"]) == (0.3, 95 - 150)
    assert "serves F1" in advice["evidence"]


def test_advice_is_ranked_by_its_net_gain():
    cases = {name: CASES[name] for name in ("hit", "duplicate")}
    cases |= {"low_score": ([("a", BOX)], [("a", BOX, 0.3)], 100), "weak alarm": ([], [("a", FAR, 0.3)], 99)}
    listed = [(x["action"], x["errors"], x["net"]) for x in detector(cases).explain().advice]
    assert [x for x in listed if x[0] != "collect_examples"] == [
        ("suppress_duplicates", 4, 4),
        ("change_threshold", 100, 1),
    ]


@pytest.mark.parametrize(("lowest", "is_warned"), [(0.3, True), (0.01, False)])
def test_unseen_objects_may_have_had_boxes_that_were_filtered_out(lowest, is_warned):
    cases = {"hit": CASES["hit"], "unseen": ([("a", BOX)], [], 10), "weak": ([], [("a", FAR, lowest)], 1)}
    assert ("filtered out" in by_action(detector(cases).explain())["collect_examples"]["evidence"]) == is_warned


def test_what_spoils_the_metrics_comes_before_a_larger_gain():
    stranger = {"stranger": ([], [("z", FAR, 0.9)], 6)}
    advice = detector(CASES | stranger).explain().advice
    assert [(x["action"], x["errors"]) for x in advice[:2]] == [("align_classes", 6), ("check_false_alarms", 5)]
    assert advice[0]["classes"] == ["z"]
    assert advice[2]["net"] > 6


def test_a_class_that_the_model_was_trained_on_is_no_mismatch():
    ev = detector({"hit": CASES["hit"], "unknown": ([("z", BOX)], [], 7)})
    assert "align_classes" in by_action(ev.explain())
    assert "align_classes" not in by_action(ev.explain(train=[{"boxes": [BOX, FAR], "labels": ["a", "z"]}]))


def test_a_classifier_that_spells_a_class_another_way_is_told_so():
    advice = hitmiss.classify(["cat", "dog", "cow"] * 9, ["cat", "hound", "cow"] * 9).explain().advice
    assert (advice[0]["action"], advice[0]["errors"]) == ("align_classes", 9)
    assert "'hound' (9)" in advice[0]["evidence"]


@pytest.mark.parametrize(("weak_hits", "is_raised"), [(1, True), (15, False)])
def test_the_threshold_is_not_raised_against_boxes_that_may_be_real(weak_hits, is_raised):
    """Where weak boxes often lie on a label, those that do not may well lie on an object without one."""
    cases = {
        "hit": ([("a", BOX)], [("a", BOX, 0.9)], 200),
        "weak hit": ([("a", BOX)], [("a", BOX, 0.6)], weak_hits),
        "weak alarm": ([], [("a", FAR, 0.6)], 60),
    }
    ev = detector(cases)
    assert ev.at(0.9).summary["f1"] > ev.summary["f1"] + 0.05
    assert ("change_threshold" in by_action(ev.explain())) == is_raised


def test_suppression_across_classes_is_charged_the_hits_that_it_removes():
    cases = {
        "second": ([("a", BOX)], [("a", BOX, 0.9), ("b", BOX, 0.7)], 9),
        "both": ([("a", BOX), ("b", BOX)], [("a", BOX, 0.9), ("b", BOX, 0.7)], 4),
    }
    advice = by_action(detector(cases).explain())["suppress_duplicates"]
    assert (advice["errors"], advice["net"]) == (9, 5)


def test_a_miss_that_scored_next_to_nothing_counts_as_unseen():
    cases = {"hit": CASES["hit"], "faint": ([("a", BOX)], [("a", BOX, 0.01)], 6), "low_score": CASES["low_score"]}
    found = detector(cases).explain()
    assert found.causes["fn"]["low_score"] == 18
    assert by_action(found)["collect_examples"]["errors"] == 6


def test_a_label_drawn_twice_is_no_loose_box():
    found = detector({"twice": ([("a", BOX), ("a", BOX)], [("a", BOX, 0.9)], 5)}).explain()
    assert [each["todo"] for each in found.advice] == ["Remove the labels that were drawn twice."]


@pytest.mark.parametrize("as_matrix", [False, True])
def test_a_model_without_scores_gets_advice_ranked_by_cost(as_matrix):
    truth, pred = np.repeat([[0, 1, 1], [0, 0, 1]], [900, 60, 40], axis=1)
    found = hitmiss.from_matrix([[900, 0], [60, 40]], ["0", "1"]) if as_matrix else hitmiss.classify(truth, pred)
    (advice,) = (x for x in found.explain(cost_fp=0, cost_fn=5).advice if x["action"] == "collect_examples")
    assert (advice["todo"], advice["cost"]) == ("Collect more '1' items.", 300)


def test_an_explanation_names_the_threshold_that_the_costs_chose():
    found, costs = evaluation("binary"), {"cost_fp": 1, "cost_fn": 10}
    assert found.explain(**costs)["threshold"] == found.choose_threshold(**costs).threshold != found.threshold


def variants():
    for task in TASKS:
        yield task, evaluation(task)
        yield f"{task} at 0.99", evaluation(task).at(0.99)
    for task in TASKS[:3]:
        given, several = labels(task, 0), task == "multilabel"
        yield f"{task} weighted", hitmiss.classify(**given, multilabel=several, weights=np.linspace(0, 2, 120))
        yield f"{task} grouped", hitmiss.classify(**given, multilabel=several, groups=np.arange(120) // 4)
        yield f"{task} unscored", hitmiss.classify(given["truth"], given["truth"][::-1], multilabel=several)
        yield f"{task} flawless", hitmiss.classify(given["truth"], given["truth"], multilabel=several)
    truth, pred = boxes(0)
    nothing = [{"image_id": x["image_id"], "boxes": [], "labels": []} for x in truth]
    yield "boxes unscored", hitmiss.detect(truth, [{k: v for k, v in x.items() if k != "scores"} for x in pred])
    yield "no predictions", hitmiss.detect(truth, nothing)
    yield "no objects", hitmiss.detect(nothing, pred)
    yield "no boxes", hitmiss.detect(nothing, nothing)
    yield "voc", hitmiss.detect(truth, pred, protocol="voc2010", threshold={1: 0.2, 2: 0.7})
    yield "matrix", hitmiss.from_matrix(ANIMAL_CELLS)


@pytest.mark.parametrize("ev", [pytest.param(ev, id=name) for name, ev in variants()])
def test_every_kind_of_evaluation_is_explained(ev, tmp_path):
    found = ev.explain()
    document = json.loads(json.dumps(dict(found), allow_nan=False))
    assert document["advice"] == ev.to_dict(explain=True)["advice"]
    actions = [x["action"] for x in found.advice]
    assert len(set(actions)) == len(actions)
    gains, total = (
        [x["net"] for x in on_the_model(found) if "like the missed ones" not in x["todo"]],
        ev.per_class().select(pl.sum("fp") + pl.sum("fn")).item(),
    )
    assert gains == sorted(gains, reverse=True)
    assert all(0 < x["errors"] <= total and x["action"] in ON_THE_METRICS | ON_THE_MODEL for x in found.advice)
    assert max(map(len, str(found).splitlines())) <= 80
    assert "What to do" in found._repr_html_()
    assert ("There are no errors." in str(found)) == (total == 0)


@pytest.mark.parametrize("task", TASKS)
def test_advice_with_costs_is_ranked_by_cost(task):
    costs = [x["cost"] for x in on_the_model(evaluation(task).at(0.7).explain(cost_fp=1, cost_fn=7))]
    assert costs
    assert costs == sorted(costs, reverse=True)


def test_counts_and_summaries_say_what_they_lack(cli):
    document = cli("counts", "--tp", 5, "--fp", 3, "--fn", 2, "--explain", "--json").json
    assert document["advice"] == []
    assert "nothing_to_explain" in [note["code"] for note in document["notes"]]
    pl.DataFrame({"truth": [0, 1, 2] * 40, "pred": [0, 2, 2] * 40}).write_parquet("part.parquet")
    summarised = ("classify", "par*.parquet", "--keep-rows", 10, "--explain")
    assert cli(*summarised, "--json").json["confused_pairs"] == [
        {"truth": "1", "pred": "2", "errors": 40, "support": 40}
    ]
    assert cli(*summarised, "--review", "review.csv").status == 2


def test_scores_with_no_natural_threshold_are_refused():
    with pytest.raises(hitmiss.InputError, match=r"\.at\(threshold\)"):
        hitmiss.classify([0, 1], scores=[-3, 4]).explain()


def test_the_review_file_is_a_table_or_a_coco_data_set(cli, tmp_path):
    dataset, results = as_coco(*boxes(3))
    (tmp_path / "truth.json").write_text(json.dumps(dataset))
    (tmp_path / "pred.json").write_text(json.dumps(results))
    for name in ("review.csv", "review.json"):
        advice = cli("detect", "truth.json", "pred.json", "--review", name, "--json").json["advice"]
    table, coco = pl.read_csv("review.csv"), COCO("review.json")
    assert len(table)
    assert all(advice[number - 1]["action"] == action for number, action in table.select("advice", "action").rows())
    assert set(coco.imgs) == set(table["item"])
    assert all((x["file_name"], x["width"]) == (f"{x['id']}.jpg", 256) for x in coco.imgs.values())

    def boxes_where(proposed):
        chosen = (x for x in coco.anns.values() if (":" in coco.cats[x["category_id"]]["name"]) == proposed)
        return sorted((x["image_id"], *x["bbox"]) for x in chosen)

    assert boxes_where(False) == sorted(
        (x["image_id"], *x["bbox"]) for x in dataset["annotations"] if x["image_id"] in coco.imgs
    )
    assert boxes_where(True) == sorted(
        (i, a, b, c - a, d - b) for i, a, b, c, d in table["item", "x1", "y1", "x2", "y2"].rows()
    )


def test_a_threshold_that_serves_a_budget_is_left_alone():
    truth, scores = np.repeat([1, 1, 0], [20, 80, 100]), np.repeat([0.9, 0.3, 0.1], [20, 80, 100])
    ev = hitmiss.classify(truth, scores=scores)
    assert "change_threshold" in by_action(ev.explain())
    assert "change_threshold" not in by_action(ev.explain(budget=20))
