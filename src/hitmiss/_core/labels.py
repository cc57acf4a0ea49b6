"""Text that repeats, held as whole-number codes; and the rules for naming and ordering classes."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np
from msgspec import field

from hitmiss._core import _passes, limits
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, Note, some
from hitmiss._core.parallel import over_rows
from hitmiss._options import Options

WHOLE_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,17})(\.0*|\.\d+[eE]\+?\d\d?)?|\.0+)", re.ASCII)  # SPSS prints 0 as .00
DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
WORD_GAP = re.compile(r"(?<=\w)[\s_-](?=[^\W\d])")
TRUTH_VALUES = {"true": "1", "false": "0"}
REMEMBERED = 4096  # labels; a training loop brings the same ones at every call


def encodable(text: str) -> str:
    """File names and JSON escapes may hold half characters, which no table or page can."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def class_name(label: object) -> str:
    """The one spelling of a label: 1, 1.0 and True are `1`, while `07` stays `07`."""
    return spelling_of(str(label))


@lru_cache(REMEMBERED)
def spelling_of(text: str) -> str:
    text = unicodedata.normalize("NFC", encodable(text.strip()))
    if WHOLE_NUMBER.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)) if "e" in text.lower() else int(text.partition(".")[0].rstrip("+-") or 0))
    return TRUTH_VALUES.get(text.lower(), text)


@lru_cache(REMEMBERED)
def natural_key(name: str) -> tuple[object, ...]:
    """Numbers by value, then words without regard to case, with `class_2` before `class_10`."""
    if DECIMAL.fullmatch(name):
        return (0, float(name), name)
    pieces = re.split(r"([0-9]{1,18})", name.casefold())
    return (1, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], name)


def natural_order(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names), key=natural_key))


def are_numbers(names: Iterable[str]) -> bool:
    return all(map(DECIMAL.fullmatch, names))


def spelling_key(name: str) -> str:
    """What "Dining table" and "diningtable" share."""
    return WORD_GAP.sub("", name.casefold())


def by_spelling(names: Iterable[str], key: Callable[[str], str] = str.casefold) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return groups


def spelled_alike(names: Iterable[str], key: Callable[[str], str] = str.casefold) -> list[str]:
    """The names that share their key with another."""
    return [name for group in by_spelling(names, key).values() if len(group) > 1 for name in sorted(group)]


def require_few_classes(count: int) -> None:
    if count > limits.CLASSES:
        raise InputError(
            f"There are {count:,} different labels, and the limit is {limits.CLASSES:,} classes. "
            f"Check that the column holds classes rather than ids; name a column of scores with {Options.scores}."
        )


def positions(names: Iterable[str], among: Sequence[str]) -> Array:
    """The place of each name, or -1."""
    places = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(places.get, names, repeat(-1)), np.int32)


def recoded(codes: Array, new: Array, dtype: type = np.int32) -> Array:
    """`new[codes]`, in threads."""
    if np.array_equal(new, np.arange(len(new))):
        return codes.astype(dtype, copy=False)
    new = new.astype(dtype)
    result = np.empty(len(codes), new.dtype)
    # No code is out of range; "clip" only spares NumPy a buffer.
    over_rows(lambda rows: new.take(codes[rows], out=result[rows], mode="clip"), len(codes))
    return result


