"""Picking for classifiers, on made-up topics of which the model gets some wrong."""

import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import hitmiss
from samples import bookings

TOPICS = 20
MISSED, FALSE_POSITIVE = 0, 1  # the topics that the model gets wrong

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def items(count, seed, first_id=0):
    """A binary task. The scores say nothing of which items are errors."""
    rng, topic = np.random.default_rng(seed), np.arange(count) % TOPICS
    flagged = topic % 2 == 1
    words = [[f"t{own}w{word}" for word in rng.choice(12, 5, replace=False)] for own in topic]
    return pl.DataFrame(
        {
            "id": first_id + np.arange(count),
            "topic": topic,
            "truth": (flagged ^ np.isin(topic, (MISSED, FALSE_POSITIVE))).astype(int),
            "score": 0.5 + np.where(flagged, 1, -1) * rng.uniform(0.02, 0.35, count),
            "text": [" ".join([*own, *(f"any{word}" for word in rng.integers(40, size=4))]) for own in words],
        }
    )


def embedded(table, seed):
    centres = np.random.default_rng(0).normal(5, 1, (TOPICS, 16))
    return centres[table["topic"]] + np.random.default_rng(seed).normal(0, 0.4, (len(table), 16))


TESTED, POOL = items(300, 1), items(1000, 2, first_id=1000).drop("truth")
EVALUATION = hitmiss.classify(TESTED, ids="id", text="text")
WAYS = {"texts": {}, "embeddings": {"embeddings": embedded(TESTED, 3), "pool_embeddings": embedded(POOL, 4)}}


def topics_of(names):
    return Counter(int(name) % TOPICS for name in names)


