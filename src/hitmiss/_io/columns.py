"""Checks one column, whether it comes from a table or from a user's list, array, series or tensor."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column
from hitmiss._core.labels import Labels, class_name, require_few_classes
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._core.parallel import over_rows
from hitmiss._options import Options, Subject

if TYPE_CHECKING:
    import polars as pl

SEVERAL = (list, tuple, set, frozenset, np.ndarray)  # the kinds of cell that hold several values
FLAGS = {"1": 1, "yes": 1, "0": 0, "no": 0}


class Origin(Frozen):
    """Where a column came from, for messages."""

    name: str
    locate: Callable[[int], str] | None = None

    def refuse(self, bad: Array, cause: str, remedy: str) -> InputError:
        rows = np.flatnonzero(bad.reshape(len(bad), -1).any(axis=1))
        place = f"{self.locate(int(rows[0]))}, column {quoted(self.name)}" if self.locate else f"{self.name}[{rows[0]}]"
        return InputError(f"{place}: {cause} (in {len(rows):,} of {len(bad):,} rows). {remedy}")


def is_polars(values: object, kind: str) -> bool:
    """Without importing Polars: an object of its kinds can exist only once it has been."""
    return "polars" in sys.modules and isinstance(values, getattr(sys.modules["polars"], kind))


def as_array(values: Any, name: str) -> Array:
    if isinstance(values, np.ndarray):
        if type(values) is not np.ndarray and np.ma.is_masked(values):  # numpy.ma is slow to import
            raise InputError(f"{name} has masked entries. Remove those items from every argument.")
        return np.asarray(values)
    if hasattr(values, "detach"):  # a tensor; NumPy has no bfloat16
        values = values.detach().cpu()
        return (values.double() if values.is_floating_point() else values).numpy()
    if hasattr(values, "toarray"):
        return values.toarray()
    if has_missing_integers(values):
        return np.array(values.to_pylist() if hasattr(values, "to_pylist") else list(values), object)
    is_array = hasattr(values, "__array__")
    if isinstance(values, str | bytes | dict | set) or not (is_array or isinstance(values, Iterable)):
        raise InputError(f"{name} must be a list, array, series or tensor, but is {type(values).__name__}.")
    try:
        return np.asarray(values) if is_array else of_cells(values if isinstance(values, list) else list(values))
    except (ValueError, TypeError, RuntimeError):
        raise InputError(f"{name} is not a regular array: its rows differ in length or in kind.") from None


def has_missing_integers(values: Any) -> bool:
    """pandas, Polars and Arrow hand such a column to NumPy as floats, which round integers above 2**53."""
    if is_polars(values, "Series"):
        return values.dtype.is_integer() and values.has_nulls()
    if hasattr(values, "to_pylist"):
        return str(getattr(values, "type", "")).endswith("int64") and values.null_count > 0
    if hasattr(values, "dtype") and hasattr(values, "isna") and not isinstance(values.dtype, np.dtype):
        categories = getattr(values.dtype, "categories", values)
        return categories.dtype.kind in "iu" and bool(values.isna().any())
    return False


def of_cells(cells: list[Any]) -> Array:
    """Left to itself, NumPy would turn NaN among texts into "nan", and round ids of 64 bits."""
    if cells and isinstance(cells[0], str):
        return np.asarray(cells, object)
    array = np.asarray(cells)
    is_rounded = array.dtype.kind == "f" and array.ndim == 1 and (np.abs(array) >= 2**53).any()
    return np.asarray(cells, object) if array.dtype.kind == "U" or is_rounded else array


def as_vector(values: Any, name: str) -> Array:
    array = as_array(values, name)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise InputError(
            f"{name} must hold one value an item, but has the shape {array.shape}. "
            f"Pass a score for each class with {Options.scores}, and several labels an item with {Options.multilabel}."
        )
    return array.reshape(len(array))


def text_of(value: Any) -> str:
    """The empty text for every kind of missing value."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, (dict, *SEVERAL)):
        raise InputError(f"{quoted(value)} is not one label. For several labels an item, use {Options.multilabel}.")
    return str(value.item() if hasattr(value, "detach") and not value.ndim else value)


def texts(values: Any, name: str) -> Labels:
    """Any column as text without the spaces around it. A missing value is the empty text."""
    if isinstance(values, Labels):
        return values
    if is_polars(values, "Series") and not values.dtype.is_numeric():
        return series_texts(values).renamed(str.strip)
    array = as_vector(values, name)
    if array.dtype.kind in "iub" and array.dtype != np.uint64:
        return Labels.of_integers(array)
    if array.dtype.kind == "f":
        if np.abs(array).max(initial=0) < 2**53 and (array == np.floor(array)).all():
            return Labels.of_integers(array)
        distinct, codes = np.unique(array, return_inverse=True)
        return Labels(codes.astype(np.int32), tuple(map(text_of, distinct)))
    cells = array.tolist()
    return Labels.of(cells if set(map(type, cells)) <= {str} else map(text_of, cells)).renamed(str.strip)


def series_texts(series: "pl.Series") -> Labels:
    import polars as pl

    if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration):
        return Labels.of(map(text_of, series.to_list()))
    if not isinstance(series.dtype, pl.Categorical):  # `!=` would also compare the categories
        series = series.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    series = series.fill_null("") if series.has_nulls() else series
    numbers = Labels.of_integers(series.to_physical().to_numpy())
    names = pl.Series(list(map(int, numbers.names)), dtype=series.to_physical().dtype).cat.to(series.dtype)
    return Labels(numbers.codes, tuple(names.cast(pl.String).to_list()))


