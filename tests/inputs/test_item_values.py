"""What comes with each item beside its labels: strata, texts and a pandas index."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import hitmiss

AUDIT = {
    "truth": [1, 0, 1, 0, 0, 1],
    "score": [0.9, 0.8, 0.7, 0.2, 0.1, 0.3],
    "weight": [2, 2, 2, 50, 50, 50],
    "band": ["high", "high", "high", "low", "low", "low"],
    "message": ["win", "hello", "cash", "lunch?", "ok", "prize"],
}


def in_batches(**named):
    accumulator = hitmiss.Accumulator()
    for rows in (slice(2), slice(2, None)):
        accumulator.update(AUDIT["truth"][rows], **{keyword: AUDIT[name][rows] for keyword, name in named.items()})
    return accumulator.compute()


WAYS_IN = {
    "arrays": lambda **named: hitmiss.classify(AUDIT["truth"], **{key: AUDIT[name] for key, name in named.items()}),
    "table": lambda **named: hitmiss.classify(AUDIT, **named),
    "batches": in_batches,
    "dask": lambda **named: hitmiss.classify(dd.from_pandas(pd.DataFrame(AUDIT), npartitions=2), **named),
}


def codes(evaluation, **options):
    return [note["code"] for note in evaluation.to_dict(**options)["notes"]]


@pytest.mark.parametrize("evaluate", WAYS_IN.values(), ids=WAYS_IN)
def test_strata_reach_the_items_and_need_weights(evaluate):
    found = evaluate(scores="score", weights="weight", strata="band")
    assert found._run.task.items.strata.texts().tolist() == AUDIT["band"]
    with pytest.raises(hitmiss.InputError, match=r"strata.* needs .*weight"):
        evaluate(scores="score", strata="band")


@pytest.mark.parametrize("keyword", ["pred", "scores", "confidences", "weights", "ids", "groups", "strata", "text"])
def test_a_series_in_another_index_order_is_refused(keyword):
    frame = pd.DataFrame({"labels": [1, 0, 1, 0], "numbers": [0.9, 0.6, 0.8, 0.7]}, index=[7, 3, 5, 1])
    values = frame["labels" if keyword == "pred" else "numbers"]
    others = {"pred": [1, 0, 0, 0], "weights": [1, 2, 1, 2]}
    with pytest.raises(hitmiss.InputError, match=f"reindex {keyword}"):
        hitmiss.classify(frame.labels, **others | {keyword: values.sort_index()})
    assert hitmiss.classify(frame.labels, **others | {keyword: values}).summary["n"] == 4


def test_two_series_are_compared_though_the_truth_has_no_index():
    scores = pd.Series([0.9, 0.2, 0.6], index=[2, 0, 1])
    with pytest.raises(hitmiss.InputError, match="two orders"):
        hitmiss.classify([1, 0, 1], scores=scores, weights=pd.Series([1, 2, 3]))


@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Index])
def test_accumulators_compare_the_whole_of_their_settings(container):
    def accumulator(classes):
        part = hitmiss.Accumulator(classes=classes)
        part.update([600, 601], [600, 600])
        return part

    classes = list(range(1200))
    swapped = [*classes[:600], 601, 600, *classes[602:]]
    assert hitmiss.merge([accumulator(container(classes)), accumulator(classes)]).summary["n"] == 4
    with pytest.raises(hitmiss.InputError, match="differ in their settings: classes"):
        hitmiss.merge([accumulator(container(classes)), accumulator(container(swapped))])


@pytest.mark.parametrize("evaluate", WAYS_IN.values(), ids=WAYS_IN)
def test_an_items_text_is_shown_with_its_errors(evaluate):
    errors = evaluate(scores="score", text="message").errors()
    assert sorted(errors.select("^item_.*$").to_series()) == ["hello", "prize"]


def test_any_column_can_be_kept_and_an_unknown_one_is_refused():
    errors = hitmiss.classify(AUDIT, weights="weight", keep_columns=["band", "weight"]).errors()
    assert sorted(errors["item_band"]) == ["high", "low"] and "item_weight" in errors.columns
    for keywords in ({"text": "mesage"}, {"keep_columns": "band,mesage"}):
        with pytest.raises(hitmiss.InputError, match="Did you mean 'message'"):
            hitmiss.classify(AUDIT, **keywords)


@pytest.mark.parametrize("settings", [{}, {"exclude": "c"}])
def test_a_series_to_slice_by_in_another_index_order_is_refused(settings):
    frame = pd.DataFrame({"truth": list("abcab"), "pred": list("abbba"), "site": list("xxyyy")}, index=[7, 3, 5, 1, 2])
    for evaluation in (hitmiss.classify(frame, **settings), hitmiss.classify(frame.truth, frame.pred, **settings)):
        assert evaluation.by(frame.site)["value"].to_list() == ["x", "y"]
        with pytest.raises(hitmiss.InputError, match="reindex site"):
            evaluation.by(frame.site.sort_index())


def test_two_frames_in_two_index_orders_are_refused():
    frame = pd.DataFrame(AUDIT)
    with pytest.raises(hitmiss.InputError, match="two orders"):
        hitmiss.classify(frame[["truth"]], frame[["score"]][::-1], columns={"score": "score"})


@pytest.mark.parametrize("large", [2**53, 2**60, -(2**60)])
def test_large_integers_beside_nan_in_a_list_stay_apart(large):
    assert hitmiss.classify([1, 0, 1], [1, 0, 0]).by([large, large + 1, np.nan]).height == 3


@pytest.mark.parametrize("keyword", ["positive", "zero_division"])
def test_an_array_is_refused_where_one_value_belongs(keyword):
    with pytest.raises(hitmiss.InputError, match=f"{keyword}="):
        hitmiss.classify([1, 0], [1, 0], **{keyword: np.array([0, 1])})