def notes_of(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call()
    return " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("way", WAYS)
def test_the_picks_resemble_the_errors_and_name_one_each(way):
    picks = EVALUATION.pick(POOL, 20, **WAYS[way])
    assert topics_of(picks["item"]).keys() == {MISSED, FALSE_POSITIVE}
    assert min(topics_of(picks["item"]).values()) >= 7
    errors = {row["error_id"]: row for row in EVALUATION.errors().to_dicts()}
    for pick in picks.to_dicts():
        error = errors[pick["near_error_id"]]
        assert (pick["near"], int(pick["near"]) % TOPICS) == (error["item"], int(pick["item"]) % TOPICS)
        assert {"FP": "false positive", "FN": "false negative"}[error["kind"]] in pick["reason"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("cost_fp", "cost_fn", "misses"), [(1, 4, 32), (4, 1, 8), (0, 1, 40)])
def test_the_picks_are_shared_out_by_cost(way, cost_fp, cost_fn, misses):
    picks = EVALUATION.pick(POOL, 40, cost_fp=cost_fp, cost_fn=cost_fn, **WAYS[way])
    assert topics_of(picks["item"])[MISSED] == pytest.approx(misses, abs=4)


def test_errors_of_the_labels_attract_nothing():
    false_positives = EVALUATION.errors().filter(kind="FP")
    picks = EVALUATION.pick(POOL, 10, verdicts=false_positives.with_columns(verdict=pl.lit("label_wrong")))
    assert topics_of(picks["item"]) == {MISSED: 10}

    certain = TESTED.with_columns(score=pl.when(topic=FALSE_POSITIVE).then(0.99).otherwise("score"))
    suspect = hitmiss.classify(certain, ids="id", text="text")
    assert topics_of(suspect.pick(POOL, 10)["item"]) == {MISSED: 10}
    assert "15 got no picks" in notes_of(lambda: suspect.pick(POOL, 10))
    cleared = suspect.pick(POOL, 10, verdicts=false_positives.with_columns(verdict=pl.lit("model_wrong")))
    assert FALSE_POSITIVE in topics_of(cleared["item"])


def test_no_text_is_a_copy_of_a_test_item_or_of_another_pick():
    leaks = TESTED.filter(pl.col("topic") < 2).drop("truth").with_columns(pl.col("text").str.to_uppercase() + "!")
    repeats = POOL.with_columns(pl.col("id") + 1000, pl.col("text") + " ?")
    pool = pl.concat([leaks, POOL, repeats])
    picks = EVALUATION.pick(pool, 40)["item"].cast(int)
    assert picks.min() >= 1000
    assert (picks % 1000).n_unique() == 40
    assert "30 items of the pool would put a near copy" in notes_of(lambda: EVALUATION.pick(pool, 40))


def test_no_exact_copy_of_a_test_item_is_picked_among_texts_of_one_template():
    rng, texts = np.random.default_rng(0), bookings(20_000)
    tested = {"truth": rng.integers(2, size=len(texts)), "score": rng.random(len(texts)), "text": texts}
    pool = {"score": rng.random(201), "text": [*texts[::100], "where is my luggage"]}
    with pytest.warns(UserWarning, match="200 items of the pool would put a near copy"):
        assert hitmiss.classify(tested, text="text").pick(pool, 50)["item"].to_list() == ["200"]


def test_no_embedding_is_a_copy_of_a_test_item_or_of_another_pick():
    tested, own = WAYS["embeddings"].values()
    pool = pl.concat([TESTED.drop("truth"), POOL, POOL.with_columns(pl.col("id") + 1000)]).drop("text")
    vectors = np.vstack([tested, own, own]) + np.random.default_rng(0).normal(0, 0.01, (len(pool), 16))
    picks = EVALUATION.pick(pool, 40, embeddings=tested, pool_embeddings=vectors)["item"].cast(int)
    assert picks.min() >= 1000
    assert (picks % 1000).n_unique() == 40


def test_a_pool_beyond_the_shortlist_is_searched_whole(monkeypatch):
    monkeypatch.setattr("hitmiss._picking.picks.LEAST_SHORTLIST", 10)
    monkeypatch.setattr("hitmiss._picking.known_errors.MOST_TARGETS", 12)
    one_text = POOL[[0] * 300].with_columns(id=pl.int_range(300, dtype=pl.Int64) * TOPICS + 5000)
    picks = EVALUATION.pick(pl.concat([one_text, POOL]), 10)
    assert picks["text"].n_unique() == 10
    assert topics_of(picks["item"]).keys() == {MISSED, FALSE_POSITIVE}


def test_with_scores_alone_the_likeliest_errors_come_first():
    rng = np.random.default_rng(0)
    scores, pool = rng.random(2000), np.linspace(0, 1, 201)
    evaluation = hitmiss.classify(rng.random(2000) < scores, scores=scores)
    picks = evaluation.pick(pool, 20)
    assert np.abs(pool[picks["item"].cast(int)] - 0.5).max() < 0.11
    assert picks["error_chance"].mean() == pytest.approx(0.475, abs=0.06)  # the scores are calibrated
    assert picks["near"].null_count() == 20
    assert "With scores alone" in notes_of(lambda: evaluation.pick(pool, 20))
    assert pool[evaluation.pick(pool, 20, cost_fp=1, cost_fn=5)["item"].cast(int)].max() < 0.5


def test_scores_for_which_lower_is_positive_are_like_their_negatives():
    turned = pl.col("score").neg() + 1
    evaluation = hitmiss.classify(TESTED.with_columns(turned), ids="id", text="text", lower_is_positive=True)
    negated = hitmiss.classify(TESTED.with_columns(-turned), ids="id", text="text", threshold=-0.5)
    picks = evaluation.pick(POOL.with_columns(turned), 10)
    assert picks.equals(negated.pick(POOL.with_columns(-turned), 10))
    assert topics_of(picks["item"]).keys() == {MISSED, FALSE_POSITIVE}


def test_without_errors_the_least_sure_come_first():
    evaluation = hitmiss.classify([0, 1], scores=[0.1, 0.9], text=["a b", "c d"])
    pool = {"score": [0.1, 0.45, 0.7], "text": ["e", "f", "g"]}
    assert evaluation.pick(pool, 2)["item"].to_list() == ["1", "2"]
    assert "No known error" in notes_of(lambda: evaluation.pick(pool, 2))


def three_classes(count, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 1.5, (count, 3))
    truth = (logits + rng.gumbel(size=(count, 3))).argmax(axis=1)
    return np.array(list("abc"))[truth], logits, np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def test_every_form_of_the_pool_gives_the_same_picks(tmp_path):
    (truth, logits, scores), (_, pool_logits, pool) = three_classes(400, 0), three_classes(200, 1)
    evaluation = hitmiss.classify(truth, scores=scores)
    want = evaluation.pick(pool, 10)["item"].to_list()
    assert pool.max(axis=1)[list(map(int, want))].max() < np.quantile(pool.max(axis=1), 0.2)
    table = pl.DataFrame({f"score_{name}": pool[:, "abc".index(name)] for name in "cab"})
    table.write_parquet(tmp_path / "pool.parquet")
    answers = [[{"label": name, "score": score} for name, score in zip("abc", row, strict=True)] for row in pool]
    for form in (table, tmp_path / "pool.parquet", answers, pool.tolist()):
        assert evaluation.pick(form, 10)["item"].to_list() == want
    assert hitmiss.classify(truth, scores=logits, logits=True).pick(pool_logits, 10)["item"].to_list() == want
    renamed = hitmiss.classify(truth, scores=scores, class_map={"a": "z"})
    assert renamed.pick(table, 10)["item"].to_list() == renamed.pick(pool, 10)["item"].to_list() == want


def test_labels_without_scores_and_several_labels_an_item():
    hard = hitmiss.classify(TESTED["truth"], TESTED["score"] >= 0.5, text=TESTED["text"])
    pool = POOL.select("text", pred=pl.col("score") >= 0.5)
    assert topics_of(hard.pick(pool, 10)["item"]).keys() == {MISSED, FALSE_POSITIVE}
    assert "no scores" in notes_of(lambda: hard.pick(pool, 10))
    with pytest.raises(hitmiss.InputError, match="no scores, and nothing to compare"):
        hard.pick(pool.drop("text"), 10)

    truth, scores = np.c_[TESTED["truth"], np.ones(300)], np.c_[TESTED["score"], np.full(300, 0.8)]
    several = hitmiss.classify(truth, scores=scores, multilabel=True, text=TESTED["text"])
    picks = several.pick(POOL.select("text", score_0="score", score_1=0.8), 10)
    assert topics_of(picks["item"]).keys() == {MISSED, FALSE_POSITIVE}


def test_images_are_compared_by_the_given_function(tmp_path):
    rng, tested, pool = np.random.default_rng(0), TESTED[:100].drop("text"), POOL[:100].drop("text")
    colours = rng.integers(40, 216, (TOPICS, 3))
    for name, topic in pl.concat([tested.drop("truth"), pool]).select("id", "topic").rows():
        pixels = colours[topic] + rng.integers(-30, 31, (16, 16, 1))
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"{name}.png")
    (tmp_path / "1000.png").unlink()
    (tmp_path / "1020.png").write_bytes((tmp_path / "20.png").read_bytes())

    def pick():
        return hitmiss.classify(tested, ids="id").pick(
            pool, 6, images=tmp_path, pool_images=tmp_path, embed=lambda crops: [np.mean(x, (0, 1)) for x in crops]
        )

    picks = pick()
    assert topics_of(picks["item"]).keys() == {MISSED, FALSE_POSITIVE}
    assert {"1000", "1020"}.isdisjoint(picks["item"])
    assert "no readable image for 1 item ('1000')" in notes_of(pick)


