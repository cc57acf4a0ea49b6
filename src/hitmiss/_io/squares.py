"""Finds the square of counts among the titles, remarks, rates and footnotes that tools print around it.

The square lies where a header and a column name the same classes. Without such names, it is all the lines of counts.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%?", re.ASCII)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([, '\u00a0\u202f]\d{3})+", re.ASCII)
NOUGHTS = ("", "-", ".", "\u00b7", "\u2013")
SIDES = {
    **dict.fromkeys(("actual", "actuals", "true", "truth", "reference", "observed", "obs", "target", "gold"), "truth"),
    **dict.fromkeys(("pred", "preds", "predict", "predicted", "prediction", "predictions", "output"), "pred"),
}
OTHER_SIDE = {"truth": "pred", "pred": "truth", None: None}
SIDE_PREFIX = re.compile(rf"^({'|'.join(SIDES)})[\s_:.]+(?=\S)", re.I)  # as in "true cat" and "pred_cat"
ROWS, COLUMNS = r"rows?|vertical\w*|down", r"columns?|horizontal\w*|across"
LONGEST_TITLE = 3  # words, for the title of a side


class Line(NamedTuple):
    number: int
    cells: list[str]

    def at(self, place: int) -> str:
        return self.cells[place] if place < len(self.cells) else ""


class Square(NamedTuple):
    above: Sequence[Line]  # the titles
    header: Line | None  # its cells stand over their columns
    body: Sequence[Line]
    names_at: int | None  # the column of the rows' names
    columns: Sequence[int]
    under_header: str = ""  # where pandas prints the title of the rows

    def names(self) -> tuple[list[str] | None, list[str] | None]:
        """The names of the rows and of the columns. Weka heads both with letters, and adds "= NAME" to each row's."""
        across = self.header and [self.header.at(place) for place in self.columns]
        if (place := self.names_at) is None:
            return None, across
        legend = {line.at(place): " ".join(line.cells[place + 2 :]) for line in self.body if line.at(place + 1) == "="}
        down = [legend.get(line.at(place), line.at(place)) for line in self.body]
        return down, across and [legend.get(name, name) for name in across]

    def rows_hold(self) -> str | None:
        """The side that the rows are, where a title says so: "truth" or "pred"."""
        first, header = self.columns[0], self.header or Line(0, [])
        if stated := side_of_rows_in(" ".join(cell for line in self.above for cell in line.cells) + " " + header.at(0)):
            return stated
        beside = [cell for line in self.body for cell in line.cells[: min(self.names_at or 0, first)]]
        corner = header.cells[:first] if self.names_at is None else [header.at(self.names_at), *header.cells[:first]]
        titles = [line.cells for line in self.above[-3:] if len(set(line.cells) - {""}) <= LONGEST_TITLE]
        over = [cell for cells in titles for cell in (cells[first:] if cells[1:] else cells)]
        down, across = self.names()
        corner = [re.split(r"[\\/|]", cell)[0] if len(words_of(cell)) > LONGEST_TITLE else cell for cell in corner]
        of_rows, of_columns = [*corner, *beside, shared_prefix(down)], [*over, shared_prefix(across)]
        if self.under_header:  # then the corner is the title of the columns
            of_rows, of_columns = [self.under_header], corner
        return side_named(of_rows) or OTHER_SIDE[side_named(of_columns)]


def words_of(title: str) -> list[str]:
    """In lower case, and apart even where they are written as one, as in "predClass"."""
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", title)]


def side_of_rows_in(remark: str) -> str | None:
    """From a remark such as "rows are predictions" or "actual in columns". The first that is made counts."""
    axis, side = rf"(?P<axis>{ROWS}|{COLUMNS})", rf"(?P<side>{'|'.join(SIDES)})"
    text = " ".join(words_of(remark))
    remarks = (rf"\b{axis} (\w+ ){{0,2}}?{side}\b", rf"\b{side} (\w+ )?((in|on|by|are) (the )?)?{axis}\b")
    if not (found := [match for each in remarks if (match := re.search(each, text))]):
        return None
    first = min(found, key=re.Match.start)
    named = SIDES[first["side"]]
    return named if re.fullmatch(ROWS, first["axis"]) else OTHER_SIDE[named]


