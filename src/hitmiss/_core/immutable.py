"""A data class that is never changed, and is quick to define.

`@dataclass(frozen=True)` compiles six methods for each class, which came to a tenth of a whole run on COCO. This
compiles only `__init__`, shares the other methods, and leaves it to mypy to refuse assignments. The classes that users
get to hold stay ordinary data classes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def immutable(cls: Class, /) -> Class: ...
@overload
def immutable(*, eq: bool = True, kw_only: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(cls: Any = None, /, *, eq: bool = True, kw_only: bool = False) -> Any:
    if cls is None:
        return partial(immutable, eq=eq, kw_only=kw_only)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or dataclass would write one, from the signature
    for name, method in {"__repr__": spelled_out, **({"__eq__": equal, "__hash__": hashed} if eq else {})}.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return dataclass(cls, eq=False, repr=False, kw_only=kw_only)


def values_of(instance: Any) -> tuple[Any, ...]:
    return tuple([getattr(instance, each.name) for each in fields(instance)])


def equal(instance: Any, other: Any) -> bool:
    return values_of(instance) == values_of(other) if type(other) is type(instance) else NotImplemented


def hashed(instance: Any) -> int:
    return hash(values_of(instance))


def spelled_out(instance: Any) -> str:
    pairs = ", ".join(f"{each.name}={getattr(instance, each.name)!r}" for each in fields(instance))
    return f"{type(instance).__name__}({pairs})"
