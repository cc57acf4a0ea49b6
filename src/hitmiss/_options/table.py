"""Every command and every option. The parser, `--help`, Python's keywords, what is saved, the guard against
overwriting and the command that a report shows all follow from this table.

A row is named after its Python keyword. Saved files hold those names, so a row that is saved keeps its name.
"""

import math
from typing import Any, NamedTuple

from hitmiss._options.option import Option, OptionValues, Reads, Role, Section, flags_in

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
PROTOCOLS = ("coco", "voc2007", "voc2010", "lvis", "openimages")
SHAPES = ("box", "mask", "keypoints", "rotated")

# The commands, by what their input can have.
ANY_TASK = frozenset({"show", "merge"})
WITH_BOXES = ANY_TASK | {"detect", "demo"}
SPANS = {"spans"}
WITH_IMAGES = WITH_BOXES | {"classify"}
WITH_SCORES = WITH_IMAGES | SPANS
WITH_ITEMS = WITH_SCORES | {"segment"}
WITH_CLASSES = WITH_ITEMS | {"matrix"}
EVALUATING = WITH_CLASSES | {"counts"}
WITH_TN = ANY_TASK | {"classify"}
COMPARE, PICK = {"compare"}, {"pick"}
PLAN, SAMPLE = {"plan"}, {"sample"}

INPUT = Section("", Role.READING)
SAVED_INPUT = Section("", Role.RUNNING)
COUNTS = Section("counts", Role.RUNNING, {"counts"})
COLUMNS = Section("columns", Role.READING, {"classify"})
OUTPUT_COLUMNS = Section(COLUMNS.title, Role.READING, {"classify"} | SAMPLE)  # the model's
TASK = Section("task", Role.READING, {"classify"})
OUTPUTS = Section(TASK.title, Role.READING, {"classify"} | SAMPLE)  # what the model's outputs mean
MATCHING = Section("matching", Role.READING, {"detect"})
READING = Section("reading", Role.READING, {"detect"})
SCALE = Section("many files (needs the dask extra)", Role.RUNNING, {"classify", "detect", "segment"})
MODEL = Section("running the model", Role.ANALYSIS, ANY_TASK | {"classify", "detect"} | PICK)
PLANNING = Section("what to measure", Role.RUNNING, PLAN)
PICKING = Section("what to pick", Role.RUNNING, PICK)
THRESHOLD = Section("what counts", Role.RUNNING, WITH_SCORES | COMPARE | PICK | SAMPLE)
CLASSES = Section("what counts", Role.READING, WITH_CLASSES | COMPARE)
ITEMS = Section("about the items", Role.READING, WITH_ITEMS | COMPARE)
INTERVALS = Section("confidence intervals", Role.ANALYSIS, EVALUATING | COMPARE)
TARGETS = Section("targets and costs", Role.ANALYSIS, WITH_SCORES)
ERRORS = Section("error analysis", Role.ANALYSIS, WITH_SCORES)
GATES = Section("output", Role.ANALYSIS, EVALUATING | COMPARE)
PRINTING = Section("output", Role.PRINTING, EVALUATING | COMPARE | PICK | PLAN | SAMPLE)
FILES = Section("files to write", Role.WRITING, EVALUATING | COMPARE)


