"""From the values that the files store to numbers that mean the same class on both sides."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import WHOLE_NUMBER, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.label_maps.decoding import colour_values
from hitmiss._options import Options, Subject
from hitmiss._tasks.segmentation.legend import FIRST_COLOUR, WHITE, Legend, value_text

COLOUR = re.compile(r"#[0-9a-f]{6}", re.I)
GREY = 0x010101


class Stored(NamedTuple):
    """What one label map holds."""

    name: str
    values: Array  # each once, rising
    palette: bytes

    def colours(self) -> Array:
        """The colour of every index, used or not. One past the palette's end is black."""
        return colour_values(np.frombuffer(self.palette.ljust(3 * 256, b"\0"), np.uint8)[: 3 * 256].reshape(-1, 3))

    @property
    def has_grey_palette(self) -> bool:
        return bool(self.palette) and self.palette[::3] == self.palette[1::3] == self.palette[2::3]


class Numbering(Frozen):
    legend: Legend
    offset: int | None = None  # added to the predicted values; 0 says that they are right as they are
    of_truth: Mapping[int, int] | None = None  # by true value: the model's value for its class

    @classmethod
    def of(
        cls, names: Mapping[str, str], truth_names: Mapping[str, str], ignore: Any, offset: int | None
    ) -> "Numbering":
        """Names are by number or by colour. `ignore` is one value, several, or text with commas between them."""
        if isinstance(ignore, str):
            ignore = ignore.split(",")
        listed = [] if ignore is None else np.ravel(list(ignore) if isinstance(ignore, set) else ignore).tolist()
        ignored = tuple(sorted({pixel_value(value, Options.ignore) for value in listed}))
        known = {pixel_value(key, Options.names): name for key, name in names.items()}
        legend = Legend(known, ignored, finds_void=ignore is None or bool(ignored))
        if offset and legend.has_colours:
            raise InputError(
                f"{Options.class_offset} moves class numbers, but {Options.names} gives colours. Leave it out."
            )
        if not truth_names:
            return cls(legend, offset)
        true = {pixel_value(key, Options.truth_names): name for key, name in truth_names.items()}
        if not known:  # then its names are the model's numbers
            values = {
                name: pixel_value(name, f"Without {Options.names}, {Options.truth_names}") for name in true.values()
            }
        else:
            lacking = [name for value, name in true.items() if value not in ignored and name not in known.values()]
            spare = max((value for value in known if value < FIRST_COLOUR), default=0) + 256
            known = known | dict(enumerate(dict.fromkeys(lacking), spare))
            values = {name: value for value, name in reversed(known.items())}
        void = -1 if WHITE in known else WHITE  # the ignored values are the truth's, and may be classes of the model
        of_truth = {WHITE: void} | {value: values.get(name, void) for value, name in true.items()}
        return cls(replace(legend, names=known, ignore=(void,)), offset, of_truth | dict.fromkeys(ignored, void))

    @property
    def is_stated(self) -> bool:
        return self.offset is not None or self.of_truth is not None or self.legend.has_colours

    @property
    def truth_has_colours(self) -> bool:
        return self.legend.has_colours if self.of_truth is None else max(self.of_truth) >= FIRST_COLOUR

    def true_values(self, stored: Stored, by_grey: bool) -> Array:
        if self.of_truth is None:
            return shown_values(stored, self.legend.names, self.legend.ignore, by_grey, Options.names)
        values = shown_values(stored, self.of_truth, (), by_grey, Options.truth_names).tolist()
        if unnamed := [value for value in values if value not in self.of_truth]:
            if stored.has_grey_palette:  # which of index and grey is the class may not be settled yet
                return np.array([self.of_truth.get(value, value) for value in values])
            raise InputError(
                f"{stored.name} holds the value {unnamed[0]}, which {Options.truth_names} lacks. "
                f"Name it there, or add it to {Options.ignore}."
            )
        return np.array([self.of_truth[value] for value in values])

    def predicted_values(self, stored: Stored, by_grey: bool) -> Array:
        values = shown_values(stored, self.legend.names, self.legend.ignore, by_grey, Options.names)
        if not self.offset:
            return values
        return np.where((values == WHITE) & (WHITE in self.legend.ignore), values, values + self.offset)


def pixel_value(given: object, option: Subject) -> int:
    text = class_name(given)
    if COLOUR.fullmatch(text):
        return FIRST_COLOUR + int(text[1:], 16)
    if not WHOLE_NUMBER.fullmatch(text) or "." in text:
        raise InputError(f"{option} takes pixel values, such as 255 or #804080, but has {quoted(given)}.")
    return int(text)


def shown_values(stored: Stored, named: Iterable[int], ignored: Sequence[int], by_grey: bool, option: Subject) -> Array:
    """With a table of colours, each value's colour. A map of plain numbers then counts the table's rows."""
    values, known = stored.values.astype(np.int64), [*named, *ignored]
    if not (table := [value for value in named if value >= FIRST_COLOUR]):
        return (stored.colours()[values] - FIRST_COLOUR) // GREY if by_grey and stored.has_grey_palette else values
    is_number = (values < FIRST_COLOUR) & ~np.isin(values, known)
    if stored.palette:
        values = np.where(np.isin(values, ignored), values, stored.colours()[values])
    elif len(table) == len(list(named)) and np.isin(values[is_number], range(len(table))).all():
        values[is_number] = np.array(table)[values[is_number]]
    elif is_number.any():
        values[is_number] = FIRST_COLOUR + GREY * values[is_number]
    if unknown := [value for value in values.tolist() if value not in known]:
        raise InputError(
            f"{stored.name} holds the colour {value_text(unknown[0])}, which {option} lacks. Name it there; or, if it "
            "is a blend along an edge, export the masks without smoothing."
        )
    return values


def palette_conflict(maps: Iterable[Stored]) -> str | None:
    """Says where one colour has two indices, and so index and colour cannot both be the class."""
    firsts: dict[int, tuple[int, Stored]] = {}
    for stored in {(each.palette, each.values.tobytes()): each for each in maps if each.palette}.values():
        colours = stored.colours()
        for index in stored.values.tolist():
            other_index, other = firsts.setdefault(colour := int(colours[index]), (index, stored))
            if other_index != index and (other.colours()[index] != colour or colours[other_index] != colour):
                return f"{value_text(colour)} is {other_index} in {other.name}, and {index} in {stored.name}"
    return None
