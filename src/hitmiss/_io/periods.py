"""Cuts a column of dates or times into days, ISO weeks or months. A time counts for the date that is written in it."""

import re
from collections.abc import Mapping
from datetime import date, datetime

import numpy as np

from hitmiss._core.items import Column, as_labels
from hitmiss._core.labels import Labels, are_numbers
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._options import Options
from hitmiss._stats.binning import MOST_VALUES

NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}
FORMS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d.%m.%y", "%y.%m.%d", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y"),
)
WRITTEN = r"\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?[- ][A-Za-z]{3}[- ]\d{2,4}|[A-Za-z]{3} \d\d?, \d{4}|\d{8}"
DOTTED = r"\d\d\.\d\d\.\d\d|\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d\d?"  # 1.2.10 is a version
DATE = re.compile(rf"({WRITTEN}|{DOTTED})(,?[T ]\s*\d\d?:\d\d.*)?", re.ASCII)
NUMBERED = re.compile(r"\d{1,6}|\d{4}-[WQ]?\d\d?", re.ASCII)
TIME_WORD = re.compile(r"date|time|day|week|month|period|(?<![a-z])(wk|ts|dt|mo|at|on)(?![a-z])", re.IGNORECASE)
# Dates as numbers: a spreadsheet's days, and Unix seconds and milliseconds. Each has its 1970-01-01, and its day.
SERIALS = ((25_569, 1), (0, 86_400), (0, 86_400_000))
SERIAL_DAYS = (7_305, 47_482)  # from 1990 to 2100
FEW_PERIODS, MOST_PERIODS = 20, 400


class UnclearDates(InputError):
    """The day or the month may come first."""


def periods_among(columns: Mapping[str, Column], period: str | None) -> dict[str, Labels]:
    """The columns of dates, cut into periods. Without any, `period` means the one column that numbers them."""
    found = {name: cut for name, column in columns.items() if (cut := periods_of(column, name, period)) is not None}
    if found or not (period and columns):
        return found
    numbered = [name for name, column in columns.items() if serial_days(column) or not unnumbered(column)]
    numbered = [name for name in numbered if TIME_WORD.search(name)] or numbered or list(columns)[:1]
    if len(numbered) > 1:
        raise InputError(
            f"{Options.period} may mean any of the columns {some(numbered)}. "
            f"Call the right one {period!r}, or slice by one at a time."
        )
    name = numbered[0]
    days = serial_days(columns[name])
    return {name: few_enough(in_periods(days, period), name) if days else numbered_periods(columns[name], name)}


def periods_of(column: Column, name: str, period: str | None) -> Labels | None:
    """None if the column holds no dates. Unasked, a few dates stay days, and all others become a few periods."""
    if not (period or isinstance(column, Labels)):
        return None
    cells = as_labels(column)
    try:
        days = days_of(cells, name)
    except UnclearDates:
        if period or len(cells.names) > MOST_VALUES:
            raise
        return None  # so few are slices as they are written
    if days is None:
        return None
    if period is None:
        are_few_dates = len(days.names) == len(cells.names) <= MOST_VALUES and ":" not in "".join(cells.names)
        few = (each for each in NAMES if len(in_periods(days, each).names) <= FEW_PERIODS)
        period = "day" if are_few_dates else next(few, "month")
    return few_enough(in_periods(days, period), name)


def ever_finer_periods(column: Column, name: str) -> list[Labels]:
    """The months, weeks and days of a column that tells the time in any way; or none. A stray cell counts as blank."""
    if TIME_WORD.search(name) and (days := serial_days(column)):
        return [in_periods(days, period) for period in reversed(NAMES)]
    if not isinstance(column, Labels):
        return []
    if 2 * sum(map(bool, map(DATE.fullmatch, column.names))) < len(column.names):
        return [column] if TIME_WORD.search(name) and len(column.names) <= MOST_PERIODS else []
    written = column.renamed(day_in)
    try:
        days = days_of(written, name)
    except UnclearDates:
        days = None
    return [in_periods(days, period) for period in reversed(NAMES)] if days else [written]


def in_periods(days: Labels, period: str) -> Labels:
    return days.renamed(lambda day: day and date.fromisoformat(day).strftime(NAMES[period]))


def day_in(cell: str) -> str:
    return match[1] if (match := DATE.fullmatch(cell)) else ""


def days_of(cells: Labels, name: str) -> Labels | None:
    """As ISO dates. None if the column holds anything else."""
    if not any(cells.names) or not all(DATE.fullmatch(cell) for cell in cells.names if cell):
        return None
    days = cells.renamed(day_in)
    dates = dates_of([day for day in days.names if day], name)
    return None if dates is None else days.renamed(lambda day: day and dates[day].isoformat())


def serial_days(column: Column) -> Labels | None:
    """As ISO dates. None unless the column holds numbers that can all be dates."""
    if isinstance(column, Labels):
        if not are_numbers(filter(None, column.names)):
            return None
        column = np.array([cell or "nan" for cell in column.names], float)[column.codes]
    for start, day in SERIALS:
        days = np.floor((column - start) / day)
        known = days[~np.isnan(days)]
        if len(known) and SERIAL_DAYS[0] <= known.min() and known.max() < SERIAL_DAYS[1]:
            return as_labels(days).renamed(lambda number: number and str(np.datetime64(int(number), "D")))
    return None


def dates_of(texts: list[str], name: str) -> dict[str, date] | None:
    readings = []
    for form in FORMS:
        try:
            readings.append({text: datetime.strptime(text, form).date() for text in texts})
        except ValueError:
            continue
    # To take the days for years would scatter the rows over decades.
    years = [len({day.year for day in reading.values()}) for reading in readings]
    readings = [reading for reading, count in zip(readings, years, strict=True) if count == min(years)]
    if unclear := [text for text in texts if len({reading[text] for reading in readings}) > 1]:
        raise UnclearDates(
            f"In the column {quoted(name)}, {quoted(unclear[0])} may have the day or the month first. "
            "Save the dates as 2031-02-14."
        )
    return readings[0] if readings else None


def unnumbered(column: Column) -> list[str]:
    return [cell for cell in as_labels(column).names if cell and not NUMBERED.fullmatch(cell)]


def numbered_periods(column: Column, name: str) -> Labels:
    """Periods that the user has cut already, such as week numbers."""
    if odd := unnumbered(column):
        raise InputError(
            f"{Options.period} needs a column of dates such as 2031-02-14, or of numbered periods, but {quoted(name)} "
            f"holds {some(sorted(odd, key=lambda cell: bool(DATE.fullmatch(cell))))}. "
            f"Write all its dates in that form, or name another column with {Options.by}."
        )
    return few_enough(as_labels(column), name)


def few_enough(periods: Labels, name: str) -> Labels:
    if len(periods.names) > MOST_PERIODS:
        raise InputError(
            f"The column {quoted(name)} spans {counted(len(periods.names), 'period')}, and the limit is "
            f"{MOST_PERIODS}. Choose a longer {Options.period}, or evaluate fewer at a time."
        )
    return periods
