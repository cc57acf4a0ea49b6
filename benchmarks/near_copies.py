"""How the search for near copies grows with the training set, on made-up images and texts with planted copies.

python benchmarks/near_copies.py [--pictures N ...] [--texts N ...]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

import hitmiss

TESTED, PLANTED, SIDE = 1000, 300, 48


def picture(rng):
    """Blotches at two scales, under a sky that all of them share."""
    noise, sky = rng.standard_normal((SIDE, SIDE)), np.linspace(25, -25, SIDE)[:, None]
    return as_image(128 + sky + 300 * gaussian_filter(noise, 4) + 50 * gaussian_filter(noise, 1))


def as_image(values):
    return Image.fromarray(np.clip(values, 0, 255).astype(np.uint8))


def altered(rng, original):
    """Cropped by up to a fifth, anywhere; with noise; and half of the time mirrored."""
    side = SIDE * rng.uniform(0.8, 1)
    corner = rng.uniform(0, SIDE - side, 2)
    cropped = original.resize((SIDE, SIDE), Image.BILINEAR, (*corner, *corner + side))
    copy = as_image(np.asarray(cropped) + rng.normal(0, 2, (SIDE, SIDE)))
    return ImageOps.mirror(copy) if rng.random() < 0.5 else copy


def sentences(rng, count):
    words = np.array([f"w{rank}" for rank in range(20_000)], object)
    return [" ".join(row) for row in words[rng.zipf(1.2, (count, 15)) % len(words)].tolist()]


def table(rng, count, **columns):
    """The ids are random, so that no name gives a copy away."""
    ids = [rng.bytes(8).hex() for _ in range(count)]
    return pl.DataFrame({"id": ids, "truth": rng.choice(["a", "b"], count), "pred": "a", **columns})


def saved(folder, ids, pictures):
    folder.mkdir()
    for name, each in zip(ids, pictures, strict=True):
        each.save(folder / f"{name}.png")
    return folder


def report(what, evaluation, tested, training, **options):
    """The first test items are copies of the first training items."""
    start = time.process_time()
    copies = evaluation.explain(train=training, **options)["leakage"]["copies"]
    seconds = time.process_time() - start
    planted = dict(zip(tested["id"][:PLANTED], training["id"][:PLANTED], strict=True))
    right = sum(planted.get(copy["item"]) == copy["train"] for copy in copies)
    print(f"{len(training):>9,} {what}: {seconds:.1f} CPU s, {right} of {PLANTED} found, {len(copies) - right} false")


def among_images(rng, count, folder):
    tested, training, originals = table(rng, TESTED), table(rng, count), [picture(rng) for _ in range(count)]
    own = [altered(rng, each) for each in originals[:PLANTED]] + [picture(rng) for _ in range(TESTED - PLANTED)]
    images, train_images = saved(folder / "test", tested["id"], own), saved(folder / "train", training["id"], originals)
    evaluation = hitmiss.classify(tested, ids="id")
    report("images", evaluation, tested, training, images=images, train_images=train_images, embed="simple")


def among_texts(rng, count):
    texts = sentences(rng, count)
    own = [text + " thanks" for text in texts[:PLANTED]] + sentences(rng, TESTED - PLANTED)
    tested, training = table(rng, TESTED, body=own), table(rng, count, body=texts)
    report("texts", hitmiss.classify(tested, ids="id", text="body"), tested, training)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--texts", type=int, nargs="*", default=[100_000, 1_000_000])
    options, rng = parser.parse_args(), np.random.default_rng(0)
    for count in options.pictures:
        with tempfile.TemporaryDirectory() as folder:
            among_images(rng, count, Path(folder))
    for count in options.texts:
        among_texts(rng, count)


if __name__ == "__main__":
    main()
