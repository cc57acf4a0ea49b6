"""`hitmiss demo`: a confusion matrix, and the whole loop for a ball detector run on generated images."""

import os
import tempfile
from pathlib import Path

import numpy as np
from msgspec.structs import replace

import hitmiss
from hitmiss._api.classify import run_of_matrix
from hitmiss._api.detect import run_of_boxes
from hitmiss._api.runs import adjusted
from hitmiss._cli.demo_scenes import Photographs, find_balls, photograph
from hitmiss._cli.outputs import CommandResult, Outputs
from hitmiss._core.provenance import Provenance
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._options import Options
from hitmiss._picking.pick_outputs import picks_json
from hitmiss._picking.picks import pick_items
from hitmiss._report import outline
from hitmiss._report.blocks import Block, Heading, Lines
from hitmiss._report.pick_summary import of_picks
from hitmiss._report.sections import corrected_blocks
from hitmiss._results.frames import errors_frame
from hitmiss._results.results import Results, results_of

ANIMALS = ["Cat", "Dog", "Leopard", "Tiger", "Jaguar", "Puma"]
ANIMAL_CELLS = [
    [62, 2, 0, 0, 1, 0],
    [1, 50, 1, 0, 4, 0],
    [0, 2, 98, 4, 0, 0],
    [0, 0, 10, 78, 2, 0],
    [0, 1, 8, 0, 46, 0],
    [2, 0, 0, 1, 1, 42],
]
REPORT = "hitmiss-demo.html"
PICKS = 8


def ball_results(tested: Photographs, trained: Photographs, options: AnalysisOptions) -> Results:
    run = run_of_boxes(Options(truth=tested.truth, model=find_balls, images=tested.folder))
    run = adjusted(replace(run, provenance=Provenance("detect")), options)  # no report names the temporary folder
    return results_of(run, options.replace(train=trained.truth, train_images=trained.folder))


def verdicts_on(balls: Results, tested: Photographs) -> dict[str, list[str]]:
    """A false positive is the label's fault if it is none once every ball is labelled."""
    run = balls.run
    complete = hitmiss.detect(tested.every_ball, model=find_balls, images=tested.folder, class_map=run.wanted.renames)
    real = set(complete.at(run.named_threshold).errors()["error_id"])
    false_positives = errors_frame(run).filter(kind="FP")["error_id"].to_list()
    return {
        "error_id": false_positives,
        "verdict": ["model_wrong" if each in real else "label_wrong" for each in false_positives],
    }


def run_demo(given: Options, outputs: Outputs) -> CommandResult:
    """The options apply to the detector."""
    report = os.path.abspath(given.report or REPORT)
    embed = given.embed or "simple"  # unless a model is named, nothing is downloaded
    options = outputs.options.replace(report=report, title=given.title or "Demo: a ball detector", embed=embed)
    outputs = Outputs(options, outputs.command_line)
    matrix = run_of_matrix(Options(cells=ANIMAL_CELLS, classes=ANIMALS))
    animals = results_of(matrix, AnalysisOptions(explain=True, level=options.level))

    def blocks(with_notes: bool) -> list[Block]:
        return [
            Heading("Example 1: a classifier of six animals, from its confusion matrix"),
            *outline.of_evaluation(animals, with_notes),
            Heading("Example 2: a ball detector that looks for orange blobs, on generated images"),
            *outline.of_evaluation(balls, with_notes),
            Heading(f"Next, review the false positives ({Options.verdicts.flag})"),
            Lines(["The demo drew the images, so it knows which balls lack a label, and gives the verdicts itself."]),
            *corrected_blocks(reviewed),
            Heading("Last, pick what to label from new images (hitmiss pick)"),
            *of_picks(picks),
            Lines(["To see the errors and move the threshold, open the report."]),
        ]

    with tempfile.TemporaryDirectory(prefix="hitmiss-demo-") as folder:
        rng = np.random.default_rng(0)
        tested = photograph(Path(folder, "pitch"), rng, 200, dim_share=0.2, unlabelled_share=0.04)
        trained = photograph(Path(folder, "training"), rng, 100, dim_share=0.06)
        pool = photograph(Path(folder, "new"), rng, 50, dim_share=0.1, cones=0.1)
        balls = ball_results(tested, trained, options)
        verdicts = verdicts_on(balls, tested)
        reviewed = results_of(balls.run, AnalysisOptions(verdicts=verdicts, level=options.level))
        request = AnalysisOptions(pool=pool.pred, n=PICKS, pool_images=pool.folder, embed=embed, verdicts=verdicts)
        picks = pick_items(balls.run, request)
        document = {"animals": animals.document, "balls": balls.document, "reviewed": reviewed.document["corrected"]}
        text = outputs.text(document | {"picks": picks_json(picks)["picks"]}, blocks)
        outputs.write(balls)
    # The path has a line of its own, which is never wrapped.
    return outputs.result(text if options.json else f"{text}\n{report}", balls.document)
