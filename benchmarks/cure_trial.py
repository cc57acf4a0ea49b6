"""A real detector is trained with gaps in its data. Does hitmiss name the gaps, and do its picks cure them?

    cure_trial.py FOLDER [--gaps dark,turned] [--embed NAME] [--seeds 3] [--keep DIR] [--model]

FOLDER holds YOLO `images` and `labels`, with a data.yaml beside it. Its images are dealt into a training set that
has none of the gaps, an unlabelled pool in which each is rare, and two test sets in which each is common. hitmiss sees
the first test set and the pool. Each way of choosing adds 60 labelled images; the detector is trained again, and
judged on the second test set. A gain is the rise in AP at an overlap of 0.5. `planted` knows which images have a gap.
So does `leak-free`, but like hitmiss it takes no near copy of a test image.

With --model, hitmiss runs the detector itself, and only the naming is tried; with `--gaps ""` it must then blame
neither light nor angle. --keep leaves each seed's files in DIR, with its detector in model.py. It needs what
small_detector.py does.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import yaml
from PIL import Image, ImageFilter

import hitmiss
from small_detector import SIDE, Detector, features, targets

SIZES = {"train": 200, "seen": 200, "final": 350, "pool": 500}
SHARE_OF_EACH_GAP = {"train": 0, "seen": 0.2, "final": 0.25, "pool": 0.06}
BUDGET, THRESHOLD = 60, 0.3
OF_THE_WAY = 0.8  # from the gain of random labels to that of the planted ones
MODEL = f"""import sys
from pathlib import Path

import torch

sys.path.append({str(Path(__file__).resolve().parent)!r})
from small_detector import Detector

here = Path(__file__).parent
detect = Detector((here / "names.txt").read_text().splitlines()).eval()
detect.load_state_dict(torch.load(here / "head.pt"))
"""


def dark(image, boxes, rng):
    pixels = np.asarray(image) * 0.06 + rng.normal(0, 1, (SIDE, SIDE, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), boxes


def turned(image, boxes, rng):
    return image.transpose(Image.ROTATE_90), boxes[:, [1, 2, 3, 0]] * [1, -1, 1, -1] + [0, SIDE, 0, SIDE]


def blurred(image, boxes, rng):
    return image.filter(ImageFilter.GaussianBlur(3)), boxes


GAPS = {  # how each is made, and the words that would name it
    "dark": (dark, r"dark|\blight|night"),
    "turned": (turned, r"\bturn|rotat|\bangle|sideways|\blying|horizontal"),
    "blurred": (blurred, "blur"),
}


def deal(folder, gaps, rng):
    """One image of each original, since augmented copies would leak."""
    originals = {re.split(r"_(jpg|png|JPG)\.rf", file.stem)[0]: file for file in sorted((folder / "images").iterdir())}
    files = iter(rng.permutation(list(originals.values())))
    for part, size in SIZES.items():
        size = int(size * min(1, len(originals) / sum(SIZES.values())))
        count = round(size * SHARE_OF_EACH_GAP[part])
        conditions = rng.permutation(gaps * count + [""] * (size - count * len(gaps)))
        for number, (gap, file) in enumerate(zip(conditions, files, strict=False)):
            rows = [line.split() for line in (folder / "labels" / f"{file.stem}.txt").read_text().splitlines()]
            rows = np.array([row for row in rows if len(row) == 5], float).reshape(-1, 5)
            boxes = SIDE * np.c_[rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2].clip(0, 1)
            image = Image.open(file).convert("RGB").resize((SIDE, SIDE))
            image, boxes = GAPS[gap][0](image, boxes, rng) if gap else (image, boxes)
            yield {
                "part": part,
                "name": f"{part}{number:04}",
                "gap": str(gap),
                "image": image,
                "boxes": boxes,
                "labels": rows[:, 0].astype(int),
                "features": features(image),
            }


def write(home, parts, names, model):
    (home / "names.txt").write_text("\n".join(names))
    (home / "gaps.json").write_text(
        json.dumps({item["name"]: item["gap"] for items in parts.values() for item in items})
    )
    (home / "model.py").write_text(MODEL)
    torch.save(model.state_dict(), home / "head.pt")
    for part in ("train", "seen", "pool"):
        for kind in ("images", "labels", "pred"):
            (home / part / kind).mkdir(parents=True, exist_ok=True)
        for item in parts[part]:
            item["image"].save(home / part / "images" / f"{item['name']}.png")
            found = model.detect(item["features"])
            sides = {
                "pred": ([names.index(name) for name in found["labels"]], found["boxes"], found["scores"]),
                "labels": (item["labels"], item["boxes"], [""] * len(item["boxes"])),
            }
            for kind, rows in sides.items():
                lines = (
                    " ".join(map(str, [label, *np.r_[(box[:2] + box[2:]) / 2, box[2:] - box[:2]] / SIDE, score]))
                    for label, box, score in zip(*rows, strict=False)
                )
                (home / part / kind / f"{item['name']}.txt").write_text("\n".join(line.strip() for line in lines))


def ask(command, home, line):
    done = subprocess.run([*command, *line.split(), "--json"], cwd=home, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"hitmiss {line} failed: {' '.join(done.stderr.split())[-200:]}")
    return json.loads(done.stdout)


def leaking(command, home):
    """The pool's images that are near copies of those in the first test set."""
    found = ask(
        command,
        home,
        f"detect pool/labels pool/pred --images pool/images --names names.txt --threshold {THRESHOLD} "
        "--train seen/labels --train-images seen/images --explain --embed simple",
    )
    return {copy["item"] for copy in found["leakage"]["copies"]}


