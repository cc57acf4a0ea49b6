"""Items pair up by position, where pandas would align them by their index. Where they differ, either may be meant."""

from typing import Any

from hitmiss._core.messages import InputError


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
