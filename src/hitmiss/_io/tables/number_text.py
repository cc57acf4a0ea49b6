"""Numbers as spreadsheets and people write them, turned into text that Polars can parse."""

import polars as pl

from hitmiss._core.messages import quoted
from hitmiss._io.columns import Origin
from hitmiss._io.tables import vectors


def plain_numbers(text: pl.Series, origin: Origin) -> pl.Series:
    """Without padding, types' names, typographic minus signs, percent signs, thousands marks and decimal commas."""
    if text.str.ends_with(")").any():
        text = vectors.unwrapped(text)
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
