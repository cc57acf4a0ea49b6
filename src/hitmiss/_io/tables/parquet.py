"""Parquet: one file, a folder of parts as Spark and Dask write them, or a run of rows at a time."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from hitmiss._core import limits
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import natural_key
from hitmiss._core.messages import InputError, some
from hitmiss._io.files import Content, PathLike, quickest_source, shown
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import TableFile
from hitmiss._options import Options

MOST_ROWS, MOST_CELLS = 2_000_000, 16_000_000  # of one run of rows: what bounds a worker's memory
MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet(data: Content) -> bool:
    return data[:4] == b"PAR1"


def read(file: TableFile) -> Table:
    scan = pl.scan_parquet(quickest_source(file.path, file.data), glob=False)
    require_modest(*shape_of(scan), file.name)
    frame = scan.collect()
    return Table.whole(file.name, frame.columns, frame, first_line=1)


def shape_of(scan: pl.LazyFrame) -> tuple[int, int]:
    """From the file's footer, before any row is unpacked."""
    return scan.select(pl.len()).collect().item(), len(scan.collect_schema())


def require_modest(rows: int, width: int, name: str) -> None:
    """A few kilobytes of Parquet can hold billions of equal cells."""
    if rows * width > limits.PARQUET_CELLS:
        raise InputError(
            f"{name} has {rows:,} rows of {width:,} columns, which pass the limit of {limits.PARQUET_CELLS:,} cells. "
            f"Save fewer columns, or read it in parts on Dask with {Options.scheduler('local')}."
        )


class Part(Frozen):
    """One file of a table. The folders between it and `root`, named as in `site=north`, are columns too."""

    path: str
    root: str

    def partitions(self) -> dict[str, str | None]:
        """As text, so that `site=007` keeps its spelling."""
        folders = Path(self.path).parent.relative_to(self.root).parts
        pairs = [folder.split("=", 1) for folder in folders if "=" in folder]
        return {unquote(key): None if value == MISSING_PARTITION else unquote(value) for key, value in pairs}

    @contextmanager
    def scanned(self) -> Iterator[pl.LazyFrame]:
        try:
            scan = pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
            own = scan.collect_schema()
            added = {key: value for key, value in self.partitions().items() if key not in own}
            yield scan.with_columns(pl.lit(value, pl.String).alias(key) for key, value in added.items())
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{self.path} cannot be read as Parquet: {cause}. Many files must all be Parquet."
            ) from None

    def shape(self) -> tuple[int, int]:
        with self.scanned() as scan:
            return shape_of(scan)

    def read(self, start: int = 0, count: int | None = None) -> pl.DataFrame:
        with self.scanned() as scan:
            return scan.slice(start, count).collect()


def parts_in(folder: PathLike) -> list[Part]:
    """Names that start with `_` or `.` are the writer's own, such as `_SUCCESS` and `_temporary`."""
    root, paths = os.path.abspath(folder), []
    for parent, folders, files in os.walk(root):
        if "_delta_log" in folders:
            raise InputError(
                f"{shown(folder)} is a Delta table, whose files may hold rows that were since replaced. "
                "Load it with polars.read_delta, or save it as plain Parquet."
            )
        folders[:] = [name for name in folders if "=" in name or not name.startswith(("_", "."))]
        paths += [os.path.join(parent, name) for name in files if not name.startswith(("_", "."))]
    if not paths:
        raise InputError(f"{shown(folder)} is a folder with no Parquet parts in it. Name a file.")
    return [Part(path, root) for path in sorted(paths, key=natural_key)]


def read_folder(folder: PathLike) -> Table:
    parts = parts_in(folder)
    heights, widths = zip(*(part.shape() for part in parts), strict=True)
    require_modest(sum(heights), max(widths), shown(folder))
    frames = [part.read() for part in parts]
    header = frames[0].columns
    for part, frame in zip(parts, frames, strict=True):
        if odd := sorted(set(header) ^ set(frame.columns)):
            raise InputError(
                f"Only one of {parts[0].path} and {part.path} has {some(odd)}. A folder must hold parts of one table."
            )
    whole = pl.concat([frame[header] for frame in frames], how="vertical_relaxed")
    return Table.whole(shown(folder), header, whole, first_line=1)


class RowRange(Frozen):
    """A worker's share of a file."""

    part: Part
    start: int
    count: int

    def read(self) -> Table:
        frame = self.part.read(self.start, self.count)
        return Table.whole(self.part.path, frame.columns, frame, first_line=self.start + 1).without_empty_rows()


def runs_of_rows(part: Part) -> list[RowRange]:
    rows, width = part.shape()
    step = max(min(MOST_ROWS, MOST_CELLS // max(width, 1)), 1)
    return [RowRange(part, start, min(step, rows - start)) for start in range(0, rows, step)]