@pytest.mark.parametrize(
    ("pool", "keywords", "message"),
    [
        ({"score_a": [1], "score_b": [0]}, {}, "no scores for 'c'"),
        ({f"score_{name}": [0.25] for name in "abcd"}, {}, "scores for 'd', which the evaluation lacks"),
        ({"pred": ["cat"]}, {}, "the classes 'cat', not 'a'"),
        (np.ones((5, 2)), {}, "2 scores an item, and the evaluation has 3"),
        ({"size": [1]}, {}, "has no predictions"),
        (np.full((2, 3), np.nan), {}, "row 0.*not a finite number"),
        (100 * np.eye(3), {}, "scores from 0 to 100, but the test set's lie from 0 to 1"),
        (np.eye(3), {"names": ["a", "b", "c"]}, "for a detector's class numbers"),
        (np.eye(3), {"n": 0}, "whole number from 1 up"),
        (np.eye(3), {"text": "review"}, "evaluation has no column 'review'"),
        (np.eye(3), {"cost_fp": 1}, "both cost_fp= and cost_fn="),
        (np.eye(3), {"pool_images": "."}, "Name their folder with images="),
        (np.eye(3), {"embeddings": np.ones((40, 2))}, "give both"),
        (np.eye(3), {"embeddings": np.ones((40, 2)), "pool_embeddings": np.ones((4, 2))}, "pool's 3 items"),
        (np.eye(3), {"embeddings": np.ones((40, 2)), "pool_embeddings": np.ones((3, 5))}, "same model"),
        (np.eye(3), {"embeddings": np.ones((40, 1)), "pool_embeddings": [[1], [np.inf], [1]]}, r"embeddings\[1\]"),
    ],
)
def test_a_pool_that_does_not_fit_is_refused(pool, keywords, message):
    truth, _, scores = three_classes(40, 0)
    with pytest.raises(hitmiss.InputError, match=message):
        hitmiss.classify(truth, scores=scores).pick(pool, **{"n": 2} | keywords)


