"""The saved file: a zip of one JSON manifest and NumPy arrays. docs/output-files.md describes it."""

from hitmiss._io.saved.archive import read, read_from, save, write
from hitmiss._io.saved.schema import VERSION

__all__ = ["VERSION", "read", "read_from", "save", "write"]
