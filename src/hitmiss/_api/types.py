"""The kinds of value that the public functions accept."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from hitmiss._io.files import PathLike


class SupportsArray(Protocol):
    """A NumPy array, a pandas or Polars series or frame, or a tensor."""

    def __array__(self) -> Any: ...


Label: TypeAlias = str | int | float | bool
PerItem: TypeAlias = Sequence[Any] | SupportsArray  # a value, or a row of values, for each item
ClassList: TypeAlias = str | Iterable[Label]  # as text, "cat,dog"
ClassMap: TypeAlias = PathLike | Mapping[Any, Label] | Iterable[tuple[Label, Label]]
AnyThreshold: TypeAlias = float | Mapping[Any, float] | PathLike | None
SliceBy: TypeAlias = str | PerItem | Mapping[Any, Any]  # column names, values, values by id, or any of these by name
Target: TypeAlias = float | Mapping[Any, float]  # for all classes, or by class, where "*" stands for the others
Cost: TypeAlias = float | str | PerItem | Mapping[Any, float | str]  # one, a column's name, by item, or by class
TableSource: TypeAlias = PathLike | SupportsArray | Mapping[str, Any]  # a file, a data frame or a dict of columns
ClassNames: TypeAlias = PathLike | Iterable[Label] | Mapping[Any, Label]  # in the order of their numbers, or by number
Period: TypeAlias = Literal["day", "week", "month"]
ModelSpec: TypeAlias = PathLike | Callable[[list[Any]], Any]  # a name, a path, or a function of Pillow images
