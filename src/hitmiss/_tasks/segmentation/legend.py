"""Which class each pixel value stands for."""

from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet

from msgspec import field
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, some
from hitmiss._options import Options

WHITE = 255
FEW_CLASSES = 32  # values up to here count classes, where larger ones may be greys to look at
FIRST_COLOUR = 2**32  # a colour's value is this plus 0xRRGGBB, which no grey value or palette index is


def value_text(value: int) -> str:
    return f"#{value - FIRST_COLOUR:06x}" if FIRST_COLOUR <= value < FIRST_COLOUR + 2**24 else str(value)


class Legend(Frozen):
    names: Mapping[int, str] = field(default_factory=dict)
    ignore: tuple[int, ...] = ()
    filters: tuple[ClassFilter, ...] = ()  # applied in turn
    only: tuple[str, ...] | None = None  # the classes that are shown and averaged
    finds_void: bool = False  # whether a value that plainly marks unlabelled pixels is ignored unasked

    @classmethod
    def shared(cls, legends: Sequence["Legend"]) -> "Legend":
        first = legends[0]
        for field_name, option in (
            ("ignore", Options.ignore),
            ("names", Options.names),
            ("filters", "choice of classes"),
        ):
            if any(getattr(legend, field_name) != getattr(first, field_name) for legend in legends):
                raise InputError(f"The parts differ in their {option}. Evaluate every part with the same options.")
        return replace(first, finds_void=all(legend.finds_void for legend in legends))

    @property
    def has_colours(self) -> bool:
        return any(value >= FIRST_COLOUR for value in self.names)

    def filtered(self, wanted: ClassFilter) -> "Legend":
        only = wanted.only or (self.only and tuple(map(wanted.rename, self.only)))
        dropping = replace(wanted, only=None)
        return replace(self, only=only, filters=(*self.filters, dropping) if dropping else self.filters)

    def void(self, truth: AbstractSet[int], pred: AbstractSet[int]) -> list[int]:
        """255 and negative values, where only the truth holds them, beside classes that count up."""
        found = [value for value in truth - pred if (value == WHITE or value < 0) and value not in self.ignore]
        if not (found and self.finds_void) or self.white_is_one(truth, pred):
            return []
        classes = {*truth, *pred, *self.names}.difference(found, self.ignore)
        count_up = len(classes) > 1 and (max(classes) < FEW_CLASSES or any(x + 1 in classes for x in classes))
        return sorted(value for value in found if value not in self.names and (count_up or value < 0))

    def white_is_one(self, truth: AbstractSet[int], pred: AbstractSet[int]) -> bool:
        """Whether 255 is a binary mask's foreground, which the other side or the names know as 1."""
        if WHITE in self.ignore or WHITE in self.names or WHITE not in truth | pred:
            return False
        are_binary = all(side <= {0, 1} or side <= {0, WHITE} for side in (truth, pred))
        return are_binary and (1 in truth | pred or self.names.keys() == {0, 1})

    def classes_of(self, truth: AbstractSet[int], pred: AbstractSet[int]) -> dict[int, str | None]:
        """For the values that the two sides hold. None is an ignored value, or one whose class is left out."""
        classes = {value: self.class_of(value) for value in truth | pred}
        if self.white_is_one(truth, pred):
            classes[WHITE] = self.class_of(1)
        return classes | dict.fromkeys(self.void(truth, pred))

    def class_of(self, value: int) -> str | None:
        if value in self.ignore:
            return None
        name = self.names.get(value) or str(value)
        for wanted in self.filters:
            name = wanted.rename(name)
            if not wanted.keeps(name):
                return None
        return name

    def notes(self, truth: AbstractSet[int], pred: AbstractSet[int]) -> Iterator[Note]:
        """On the values that may have been read otherwise than they were meant."""
        counted = {value for value, name in self.classes_of(truth, pred).items() if name is not None}
        unnamed = sorted(counted.difference(self.names)) if self.names else []
        if self.white_is_one(truth, pred):
            yield Note("binary_masks", "The masks are binary, so 255 and 1 were read as the same class.")
        elif unnamed:
            message = f"{Options.names} has no name for {some(unnamed)}, which counted as classes under their numbers."
            yield Note("unnamed_values", f"{message} Give a value that marks unlabelled pixels to {Options.ignore}.")
        if void := self.void(truth, pred):
            message = f"Only the truth holds {some(void)}, so those pixels were left out as unlabelled."
            yield Note("void_ignored", f"{message} If it is a class, name it in {Options.names}.")
        for place, wanted in enumerate((*self.filters, ClassFilter(only=self.only)) if self.only else self.filters):
            before = replace(self, filters=self.filters[:place])
            names = {*before.classes_of(truth, pred).values(), *map(before.class_of, self.names)}
            yield from wanted.unmatched(name for name in names if name is not None)
