"""What a saved file holds. Every name and type here is a promise to the files that are already saved.

Nothing here refers to a class of the running program, so those are free to change. Never rename or remove a field. To
add one, give it the default that older files should read as, raise VERSION, and run scripts/keep_release.py.
"""

from typing import Literal, TypeAlias

from msgspec import Struct

FORMAT = "hitmiss"
VERSION = 3

Member: TypeAlias = str  # the name of an array in the archive
Notes: TypeAlias = tuple[tuple[str, str], ...]  # each a code and a message
MaybeNaN: TypeAlias = float | None  # JSON has no NaN, so it is written as null


class Header(Struct, frozen=True):
    """What every version starts with, later ones included."""

    format: str
    version: int
    written_by: str


class Record(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """To skip an unknown field could change a metric, so it is refused."""


class Text(Record, frozen=True, tag="text"):
    codes: Member
    names: tuple[str, ...]


class PerClass(Record, frozen=True, tag="per_class"):
    """A row for each item and a column for each class."""

    values: Member
    names: tuple[str, ...] | None


class LabelSets(Record, frozen=True, tag="label_sets"):
    """Multilabel flags, as only those that are set. Since version 2."""

    lengths: Member  # how many labels each item has
    labels: Member  # their class numbers, item after item
    class_count: int
    names: tuple[str, ...] | None
    may_be_labels: bool


class Items(Record, frozen=True):
    count: int
    ids: Text | None
    weights: Member | None
    groups: Text | None
    columns: dict[str, Text | Member]
    dropped: Member
    strata: Text | None = None  # since version 2


class Rules(Record, frozen=True):
    classes: tuple[str, ...] | None
    positive: str | None
    logits: bool
    top_k: int | None
    ignore_case: bool
    max_fpr: float | None = None  # from version 2, as is the next
    lower_is_positive: bool = False
    exact_labels: bool = True  # from version 3, as are the next two
    only: tuple[str, ...] | None = None
    partial_labels: bool = False


class Predictions(Record, frozen=True, tag="predictions"):
    items: Items
    truth: Text | PerClass | LabelSets
    pred: Text | PerClass | LabelSets | None
    scores: Member | PerClass | None
    confidences: Member | None
    rules: Rules
    notes: Notes
    logits: Member | PerClass | None = None  # from version 3, as is the next
    population: "Predictions | None" = None  # all rows, if these are only those that have a label


class Masks(Record, frozen=True, tag="masks"):
    """Each mask is a piece of COCO's compressed text, or some polygons."""

    sizes: Member  # height and width
    text: Member
    text_starts: Member
    first_polygons: Member
    first_points: Member
    points: Member


class Keypoints(Record, frozen=True, tag="keypoints"):
    sigmas: tuple[float, ...]
    names: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...]
    mirror: tuple[int, ...]
    points: Member
    labelled: Member
    xywh: Member
    area: Member
    is_truth: bool


class Quadrilaterals(Record, frozen=True, tag="rotated"):
    corners: Member


Shapes: TypeAlias = Masks | Keypoints | Quadrilaterals


class ImageLabels(Record, frozen=True):
    image: Member
    label: Member


class Boxes(Record, frozen=True):
    image: Member
    label: Member
    xywh: Member
    score: Member | None
    area: Member | None
    crowd: Member | None
    difficult: Member | None
    ignore: Member | None = None  # from version 2
    shapes: Shapes | None = None  # from version 2


class Protocol(Record, frozen=True):
    name: str
    iou: float
    max_dets: int
    shape: str = "box"  # from version 2


class Detections(Record, frozen=True, tag="scenes"):
    images: Items
    file_names: tuple[str, ...]
    sizes: Member
    classes: tuple[str, ...]
    truth: Boxes
    pred: Boxes
    arrival: Member
    protocol: Protocol
    notes: Notes
    verified: ImageLabels | None = None  # from version 2, as are the next two
    partly_labelled: ImageLabels | None = None
    frequencies: dict[str, str] = {}
    left_out: Boxes | None = None  # from version 3, as is the next: the labels of the classes that a filter dropped
    left_out_classes: tuple[str, ...] = ()


