"""What the user has said about the numbers in the files."""

from collections.abc import Mapping, Sequence

from msgspec import field

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter
from hitmiss._io.image_level import ImageLevel
from hitmiss._io.side_files import KeypointFacts
from hitmiss._tasks.detection.protocols import Protocol


class Interpretation(Frozen):
    protocol: Protocol = field(default_factory=Protocol)
    truth_box_format: str | None = None
    pred_box_format: str | None = None
    pred_relative: bool = False
    class_offset: int | None = None  # 0 says that the numbers are right as they are
    names: Mapping[str, str] = field(default_factory=dict)  # by class number
    wanted: ClassFilter = field(default_factory=ClassFilter)
    only_images: Sequence[str] | None = None
    only_predicted: bool = False
    states_images: bool = False  # the user has said which images the model saw, even if that is all of them
    truth_names: Mapping[str, str] = field(default_factory=dict)  # where the truth numbers its classes otherwise
    sigmas: tuple[float, ...] = ()
    keypoint_facts: KeypointFacts | None = None  # of a data.yaml that was given as the names
    image_level: ImageLevel | None = None
    ancestors: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by class
    filter_later: bool = False  # for a shard: `wanted` guides the joining of classes, but drops none yet
