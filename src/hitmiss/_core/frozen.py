"""The base of the private classes that only hold data, and never change.

A run loads about 50 of them. As frozen data classes they would add 30 ms to its start, since each compiles six methods.
"""

from abc import ABCMeta
from typing import dataclass_transform

from msgspec import Struct, StructMeta, field


class FrozenMeta(StructMeta, ABCMeta):
    """Lets one implement an abstract class."""


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen(Struct, frozen=True, dict=True, weakref=True, metaclass=FrozenMeta):
    """`dict` makes room for cached properties. `msgspec.structs.replace` gives a changed copy."""