def filled(values: Any, origin: Origin, what: str) -> Labels:
    found = texts(values, origin.name)
    if "" in found.names:
        raise origin.refuse(found.codes == found.names.index(""), f"the {what} is missing", remedy_for_missing(what))
    return found


def remedy_for_missing(what: str) -> str:
    dropping = f" For a classifier, {Options.drop_missing} leaves them out." if what in ("label", "score") else ""
    if what == "label":
        dropping += f" If only some rows have a true label, use {Options.partial_labels}."
    return f"Fill in or remove those rows.{dropping}"


def labels(values: Any, origin: Origin) -> Labels:
    found = filled(values, origin, "label")
    require_few_classes(len(found.names))
    return found.renamed(class_name)


def some_labels(values: Any, origin: Origin) -> Labels:
    """A row that has no label gets the empty text."""
    found = texts(values, origin.name)
    require_few_classes(len(found.names))
    return found.renamed(class_name)


def ids(values: Any, origin: Origin, repeats_allowed: bool = False) -> Labels:
    found = filled(values, origin, "id")
    if len(found.names) < len(found) and not repeats_allowed:
        repeated = np.bincount(found.codes) > 1
        examples = some(found.names[code] for code in np.flatnonzero(repeated))
        raise origin.refuse(
            repeated[found.codes], f"repeated ids: {examples}", "Give each item one row and its own id."
        )
    return found


def numbers(values: Any, origin: Origin, what: str = "score") -> Array:
    """A private copy as finite float64, of any shape."""
    array = as_array(values, origin.name)
    if array.ndim == 0 or array.dtype.kind in "cmMV":
        raise InputError(f"{origin.name} must hold a number for each item.")
    if array.dtype == object and array.ndim == 1 and len(array) and isinstance(array[0], SEVERAL):
        array = as_array(array.tolist(), origin.name)  # a series of lists
    if array.dtype.kind not in "iufb":
        array = np.array([number_or_nan(cell) for cell in array.ravel().tolist()], float).reshape(array.shape)
    copy = np.empty(array.shape)

    def copy_and_check(rows: slice) -> bool:
        copy[rows] = array[rows]
        return bool(np.isfinite(copy[rows]).all())

    if not all(over_rows(copy_and_check, len(copy))):
        require_finite(copy, origin, what)
    return copy


def require_finite(values: Array, origin: Origin, what: str) -> None:
    if not (finite := np.isfinite(values)).all():
        raise origin.refuse(~finite, f"the {what} is missing or not a finite number", remedy_for_missing(what))


def number_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def weights(values: Any, origin: Origin) -> Array:
    found = numbers(as_vector(values, origin.name), origin, "weight")
    if (found < 0).any():
        raise origin.refuse(found < 0, "the weight is negative", "Weights must be 0 or more.")
    if found.max(initial=0) >= 1e60:
        raise InputError(f"The weights in {origin.name} are too large to add up. Rescale them.")
    return found


def flags(values: Any, origin: Origin, remedy: str = f"Give scores with {Options.score_prefix}.") -> Array:
    found = filled(values, origin, "label")
    meanings = [FLAGS.get(class_name(name).lower(), -1) for name in found.names]
    flag = np.array(meanings, np.int8)[found.codes]
    if -1 in meanings:
        cause = f"{quoted(found.names[meanings.index(-1)])} is not 0 or 1"
        raise origin.refuse(flag < 0, cause, remedy)
    return flag == 1


def attribute(values: Any, name: str) -> Column:
    """A column to slice by."""
    if not is_polars(values, "Series") or values.dtype.is_float():
        values = as_vector(values, name)
        if values.dtype.kind == "f":
            return values.astype(float)
        if values.dtype.kind == "M":
            values = without_datetimes(values)
    return texts(values, name)


def without_datetimes(values: Array) -> Array:
    """NumPy's dates and times as ISO text. Python would get some of them as numbers of nanoseconds."""
    return np.where(np.isnat(values), "", np.datetime_as_string(values, "auto"))


def groups(column: Any, origin: Origin) -> Labels:
    return filled(column, origin, "group")


def strata(column: Any, origin: Origin) -> Labels:
    return filled(column, origin, "stratum")


def class_names(values: Any, option: Subject) -> tuple[str, ...]:
    """A list of classes; as one text, they are split on commas."""
    if isinstance(values, str):
        values = values.split(",")
    elif isinstance(values, set):
        values = sorted(values, key=str)
    cells = as_vector(values if isinstance(values, Iterable) else [values], str(option)).tolist()
    names = tuple(class_name(text_of(cell)) for cell in cells)
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"{option} lists an empty name, or one name twice: {some(names, 8)}.")
    return names


def index_of(values: Any) -> Any:
    """The index of a pandas series or frame, and None for anything else."""
    return values.index if hasattr(values, "iloc") else None


def first_index(*arguments: object) -> Any:
    return next((index for index in map(index_of, arguments) if index is not None), None)


def is_reordered(index: Any, other: Any) -> bool:
    """Whether two indexes hold the same entries in two orders. Entries may repeat, as after `pandas.concat`."""
    if index is None or other is None or (len(index), index.nlevels) != (len(other), other.nlevels):
        return False
    return not index.equals(other) and bool(index.isin(other).all() and other.isin(index).all())


def require_one_order(**arguments: object) -> None:
    """Compares each argument that has an index with the first that has one."""
    indexes = {name: index for name, values in arguments.items() if (index := index_of(values)) is not None}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        if is_reordered(indexes[first], index):
            raise two_orders(first, name)


def two_orders(first: str, other: str) -> InputError:
    return InputError(
        f"{first} and {other} have one index in two orders. To pair them by index, reindex {other} like {first}; "
        f"to pair them by position, pass {other}.to_numpy()."
    )
