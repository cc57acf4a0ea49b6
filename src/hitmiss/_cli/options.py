"""The commands and their options. An option has the name of the keyword or the field that it sets."""

import argparse
import math
from collections.abc import Callable
from typing import Any, NoReturn

from hitmiss._core.choices import BOX_FORMATS, PROTOCOLS, SHAPES
from hitmiss._core.messages import InputError, suggest
from hitmiss._version import __version__


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any):
        # An abbreviation that works today would break when a later release adds an option.
        super().__init__(**settings, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        self.input_names: list[str] = []
        self.option_names = ["--help"]

    def add_input(self, name: str, placeholder: str, meaning: str, **more: Any) -> None:
        """Add a positional argument."""
        self.add_argument(name, metavar=placeholder, help=meaning, **more)
        self.input_names.append(placeholder)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


class Section:
    """A titled group of options. One with no placeholder is a switch."""

    def __init__(self, parser: Parser, title: str):
        self.parser = parser
        self.group = parser.add_argument_group(title)

    def __call__(
        self, usage: str, meaning: str, kind: Callable[[str], object] | tuple[str, ...] = str, **more: Any
    ) -> None:
        name, _, placeholder = usage.partition(" ")
        self.parser.option_names.append(name)
        if isinstance(kind, tuple):
            self.group.add_argument(name, help=meaning, choices=kind, **more)
        elif placeholder:
            self.group.add_argument(name, help=meaning, metavar=placeholder, type=kind, **more)
        else:
            self.group.add_argument(name, help=meaning, action="store_true")


def number(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(text)
    return int(text) if text.isdecimal() else value


def threshold(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def target(text: str) -> dict[str, float]:
    name, _, value = text.rpartition("=")
    return {name or "*": float(value)}


def cost(text: str) -> dict[str, float | str]:
    name, _, value = text.rpartition("=")
    try:
        return {name or "*": number(value)}
    except ValueError:
        return {name or "*": value}  # a column's name


class ValueByClass(argparse.Action):
    """Gathers the values of a repeated option in one dict by class, where "*" stands for a bare value."""

    def __call__(self, parser: object, given: argparse.Namespace, values: Any, option: str | None = None) -> None:
        setattr(given, self.dest, getattr(given, self.dest, {}) | values)


def counts_options(parser: Parser) -> None:
    add = Section(parser, "counts")
    add("--tp N", "true positives (hits)", number, required=True)
    add("--fp N", "false positives (false alarms)", number, required=True)
    add("--fn N", "false negatives (misses)", number, required=True)
    add("--tn N", "true negatives, if they are known", number)


def matrix_options(parser: Parser) -> None:
    parser.add_input("cells", "FILE", "CSV, Excel, Markdown or a tool's printout; - for standard input")
    add = Section(parser, "matrix")
    add("--rows", "what the rows hold (default: as the headings say, or else truth)", ("truth", "pred"))


def classify_options(parser: Parser) -> None:
    parser.add_input("file", "FILE", "a table, - for standard input, or a quoted glob of Parquet files")
    parser.add_input("pred_file", "PRED_FILE", "the predictions, if they are in a table of their own", nargs="?")
    add = Section(parser, "columns")
    add("--truth COL", "true labels (default: truth, or a usual synonym)")
    add(
        "--pred COL", "predicted labels (default: pred, or a usual synonym); repeat for several models", action="append"
    )
    add("--score COL", "the positive class's score (default: score, or a synonym); repeat likewise", action="append")
    add("--score-prefix P", 'a score column for each class (default: score_); "" for columns named after the classes')
    add("--confidence COL", "the score of whichever class was predicted")
    add("--weight COL", "a sample weight for each row")
    add("--strata COL", "the rows were sampled within these strata; goes with --weight")
    add("--id COL", "names each item in error lists, joins and merges")
    add = Section(parser, "task")
    add("--classes A,B,C", "fix the classes and their order")
    add("--positive LABEL", "the positive class of a binary task")
    add("--logits", "the scores are logits: apply the sigmoid or the softmax first")
    add("--top-k K", "add top-k accuracy", int)
    add("--max-fpr F", "add the partial ROC AUC, up to this false-positive rate", float)
    add("--lower-is-positive", "the score is a marker that falls: a prediction counts when score <= T")
    add("--drop-missing", "leave out the rows that lack a label or a score")
    add("--ignore-case", "join labels that differ only by letter case, even where both sides use both")
    add("--multilabel", "an item may have several labels")
    add("--truth-prefix P", "with --multilabel: the 0/1 columns of the truth")
    add("--pred-prefix P", "with --multilabel: the 0/1 columns of the predictions")
    add("--label-separator S", "with --multilabel: the separator between the labels in a cell")
    add = scale_options(parser)
    add("--keep-rows N", "for a glob: above this many rows, keep only a summary (default: 10000000)", int)


def detect_options(parser: Parser) -> None:
    parser.add_input("truth", "TRUTH", "the ground truth: a file, a folder, or a quoted glob of shards")
    parser.add_input("pred", "PRED", "the predictions, in any of the same forms")
    add = Section(parser, "matching")
    add("--shape", "what is compared (default: box, unless neither side holds upright boxes)", SHAPES)
    add("--protocol", "the rules of matching and average precision (default: coco; lvis for its truth)", PROTOCOLS)
    add("--iou X", "the intersection over union that a true positive needs (default: 0.5)", float)
    add("--max-dets N", "the cap on predictions per image and class (default: 100; keypoints 20; LVIS 300)", int)
    add("--sigmas A,B,...", "of each keypoint (default: the data set's own, or else COCO's for 17 points)")
    add("--image-labels FILE", "Open Images: the classes verified as present or absent in each image")
    add("--hierarchy FILE", "Open Images: the JSON tree of classes")
    add = Section(parser, "reading")
    add("--truth-format NAME", "coco, yolo, voc, csv, text and others (default: inferred from the files)")
    add("--pred-format NAME", "the same for the predictions")
    add("--truth-box-format", "the coordinates of the truth's bounding boxes", BOX_FORMATS)
    add("--pred-box-format", "the coordinates of the predicted bounding boxes", BOX_FORMATS)
    add("--pred-relative", "the predicted coordinates are normalised: fractions of the image's size")
    add("--pred-score-column", "in text files: the score stands before or after the box", ("first", "last"))
    add("--class-offset N", "added to each predicted class number", int)
    add("--names FILE", "names for class numbers: a YOLO data.yaml, JSON, or one name a line")
    add("--truth-names FILE", "names for the truth's class numbers, where the model has another list")
    add("--split NAME", "the split of a data.yaml or NDJSON truth (default: val), or a CVAT project's subset")
    add("--only-images FILE|predicted|all", "evaluate the images listed, those with any prediction, or all")
    scale_options(parser)


def segment_options(parser: Parser) -> None:
    parser.add_input("truth", "TRUTH", "the true label maps: a folder of image, NIfTI or .npy files, or a quoted glob")
    parser.add_input("pred", "PRED", "the predicted label maps, under the same names")
    add = Section(parser, "reading")
    add("--ignore V", "the value of unlabelled pixels, or several with commas (default: a 255 that only the truth has)")
    add("--names FILE", "names for the values: one a line, JSON, or for colours a CSV of name,r,g,b")
    add("--truth-names FILE", "names for the truth's values, where the model numbers its classes otherwise")
    add("--class-offset N", "added to each predicted value", int)
    add("--only-images FILE|predicted", "evaluate the images listed, or those that have a prediction")
    scale_options(parser)


def scale_options(parser: Parser) -> Section:
    add = Section(parser, "many files (needs the dask extra)")
    add("--scheduler ADDRESS|local", "use this Dask cluster, or start one on loopback")
    return add


def show_options(parser: Parser) -> None:
    parser.add_input("saved", "SAVED", "a file that --save wrote")


def merge_options(parser: Parser) -> None:
    parser.add_input("saved", "SAVED", "the files that --save wrote, one for each part", nargs="+")


def compare_options(parser: Parser) -> None:
    parser.add_input("old", "SAVED_OLD", "the baseline model's saved evaluation")
    parser.add_input("new", "SAVED_NEW", "the new model's saved evaluation, of the same items; or several", nargs="+")


def pick_options(parser: Parser) -> None:
    parser.add_input("saved", "SAVED", "a file that --save wrote")
    parser.add_input("pool", "POOL", "the same model's predictions on unlabelled items, in any format for predictions")
    add = Section(parser, "what to pick")
    add("-n N", "the number of items to pick", int, required=True)
    add("--cost-fp C", "the cost of a false positive; with --cost-fn, shares the picks out by cost", number)
    add("--cost-fn C", "the cost of a false negative (a miss)", number)
    add("--verdicts FILE", "reviewed errors: those whose label is wrong attract no picks")
    add("--threshold T", "take the errors at this threshold (default: the saved one)", threshold)
    add("--seed N", "the seed for sampling a large test set (default: 0)", int)
    add = Section(parser, "comparing the pool with the errors")
    add("--id COL", "names each item, in the pool and in the saved evaluation")
    add("--text COL", "holds each item's text, in the pool and in the saved evaluation")
    add("--pool-images DIR", "the folder of the pool's images")
    add("--images DIR", "the folder of the test images (default: the saved one)")
    add("--embed MODEL", "the embedding model, or its folder; simple for colour and shape")
    add("--names FILE", "names for a detector's class numbers (default: the saved ones)")
    add("--encoding NAME", "the text encoding of the pool")
    add = Section(parser, "output")
    add("--out FILE", "write the picks as a table or, for detection, as COCO .json with draft labels")
    add("--report FILE.html", "write a page that shows each pick beside the error that it resembles")
    add("--json", "print JSON instead of a summary")
    add("--markdown", "print Markdown")


def shared_options(parser: Parser) -> None:
    add = Section(parser, "what counts")
    add("--threshold T", "a prediction counts when score >= T; or a JSON file of thresholds by class", threshold)
    add("--class-map FILE", "a two-column table that renames or merges classes")
    add("--only A,B", "show and average only these classes; for a detector, keep only their boxes")
    add("--exclude A,B", "drop these classes")
    add("--zero-division 0|1", "replace 0/0 by this (default: leave it undefined)", int, choices=(0, 1))
    add("--encoding NAME", "the text encoding of the input files")
    add = Section(parser, "confidence intervals")
    add("--intervals", "add the confidence intervals that need resampling or a pass over the scores")
    add("--level L", "the confidence level (default: 0.95)", float)
    add("--seed N", "the seed of the bootstrap (default: 0)", int)
    add("--group COL", "items that are not independent, such as one patient's; for detection a column of --meta")
    add("--calibration", "add the reliability table; for detection, precision by score")
    add = Section(parser, "choosing a threshold")
    each = {"action": ValueByClass}
    add("--target-recall R", "the threshold that keeps this recall (sensitivity) on new data", target, **each)
    add("--target-precision P", "the threshold that keeps this precision on new data", target, **each)
    add("--target-specificity S", "the threshold that keeps this specificity on new data", target, **each)
    add("--target-fp-per-image N", "the threshold that keeps a detector's FP per image this low", target, **each)
    add("--cost-fp C", "the cost of a false positive, or a column of them; gives the cheapest threshold", cost, **each)
    add("--cost-fn C", "the same for a false negative. Any target or cost may be CLASS=VALUE, repeated", cost, **each)
    add("--cost-matrix FILE", "a cost for each true (row) and predicted class; adds their total")
    add("--budget N", "the lowest threshold that flags at most N items, and their lift", number)
    add("--best-f1", "the threshold with the highest F1")
    add("--best-youden", "the threshold with the highest Youden's J: sensitivity + specificity - 1")
    add("--prevalence P", "the precision and NPV to expect where this share of items is positive", float)
    add("--save-thresholds FILE", "write the chosen threshold of each class")
    add = Section(parser, "error analysis")
    add("--explain", "the causes of the errors, and what to do about them")
    add("--by COL", "slice by a column (repeatable)", action="append")
    add("--folds COL", "the cross-validation fold: adds each figure's mean and standard deviation")
    add("--meta FILE", "more columns, with a row for each image or id")
    add("--images DIR", "the folder of images: gives sizes, lighting, crops and look-alikes")
    add("--train TRUTH", "the training labels, to tell what they under-represent")
    add("--train-images DIR", "the folder of training images")
    add("--embed MODEL", "the model, or its folder, that compares and names crops; simple for colour and shape")
    add("--nouns FILE", "more names for what a false positive may be, one a line")
    add("--text COL", "the column that holds each item's text: shown with its errors, and used to group them")
    add("--keep-columns A,B", "columns of the items to show with their errors, in --errors and the report")
    add("--errors FILE", "write every false positive and false negative as a table")
    add("--review FILE", "write the items to review, as a table or, for detection, COCO .json")
    add = Section(parser, "labels")
    add("--label-issues FILE", "write the errors that may be the labels' fault, the most suspect first")
    add("--verdicts FILE", "rows of --errors with a column verdict: adds the corrected metrics")
    add("--fixed-labels PATH", "with --verdicts: write a copy of the truth with the wrong labels fixed")
    add = Section(parser, "output")
    add("--json", "print JSON instead of tables")
    add("--full", "print every table, not the short form")
    add("--markdown", "print Markdown instead of tables")
    add("--require RULE", 'exit with 1 unless, say, "recall >= 0.9" (repeatable)', action="append")
    add("--report FILE.html", "write one HTML file that opens offline")
    add("--report-size MB", "the report's largest size, which pictures fill; default 20", float)
    add("--title TEXT", "the report's title; default: the names of the input files")
    add("--plots DIR", "write each chart as PNG and SVG")
    add("--save FILE", "keep the evaluation, for show, merge and compare")


COMMANDS = {
    "counts": ("four counts, or three", counts_options),
    "matrix": ("a confusion matrix", matrix_options),
    "classify": ("a classifier, from one table or two", classify_options),
    "detect": ("an object detector's bounding boxes, from files or folders", detect_options),
    "segment": ("semantic segmentation: label maps, from two folders", segment_options),
    "show": ("a saved evaluation", show_options),
    "merge": ("saved parts of one evaluation, as a whole", merge_options),
    "compare": ("two or more saved models on the same items", compare_options),
    "pick": ("which unlabelled items to label next", pick_options),
    "demo": ("the built-in examples", lambda parser: None),
}


def parse(arguments: list[str]) -> dict[str, Any]:
    """Only the options that were given, so that each default is defined once, in Python."""
    parser = Parser(prog="hitmiss", description="Evaluate classifiers and object detectors.")
    parser.add_argument("--version", action="version", version=f"hitmiss {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")
    known: list[str] = []
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        subject, add_options = COMMANDS[name]
        command = commands.add_parser(name, help=subject, description=f"Evaluate {subject}.")
        if name in arguments[:1]:
            add_options(command)
            if name != "pick":  # it makes no evaluation
                shared_options(command)
            command.usage = " ".join(["%(prog)s", *command.input_names, "[options]"])
            known = command.option_names
    options, unknown = parser.parse_known_args(arguments or ["--help"])
    if unknown:
        near = suggest(unknown[0].partition("=")[0], known) if unknown[0].startswith("-") else ""
        remedy = near if near.startswith("Did") else f"See hitmiss {options.command} --help."
        raise InputError(f"hitmiss {options.command} does not take {unknown[0]!r}. {remedy}")
    return vars(options)
