"""Gives the classes of the truth and of the predictions names that they share."""

from collections.abc import Collection, Mapping

from hitmiss._core.labels import ClassFilter
from hitmiss._core.problems import InputError, quoted, some
from hitmiss._io.boxes.listing import Listing


def is_number(label: str) -> bool:
    return label.isascii() and label.removeprefix("-").isdecimal() and len(label) < 19


def is_numbered(listing: Listing) -> bool:
    return not listing.categories and all(map(is_number, listing.label.names))


def shifted(labels: Collection[str], offset: int) -> list[str]:
    return [str(int(label) + offset) if offset else label for label in labels]


def join_classes(
    truth: Listing, pred: Listing, names: Mapping[str, str], offset: int, wanted: ClassFilter
) -> tuple[list[str], list[str]]:
    """The name of each of the truth's labels, and of each of the predictions'."""
    truth_list = truth.categories or (names if is_numbered(truth) else {})
    true = looked_up(truth, list(truth.label.names), truth_list, ClassFilter(), "Add it there.")
    if not is_numbered(pred):
        if offset:
            raise InputError(f"--class-offset moves class numbers, but {pred.name} names its classes.")
        predicted = looked_up(pred, list(pred.label.names), pred.categories, ClassFilter(), "Add it there.")
    else:
        numbers, known = shifted(pred.label.names, offset), names or truth_list
        predicted = looked_up(pred, numbers, known, wanted, remedy(pred.label.names, known, truth, offset))
    sides = [[name for name in map(wanted.rename, side) if wanted.keeps(name)] for side in (true, predicted)]
    if all(sides) and not set(sides[0]) & set(sides[1]) and len({all(map(is_number, side)) for side in sides}) == 2:
        raise InputError(
            f"One side numbers its classes and the other names them: the truth has {some(sides[0])}, and the "
            f"predictions {some(sides[1])}. Give the names of the numbers with --names."
        )
    return true, predicted


def looked_up(
    listing: Listing, labels: list[str], known: Mapping[str, str], wanted: ClassFilter, advice: str
) -> list[str]:
    for own, label in zip(listing.label.names, labels, strict=True):
        if known and label not in known and label not in wanted.renames and label not in wanted.exclude:
            raise InputError(
                f"{listing.locate(listing.label.first_row(own))}: class number {quoted(label)} is not among the "
                f"declared ones ({some(known, 5)}). {advice}"
            )
    return [known.get(label, label) for label in labels]


def remedy(numbers: Collection[str], known: Collection[str], truth: Listing, current: int) -> str:
    for offset in (0, 1, -1):
        if offset != current and set(shifted(numbers, offset)) <= set(known):
            return f"Every predicted class would fit with --class-offset {offset}."
    return (
        "If the model has a list of classes of its own, give it with --names, and keep those that matter with --only."
    )
