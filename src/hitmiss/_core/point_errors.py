"""How well each keypoint was placed, over the poses that were found at least loosely."""

from typing import Any, NamedTuple

from hitmiss._core.arrays import Array
from hitmiss._core.json_values import by_class

MISPLACED_BELOW = 0.5  # of a point's own similarity
CLEARLY_BETTER = 0.2  # what exchanging left and right must add to a pose's OKS, for it to count as mirrored


class PointErrors(NamedTuple):
    """The arrays are by point."""

    names: tuple[str, ...]
    poses: int
    labelled: Array
    similarity: Array  # the mean of the point's term in the OKS
    misplaced: Array
    swapped: Array | None  # misplaced, and on the same point of the other side; None where no sides are known
    mirrored: int | None  # poses

    def section(self) -> dict[str, Any]:
        columns = {"labelled": self.labelled, "similarity": self.similarity, "misplaced": self.misplaced}
        if self.swapped is not None:
            columns["swapped"] = self.swapped
        return {"poses": self.poses, "mirrored": self.mirrored, "points": by_class(columns, self.names)}
