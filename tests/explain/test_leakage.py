import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps
from sklearn.datasets import load_digits

import hitmiss
from samples import bookings

SIDE, COUNT, COPIES = 128, 16, 6


def photo(seed):
    """Blotches at several scales, as a photograph has."""
    rng = np.random.default_rng(seed)
    layers = [Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize((SIDE, SIDE)) for n in (4, 12, 40)]
    return Image.fromarray(np.average(layers, axis=0, weights=[1, 1, 1]).astype(np.uint8))


def silhouette(seed):
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (SIDE, SIDE), "white")
    angles = np.linspace(0, 2 * np.pi, 9, endpoint=False)
    points = SIDE / 2 + rng.uniform(30, 55, (9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    ImageDraw.Draw(picture).polygon(points.ravel().tolist(), "black")
    return picture


def digit(seed):
    """One of many noughts, each written separately."""
    digits = load_digits(n_class=1).images
    return Image.fromarray((15 * digits[seed]).astype(np.uint8)).resize((28, 28))


def labelled(names, seed):
    sides = np.random.default_rng(seed).uniform(20, 90, (len(names), 2))
    return [
        {"image_id": name, "boxes": [[5, 5, 5 + width, 5 + height]], "labels": ["thing"]}
        for name, (width, height) in zip(names, sides.tolist(), strict=True)
    ]


def saved(folder, pictures, seed):
    """Numbered from 0, so that every split has the same names."""
    folder.mkdir()
    names = [f"img_{number:04}" for number in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        picture.save(folder / f"{name}.jpg", quality=70)
    return labelled(names, seed)


def detector(truth, found, **options):
    return hitmiss.detect(truth, [entry | {"scores": [0.9]} for entry in truth[:found]], **options)


def explained(tmp_path, tested, training):
    ev = detector(saved(tmp_path / "test", tested, 0), 10, images=tmp_path / "test")
    return ev.explain(train=saved(tmp_path / "train", training, 1), train_images=tmp_path / "train", embed="simple")


CHANGES = {
    "resized": lambda picture: picture.resize((90, 70)),
    "mirrored": ImageOps.mirror,
    "turned": lambda picture: picture.rotate(90),
    "cropped": lambda picture: picture.crop((4, 14, 114, 124)),
    "dimmed": lambda picture: ImageEnhance.Brightness(picture).enhance(0.5),
    "letterboxed": lambda picture: ImageOps.expand(picture, (0, 40), "black"),
}


@pytest.mark.parametrize("changed_side", ["test", "train"])
def test_changed_copies_are_found_and_left_out_of_the_metrics(tmp_path, changed_side):
    originals = [photo(seed) for seed in range(COPIES)]
    changed = [change(picture) for change, picture in zip(CHANGES.values(), originals, strict=True)]
    own, theirs = (changed, originals) if changed_side == "test" else (originals, changed)
    found = explained(tmp_path, [*own, *map(photo, range(100, 110))], [*map(photo, range(200, 210)), *theirs])
    leakage = found["leakage"]
    assert (leakage["images"], leakage["by_picture"], leakage["by_name"]) == (COPIES, COPIES, 0)
    assert [(x["item"], x["train"]) for x in leakage["copies"]] == [
        (f"img_{k:04}", f"img_{k + 10:04}.jpg") for k in range(COPIES)
    ]
    assert (leakage["with"]["recall"], leakage["without"]["recall"]) == (10 / 16, 4 / 10)
    assert found.advice[0]["action"] == "remove_leakage"
    assert "6 of 16 test images have a copy" in str(found)


@pytest.mark.parametrize(
    "make",
    [
        photo,
        silhouette,
        digit,
        lambda seed: ImageOps.expand(photo(seed).resize((40, 40)), 44, "white"),
        lambda seed: ImageOps.expand(photo(seed).resize((128, 40)), (0, 44), "black"),
        lambda seed: Image.new("RGB", (SIDE, SIDE), "grey"),
    ],
    ids=["plain", "silhouettes", "digits", "margins", "letterboxed", "blank"],
)
def test_a_clean_split_that_is_numbered_alike_has_no_copies(tmp_path, make):
    found = explained(tmp_path, list(map(make, range(COUNT))), list(map(make, range(100, 100 + COUNT))))
    assert found["leakage"]["images"] == 0
    assert found["leakage"]["with"] == found["leakage"]["without"]
    assert "remove_leakage" not in [x["action"] for x in found.advice]


def test_one_folder_may_hold_both_splits(tmp_path):
    entries = saved(tmp_path / "all", list(map(photo, range(COUNT))), 0)
    (tmp_path / "labels").mkdir()
    for entry in entries[8:]:
        (tmp_path / "labels" / f"{entry['image_id']}.txt").write_text("thing 5 5 50 50")
    ev = detector(entries[:8], 8, images=tmp_path / "all")
    leakage = ev.explain(train=tmp_path / "labels", train_images=tmp_path / "all", embed="simple")["leakage"]
    assert (leakage["compared"], leakage["images"]) == (["name", "picture"], 0)


def exported(name, seed):
    return f"{name}_jpg.rf.{np.random.default_rng(seed).bytes(16).hex()}"


@pytest.mark.parametrize(
    ("tested", "training", "expected"),
    [
        (["road_mp4-7", "road_mp4-50", "road_mp4-90"], ["road_mp4-7", "road_mp4-51", "park_mp4-90"], 2),
        (["IMG_20230405_1200", "IMG_20230406_1300"], ["IMG_20230405_1200", "IMG_20230406_1301"], 1),
        (["image_7", "image_50", "image_90"], ["image_7", "image_50", "image_91"], 0),
        ([f"video_mp4-{k}" for k in range(9)], [f"video_mp4-{k}" for k in range(30)], 0),
    ],
    ids=["frames", "timestamps", "common names", "numbered alike"],
)
def test_names_alone_show_a_copy_only_where_they_cannot_be_chance(tested, training, expected):
    ev = detector(labelled([exported(name, 0) for name in tested], 0), 1)
    found = ev.explain(train=labelled([exported(name, 1) for name in training], 1))
    assert found["leakage"]["by_name"] == expected
    assert "leakage_unchecked" in [note["code"] for note in found["notes"]]


def test_equal_boxes_bear_out_a_common_name_and_all_may_be_leaked():
    training = labelled([f"{number}" for number in range(40)], 0)
    found = detector(training[:10], 8).explain(train=training)
    assert (found["leakage"]["by_name"], found["leakage"]["without"]["recall"]) == (10, None)
    assert "Too little is left" in found.advice[0]["evidence"]


def sentences(rng, count):
    return [" ".join(f"w{k}" for k in rng.integers(0, 500, 20)) for _ in range(count)]


def test_texts_are_compared_by_their_words(cli):
    rng = np.random.default_rng(0)
    training, tested = sentences(rng, 200), sentences(rng, 50)
    tested[:4] = [training[9], training[8].upper() + "!", training[7] + " thanks", training[6][:50]]
    tested[4] = training[0] = "..."
    pl.DataFrame({"id": range(200), "truth": ["a", "b"] * 100, "body": training}).write_csv("train.csv")
    pl.DataFrame({"id": range(50), "truth": ["a", "b"] * 25, "pred": "a", "body": tested}).write_csv("test.csv")
    leakage = cli("classify", "test.csv", "--id", "id", "--text", "body", "--train", "train.csv", "--json").json[
        "leakage"
    ]
    assert [tuple(x.values()) for x in leakage["copies"]] == [(f"{k}", f"{9 - k}", "content") for k in range(3)]
    assert leakage["without"]["n"] == 47


def customers(rng, count):
    city = rng.integers(0, 30, count)
    return pl.DataFrame(
        {
            "truth": rng.integers(0, 2, count),
            "age": rng.integers(18, 80, count),
            "spent": rng.exponential(500, count).round(2),
            "visits": rng.integers(0, 200, count),
            **{name: [f"{name}{k}" for k in city] for name in ("city", "postcode", "branch")},
        }
    )


def test_rows_are_copies_only_where_chance_cannot_explain_it():
    rng = np.random.default_rng(0)
    training = customers(rng, 2000)
    tested = pl.concat([training[100:130], customers(rng, 270)]).with_columns(pred=1, split=pl.lit("test"))
    training, tested = training.with_columns(split=pl.lit("train")).with_row_index(), tested.with_row_index()
    leakage = hitmiss.classify(tested).explain(train=training)["leakage"]
    assert [x["train"] for x in leakage["copies"]] == [str(row) for row in range(100, 130)]
    coarse = hitmiss.classify(tested.drop("spent", "visits")).explain(train=training)["leakage"]
    assert coarse["images"] <= 3  # most of these rows do recur in training


def test_a_classifiers_ids_show_copies_unless_they_number_the_rows():
    rng = np.random.default_rng(0)
    everyone = pl.DataFrame({"id": [f"P{k}" for k in range(1000)], "truth": rng.integers(0, 3, 1000), "pred": 0})
    tested, training = everyone.sample(100, seed=0), everyone.sample(500, seed=1, shuffle=True)
    shared = len(set(tested["id"]) & set(training["id"]))
    assert hitmiss.classify(tested, ids="id").explain(train=training)["leakage"]["by_name"] == shared > 0
    assert hitmiss.classify(everyone[:100], ids="id").explain(train=everyone)["leakage"]["by_name"] == 0


def test_names_that_hold_the_class_do_not_bear_themselves_out():
    def table(step):
        rows = [(f"{name}_{number}", name, "cat") for name in ("cat", "dog") for number in range(0, 300, step)]
        return pl.DataFrame(rows, schema=["id", "truth", "pred"], orient="row")

    assert hitmiss.classify(table(5), ids="id").explain(train=table(3))["leakage"]["images"] == 0


def test_a_classifiers_images_are_compared(tmp_path):
    tables = []
    for side, seeds in {"test": [0, 1, 2, 3], "train": [7, 8, 9, 0]}.items():
        names = [entry["image_id"] for entry in saved(tmp_path / side, list(map(photo, seeds)), 0)]
        tables.append(pl.DataFrame({"id": names, "truth": list("abab"), "pred": list("abba")}))
    found = hitmiss.classify(tables[0], ids="id").explain(
        images=tmp_path / "test", train=tables[1], train_images=tmp_path / "train", embed="simple"
    )
    assert found["leakage"]["copies"] == [{"item": "img_0000", "train": "img_0003", "by": "picture"}]


@pytest.mark.parametrize(("addition", "least"), [("", 300), (" please", 285)])
def test_copies_are_found_among_texts_of_one_template(addition, least):
    rng, texts = np.random.default_rng(0), bookings(20_000)
    rows = rng.choice(len(texts), 300, replace=False).tolist()
    test = {
        "truth": rng.integers(2, size=300),
        "pred": rng.integers(2, size=300),
        "body": [texts[x] + addition for x in rows],
    }
    train = {"truth": rng.integers(2, size=len(texts)), "body": texts}
    leakage = hitmiss.classify(test, text="body").explain(train=train)["leakage"]
    assert sum(int(copy["train"]) == rows[int(copy["item"])] for copy in leakage["copies"]) >= least
