"""A classifier's input from one table, or from two that are joined."""

from hitmiss._io.label_tables.choices import Choices
from hitmiss._io.label_tables.reading import from_tables
from hitmiss._io.label_tables.sides import Sides

__all__ = ["Choices", "Sides", "from_tables"]
