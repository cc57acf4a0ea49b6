"""Times the work on images, with the default embedding model on disk.

    python benchmarks/image_work.py DATA/ppe-yolo --command hitmiss --command "other/bin/hitmiss" [--pool 400]

Each command starts with an empty cache. The pool's images are cut from the training images, and scored at random.
"""

import argparse
import json
import os
import shlex
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from racing import Contender, Record, run_once

BOXES_AN_IMAGE = 4
CLASSES = range(1, 7)  # as ppe-yolo's model numbers them


def write_pool(source: Path, folder: Path, size: int) -> None:
    """Each image is a part of its source, so that hardly any is a near copy of another."""
    rng, sources = np.random.default_rng(0), sorted(source.iterdir())
    (folder / "images").mkdir(parents=True), (folder / "pred").mkdir()
    for number in range(size):
        with Image.open(sources[number % len(sources)]) as image:
            corner = rng.uniform(0, 0.4, 2) * image.size
            image.crop((*corner, *(corner + 0.6 * np.array(image.size)))).save(folder / f"images/{number}.jpg")
        boxes = [
            (rng.choice(CLASSES), *rng.uniform(0.2, 0.8, 2), *rng.uniform(0.1, 0.3, 2), rng.random())
            for _ in range(BOXES_AN_IMAGE)
        ]
        np.savetxt(folder / f"pred/{number}.txt", boxes, "%d" + 5 * " %.4f")


def timed(title: str, *command: object) -> None:
    record = Record()
    run_once(Contender(list(map(str, command)), lambda output: [json.loads(output).get("summary", {})]), record)
    counts = {name: value for name, value in record.answer[0].items() if name in ("tp", "fp", "fn")}
    print(f"  {title:28}{record}; {record.processor_seconds:.1f} CPU s", counts or "", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--command", type=shlex.split, action="append", required=True)
    parser.add_argument("--pool", type=int, nargs="*", default=[400], help="the sizes of the pools to pick from")
    options = parser.parse_args()
    os.chdir(options.data)
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))  # it would follow the emptied cache
    evaluation = json.loads(Path("advice.json").read_text())["args"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for size in options.pool:
            write_pool(Path("train/images"), scratch / str(size), size)
        for place, command in enumerate(options.command):
            print(shlex.join(command), flush=True)
            os.environ["XDG_CACHE_HOME"], saved = str(scratch / f"cache-{place}"), scratch / f"{place}.hitmiss"
            outputs = ("--report", scratch / "report.html", "--save", saved, "--json")
            for title in ("--explain --report", "again, with cached vectors"):
                timed(title, *command, *evaluation, "--explain", *outputs)
            for size in options.pool:
                pool = (scratch / str(size) / "pred", "--pool-images", scratch / str(size) / "images")
                timed(f"pick from {size:,} images", *command, "pick", saved, *pool, "-n", 60, "--json")


if __name__ == "__main__":
    main()
