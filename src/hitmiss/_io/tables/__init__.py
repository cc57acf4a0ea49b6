"""A table from any file or frame. Importing this loads Polars."""

from hitmiss._io.tables.frames import of_frame
from hitmiss._io.tables.headers import Expected, header_key
from hitmiss._io.tables.reading import ReadOnce, parse_table, read_table
from hitmiss._io.tables.table import Attributes, Table

__all__ = ["Attributes", "Expected", "ReadOnce", "Table", "header_key", "of_frame", "parse_table", "read_table"]