def side_named(titles: Sequence[str]) -> str | None:
    """The side that the text names first, as in "Actual / Predicted" or "y_pred"."""
    words = map(words_of, titles)
    return next(
        (SIDES[word] for title in words if len(title) <= LONGEST_TITLE for word in title if word in SIDES), None
    )


def shared_prefix(names: Sequence[str] | None) -> str:
    """The word for a side that most of the names start with. Margins have none."""
    prefixes = [found[1] for name in names or () if (found := SIDE_PREFIX.match(name))]
    return prefixes[0] if len(prefixes) > 1 and 2 * len(prefixes) >= len(names or ()) else ""


def is_count(cell: str) -> bool:
    return bool(cell in NOUGHTS or NUMBER.fullmatch(cell) or THOUSANDS.fullmatch(cell))


def is_number(cell: str) -> bool:
    return cell not in NOUGHTS and is_count(cell)


def has_number(line: Line) -> bool:
    return any(map(is_number, line.cells))


def key_of(name: str) -> str:
    return class_name(SIDE_PREFIX.sub("", name)).casefold()


def usual_width(lines: Sequence[Line]) -> int:
    return Counter(len(line.cells) for line in reversed(lines)).most_common(1)[0][0]


def named_squares(lines: Sequence[Line]) -> Iterator[Square]:
    start = 0
    while start < len(lines) - 2:
        square = None if start and continues(lines[start - 1], lines[start]) else square_under(lines, start)
        start += 1
        if square and square.body:
            yield square
            start += len(square.body)


def continues(above: Line, line: Line) -> bool:
    """Whether both are rows of one table of numbers, so that the second is no header."""
    return len(above.cells) == len(line.cells) and is_number(above.cells[-1]) and is_number(line.cells[-1])


def square_under(lines: Sequence[Line], start: int) -> Square | None:
    """The square whose header is this line, if it is one."""
    header = lines[start]
    headings = set(map(key_of, header.cells)) - {""}

    def is_row(line: Line) -> bool:
        return has_number(line) or not headings.isdisjoint(map(key_of, line.cells))

    skipped = list(takewhile(lambda line: not is_row(line), lines[start + 1 : start + 3]))
    first = start + 1 + len(skipped)
    following = lines[first : first + 2 * len(header.cells) + 2]
    if len(headings) < 2 or len(rows := list(takewhile(is_row, following))) < 2:
        return None
    for shift in dict.fromkeys((0, max(usual_width(rows[:2]) - len(header.cells), 0))):  # a header may lack its corner
        top = Line(header.number, [""] * shift + header.cells)
        if (names_at := column_of_names(top, rows)) is not None:
            rows = list(takewhile(is_row, lines[first:]))
            title = next((cell for line in skipped for cell in line.cells if cell.strip("-=")), "")
            return cropped(Square(lines[max(start - 3, 0) : start], top, rows, names_at, (), title))
    return None


def column_of_names(header: Line, rows: Sequence[Line]) -> int | None:
    """The column that repeats the headings of other columns, each once."""
    places = {key_of(cell): place for place, cell in enumerate(header.cells) if cell}
    for place in range(usual_width(rows[:2])):
        if is_number(header.at(place)):
            continue
        names = [key_of(row.at(place)) for row in rows if row.at(place)]
        shared = [name for name in names if name in places]
        if len(set(shared)) < 2 or place in map(places.get, shared) or 2 * len(shared) < min(len(names), len(places)):
            continue
        is_beside = bool(header.at(place)) or place < min(places[name] for name in shared)
        if not all(map(is_number, shared)) or (is_beside and len(set(shared)) == len(shared)):
            return place
    return None


