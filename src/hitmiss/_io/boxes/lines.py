"""A text file for each image: YOLO's `class cx cy w h [score]`, or `name [score] a b c d [difficult]`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hitmiss._core.problems import InputError, quoted
from hitmiss._core.work import tracked
from hitmiss._io.boxes.listing import Image, Listing, Rows
from hitmiss._io.files import Reading, lines_of

LARGEST_FRACTION = 1.5  # boxes may reach a little past the picture

Line = tuple[tuple[str, str], list[str], list[float], bool]  # place, words, the numbers after them, difficult


def parse(path: Path, reading: Reading) -> Iterator[Line]:
    for number, line in enumerate(lines_of(reading.text(path)), 1):
        # A comma parts the cells, unless spaces do and it stands between digits.
        cells = line.replace(", ", " ").split()
        cells = line.replace(",", " ").split() if len(cells) < 5 else cells
        if not cells or cells[0].startswith("#"):
            continue
        difficult, numbers = cells[-1].lower() == "difficult", []
        del cells[len(cells) - difficult :]
        while len(cells) > 1:
            try:
                numbers.append(float(cells[-1].replace(",", ".")))
            except ValueError:
                break
            cells.pop()
        if len(numbers) < 4:
            raise InputError(f"{path}, row {number}: {quoted(line)} is not a box. Write a class, then four numbers.")
        yield (str(path), f"row {number}"), cells, numbers[::-1], difficult


def is_class_number(words: list[str]) -> bool:
    return len(words) == 1 and words[0].removesuffix(".0").isdecimal()


def read(name: str, paths: Sequence[Path], format: str | None, score_column: str | None, reading: Reading) -> Listing:
    files = [list(parse(path, reading)) for path in tracked(paths, "Reading labels", len(paths))]
    if format is None:
        lines = [line for file in files for line in file]
        fractions = sum(
            is_class_number(words) and max(numbers[:4]) <= LARGEST_FRACTION for _, words, numbers, _ in lines
        )
        format = "yolo" if 2 * fractions >= len(lines) else "text"
    is_yolo, rows = format == "yolo", Rows()
    score_last = score_column == "last" or (is_yolo and score_column is None)
    for path, file in zip(paths, files, strict=True):
        rows.images.append(Image(path.stem, path.name))
        for place, words, numbers, difficult in file:
            is_polygon = is_yolo and len(numbers) >= 6
            if len(numbers) > 5 and not is_polygon:
                raise InputError(
                    f"{', '.join(place)}: {len(numbers)} numbers follow the class. Write four, with or without a score."
                )
            if is_yolo and not is_class_number(words):
                raise InputError(
                    f"{', '.join(place)}: {quoted(' '.join(words))} is not a YOLO class number. For names, use the text format."
                )
            score = numbers.pop(-1 if score_last else 0) if len(numbers) % 2 else None
            rows.add(place, " ".join(words), bounds(numbers) if is_polygon else numbers, score, difficult)
    found = rows.listing(name, format, "cxcywh" if is_yolo else "xyxy", relative=is_yolo and bool(rows.places))
    if is_yolo and (large := (found.numbers > LARGEST_FRACTION).any(axis=1)).any():
        remedy = "For pixels, use --truth-format text or --pred-format text."
        raise found.refuse(large, "YOLO boxes are fractions of the picture, but this one is far above 1", remedy)
    return found


def bounds(polygon: list[float]) -> list[float]:
    points = np.reshape(polygon, (-1, 2))
    with np.errstate(invalid="ignore", over="ignore"):  # refused later, with its row
        low, high = points.min(axis=0), points.max(axis=0)
        return [*(low + high) / 2, *(high - low)]