class Labels(Frozen):
    """Row i is `names[codes[i]]`. The names differ from each other, and each is used.

    The codes may be single bytes, so they are for indexing and comparing; `among` gives numbers to calculate with.
    """

    codes: Array
    names: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Labels":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(text, len(places)) for text in texts], np.int32)
        return cls(codes, tuple(places))

    @classmethod
    def of_integers(cls, values: Array) -> "Labels":
        if not values.size:
            return cls.of([])
        if found := cls._counted_from(0, values, np.uint8, 256):  # the usual case needs no pass to find the range
            return found
        ranges = over_rows(lambda rows: (int(values[rows].min()), int(values[rows].max())), len(values))
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        if high - low < max(4 * len(values), 2**20) and (
            found := cls._counted_from(low, values, np.int32, high - low + 1)
        ):
            return found
        distinct, codes = np.unique(values.astype(np.int64, copy=False), return_inverse=True)
        return cls(codes.astype(np.int32), tuple(map(str, distinct.tolist())))

    @classmethod
    def _counted_from(cls, low: int, values: Array, dtype: type, span: int) -> "Labels | None":
        """None if some value lies outside the span."""
        codes: Array = np.empty(len(values), dtype)
        seen = np.zeros(span, np.uint8)

        def number(rows: slice) -> bool:
            return _passes.number_from(np.ascontiguousarray(values[rows], np.int64), low, codes[rows], seen)

        if not all(over_rows(number, len(values))):
            return None
        used = seen.nonzero()[0]
        names = tuple(map(str, (used + low).tolist()))
        return cls(
            codes if used[-1] == len(used) - 1 else recoded(codes, np.cumsum(seen, dtype=np.int32) - 1, dtype), names
        )

    @classmethod
    def joined(cls, parts: Sequence["Labels"]) -> "Labels":
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        places = {name: place for place, name in enumerate(names)}
        codes = [np.array([places[name] for name in part.names], np.int32)[part.codes] for part in parts]
        return cls(np.concatenate(codes), names)

    @classmethod
    def crossed(cls, parts: Sequence["Labels"], joint: str) -> "Labels":
        """Each row's texts, with `joint` between them."""
        first, *others = parts
        for other in others:
            pairs = cls.of_integers(first.codes.astype(np.int64) * len(other.names) + other.codes)
            places = (divmod(int(pair), len(other.names)) for pair in pairs.names)
            first = cls.of(f"{first.names[one]}{joint}{other.names[two]}" for one, two in places)[pairs.codes]
        return first

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array) -> "Labels":
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.names)) > 0
        names = tuple(name for name, kept in zip(self.names, used.tolist(), strict=True) if kept)
        return Labels((np.cumsum(used, dtype=np.int32) - 1)[codes], names)

    def renamed(self, rename: Callable[[str], str]) -> "Labels":
        merged = Labels.of(map(rename, self.names))
        return Labels(self.codes if len(merged.names) == len(self.names) else merged.codes[self.codes], merged.names)

    def among(self, names: Sequence[str]) -> Array:
        """Each row's place in `names`, or -1."""
        return recoded(self.codes, positions(self.names, names))

    def texts(self) -> Array:
        return np.array(self.names, object)[self.codes]

    def first_row(self, name: str) -> int:
        return int(np.argmax(self.codes == self.names.index(name)))


class ClassFilter(Frozen):
    """Renames or merges classes, then keeps some of them."""

    renames: Mapping[str, str] = field(default_factory=dict)
    only: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.renames or self.exclude) or self.only is not None

    def rename(self, name: str) -> str:
        return self.renames.get(name, name)

    def keeps(self, name: str) -> bool:
        return name not in self.exclude and (self.only is None or name in self.only)

    def in_any_spelling(self, names: Collection[str], key: Callable[[str], str]) -> "ClassFilter":
        """The same filter, for every one of `names` that shares its `key` with a name that the filter lists."""

        def spellings(listed: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
            groups = by_spelling(known, key)
            return tuple(each for name in listed for each in groups.get(key(name), [name]))

        targets = {key(name): target for name, target in self.renames.items()}
        renames = {name: self.renames.get(name, targets[key(name)]) for name in spellings(self.renames, names)}
        after = {renames.get(name, name) for name in names}
        return ClassFilter(renames, self.only and spellings(self.only, after), spellings(self.exclude, after))

    def unmatched(self, names: Iterable[str]) -> list[Note]:
        """A note on what the filter names and the data lacks, which may be a typing slip."""
        before = set(names)
        after = set(map(self.rename, before))
        absent = {
            Options.class_map: [name for name in self.renames if name not in before],
            Options.only: [name for name in self.only or () if name not in after],
            Options.exclude: [name for name in self.exclude if name not in after],
        }
        if after and not any(map(self.keeps, after)):
            raise InputError(
                f"{Options.only} and {Options.exclude} leave no class. The classes are "
                f"{some(natural_order(after), 12)}."
            )
        return [
            Note("unknown_class", f"{option} names {some(lacking)}, which the data does not hold.")
            for option, lacking in absent.items()
            if lacking
        ]
