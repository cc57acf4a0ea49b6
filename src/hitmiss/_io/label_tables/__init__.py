"""A classifier's input from one table, or from two that are joined."""

from hitmiss._io.label_tables.choices import Choices, Sides
from hitmiss._io.label_tables.label_reading import from_tables, without_labels

__all__ = ["Choices", "Sides", "from_tables", "without_labels"]
