"""Cells that take more than a cast: rows of numbers, and numbers as spreadsheets and people write them."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.messages import quoted
from hitmiss._io import columns, printed
from hitmiss._io.columns import Origin
from hitmiss._options import Options

SPARK_VECTOR = pl.Struct(
    {"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)}
)
SPARK_FIELDS = [field.name for field in SPARK_VECTOR.fields]
SPARSE, DENSE = 0, 1  # the types of vector; a dense one has only its values
PRINTED_SPARSE = re.compile(r"\((\d+),\s*\[([^\]]*)\],\s*\[([^\]]*)\]\)")  # the size, indices and values


def is_spark_vector(series: pl.Series) -> bool:
    return isinstance(series.dtype, pl.Struct) and series.struct.fields == SPARK_FIELDS


def is_spark_record(cell: object) -> bool:
    """As pandas reads a vector from Parquet; or as Spark writes it to JSON, without the fields that are null."""
    return isinstance(cell, dict) and {"type", "values"} <= cell.keys() <= set(SPARK_FIELDS)


def spark_series(records: Iterable[Mapping[str, Any] | None]) -> pl.Series | None:
    """None if their fields are not numbers. Those of a text file are still text."""

    def typed(record: Mapping[str, Any]) -> dict[str, object]:
        fields = {"type": int(record["type"]), "values": list(map(columns.number_or_nan, record["values"]))}
        if fields["type"] != SPARSE:
            return fields
        return fields | {"size": int(record["size"]), "indices": list(map(int, record["indices"]))}

    try:
        return pl.Series([None if record is None else typed(record) for record in records], dtype=SPARK_VECTOR)
    except (LookupError, TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return None


def printed_record(text: str | None) -> dict[str, object]:
    """Spark prints a sparse vector as `(3,[0,2],[0.4,0.6])`, and a dense one as a list."""
    if found := PRINTED_SPARSE.fullmatch(text or ""):
        size, indices, values = found.groups()
        return {"type": SPARSE, "size": size, "indices": printed.elements(indices), "values": printed.elements(values)}
    return {"type": DENSE, "values": printed.elements(text or "")}


def holds_vectors(series: pl.Series) -> bool:
    if isinstance(series.dtype, pl.String | pl.Categorical):
        first = (series[0] or "") if len(series) else ""
        return printed.unwrapped(first).startswith("[") or bool(PRINTED_SPARSE.fullmatch(first))
    return isinstance(series.dtype, pl.List | pl.Array) or is_spark_vector(series)


def vectors_in(series: pl.Series, origin: Origin) -> Array:
    """A row of numbers for each cell; NaN where an entry is not a number."""
    is_text = isinstance(series.dtype, pl.String | pl.Categorical)
    if is_text and series.cast(pl.String).str.contains(f"^{PRINTED_SPARSE.pattern}$").any():
        parsed = spark_series(map(printed_record, series))
        series = series if parsed is None else parsed
    if is_spark_vector(series):
        return spark_vectors(series.struct.unnest(), origin)
    if not series.dtype.is_nested():
        series = unwrapped(series.cast(pl.String)).str.extract_all(r"[^\s,\[\]]+")
    lists = series.cast(pl.List(pl.Float64), strict=False)
    width = common_length(lists.list.len(), origin)
    return lists.list.to_array(width).to_numpy()


def unwrapped(text: pl.Series) -> pl.Series:
    """`printed.unwrapped`, for a whole column."""
    for wrapper in printed.WRAPPERS:
        text = text.str.replace_all(wrapper.pattern, "${1}")
    return text


def common_length(lengths: pl.Series, origin: Origin) -> int:
    found = lengths.fill_null(0).to_numpy()
    distinct, uses = np.unique(found, return_counts=True)
    usual = int(distinct[uses.argmax()])
    odd = (found != usual) | (found <= 0)
    if odd.any():
        raise origin.refuse(odd, "the list is empty, or unlike the others in length", "Fix those rows.")
    return usual


def spark_vectors(fields: pl.DataFrame, origin: Origin) -> Array:
    is_sparse, stored = pl.col("type") == SPARSE, pl.col("values").list.len()
    width = common_length(fields.select(pl.when(is_sparse).then("size").otherwise(stored)).to_series(), origin)
    if len(fields) * width > limits.PARQUET_CELLS:
        cause = f"vectors of {width:,} numbers pass the limit of {limits.PARQUET_CELLS:,} cells"
        raise origin.refuse(
            np.ones(len(fields), bool), cause, f"Name the column of probabilities with {Options.scores}."
        )
    places = pl.when(is_sparse).then("indices").otherwise(pl.int_ranges(stored))
    entries = fields.select("values", place=places).with_row_index("row").explode("place", "values").drop_nulls("place")
    row, place = entries["row"].to_numpy(), entries["place"].to_numpy()
    outside = (place < 0) | (place >= width)
    if outside.any():
        rows = np.isin(np.arange(len(fields)), row[outside])
        raise origin.refuse(rows, "an index lies outside the vector", "Fix those rows.")
    dense = np.zeros((len(fields), width))
    dense[row, place] = entries["values"].to_numpy()
    return dense


def plain_numbers(text: pl.Series, origin: Origin) -> pl.Series:
    """Without padding, types' names, typographic minus signs, percent signs, thousands marks and decimal commas."""
    if text.str.ends_with(")").any():
        text = unwrapped(text)
    text = without_thousands(text.str.strip_chars().str.replace("\u2212", "-", literal=True))
    # 1,234 is a little over one or over a thousand, unless another cell shows what the comma is.
    commas, grouped = text.str.contains(r"^[-+]?[\d.]*,"), text.str.contains(r"^-?[1-9]\d{0,2},\d{3}$")
    if commas.any() and ((commas == grouped).all() or text.str.contains(".", literal=True).any()):
        cause = f"the comma in {quoted(text.filter(commas)[0])} may mark decimals or thousands"
        raise origin.refuse(commas.fill_null(False).to_numpy(), cause, "Save plain numbers with a decimal point.")
    return text.str.replace(r"^([^eE]*\d)\s*%$", "${1}e-2").str.replace(",", ".", literal=True)


def without_thousands(text: pl.Series) -> pl.Series:
    """Only where a cell such as 1,200.5 shows which mark is which, and the others agree."""
    for mark, point in (",.", ".,"):
        marked = text.filter(text.str.contains(mark, literal=True))
        grouped = rf"^-?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{point}]\d+)?$"
        if marked.str.contains(point, literal=True).any() and marked.str.contains(grouped).all():
            return text.str.replace_all(mark, "", literal=True)
    return text
