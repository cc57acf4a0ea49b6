"""What the steps of a pick hand to each other."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from msgspec import field

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, inverse, pick, ratio, take
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._similarity.image_store import ImageStore

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Vectors: TypeAlias = "Array | csr_array"  # rows of unit length; zeros where nothing is known
Texts: TypeAlias = Callable[[Array], list[str]]  # of the items in these rows
# For some items of the pool, a number that near copies share; or -1 for a near copy of a test item.
CopyFinder: TypeAlias = Callable[[Array], Array]


class ModelOutputs(Frozen, kw_only=True):
    """What the model said of some things, which are whole items or predicted boxes."""

    item: Array
    answer: Array  # a code, which equals the truth's where the model is right
    doubt: Array  # the higher, the less sure the model is by its own account
    signs: Mapping[str, Array] = field(default_factory=dict)  # numbers that may foretell an error, by name
    flagged: Array | None = None  # whether an error would be a false positive, where that follows from the answer
    probabilities: Array | None = None  # by class
    corners: Array | None = None

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Array) -> "ModelOutputs":
        return ModelOutputs(
            item=self.item[rows],
            answer=self.answer[rows],
            doubt=self.doubt[rows],
            signs={name: values[rows] for name, values in self.signs.items()},
            flagged=take(self.flagged, rows),
            probabilities=take(self.probabilities, rows),
            corners=take(self.corners, rows),
        )

    def boxes(self, rows: Array) -> Array:
        """x1 y1 x2 y2. NaN stands for a whole item."""
        return np.full((len(rows), 4), np.nan) if self.corners is None else self.corners[rows]


class Targets(NamedTuple):
    """The known errors that attract picks."""

    rows: Array  # in the task's table of errors
    costs: Array
    unsampled: Array  # the rows of all the errors that these were drawn from


class Examples(Frozen, kw_only=True):
    """A sample of the model's outputs on the test set, where the truth is known."""

    outputs: ModelOutputs
    truth: Array
    is_wrong: Array
    weights: Array  # how many outputs each stands for
    of_target: Array  # by target: the example that shows this error, or -1

    def thinned(self, targets: Array, most_right: int) -> "Examples":
        """Only those that show these targets, and some of the right ones."""
        shown, right = self.of_target[targets], np.flatnonzero(~self.is_wrong)
        rows = np.r_[np.unique(shown[shown >= 0]), right[:most_right]]
        is_wrong, weights = self.is_wrong[rows], self.weights[rows].astype(float)
        for kind in (False, True):
            weights[is_wrong == kind] *= ratio(
                self.weights[self.is_wrong == kind].sum(), weights[is_wrong == kind].sum()
            )
        of_target = pick(inverse(rows, len(self.truth)), self.of_target, -1)
        return Examples(
            outputs=self.outputs[rows], truth=self.truth[rows], is_wrong=is_wrong, weights=weights, of_target=of_target
        )


class Space(NamedTuple):
    """Vectors whose dot product is high for things that are alike."""

    examples: Vectors
    of_pool: Callable[[Array], Vectors]  # of these rows of the pool's outputs
    sharpness: int = 2  # resemblance counts to this power


class Level(Frozen, kw_only=True):
    """The test set and the pool, seen as things of one sort. A detector has two levels: boxes, and whole scenes."""

    noun: str
    examples: Examples
    pool: ModelOutputs
    space: Space | None = None  # None where there are only scores


class Weakness(NamedTuple):
    """A condition in which the model misses more."""

    subject: str  # such as "dark scenes"
    errors: Array  # rows of the task's table of errors
    items: Array  # of the pool that show it, the surest first


class Pool(Frozen, kw_only=True):
    """The unlabelled items, ready to be compared with the test set."""

    items: Items
    levels: Sequence[Level]
    copy_finders: Sequence[CopyFinder] = ()
    compared_by: str | None = None  # such as "their texts"
    weaknesses: Sequence[Weakness] = ()
    # Where the levels' spaces are only a first, quick comparison: gives a few things the spaces of a slow model.
    compare_closely: Callable[[Sequence[Level]], list[Level]] | None = None
    texts: Texts | None = None
    image_files: ImageStore | None = None
    detections: BoxTask | None = None  # a detector's predictions, against no truth
