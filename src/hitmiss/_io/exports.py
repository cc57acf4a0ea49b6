"""Tables and small files for people to open, or for other programs to read."""

import gzip
import io
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hitmiss._core.labels import DECIMAL
from hitmiss._core.messages import InputError
from hitmiss._io.atomic_write import replacing, write_text
from hitmiss._io.files import PathLike, shown

if TYPE_CHECKING:
    import polars as pl

ONLY_READ = (".xlsx", ".xls", ".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", *ONLY_READ)


def suffix_of(path: PathLike) -> str:
    """The one that names the format, which is the one before any `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def write_table(frame: "pl.DataFrame", path: PathLike) -> None:
    """For people to open, so no cell of a CSV file can run as a formula."""
    is_csv = suffix_of(path) not in (".parquet", ".json", ".jsonl", ".ndjson")
    write_data(without_formulas(frame) if is_csv else frame, path)


def write_data(frame: "pl.DataFrame", path: PathLike) -> None:
    """Every cell as it is, in the format that the file's name asks for; CSV if it asks for none."""
    suffix = suffix_of(path)
    if suffix in ONLY_READ:
        raise InputError(f"Cannot write {shown(path)}: tables are written as .csv, .tsv, .parquet, .json or .jsonl.")
    content = io.BytesIO()  # writing to a full disk, Polars raises errors of its own, or cuts a JSON file off silently
    if suffix == ".parquet":
        frame.write_parquet(content)
    elif suffix == ".json":
        frame.write_json(content)
    elif suffix in (".jsonl", ".ndjson"):
        frame.write_ndjson(content)
    elif any(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(f"The table has a column of lists, which {shown(path)} cannot hold. Name a .parquet file.")
    else:
        frame.write_csv(content, separator="\t" if suffix == ".tsv" else ",")
    write_packed(content.getvalue(), path)


def write_packed(content: bytes, path: PathLike) -> None:
    """With gzip, if the name ends in `.gz`."""
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(content, mtime=0) if os.fspath(path).lower().endswith(".gz") else content)


def without_formulas(frame: "pl.DataFrame") -> "pl.DataFrame":
    """An apostrophe keeps a spreadsheet from running a cell. A plain negative number needs none."""
    import polars as pl

    def defused(text: pl.Expr) -> pl.Expr:
        runs = text.str.contains(r"^(\s*[=+\-@]|[\t\r])") & ~text.str.contains(f"^(?:{DECIMAL.pattern})$")
        return pl.when(runs).then(text.str.replace("^", "'")).otherwise(text)

    header = pl.select(defused(pl.lit(pl.Series(frame.columns, dtype=pl.String)))).to_series()
    texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    return frame.with_columns(defused(texts)).rename(dict(zip(frame.columns, header, strict=True)))


def write_thresholds(thresholds: Mapping[str, float], path: PathLike) -> None:
    write_text(path, json.dumps(thresholds, indent=2, ensure_ascii=False) + "\n")
