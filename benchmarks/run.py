"""Every speed goal, measured in one run: `uv run --group bench benchmarks/run.py [SECTION...]`."""

import argparse
import compileall
import importlib.util
import json
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from instances import RULES, figures_of
from racing import Contender, Record, last_line, race

HERE = Path(__file__).resolve().parent
PYTHON, HITMISS = sys.executable, str(Path(sys.executable).with_name("hitmiss"))
RUST_PEERS = ("hotcoco", "ultrafast-pycocotools", "vernier")
OLDER_PEERS = ("faster-coco-eval", "pycocotools")


def script(name, *arguments, times_itself=True):
    return Contender([PYTHON, str(HERE / name), *map(str, arguments)], lambda x: last_line(x)["answer"], times_itself)


def output_of(name, *arguments):
    return subprocess.run([PYTHON, HERE / name, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def command(*arguments, answer=None):
    return Contender([HITMISS, *map(str, arguments)], answer)


def detect(folder, *options, rules="boxes", suffix=".json"):
    own = [f"--{name}={value}" for name, value in RULES[rules].keywords.items()]
    arguments = (folder / f"truth{suffix}", folder / f"pred{suffix}", *own, *options)
    return command("detect", *arguments, "--json", answer=lambda x: figures_of(json.loads(x)["summary"], rules))


def evaluators(libraries, folder, rules="boxes", times_itself=True):
    return {name: script("instances.py", name, rules, folder, times_itself=times_itself) for name in libraries}


def hotcoco_on(folder, rules="boxes"):
    return script("instances.py", "hotcoco", rules, folder, times_itself=False)


def baseline(code):
    """With the garbage collector set as the hitmiss command sets it."""
    return Contender([PYTHON, "-c", f"import gc; gc.set_threshold(100_000); {code}; gc.freeze()"])


def show(title, records: dict[str, Record]):
    print(f"\n{title}", *(f"  {name:24}{record}" for name, record in records.items()), sep="\n", flush=True)


def judge(claim, holds):
    print(f"  {'met   ' if holds else 'MISSED'} {claim}", flush=True)


def lead(records, goal, ours="hitmiss", among=None):
    """Against the fastest peer, which is returned."""
    peer = min(among or set(records) - {ours}, key=lambda name: records[name].median)
    ratio = records[peer].median / records[ours].median
    judge(f"{ours} is {ratio:.2f} times as fast as {peer} (goal: {goal})", ratio >= goal)
    return records[peer]


def within(records, ours, base, goal):
    ratio = records[ours].median / records[base].median
    judge(f"{ours} takes {ratio:.2f} times as long as {base} (goal: at most {goal})", ratio <= goal)


def grows(records, larger, smaller, goal):
    within(records, larger, smaller, goal)
    ratio = records[larger].megabytes / records[smaller].megabytes
    judge(f"and {ratio:.2f} times the memory (goal: at most {goal})", ratio <= goal)


def require_agreement(contenders):
    race(contenders, runs=0, tolerance=1e-9)


def figures(output):
    """From the command's JSON, what scores.py answers."""
    found = json.loads(output)
    if found["task"] == "binary":
        return [found["summary"][name] for name in ("roc_auc", "ap")]
    return [each[name] for name in ("precision", "recall", "f1", "support") for each in found["classes"].values()]


class Benchmarks:
    """Each public method is a section."""

    def __init__(self, folder: Path, runs: int):
        self.folder, self.runs = folder, runs

    def _workload(self, kind, size=None, generator="box_and_table_workloads.py"):
        folder = self.folder / (kind if size is None else f"{kind}-{size}")
        if not folder.exists():
            maker = [HERE / generator, kind] if size is None else [HERE / "sized_workloads.py", kind, str(size)]
            subprocess.run([PYTHON, *maker, unfinished := folder.with_suffix(".unfinished")], check=True)
            unfinished.rename(folder)
        return folder

    def _validation_set(self, name):
        return self._workload(name, generator="validation_sets.py")

    def _race(self, title, contenders, **settings):
        show(title, records := race(contenders, self.runs, **settings))
        return records

    def _from_files(self, folder, rules, peers, goal):
        """The library gives the summary, as the peers do. The command adds the rest of its JSON."""
        entrants = evaluators(("hitmiss", *peers), folder, rules, times_itself=False)
        entrants["the hitmiss command"] = detect(folder, rules=rules)
        records = self._race(f"{folder.name}: from the files to the summary, the whole process", entrants)
        for ours in ("hitmiss", "the hitmiss command"):
            lead(records, goal, ours, among=peers)
            is_leanest = all(records[ours].megabytes < records[peer].megabytes for peer in peers)
            judge("and needs less memory than any peer", is_leanest)

    def boxes(self):
        for kind in ("coco", "dense"):
            self._from_files(self._workload(kind), "boxes", RUST_PEERS, 2.5)

    def lists(self):
        for kind in ("coco", "dense"):
            entrants = evaluators(("hitmiss from lists", *RUST_PEERS[:2], "vernier from arrays"), self._workload(kind))
            lead(self._race(f"{kind}: from boxes in memory to the summary", entrants), 3, "hitmiss from lists")

    def older_peers(self):
        self._from_files(self._workload("coco"), "boxes", OLDER_PEERS, 2)

    def masks(self):
        self._from_files(self._workload("masks", generator="shape_workloads.py"), "masks", RUST_PEERS, 2)

    def keypoints(self):
        """vernier refuses predicted keypoints that have no box."""
        self._from_files(self._workload("keypoints", generator="shape_workloads.py"), "keypoints", RUST_PEERS[:2], 1.5)

    def rotated(self):
        self._from_files(self._validation_set("dota"), "rotated", ["hotcoco"], 1.5)

    def lvis(self):
        self._from_files(self._validation_set("lvis"), "lvis", RUST_PEERS[:2], 1.5)

    def cocoeval(self):
        entrants = evaluators(("hitmiss.COCOeval", "pycocotools"), self._workload("coco"))
        records = self._race("coco: evaluate, accumulate and summarize, from pycocotools' COCO objects", entrants)
        lead(records, 50, "hitmiss.COCOeval")

    def tenfold(self):
        entrants = {kind: Contender(detect(self._workload(kind)).command) for kind in ("coco", "coco10")}
        records = self._race("Ten times the images", entrants)
        grows(records, "coco10", "coco", 11)
        folder = self._workload("coco10")
        require_agreement({"hitmiss": detect(folder), "hotcoco": hotcoco_on(folder)})

    def batches(self):
        entrants = {x: script("batches.py", x, self._workload("coco")) for x in ("hitmiss", "ultrafast-pycocotools")}
        lead(self._race("coco: a batch of 16 images, with its counts", entrants), 1.2)

    def _binary(self):
        output_of("scores.py", "prepare", folder := self._workload("binary"))
        return folder

    def areas(self):
        plain, folder = ["scors", "rapidstats", "sklearn"], self._binary()
        names = ("hitmiss", *plain, "scors_sorted_once", "scors_by_hand")
        entrants = {name: script("scores.py", f"areas_{name}", folder) for name in names}
        records = self._race("binary: ROC AUC and AP from arrays", entrants, tolerance=1e-9)
        lead(records, 15, among=plain)
        judge("and needs no more memory than scors", records["hitmiss"].megabytes <= records["scors"].megabytes)
        entrants = {name: script("scores.py", f"areas_{name}", folder / "balanced") for name in names[:3]}
        lead(self._race("The same, with about half of the rows positive", entrants, tolerance=1e-9), 15)

    def labels(self):
        entrants = {x: script("scores.py", f"table_{x}", self._workload("multiclass")) for x in ("hitmiss", "sklearn")}
        lead(self._race("multiclass: the table by class, from integer arrays", entrants), 50)
        entrants = {x: script("scores.py", f"loop_{x}", "") for x in ("hitmiss", "summary", "sklearn")}
        records = self._race("100 labels a call: to_dict(); summary and per_class(); the report", entrants)
        for ours in ("hitmiss", "summary"):
            lead(records, 10, ours, among=["sklearn"])

    def tables(self):
        for kind, folder in (("binary", self._binary()), ("multiclass", self._workload("multiclass"))):
            path = folder / f"{kind}.csv"
            reading = baseline(f"import polars; polars.read_csv({str(path)!r})")
            records = self._race(
                f"{kind}.csv: the whole process", {"hitmiss": command("classify", path, "--json"), "polars": reading}
            )
            within(records, "hitmiss", "polars", 2.5)
            reference = script("scores.py", "areas_sklearn" if kind == "binary" else "table_sklearn", path.parent)
            require_agreement({"hitmiss": command("classify", path, "--json", answer=figures), "sklearn": reference})

    def start(self):
        entrants = {"--help": command("--help"), "counts": command("counts", "--tp", 500, "--fp", 300, "--fn", 200)}
        records = self._race("Starting", entrants | {"import numpy": baseline("import numpy")})
        for ours in entrants:
            within(records, ours, "import numpy", 2.5)

    def growth(self):
        """YOLO's boxes have no size in pixels, so only the three metrics of mAP that need none are checked."""

        def mean_aps(contender):
            return replace(contender, answer=lambda output: contender.answer(output)[:3])

        for kind, size in (("yolo", 5_000), ("classes", 1_200), ("crowded", 10_000)):
            entrants = {}
            for n in (size, 4 * size):
                folder = self._workload(kind, n)
                ours = detect(folder, suffix="" if kind == "yolo" else ".json")
                require_agreement({"hitmiss": mean_aps(ours), "hotcoco": mean_aps(hotcoco_on(folder))})
                entrants[f"{n:,}"] = Contender(ours.command)
            grows(self._race(f"{kind}: four times the size", entrants), f"{4 * size:,}", f"{size:,}", 6)

    def label_maps(self):
        folder = self.folder / "label-maps"
        if not folder.exists():
            output_of("label_maps.py", "make", "500", unfinished := folder.with_suffix(".unfinished"))
            unfinished.rename(folder)
        for form, goal in (("arrays", 2), ("png", 1)):
            entrants = {x: script("label_maps.py", x, form, folder) for x in ("hitmiss", "hotcoco", "vernier")}
            lead(self._race(f"500 label maps of 2048 by 1024, from {form}", entrants), goal)

    def explain(self):
        folder = self._workload("coco")
        records = self._race("coco: explaining", {"--explain": detect(folder, "--explain"), "without": detect(folder)})
        require_agreement({"hitmiss": detect(folder, "--explain"), "hotcoco": hotcoco_on(folder)})
        extra = records["--explain"].median - records["without"].median
        judge(f"--explain adds {extra:.2f} s (goal: at most 1)", extra <= 1)

    def resampling(self):
        self._workload("coco"), self._workload("binary")
        print(output_of("resampling.py", self.folder, f"--runs={min(self.runs, 3)}"), end="", flush=True)

    def report(self):
        coco, rows, pictures = self._workload("coco"), self._binary(), self._workload("images", 5_000)
        page = self.folder / "report.html"
        scores = command("classify", rows / "binary.parquet", "--json", "--report", page, answer=figures)
        with_images = detect(coco, "--report", page, "--images", pictures, "--embed", "simple")
        jobs = {
            "coco": (detect(coco, "--report", page), hotcoco_on(coco)),
            "10 million rows": (scores, script("scores.py", "areas_scors", rows, times_itself=False)),
            "coco with images": (with_images, hotcoco_on(coco)),
        }
        for name, (ours, peer) in jobs.items():
            records = self._race(
                f"The report of {name}", {"the report": ours, "a peer's summary": peer}, tolerance=1e-9
            )
            if ours is not with_images:
                judge("it is written in under 3 s", records["the report"].median < 3)
            size, most = page.stat().st_size / 1e6, 20 if ours is with_images else 5
            judge(f"it holds {size:.1f} MB (goal: under {most})", size < most)
            slowest = max(json.loads(output_of("slider.py", page)))
            judge(
                f"the slowest move of the slider or a filter takes {1000 * slowest:.0f} ms (goal: 50)", slowest <= 0.05
            )

    def lvis_report(self):
        for folder in map(self._validation_set, ("lvis50", "lvis")):
            reporting = detect(folder, "--intervals", "--report", self.folder / "report.html", rules="lvis")
            entrants = {"the report": reporting, "a peer's summary": hotcoco_on(folder, "lvis")}
            records = self._race(f"{folder.name}: --report --intervals", entrants)
            ours = records["the report"]
            judge(f"it takes {ours.median:.1f} s, and {ours.processor_seconds:.1f} CPU s (goal: 10)", ours.median <= 10)

    def cluster(self):
        print("\nParquet files on two workers")
        found = {}
        for rows in (20_000_000, 200_000_000):
            folder = self._workload("rows", rows)
            found[rows], exact = (last_line(output_of("cluster.py", folder, *x)) for x in ([], ["exact"]))
            seconds, bounds, megabytes = found[rows].values()
            judge(
                f"{rows:,} rows: {seconds:.1f} s, {megabytes:.0f} MB a worker (goal: at most 1 GB)",
                megabytes < 1e9 / 2**20,
            )
            for name, ends in bounds.items():
                gap, holds = ends["high"] - ends["low"], ends["low"] <= exact[name] <= ends["high"]
                judge(f"{name}: bounds {gap:.1e} apart, around the exact value (goal: 1e-4)", holds and gap <= 1e-4)
        growth = found[200_000_000]["seconds"] / found[20_000_000]["seconds"]
        judge(f"ten times the rows take {growth:.1f} times as long (goal: at most 12)", growth <= 12)


def main():
    sections = [name for name in vars(Benchmarks) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(sections)}; default: all")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--workloads", type=Path, default=Path(tempfile.gettempdir(), "hitmiss-workloads"))
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for every contender, since the hitmiss command sets it for itself
    # The installer compiled the peers' bytecode; an editable install has none yet.
    compileall.compile_dir(importlib.util.find_spec("hitmiss").submodule_search_locations[0], quiet=1)
    print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
    packages = (*RUST_PEERS, *OLDER_PEERS, "scikit-learn", "rapidstats", "scors", "polars", "numpy")
    print(", ".join(f"{name} {version(name)}" for name in packages))
    print(f"The median of {options.runs} runs (least to most), and the peak memory of the process")
    benchmarks = Benchmarks(options.workloads, options.runs)
    for section in options.sections or sections:
        getattr(benchmarks, section)()


if __name__ == "__main__":
    main()