def test_probabilities_are_refused_where_the_test_set_had_logits():
    truth, logits, scores = three_classes(40, 0)
    for evaluation in (hitmiss.classify(truth, scores=logits, logits=True), hitmiss.classify(truth, scores=logits)):
        with pytest.raises(hitmiss.InputError, match="on another scale"):
            evaluation.pick(scores, 2)


def test_a_missing_text_column_and_a_strange_class_are_noted():
    assert "no column 'text'" in notes_of(lambda: EVALUATION.pick(POOL.drop("text"), 2))
    strange = {"pred": [0, 7], "text": ["t0w1", "t1w1"]}
    assert "lacks the pool's classes '7'" in notes_of(lambda: EVALUATION.pick(strange, 2))


def test_a_text_like_no_other_is_no_certain_error():
    texts = [
        "win a free prize",
        "pay the parcel fee",
        "pay for your parcel",
        "see the lunch",
        "the noon meeting",
        "free prize",
    ]
    tested = {"truth": [1, 1, 1, 0, 0, 0], "score": [0.9, 0.35, 0.4, 0.1, 0.2, 0.7], "text": texts}
    picks = hitmiss.classify(tested, text="text").pick({"score": [0.3], "text": [""]}, 1)
    assert picks["error_chance"][0] < 0.9


def test_the_command(cli):
    TESTED.write_csv("test.csv")
    POOL.with_columns(text="=" + pl.col("text") + " <b>").write_csv("pool.csv")
    cli("classify", "test.csv", "--save", "run")
    pick = ("pick", "run", "pool.csv", "--id", "id", "--text", "text")
    picks = cli(*pick, "-n", 10, "--json", "--out", "picks.csv", "--report", "picks.html").json["picks"]
    page = Path("picks.html").read_text(encoding="utf-8")
    assert (page.count("&lt;b&gt;"), page.count("<b>")) == (10, 0)
    assert all(TESTED["text"][int(each["near"])] in page for each in picks)
    written = pl.read_csv("picks.csv", infer_schema=False)
    assert written.select("item", "reason", "near").to_dicts() == picks
    assert written["text"].str.starts_with("'=").all()
    misses = topics_of(written["item"])[MISSED]
    assert f"{misses}: like a false negative of '1'" in cli(*pick, "-n", 10).out

    everything = cli(*pick, "-n", 5000, "--json")
    assert len({each["item"] for each in everything.json["picks"]}) == 1000
    assert "the pool has only 1,000 items" in everything.err

    before = Path("pool.csv").read_bytes()
    assert cli(*pick, "-n", 1, "--out", "pool.csv").status == 2
    assert Path("pool.csv").read_bytes() == before
    cli("counts", "--tp", 1, "--fp", 1, "--fn", 1, "--save", "counts")
    assert "needs the items" in cli("pick", "counts", "pool.csv", "-n", 1).err


def test_a_missing_score_is_not_met_with_an_option_that_pick_lacks(cli):
    EVALUATION.save("run")
    Path("pool.csv").write_text("id,score\na,0.3\nb,\n")
    assert cli("pick", "run", "pool.csv", "-n", 1).err.endswith("Fill in or remove those rows.\n")
