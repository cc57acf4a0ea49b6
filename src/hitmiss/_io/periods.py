"""Cuts a column of dates or times into days, ISO weeks or months. A time counts for the date that is written in it."""

import re
from datetime import date, datetime

from hitmiss._core.items import Column, as_labels
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._options import Options
from hitmiss._stats.binning import MOST_VALUES

NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
ISO = "%Y-%m-%d"
# As spreadsheets save them. These are tried only where a period is asked for.
LOCAL = ("%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y")
DATE = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{8})([T ]\s*\d\d?:\d\d.*)?", re.ASCII)
NUMBERED = re.compile(r"\d{1,6}|\d{4}-[WQ]?\d\d?", re.ASCII)
FEW_PERIODS, MOST_PERIODS = 20, 400


def periods_of(column: Column, name: str, period: str | None) -> Labels | None:
    """None if the column holds no dates. Unasked, a few dates stay days, and all others become a few periods."""
    days = days_of(column, name, is_asked=period is not None)
    if days is None:
        return None
    if period is None:
        are_few_dates = len(days.names) <= MOST_VALUES and days.names == as_labels(column).names
        few = (each for each in NAMES if len(in_periods(days, each).names) <= FEW_PERIODS)
        period = "day" if are_few_dates else next(few, "month")
    return few_enough(in_periods(days, period), name)


def in_periods(days: Labels, period: str) -> Labels:
    return days.renamed(lambda day: day and date.fromisoformat(day).strftime(NAMES[period]))


def days_of(column: Column, name: str, is_asked: bool) -> Labels | None:
    """As ISO dates. None if the column holds anything else."""
    if not (is_asked or isinstance(column, Labels)):
        return None
    cells = as_labels(column)
    if not any(cells.names) or not all(DATE.fullmatch(cell) for cell in cells.names if cell):
        return None
    days = cells.renamed(lambda cell: cell.partition("T")[0].partition(" ")[0])
    dates = dates_of([day for day in days.names if day], (ISO, *LOCAL) if is_asked else (ISO,), name)
    return None if dates is None else days.renamed(lambda day: day and dates[day].isoformat())


def dates_of(texts: list[str], forms: tuple[str, ...], name: str) -> dict[str, date] | None:
    readings = []
    for form in forms:
        try:
            readings.append({text: datetime.strptime(text, form).date() for text in texts})
        except ValueError:
            continue
    if unclear := [text for text in texts if len({reading[text] for reading in readings}) > 1]:
        raise InputError(
            f"In the column {quoted(name)}, {quoted(unclear[0])} may have the day or the month first. "
            "Save the dates as 2031-02-14."
        )
    return readings[0] if readings else None


def numbered_periods(column: Column, name: str) -> Labels:
    """Periods that the user has cut already, such as week numbers."""
    cells = as_labels(column)
    if odd := [cell for cell in cells.names if cell and not NUMBERED.fullmatch(cell)]:
        raise InputError(
            f"{Options.period} needs a column of dates such as 2031-02-14, or of numbered periods, but {quoted(name)} "
            f"holds {some(sorted(odd, key=lambda cell: bool(DATE.fullmatch(cell))))}. "
            f"Write all its dates in that form, or name another column first with {Options.by}."
        )
    return few_enough(cells, name)


def few_enough(periods: Labels, name: str) -> Labels:
    if len(periods.names) > MOST_PERIODS:
        raise InputError(
            f"The column {quoted(name)} spans {counted(len(periods.names), 'period')}, and the limit is "
            f"{MOST_PERIODS}. Choose a longer {Options.period}, or evaluate fewer at a time."
        )
    return periods
