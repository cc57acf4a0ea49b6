"""Writes a file whole or not at all: text, or a table for people to open and programs to read."""

import errno
import gzip
import io
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from hitmiss._core.labels import DECIMAL
from hitmiss._core.messages import InputError
from hitmiss._io.files import PathLike, shown

if TYPE_CHECKING:
    import polars as pl

OWNER_ONLY = 0o600
ONLY_READ = (".xlsx", ".xls", ".npy", ".npz")
TYPED_SUFFIXES = (".parquet", ".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", *TYPED_SUFFIXES, *ONLY_READ)


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch file, which takes the place of `path` once it is whole and on disk."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{target.name[:200]}.{os.urandom(4).hex()}.tmp")
    try:
        overwrites = target.exists()
        if overwrites and not target.is_file():
            raise InputError(f"Cannot write {shown(path)}: it is not an ordinary file. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if overwrites:
                scratch.touch(OWNER_ONLY)  # the old file may be private, so nobody else may read the new one meanwhile
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if overwrites:
                copy_permissions(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Free some space, or choose another place." if error.errno == errno.ENOSPC else "Choose another place."
        raise InputError(f"Cannot write {shown(path)}: {error.strerror or error}. {remedy}") from None


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder, which becomes `path` once it is whole. Nothing that exists is replaced."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{path} exists already. Name a new or empty folder, or remove that one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".hitmiss-", dir=target.parent) as holder:
            scratch = Path(holder, "folder")
            scratch.mkdir()
            yield scratch
            if target.exists():
                target.rmdir()  # Windows renames nothing onto a folder, even an empty one
            scratch.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None


def copy_permissions(old: Path, new: Path) -> None:
    """As far as this user and this file system allow."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
    with suppress(OSError):
        shutil.copymode(old, new)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")  # on Windows too, so that a page keeps to its size


def suffix_of(path: PathLike) -> str:
    """The one that names the format, which is the one before any `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def write_table(frame: "pl.DataFrame", path: PathLike) -> None:
    """For people to open, so no cell of a CSV file can run as a formula."""
    is_csv = suffix_of(path) not in TYPED_SUFFIXES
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