def number(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        raise ValueError(text)
    return int(text) if text.isdecimal() else value


def number_or_path(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def target(text: str) -> dict[str, float]:
    """Parses VALUE or CLASS=VALUE into a dict, where "*" stands for all classes."""
    name, _, value = text.rpartition("=")
    return {name or "*": float(value)}


def cost(text: str) -> dict[str, float | str]:
    name, _, value = text.rpartition("=")
    try:
        return {name or "*": number(value)}
    except ValueError:
        return {name or "*": value}  # a column's name


class Options(OptionValues):
    """`Any` marks a value that Python may give in several forms, such as a column's name or an array."""

    # fmt: off
    truth = Option[Any](INPUT, reads=Reads.LABELS)
    pred = Option[Any](INPUT, reads=Reads.LABELS)
    cells = Option[Any](INPUT, reads=Reads.FILE)
    saved = Option[list[str]](SAVED_INPUT, reads=Reads.FILE)
    pool = Option[Any](SAVED_INPUT, reads=Reads.LABELS)

    tp = Option[float](COUNTS, "--tp N", "true positives (hits)", number, required=COUNTS.commands)
    fp = Option[float](COUNTS, "--fp N", "false positives", number, required=COUNTS.commands)
    fn = Option[float](COUNTS, "--fn N", "false negatives (misses)", number, required=COUNTS.commands)
    tn = Option[float | None](COUNTS, "--tn N", "true negatives, if they are known", number, python="from_matrix()")

    truth_column = Option[str | None](COLUMNS, "--truth COL", "true labels (default: truth, or a usual synonym)",
        python='columns={"truth": {}}', commands={"classify"} | SPANS)
    pred_column = Option[Any](OUTPUT_COLUMNS, "--pred COL",
        "predicted labels (default: pred, or a usual synonym); repeat for several models", gather=list,
        python='columns={"pred": {}}', commands={"classify"} | SAMPLE | SPANS)
    scores = Option[Any](OUTPUT_COLUMNS, "--score COL",
        "the positive class's score (default: score, or a synonym); repeat likewise", gather=list)
    score_prefix = Option[str | None](OUTPUT_COLUMNS, "--score-prefix P",
        'a score column for each class (default: score_); "" for columns named after the classes',
        python='columns={"score_prefix": {}}')
    confidences = Option[Any](OUTPUT_COLUMNS, "--confidence COL", "the score of whichever class was predicted")
    weights = Option[Any](COLUMNS, "--weight COL", "a sample weight for each row")
    strata = Option[Any](COLUMNS, "--strata COL",
        "the rows were sampled within these strata; goes with --weight or --partial-labels")
    ids = Option[Any](COLUMNS, "--id COL", "names each item", commands={"classify", "pick", "sample"} | SPANS)
    truth_prefix = Option[str | None](COLUMNS, "--truth-prefix P", "with --multilabel: the 0/1 columns of the truth",
        python='columns={"truth_prefix": {}}')
    pred_prefix = Option[str | None](COLUMNS, "--pred-prefix P",
        "with --multilabel: the 0/1 columns of the predictions", python='columns={"pred_prefix": {}}')
    label_separator = Option[str | None](COLUMNS, "--label-separator S",
        "with --multilabel: what parts the labels in a cell", python='columns={"label_separator": {}}')

    classes = Option[Any](OUTPUTS, "--classes A,B,C", "fix the classes and their order")
    positive = Option[Any](OUTPUTS, "--positive LABEL", "the positive class of a binary task")
    logits = Option[bool](OUTPUTS, "--logits", "the scores are logits: apply the sigmoid or the softmax first")
    top_k = Option[int | None](TASK, "--top-k K", "add top-k accuracy", int)
    max_fpr = Option[float | None](TASK, "--max-fpr F", "add the partial ROC AUC, up to this false-positive rate",
        float)
    lower_is_positive = Option[bool](OUTPUTS, "--lower-is-positive", "a prediction counts when score <= T")
    drop_missing = Option[bool](TASK, "--drop-missing", "leave out the rows that lack a label or a score")
    partial_labels = Option[bool](TASK, "--partial-labels",
        "only some rows have a label: estimate the metrics of all rows from those")
    ignore_case = Option[bool](TASK, "--ignore-case",
        "join labels that differ only by letter case, even where both sides use both")
    multilabel = Option[bool](TASK, "--multilabel", "an item may have several labels")

    shape = Option[str | None](MATCHING, "--shape",
        "what is compared (default: box, unless neither side holds upright boxes)", choices=SHAPES)
    protocol = Option[str | None](MATCHING, "--protocol",
        "the rules of matching and average precision (default: coco; lvis for its truth)", choices=PROTOCOLS)
    iou = Option[float](MATCHING, "--iou X", "the overlap that a true positive needs", float, default=0.5)
    max_dets = Option[int | None](MATCHING, "--max-dets N",
        "the cap on predictions per image and class (default: 100; keypoints 20; LVIS 300)", int)
    sigmas = Option[Any](MATCHING, "--sigmas A,B,...", "of each keypoint (default: the data set's own, or COCO's)")
    image_labels = Option[Any](MATCHING, "--image-labels FILE", "Open Images: the classes verified in each image",
        reads=Reads.FILE)
    hierarchy = Option[Any](MATCHING, "--hierarchy FILE", "Open Images: the JSON tree of classes", reads=Reads.FILE)
    match = Option[str | None](MATCHING, "--match",
        "a true positive needs both ends of a true span, or any overlap (default: exact)",
        choices=("exact", "overlap"), commands=SPANS)

    rows = Option[str | None](READING, "--rows", "what the rows hold (default: as the headings say, or else truth)",
        choices=("truth", "pred"), commands={"matrix"})
    truth_format = Option[str | None](READING, "--truth-format NAME",
        "coco, yolo, voc, csv, text and others (default: inferred from the files)")
    pred_format = Option[str | None](READING, "--pred-format NAME", "the same for the predictions")
    box_format = Option[str | None](READING, choices=BOX_FORMATS)
    truth_box_format = Option[str | None](READING, "--truth-box-format", "the coordinates of the true bounding boxes",
        choices=BOX_FORMATS)
    pred_box_format = Option[str | None](READING, "--pred-box-format",
        "the coordinates of the predicted bounding boxes", choices=BOX_FORMATS)
    pred_relative = Option[bool](READING, "--pred-relative",
        "the predicted coordinates are normalised: fractions of the image's size")
    pred_score_column = Option[str | None](READING, "--pred-score-column",
        "in text files: the score stands before or after the box", choices=("first", "last"))
    ignore = Option[Any](READING, "--ignore V",
        "the value of unlabelled pixels, or several with commas (default: a 255 that only the truth has)",
        commands={"segment"})
    class_offset = Option[int | None](READING, "--class-offset N", "added to each predicted class number", int,
        commands={"detect", "segment"})
    names = Option[Any](READING, "--names FILE",
        "names for class numbers: a YOLO data.yaml, JSON or one a line; for colours, a CSV of name,r,g,b",
        commands={"detect", "segment", "pick"} | SPANS, reads=Reads.FILE)
    truth_names = Option[Any](READING, "--truth-names FILE",
        "names for the truth's class numbers, where the model has another list", commands={"detect", "segment"},
        reads=Reads.FILE)
    split = Option[str | None](READING, "--split NAME",
        "the split of a data.yaml or NDJSON truth (default: val), or a CVAT project's subset")
    only_images = Option[Any](READING, "--only-images FILE|predicted|all",
        "evaluate the images listed, those with any prediction, or all", commands={"detect", "segment"},
        reads=Reads.FILE)
    encoding = Option[str | None](READING, "--encoding NAME", "the text encoding of the input files",
        commands=WITH_CLASSES | COMPARE | PICK | SAMPLE)

    scheduler = Option[Any](SCALE, "--scheduler ADDRESS|local", "use this Dask cluster, or start one on loopback")
    keep_rows = Option[int](SCALE, "--keep-rows N", "for a glob: above this many rows, keep only a summary", int,
        default=10_000_000, commands={"classify"})

    model = Option[Any](MODEL, "--model SPEC",
        "run it on the images: Ultralytics' weights, a Hugging Face model's name or folder, or FILE.py:NAME or "
        "MODULE:NAME for a function. With --explain, probes then find why it misses", reads=Reads.FILE)
    robustness = Option[bool](MODEL, "--robustness",
        "darken, turn, blur, shrink and partly hide the images by steps, and measure recall at each",
        commands=WITH_IMAGES)
    save_predictions = Option[Any](Section(MODEL.title, Role.WRITING, {"classify", "detect"} | PICK),
        "--save-predictions FILE", "what the model said, as a table; a detector's also as COCO .json", writes=())

    n = Option[int](PICKING, "-n N", "the number of items to pick", int, required=PICK, commands=PICK | SAMPLE)
    pool_images = Option[Any](PICKING, "--pool-images DIR", "the folder of the pool's images", reads=Reads.IMAGES)
    embeddings = Option[Any](PICKING)
    pool_embeddings = Option[Any](PICKING)

    recall = Option[float | None](PLANNING, "--recall R", "the recall (sensitivity) that you expect", float)
    precision = Option[float | None](PLANNING, "--precision P", "the precision that you expect", float)
    specificity = Option[float | None](PLANNING, "--specificity S", "the specificity that you expect", float)
    margin = Option[float | None](PLANNING, "--margin M",
        "half the width of the confidence intervals: 0.05 for 5 points either way", float, commands=PLAN | SAMPLE)

    threshold = Option[Any](THRESHOLD, "--threshold T",
        "a prediction counts when score >= T; or a JSON file of thresholds by class", number_or_path, reads=Reads.FILE)
    class_map = Option[Any](CLASSES, "--class-map FILE", "a two-column table that renames or merges classes",
        reads=Reads.FILE)
    only = Option[Any](CLASSES, "--only A,B",
        "show and average only these classes; of boxes or spans, keep only theirs")
    exclude = Option[Any](CLASSES, "--exclude A,B", "drop these classes")
    zero_division = Option[float | None](CLASSES, "--zero-division 0|1",
        "replace 0/0 by this (default: leave it undefined)", number, choices=(0, 1), commands=EVALUATING | COMPARE)
    beta = Option[float | None](CLASSES, "--beta B", "add F-beta, in which recall counts B times as much as precision",
        float, commands=WITH_TN | {"counts", "matrix"} | COMPARE)
    ordinal = Option[bool](CLASSES, "--ordinal", "the classes are grades, in order: add the quadratic weighted kappa",
        commands=WITH_TN | {"matrix"} | COMPARE)

    meta = Option[Any](ITEMS, "--meta FILE", "more columns, with a row for each image or id", reads=Reads.FILE)
    groups = Option[Any](ITEMS, "--group COL", "marks items that are not independent, such as one patient's")
    text = Option[Any](ITEMS, "--text COL",
        "holds each item's text, which is shown with its errors and used to group them",
        commands=WITH_ITEMS | COMPARE | PICK)
    keep_columns = Option[Any](ITEMS, "--keep-columns A,B",
        "columns to show with the errors, in --errors and the report")
    images = Option[Any](ITEMS, "--images DIR",
        "the folder of the test images: gives sizes, lighting, crops and look-alikes",
        commands=(WITH_ITEMS | COMPARE | PICK) - {"demo"} - SPANS, reads=Reads.IMAGES)

    intervals = Option[bool](INTERVALS, "--intervals",
        "add the confidence intervals that need resampling or a pass over the scores")
    level = Option[float](INTERVALS, "--level L", "the confidence level", float, default=0.95,
        commands=EVALUATING | COMPARE | PLAN | SAMPLE)
    delong = Option[bool](INTERVALS, "--delong", "give ROC AUC the plain DeLong interval, as pROC does",
        commands=WITH_TN | COMPARE)
    seed = Option[int](INTERVALS, "--seed N", "the seed of the bootstrap and of other random samples", int, default=0,
        commands=EVALUATING | COMPARE | PICK | SAMPLE)
    unpaired = Option[bool](INTERVALS, "--unpaired",
        "the evaluations are of different items, such as this month's and the validation set", commands=COMPARE)
    calibration = Option[bool](INTERVALS, "--calibration",
        "add the reliability table; for detection, precision by score", commands=WITH_SCORES | COMPARE)

    target_recall = Option[Any](TARGETS, "--target-recall R",
        "the threshold that keeps this recall (sensitivity) on new data", target, gather=dict,
        commands=WITH_SCORES | COMPARE)
    target_precision = Option[Any](TARGETS, "--target-precision P",
        "the threshold that keeps this precision on new data", target, gather=dict, commands=WITH_SCORES | COMPARE)
    target_specificity = Option[Any](TARGETS, "--target-specificity S",
        "the threshold that keeps this specificity on new data", target, gather=dict, commands=WITH_TN | COMPARE)
    target_fp_per_image = Option[Any](TARGETS, "--target-fp-per-image N",
        "the threshold that keeps a detector's FP per image this low", target, gather=dict,
        commands=WITH_BOXES | COMPARE)
    cost_fp = Option[Any](TARGETS, "--cost-fp C",
        "the cost of a false positive, or a column of them; costs choose the threshold, the advice and picks", cost,
        gather=dict, commands=(EVALUATING | PICK) - {"segment"})
    cost_fn = Option[Any](TARGETS, "--cost-fn C",
        "the same for a false negative. A target or a cost may be CLASS=VALUE, repeated", cost, gather=dict,
        commands=cost_fp.commands)
    cost_matrix = Option[Any](TARGETS, "--cost-matrix FILE",
        "a cost for each true (row) and predicted class; adds their total", commands=WITH_CLASSES | COMPARE,
        reads=Reads.FILE)
    budget = Option[Any](TARGETS, "--budget N", "the lowest threshold that flags at most N items, and their lift",
        number)
    best_f1 = Option[bool](TARGETS, "--best-f1", "the threshold with the highest F1")
    best_youden = Option[bool](TARGETS, "--best-youden",
        "the threshold with the highest Youden's J: sensitivity + specificity - 1", commands=WITH_TN)
    prevalence = Option[float | None](TARGETS, "--prevalence P",
        "the share of items that is positive where the model is used: adds the precision and NPV to expect", float,
        commands=(EVALUATING | PLAN) - {"segment"} - SPANS)

    explain = Option[bool](ERRORS, "--explain", "the causes of the errors, and what to do about them",
        commands=EVALUATING)
    by = Option[Any](ERRORS, "--by COL", "slice by a column, or by A+B crossed (repeatable)",
        lambda name: {name: name}, gather=dict, commands=WITH_ITEMS | COMPARE)
    period = Option[str | None](ERRORS, "--period", "how a --by column of dates or times is cut",
        choices=("day", "week", "month"), commands=by.commands)
    folds = Option[Any](ERRORS, "--folds COL",
        "the cross-validation fold: adds each metric's mean and standard deviation", commands=WITH_ITEMS | COMPARE)
    train = Option[Any](ERRORS, "--train TRUTH", "the training labels, to tell what they under-represent",
        commands=(WITH_SCORES | {"matrix"}) - {"demo"}, reads=Reads.LABELS)
    train_images = Option[Any](ERRORS, "--train-images DIR", "the folder of training images",
        commands=WITH_IMAGES - {"demo"}, reads=Reads.IMAGES)
    embed = Option[Any](ERRORS, "--embed MODEL",
        "the model, or its folder, that compares and names crops; simple for colour and shape",
        commands=WITH_IMAGES | PICK)
    nouns = Option[Any](ERRORS, "--nouns FILE", "more names for what a false positive may be, one a line",
        commands=WITH_IMAGES, reads=Reads.FILE)
    verdicts = Option[Any](ERRORS, "--verdicts FILE",
        "rows of --errors with a column verdict, which says whether the label or the model is wrong",
        commands=WITH_SCORES | PICK, reads=Reads.FILE)

    json = Option[bool](PRINTING, "--json", "print JSON instead of tables", python=".to_dict()")
    markdown = Option[bool](PRINTING, "--markdown", "print Markdown instead of tables")
    full = Option[bool](PRINTING, "--full", "print every table, not the short form", commands=EVALUATING | COMPARE)
    require = Option[Any](GATES, "--require RULE", 'exit with 1 unless, say, "recall >= 0.9" (repeatable)', gather=list,
        default=())

    save = Option[Any](FILES, "--save FILE", "the evaluation, for show, merge, compare and pick", commands=EVALUATING,
        python=".save()", writes=())
    errors = Option[Any](FILES, "--errors FILE", "every false positive and false negative, as a table",
        commands=WITH_ITEMS | COMPARE, python=".errors()", writes=())
    save_thresholds = Option[Any](FILES, "--save-thresholds FILE", "the chosen threshold of each class",
        commands=WITH_SCORES, writes=())
    review = Option[Any](FILES, "--review FILE",
        "the items behind the advice, as a table or, for detection, COCO .json", commands=WITH_ITEMS,
        python=".write_review()", writes=())
    label_issues = Option[Any](FILES, "--label-issues FILE",
        "the errors that may be the labels' fault, the most suspect first", commands=WITH_SCORES,
        python=".write_label_issues()", writes=())
    fixed_labels = Option[Any](FILES, "--fixed-labels PATH",
        "with --verdicts: a copy of the truth with the wrong labels fixed", commands=WITH_SCORES,
        python=".write_fixed_labels()", writes=(".txt", ".xml"))
    add_classes = Option[bool](FILES, "--add-classes",
        "in the fixed labels and the hard negatives, label what the verdicts name as new classes", commands=WITH_BOXES)
    hard_negatives = Option[Any](FILES, "--hard-negatives DIR",
        "with --verdicts: the images of the model's false positives and their labels, to train on",
        commands=WITH_IMAGES, python=".write_hard_negatives()", writes=(".txt", ".json", ".jpg", ".png"))
    out = Option[Any](FILES, "--out FILE",
        "the items, as a table; a detector's picks also as COCO .json with draft labels",
        commands=PICK | SAMPLE, writes=())
    report = Option[Any](FILES, "--report FILE.html", "one HTML page that opens offline",
        commands=EVALUATING | COMPARE | PICK, python=".report()", writes=())
    report_size = Option[float](FILES, "--report-size MB", "the report's largest size", float, default=20)
    title = Option[str | None](FILES, "--title TEXT", "the report's title (default: the names of the input files)")
    plots = Option[Any](FILES, "--plots DIR", "each chart, as PNG and SVG", python=".charts()", writes=(".png", ".svg"))
    # fmt: on


# The keywords of `to_dict`, `explain`, `charts` and `report`.
ANALYSIS_KEYWORDS = [
    row.name
    for row in Options.table()
    if (row.role is Role.ANALYSIS and row.commands != COMPARE) or row is Options.images
]
# The keys of `columns=`, which are the flags of the options that name a table's columns.
COLUMN_KEYS = {
    option.flag[2:].replace("-", "_"): option
    for option in Options.table()
    if option.section == COLUMNS.title or option in (Options.groups, Options.text)
}


class Argument(NamedTuple):
    option: Option[Any]
    placeholder: str
    help: str
    nargs: Any = None  # as in argparse


class Command(NamedTuple):
    summary: str
    arguments: tuple[Argument, ...] = ()
    limit: str = ""  # why it lacks options that `show` has


NO_ITEMS = "needs the items behind the counts, and "
ONE_SAVED = Argument(Options.saved, "SAVED", "a file that --save wrote", 1)

COMMANDS = {
    "counts": Command("evaluate four counts, or three", limit=NO_ITEMS),
    "matrix": Command(
        "evaluate a confusion matrix",
        (Argument(Options.cells, "FILE", "CSV, Excel, Markdown or a tool's printout; - for standard input"),),
        NO_ITEMS,
    ),
    "classify": Command(
        "evaluate a classifier, from one table or two",
        (
            Argument(
                Options.truth,
                "FILE",
                "a table, - for standard input, or a quoted glob of Parquet files; with --model, also a folder of "
                "images with a subfolder for each class",
            ),
            Argument(Options.pred, "PRED_FILE", "the predictions, if they are in a table of their own", "?"),
        ),
    ),
    "detect": Command(
        "evaluate an object detector, from files or folders",
        (
            Argument(Options.truth, "TRUTH", "the ground truth: a file, a folder, or a quoted glob of shards"),
            Argument(Options.pred, "PRED", "the predictions, in any of the same forms; or give --model", "?"),
        ),
    ),
    "segment": Command(
        "evaluate semantic segmentation: label maps, from two folders",
        (
            Argument(Options.truth, "TRUTH", "the true label maps: a folder of images, NIfTI or .npy files, or a glob"),
            Argument(Options.pred, "PRED", "the predicted label maps, under the same names"),
        ),
    ),
    "spans": Command(
        "evaluate spans of text, such as named entities",
        (
            Argument(Options.truth, "TRUTH", "tags or character offsets: CoNLL columns, JSON, JSON lines or a table"),
            Argument(Options.pred, "PRED", "the predictions, if they are in a file of their own", "?"),
        ),
    ),
    "show": Command("show a saved evaluation", (ONE_SAVED,)),
    "merge": Command(
        "evaluate saved parts as a whole",
        (Argument(Options.saved, "SAVED", "the files that --save wrote, one for each part", "+"),),
    ),
    "compare": Command(
        "compare two or more saved models on the same items, or with --unpaired on different ones",
        (
            Argument(Options.saved, "SAVED_OLD", "the baseline model's saved evaluation", 1),
            Argument(Options.saved, "SAVED_NEW", "the new model's, of the same items; or several", "+"),
        ),
        "works on one model at a time, and ",
    ),
    "pick": Command(
        "pick the unlabelled items to label next, for training; for measuring, see sample",
        (
            ONE_SAVED,
            Argument(
                Options.pool,
                "POOL",
                "the model's predictions on unlabelled items; or with --model, their images",
                "?",
            ),
        ),
    ),
    "sample": Command(
        "draw the rows to label, for measuring a classifier; for training, see pick",
        (Argument(Options.pred, "PRED", "a table of the model's scores or predictions, with no labels"),),
    ),
    "plan": Command("work out how many items a study needs"),
    "demo": Command("run the built-in examples"),
}


def without_foreign_remedies(message: str, command: str) -> str:
    """Leaves out the remedies that refer to an option which the command does not take. The cause comes first."""
    taken = {option.flag for option in Options.table() if command in option.commands}
    cause, *remedies = message.removesuffix(".").split(". ")
    kept = [cause]
    for remedy in remedies:
        first_choice = remedy.partition(", or ")[0].partition("; or")[0].partition(", and ")[0]
        kept += [each for each in (remedy, first_choice) if flags_in(each) <= taken][:1]
    return message if kept[1:] == remedies else ". ".join(kept) + "."
