"""What --explain finds by itself in columns, texts and sources, and what it must not."""

import numpy as np
import polars as pl
import pytest
from PIL import Image

import hitmiss

WORDS = [f"w{number}" for number in range(300)]


def flagged(found):
    slices = found.to_dict().get("slices", {})
    return {(name, value) for name, values in slices.items() for value, x in values.items() if x["flagged"]}


def collected(found):
    return " ".join(x["todo"] + x["evidence"] for x in found.advice if x["action"] == "collect_examples")


def customers(seed, extra_risk, count=3000):
    """`office` and `tenure` go with `region` and `age`, but cause nothing."""
    rng = np.random.default_rng(seed)
    region, age = rng.choice(["north", "south", "east", "west"], count), rng.integers(20, 80, count)
    table = pl.DataFrame(
        {
            "office": np.where(rng.random(count) < 0.8, region, "online"),
            "tenure": age + rng.normal(0, 10, count),
            "region": region,
            "plan": rng.choice(["basic", "pro", "team"], count),
            "age": age,
            "message": [" ".join(words) for words in rng.choice(WORDS, (count, 8))],
        }
    )
    truth = rng.random(count) < 0.4
    wrong = rng.random(count) < table.select(risk=0.06 + extra_risk)["risk"].to_numpy()
    return table.with_columns(truth=truth, score=(truth ^ wrong) / 2 + rng.uniform(0.01, 0.49, count))


NORTH, PRO = pl.col("region") == "north", pl.col("plan") == "pro"


@pytest.mark.parametrize(
    ("extra_risk", "expected"),
    [
        (0.25 * NORTH, {("region", "north")}),
        (0.3 * (pl.col("age") >= 64), {("age", ">= 64")}),
        (0.4 * (NORTH & PRO), {("region & plan", "north & pro")}),
        (0.2 * NORTH + 0.2 * PRO, {("region", "north"), ("plan", "pro")}),
    ],
    ids=["a value", "a range", "a pair", "two faults"],
)
def test_a_planted_fault_is_found_once_and_its_stand_ins_are_not(extra_risk, expected):
    assert flagged(hitmiss.classify(customers(0, extra_risk)).explain()) == expected


def test_overlapping_slices_are_told_as_one_finding():
    found = hitmiss.classify(customers(0, 0.25 * NORTH)).explain()
    assert collected(found).count("Collect") == 1
    assert "make items with office = 'north' look weak" in collected(found)


def test_rough_signs_of_one_hidden_cause_are_one_finding():
    table, rng = customers(0, 0.3 * NORTH), np.random.default_rng(1)
    signs = {f"sign{k}": (table["region"] == "north").to_numpy() & (rng.random(len(table)) < 0.7) for k in range(10)}
    assert hitmiss.classify(table).by(signs)["flagged"].sum() == 1


def test_a_pair_is_set_beside_its_share_of_training_and_collected_only_if_scarce():
    ev, training = hitmiss.classify(customers(0, 0.4 * (NORTH & PRO))), customers(1, 0 * NORTH)
    plenty, scarce = ev.explain(train=training), ev.explain(train=training.filter(~(NORTH & PRO)))
    assert plenty["coverage"][0]["train_share"] == pytest.approx(training.select(NORTH & PRO).mean().item())
    assert collected(plenty) == ""
    assert "region = 'north' and plan = 'pro'" in collected(scarce)


