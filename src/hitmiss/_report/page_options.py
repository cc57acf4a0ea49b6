"""What the user can say about the HTML report itself. Kept apart, so that checking it imports no part of the page."""

import math
from collections.abc import Sequence
from numbers import Real

from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError
from hitmiss._io.files import PathLike

DEFAULT_MEGABYTES = 20
LIST_SHARE = 0.2  # of the size; pictures take what the list and the figures leave


def require_report_size(megabytes: float | None) -> None:
    if megabytes is not None and not (isinstance(megabytes, Real) and 1 <= megabytes < math.inf):
        raise InputError(f"--report-size is in megabytes, and must be a number from 1 up, but is {megabytes!r}.")


@immutable
class PageOptions:
    path: PathLike  # where it will be written, so that it can link to pictures
    title: str | None = None
    report_size: float | None = None
    arguments: Sequence[str] | None = None  # of the command that writes it; None from Python

    def __post_init__(self) -> None:
        require_report_size(self.report_size)

    @property
    def megabytes(self) -> float:
        return DEFAULT_MEGABYTES if self.report_size is None else self.report_size

    @property
    def most_bytes(self) -> int:
        return int(self.megabytes * 10**6)

    @property
    def most_list_bytes(self) -> int:
        return int(LIST_SHARE * self.most_bytes)