def trial(options, names, home, seed):
    rng = np.random.default_rng(seed)
    items = list(deal(options.folder, options.gaps, rng))
    parts = {part: [item for item in items if item["part"] == part] for part in SIZES}

    def trained(added):
        torch.manual_seed(seed)
        examples = [
            (item["features"], targets(item["boxes"], item["labels"], len(names))) for item in parts["train"] + added
        ]
        return Detector(names).fit(examples, np.random.default_rng(seed))

    def quality(model):
        truth = [{"boxes": item["boxes"], "labels": [names[i] for i in item["labels"]]} for item in parts["final"]]
        return hitmiss.detect(truth, [model.detect(item["features"]) for item in parts["final"]]).summary["map_50"]

    model, pool = trained([]), parts["pool"]
    write(home, parts, names, model)
    embed = f"--embed {options.embed}" if options.embed else ""
    pred = "--model model.py:detect" if options.model else "seen/pred"
    result = ask(
        options.command,
        home,
        f"detect seen/labels {pred} --images seen/images --names names.txt --threshold {THRESHOLD} "
        f"--train train/labels --train-images train/images --explain --save run {embed}",
    )
    said = " ".join(" ".join([each["todo"], *each.get("details", [])]) for each in result["advice"][:4])
    named = [gap for gap in options.gaps or ("dark", "turned") if re.search(GAPS[gap][1], said, re.I)]
    right = {"named": len(named) / len(options.gaps) if options.gaps else float(not named)}
    if options.model:
        print(f"seed {seed}: named {named}", flush=True)
        return right
    picked = ask(options.command, home, f"pick run pool/pred --pool-images pool/images -n {BUDGET} {embed}")
    picks, leaks = {pick["item"] for pick in picked["picks"]}, leaking(options.command, home)
    gaps_first = sorted(pool, key=lambda item: not item["gap"])
    doubt = [(scores * (1 - scores)).sum() for scores in (model.detect(item["features"])["scores"] for item in pool)]
    choices = {
        "random": pool[:BUDGET],
        "uncertain": [pool[i] for i in np.argsort(doubt)[-BUDGET:]],
        "planted": gaps_first[:BUDGET],
        "leak-free": [item for item in gaps_first if item["name"] not in leaks][:BUDGET],
        "hitmiss": [item for item in pool if item["name"] in picks],
    }
    before = quality(model)
    gains = {way: quality(trained(added)) - before for way, added in choices.items()}

    def with_gaps(added):
        return "+".join(str(sum(item["gap"] == gap for item in added)) for gap in options.gaps)

    shown = (f"{way} {100 * gains[way]:+.1f} ({with_gaps(added)} with a gap)" for way, added in choices.items())
    print(f"seed {seed}: AP {100 * before:.1f}; named {named};", "; ".join(shown), flush=True)
    return gains | right


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--gaps", type=lambda text: [gap for gap in text.split(",") if gap], default="dark,turned", help=", ".join(GAPS)
    )
    parser.add_argument("--command", type=shlex.split, default="hitmiss")
    parser.add_argument("--embed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--model", action="store_true")
    options = parser.parse_args()
    if "/" in options.command[0]:
        options.command[0] = str(Path(options.command[0]).absolute())
    names = yaml.safe_load((options.folder.parent / "data.yaml").read_text())["names"]
    with tempfile.TemporaryDirectory() as scratch:
        homes = [(options.keep or Path(scratch)) / str(seed) for seed in range(options.seeds)]
        for home in homes:
            home.mkdir(parents=True, exist_ok=True)
        trials = [trial(options, names, home, seed) for seed, home in enumerate(homes)]
    mean = {key: np.mean([each[key] for each in trials]) for key in trials[0]}
    named = mean.pop("named")
    print(f"{named:.0%} named rightly", *(f"{way} {100 * gain:+.1f}" for way, gain in mean.items()), sep="; ")
    cures = not mean or mean["hitmiss"] >= max(
        mean["random"] + OF_THE_WAY * (mean["planted"] - mean["random"]), mean["uncertain"]
    )
    sys.exit(not (cures and named > 0.8))


if __name__ == "__main__":
    main()
