"""A table from any file or frame. Importing this loads Polars."""

from hitmiss._io.tables.in_memory import of_frame
from hitmiss._io.tables.table import Attributes, Table
from hitmiss._io.tables.table_file import Expected, header_key
from hitmiss._io.tables.table_formats import ReadOnce, parse_table, read_table

__all__ = ["Attributes", "Expected", "ReadOnce", "Table", "header_key", "of_frame", "parse_table", "read_table"]