def test_ids_and_columns_that_restate_the_results_are_left_out():
    truth, score = pl.col("truth"), pl.col("score")
    restating = {
        "right": truth == (score >= 0.5),
        "outcome": pl.when(truth).then(pl.lit("stayed")).otherwise(pl.lit("left")),
        "logit": (score / (1 - score)).log(),
        "sureness": (score - 0.5).abs(),
        "residual": (truth - score).abs(),
        "band": (score * 5).floor(),
    }
    table = customers(0, 0 * NORTH).with_columns(**restating).sort("residual").with_row_index("line")
    found = hitmiss.classify(table.with_columns(user_id=pl.col("line") // 2)).explain()
    assert flagged(found) == set()
    (note,) = [x["message"] for x in found["notes"] if x["code"] == "restating_columns"]
    assert all(repr(name) in note for name in restating)


def test_errors_are_grouped_by_their_telling_words():
    is_refund = pl.int_range(pl.len()) % 20 == 0
    table = customers(0, 0.5 * is_refund)
    text = pl.when(is_refund).then("Refund " + pl.col("message") + " overdue").otherwise("message")
    found = hitmiss.classify(table.with_columns(message=text), text="message").explain()
    (group,) = [x for x in found["wording_groups"] if x["flagged"]]
    assert set(group["words"]) == {"refund", "overdue"}
    assert "'refund'" in collected(found)
    assert "Weak wordings" in str(found)


def test_one_text_that_is_repeated_is_one_error():
    table = customers(0, 0 * NORTH)
    repeated = table.filter(pl.col("truth"), pl.col("score") < 0.5)[[0] * 40]
    assert flagged(hitmiss.classify(pl.concat([table, repeated]), text="message").explain()) == set()


@pytest.mark.simulation
def test_noise_raises_a_finding_in_at_most_1_run_in_10():
    def has_finding(seed):
        table = customers(seed, 0 * NORTH, count=1000)
        return bool(flagged(hitmiss.classify(table, text="message").explain(by="plan")))

    assert sum(map(has_finding, range(40))) <= 4


def test_a_class_that_a_threshold_mends_is_not_collected():
    rng = np.random.default_rng(0)
    truth = rng.random((2000, 4)) < 0.2
    scores = 0.8 * truth + rng.uniform(0, 0.15, truth.shape)
    scores[:, 0] *= 0.55  # ranked perfectly, but scored low
    scores[:, 1] = np.where(rng.random(2000) < 0.7, rng.uniform(0, 0.15, 2000), scores[:, 1])
    found = hitmiss.classify(truth, scores=scores, multilabel=True, classes=["timid", "hard", "a", "b"]).explain()
    assert "'hard'" in collected(found)
    assert "timid" not in collected(found)
    assert "Lower the threshold of 'timid'" in str(found.advice)


def two_cameras(folder, miss_rate, copies=1):
    """Camera 0 is mostly dark. `miss_rate` takes the camera, and whether the image is dark."""
    rng, truth, pred = np.random.default_rng(0), [], []
    boxes = [[4 + 15 * k, 20, 16 + 15 * k, 32] for k in range(4)]
    for number in range(240 // copies):
        camera = number % 2
        is_dark = rng.random() < (0.8, 0.15)[camera]
        picture = Image.fromarray((rng.integers(0, 256, (16, 16)) * (0.25 if is_dark else 1)).astype(np.uint8))
        found = [box for box in boxes if rng.random() >= miss_rate(camera, is_dark)]
        for copy in range(copies):
            name = f"cam{camera}_{number * copies + copy}"
            picture.resize((64, 64)).save(folder / f"{name}.png")
            truth.append({"image_id": name, "boxes": boxes, "labels": ["car"] * 4})
            pred.append({"image_id": name, "boxes": found, "labels": ["car"] * len(found), "scores": [1] * len(found)})
    return hitmiss.detect(truth, pred, images=folder).explain(embed="simple")


def test_darkness_that_only_goes_with_a_hard_camera_is_no_finding(tmp_path):
    found = two_cameras(tmp_path, lambda camera, is_dark: (0.5, 0.1)[camera])
    dark = found["slices"]["brightness"]["dark"]
    assert (dark["p"] < 0.001, dark["mirrors"]) == (True, "the source of the images")
    assert flagged(found) == {("source", "cam0_#")}


def test_darkness_that_is_hard_for_every_camera_is_the_finding(tmp_path):
    found = two_cameras(tmp_path, lambda camera, is_dark: 0.5 if is_dark else 0.1)
    assert flagged(found) == {("brightness", "dark")}


def test_near_copies_are_one_unit(tmp_path):
    assert flagged(two_cameras(tmp_path, lambda camera, is_dark: 0.5 if is_dark else 0.1, copies=40)) == set()
