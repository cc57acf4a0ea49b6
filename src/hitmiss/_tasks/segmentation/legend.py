"""Which class each pixel value stands for."""

from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import field, replace

from hitmiss._core.immutable import immutable
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, quoted, some

WHITE = 255
FIRST_COLOUR = 2**32  # a colour's value is this plus 0xRRGGBB, which no grey value or palette index is


def value_text(value: int) -> str:
    return f"#{value - FIRST_COLOUR:06x}" if FIRST_COLOUR <= value < FIRST_COLOUR + 2**24 else str(value)


@immutable
class Legend:
    names: Mapping[int, str] = field(default_factory=dict)
    ignore: tuple[int, ...] = ()
    filters: tuple[ClassFilter, ...] = ()  # applied in turn

    @classmethod
    def shared(cls, legends: Sequence["Legend"]) -> "Legend":
        first = legends[0]
        for field_name, option in (("ignore", "--ignore"), ("names", "--names"), ("filters", "choice of classes")):
            if any(getattr(legend, field_name) != getattr(first, field_name) for legend in legends):
                raise InputError(f"The parts differ in their {option}. Evaluate every part with the same options.")
        return first

    @property
    def has_colours(self) -> bool:
        return any(value >= FIRST_COLOUR for value in self.names)

    def filtered(self, wanted: ClassFilter) -> "Legend":
        return replace(self, filters=(*self.filters, wanted)) if wanted else self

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
        return classes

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
        counted = {value for value in truth | pred if self.class_of(value) is not None}
        unnamed = sorted(counted.difference(self.names)) if self.names else []
        likely_void = [value for value in sorted(counted - pred) if value == WHITE or value < 0]
        if self.white_is_one(truth, pred):
            yield Note("binary_masks", "The masks are binary, so 255 and 1 were read as the same class.")
        elif unnamed:
            message = f"--names has no name for {some(unnamed)}, which counted as classes under their numbers."
            yield Note("unnamed_values", f"{message} Give a value that marks unlabelled pixels to --ignore.")
        elif likely_void and not self.names and len(truth) > 2:
            message = f"Only the truth holds {quoted(likely_void[0])}, which counted as a class."
            yield Note("void_counted", f"{message} If it marks unlabelled pixels, add --ignore {likely_void[0]}.")
        for place, wanted in enumerate(self.filters):
            before = replace(self, filters=self.filters[:place])
            names = {*before.classes_of(truth, pred).values(), *map(before.class_of, self.names)}
            yield from wanted.unmatched(name for name in names if name is not None)