def cropped(square: Square) -> Square:
    """Without the columns that hold no counts, and the lines that follow the last row."""
    header, names_at = square.header or Line(0, []), square.names_at
    headings = set(map(key_of, header.cells)) - {""}
    named = [line for line in square.body if names_at is not None and key_of(line.at(names_at)) in headings]
    classes = {key_of(line.at(names_at or 0)) for line in named}
    rows = named or square.body

    def holds_counts(place: int) -> bool:
        """A slip among the counts must be refused, so half of the cells are enough."""
        if key_of(header.at(place)) in classes:
            return True
        filled = [cell for line in rows if (cell := line.at(place))]
        is_index = place == 0 and filled in ([str(first + row) for row in range(len(rows))] for first in (0, 1))
        if is_index and names_at is not None:
            return False
        return 2 * sum(map(is_count, filled)) >= len(filled) if filled else not classes

    width = max(usual_width(rows[:2]), len(header.cells) if classes else 0)
    columns = [place for place in range(width) if place != names_at and holds_counts(place)]
    if not classes:
        return square._replace(columns=columns)
    shared = [place for place in columns if key_of(header.at(place)) in classes]

    def is_row(line: Line) -> bool:
        cells = [line.at(place) for place in shared]
        is_filled = len(line.cells) > max(shared, default=0) and any(cells)
        return key_of(line.at(names_at or 0)) in classes or (is_filled and 2 * sum(map(is_count, cells)) > len(cells))

    return square._replace(body=list(takewhile(is_row, square.body)), columns=columns)


def plain_square(lines: Sequence[Line], name: str) -> Square:
    """Where at most one side has names, or the two sides spell them differently."""
    used = {place for line in lines for place, cell in enumerate(line.cells) if cell}
    within_margins = slice(min(used, default=0), max(used, default=0) + 1)
    lines = [Line(number, cells[within_margins]) for number, cells in lines]

    def is_row(line: Line) -> bool:
        return has_number(line) and 2 * sum(map(is_count, line.cells)) >= len(line.cells)

    from_first = list(dropwhile(lambda line: not is_row(line), lines))
    above = lines[: len(lines) - len(from_first)]
    body = [line for line in from_first if has_number(line) and (is_row(line) or sum(map(bool, line.cells)) > 1)]
    if not body:
        raise InputError(f"{name} holds no matrix. Give a row of counts for each class.")
    width = usual_width(body[1:] or body)
    header = next((line for line in reversed(above[-2:]) if heads(line, width)), None)
    if header is None and is_numbered_header(body, width):
        header, *body = body
    top = [line.cells[0] for line in body]
    if header is None and body[0].cells == top == ["0", *map(str, range(max(width - 1, 2)))]:
        raise InputError(f"{name}: the first row and column may be class numbers. If so, leave the corner cell empty.")
    for line in body:
        if len(line.cells) != width:
            raise InputError(
                f"{name}, row {line.number}: {len(line.cells)} cells, where the others have {width}. "
                "Make the rows alike."
            )
    header = header and Line(header.number, [""] * (width - len(header.cells)) + header.cells)
    has_corner = header is not None and (not header.cells[0] or len(body) < width - 1 + is_count(body[0].cells[-1]))
    has_names = has_corner or not all(map(is_count, top))
    titles = [line for line in above if not header or line.number < header.number]
    under = [line.cells[0] for line in above if header and line.number > header.number]
    return cropped(Square(titles, header, body, 0 if has_names else None, (), "".join(under)))


def heads(line: Line, width: int) -> bool:
    """Whether it has a name for each column of counts."""
    return width - 1 <= len(line.cells) <= width and all(line.cells[1:]) and (len(line.cells) > 1 or width <= 2)


def is_numbered_header(lines: Sequence[Line], width: int) -> bool:
    """Whether the first line of numbers names the classes."""
    top = lines[0].cells
    if len(top) == width - 1:
        return True
    if not is_number(top[0]):  # a corner, or the first row's name
        return len(lines) >= width and all(top[1:])
    return len(lines) == width + 1 and top in (list(map(str, range(first, first + width))) for first in (0, 1))