class Cells(Record, frozen=True):
    """The cells of a confusion matrix that are not zero."""

    has_none: bool
    rows: Member
    columns: Member
    cells: Member


class Matrix(Record, frozen=True, tag="matrix"):
    classes: tuple[str, ...]
    cells: Cells
    notes: Notes
    unit: Literal["items", "weights", "true_shares", "predicted_shares"] = "items"  # from version 3, as is the next
    only: tuple[str, ...] | None = None


class FourCounts(Record, frozen=True, tag="counts"):
    tp: int | float
    fp: int | float
    fn: int | float
    tn: int | float | None


class Histogram(Record, frozen=True):
    shift: int
    columns: tuple[Member, Member, Member, Member]  # each bin's lowest score, highest score, positives and negatives


class SummarySettings(Record, frozen=True):
    name: str
    classes: tuple[str, ...]
    positive: int | None
    settings: dict[str, bool | int | float]
    threshold: float | tuple[float, ...] | None
    binomial: bool
    only: tuple[str, ...] | None = None  # from version 3


class Summary(Record, frozen=True, tag="digest"):
    kind: SummarySettings
    threshold_unknown: bool
    n: int
    weight: int | float
    totals: Member  # rows of TP, FP, FN and TN
    support: Member
    cells: Cells | None
    sums: dict[str, MaybeNaN]
    reliability: tuple[Member, MaybeNaN, MaybeNaN] | None  # the bins, and the sums of squared error and of log loss
    histograms: tuple[Histogram, ...]
    notes: Notes


class ClassFilter(Record, frozen=True):
    renames: dict[str, str]
    only: tuple[str, ...] | None
    exclude: tuple[str, ...]


class Preview(Record, frozen=True):
    """Small copies of an image's label maps, each as rows of a value and the length of its run."""

    image: int
    wrong: int
    height: int
    width: int
    truth: Member
    pred: Member


class LabelMaps(Record, frozen=True, tag="label_maps"):
    """For each image, how many pixels have each pair of values. Since version 2."""

    images: Items
    image: Member
    truth: Member
    pred: Member
    pixels: Member
    names: dict[int, str]
    ignore: tuple[int, ...]
    filters: tuple[ClassFilter, ...]
    previews: tuple[Preview, ...]
    notes: Notes
    only: tuple[str, ...] | None = None  # from version 3, as is the next
    finds_void: bool = False


class Spans(Record, frozen=True, tag="spans"):
    """Each span is a box of height 1. The documents' column `text` holds what the offsets count. Since version 3."""

    documents: Items
    classes: tuple[str, ...]
    truth: Boxes
    pred: Boxes
    match: Literal["exact", "overlap"]
    notes: Notes


Data: TypeAlias = Predictions | Detections | Spans | LabelMaps | Matrix | FourCounts | Summary


class Provenance(Record, frozen=True):
    """How the input was read. The keys are the names of options. Since version 3."""

    command: str
    options: dict[str, bool | int | float | str | tuple[str, ...] | dict[str, str]]
    files: dict[str, tuple[str, ...]]
    disputed: tuple[str, ...]
    truth_format: str | None
    columns_used: tuple[str, ...]


class Manifest(Header, frozen=True, kw_only=True, forbid_unknown_fields=True):
    threshold: float | dict[str, float] | None
    zero_division: float | None
    class_filter: ClassFilter
    pictures: str | None
    inputs: dict[str, str] = {}  # until version 2: the options as text
    notes: Notes
    data: Data
    # Since version 2:
    class_names: dict[str, str] = {}
    predicted_names: dict[str, str] = {}
    text_column: str | None = None
    kept_columns: tuple[str, ...] = ()
    provenance: Provenance | None = None  # since version 3
