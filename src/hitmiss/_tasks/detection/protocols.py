"""COCO, Pascal VOC, LVIS and Open Images, as settings of the one matcher."""

from collections.abc import Mapping
from enum import Enum, auto
from numbers import Real

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, suggest
from hitmiss._options import Options
from hitmiss._options.table import SHAPES

SIZE_RANGES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
NO_CAP = 2**31 - 1


class Crowds(Enum):
    """What a truth that is marked as a crowd is."""

    REGION = auto()  # never a miss, and absorbs every prediction that lies mostly inside it
    DIFFICULT = auto()  # never a miss, and absorbs the predictions that match it by IoU
    GROUP = auto()  # one object, which the best prediction inside it finds; the others inside it are dropped
    UNKNOWN = auto()  # an ordinary object: the benchmark has no crowds, and a flag "ignore" instead


class Convention(Frozen, kw_only=True):
    """The rules of one benchmark."""

    crowds: Crowds
    levels: Array | None = None  # the overlaps over which AP is averaged; None takes --iou alone
    recall_steps: Array = field(default_factory=lambda: np.empty(0))  # with none, AP is the whole area
    size_ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    cap: int | None = None  # on the predictions of an image and class, for AP and AR; None for no cap
    cap_per_image: bool = False  # the cap is on all of an image's classes together
    recall_caps: tuple[int, ...] = ()  # the caps under which AR is reported, besides that in use
    recall_by_level: bool = False  # whether AR is also reported at the overlaps 0.5 and 0.75
    best_only: bool = False  # a prediction tries only the truth that it overlaps most, the first of equals
    strictly_above: bool = False  # an overlap must exceed the level, not just reach it
    pixel_margin: float = 0  # added to a box's width and height
    skips_difficult: bool = False
    federated: bool = False  # a class is judged only in the images where it was looked for
    by_frequency: bool = False  # whether mAP is also reported for rare, common and frequent classes


COCO = Convention(
    crowds=Crowds.REGION,
    levels=np.linspace(0.5, 0.95, 10),
    recall_steps=np.linspace(0, 1, 101),
    size_ranges=SIZE_RANGES,
    cap=100,
    recall_caps=(1, 10, 100),
)
VOC = Convention(crowds=Crowds.DIFFICULT, best_only=True, pixel_margin=1, skips_difficult=True)
CONVENTIONS = {
    "coco": COCO,
    "voc2007": replace(VOC, recall_steps=np.arange(0, 1.1, 0.1)),
    "voc2010": VOC,
    "lvis": replace(COCO, crowds=Crowds.UNKNOWN, cap=300, cap_per_image=True, federated=True, by_frequency=True),
    "openimages": Convention(crowds=Crowds.GROUP, best_only=True, federated=True),
}
# Where the benchmark of a shape departs from that of boxes: COCO's keypoints, and DOTA.
BY_SHAPE = {
    ("coco", "keypoints"): replace(
        COCO,
        size_ranges={name: SIZE_RANGES[name] for name in ("medium", "large")},
        cap=20,
        recall_caps=(20,),
        recall_by_level=True,
    ),
    ("voc2007", "rotated"): replace(CONVENTIONS["voc2007"], strictly_above=True),
    ("voc2010", "rotated"): replace(VOC, strictly_above=True),
}


class Protocol(Frozen):
    """A convention, by name, with what the user may set of it."""

    name: str = "coco"
    iou: float = 0.5
    max_dets: int = 100
    shape: str = "box"

    def __post_init__(self) -> None:
        if self.name not in CONVENTIONS:
            raise InputError(f"There is no protocol {self.name!r}. {suggest(str(self.name), list(CONVENTIONS))}")
        if self.shape not in SHAPES:
            raise InputError(f"There is no shape {self.shape!r}. {suggest(str(self.shape), SHAPES)}")
        if not (isinstance(self.iou, Real) and 0 < float(self.iou) <= 1):
            raise InputError(f"{Options.iou} must be above 0 and at most 1, such as 0.5, but is {self.iou!r}.")
        if not 1 <= self.max_dets < 2**31:
            raise InputError(f"{Options.max_dets} must be 1 or more, but is {self.max_dets}.")

    @classmethod
    def of(cls, name: str, iou: float, max_dets: int | None, shape: str) -> "Protocol":
        """With no `max_dets`, the convention's own cap."""
        protocol = cls(name, iou, shape=shape)
        cap = protocol.convention.cap or protocol.max_dets
        return replace(protocol, max_dets=cap if max_dets is None else max_dets)

    @property
    def convention(self) -> Convention:
        return BY_SHAPE.get((self.name, self.shape), CONVENTIONS[self.name])

    @property
    def levels(self) -> Array:
        """The overlaps at which AP is taken."""
        levels = self.convention.levels
        return np.array([self.iou]) if levels is None else levels

    @property
    def size_ranges(self) -> list[tuple[float, float]]:
        """That of all sizes, and then those that have a name."""
        named = list(self.convention.size_ranges.values())
        return [(0, named[-1][1] if named else np.inf), *named]

    @property
    def cap(self) -> int:
        return NO_CAP if self.convention.cap is None else self.max_dets

    @property
    def recall_caps(self) -> list[int]:
        """The caps under which average recall is reported."""
        convention = self.convention
        caps = {*convention.recall_caps, self.cap} if convention.recall_caps else set()
        if convention.recall_by_level:  # there, mar_50 and mar_75 name overlaps
            caps -= {50, 75}
        return sorted(caps)
