"""Test items that have a copy or near copy in the training set, and the metrics without them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, group, ratio, spread
from hitmiss._core.boxes import Boxes
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, as_labels
from hitmiss._core.labels import Labels, positions
from hitmiss._core.messages import BY_IMAGE, counted, percentage, plural
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues
from hitmiss._explain.features import Features
from hitmiss._explain.findings import Advice
from hitmiss._explain.sources import names_of, texts_of
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import EXAMPLES, WeightedErrors
from hitmiss._similarity import image_copies, text_copies
from hitmiss._similarity.image_store import ImageStore
from hitmiss._similarity.item_names import Name, namesakes, next_frames, numbered_alike
from hitmiss._similarity.thumbnails import read_thumbnails
from hitmiss._stats.binning import as_numbers

BY_CHANCE = 0.001  # how many equal rows may be expected, were the columns independent
SAME_SIZE = 0.01  # the relative difference that resizing and rounding make to a box
WAYS = ("name", BY_IMAGE, "content")
WORTH_ADVICE = 0.01  # of the test items; fewer copies cannot move a metric by much more than a point


def copies_among(queries: Sequence[Column], among: Sequence[Column]) -> Array:
    """For each row of `queries`, the place of an equal row in `among`, or -1. The two have the same columns.

    Rows made of a few common values recur in any two samples, so those are not copies.
    """
    count = len(among[0])
    rng = np.random.default_rng(0)
    hashes, log_expected = [], np.log(count)
    for query, other in zip(queries, among, strict=True):
        codes = shared_codes(other, query)
        hashes.append(rng.integers(2**64, size=codes.max() + 1, dtype=np.uint64)[codes])
        log_expected = log_expected + np.log(np.bincount(codes)[codes[count:]] / len(codes))
    keys = np.sum(hashes, axis=0)
    place, equal = matches(keys[count:], keys[:count])
    is_copy = (equal > 0) & (log_expected < np.log(BY_CHANCE))
    # Correlated columns recur more often than that. Chance then also gives many rows that differ in just one column.
    for column in hashes:
        rest, rows = keys - column, np.flatnonzero(is_copy)
        if len(rows):
            is_copy[rows] = matches(rest[count + rows], rest[:count])[1] < 2 * equal[rows]
    return np.where(is_copy, place, -1)


def shared_codes(one: Column, other: Column) -> Array:
    """A number for each distinct value in the two columns, end to end. As numbers, 1 and 1.0 are one value."""
    numbers = [found for column in (one, other) if (found := as_numbers(column)) is not None]
    if len(numbers) == 2:
        return np.unique(np.concatenate(numbers), return_inverse=True)[1]
    return Labels.joined([as_labels(one), as_labels(other)]).codes


def matches(keys: Array, among: Array) -> tuple[Array, Array]:
    """For each key: the place of one that is equal, if any is, and how many are."""
    order = np.argsort(among, kind="stable")
    first, end = np.searchsorted(among[order], keys, "left"), np.searchsorted(among[order], keys, "right")
    return order[np.minimum(first, len(order) - 1)], end - first


def copies_by_name(
    task: ItemTask, training: TrainingSet, ours: Sequence[Name], theirs: Sequence[Name], images_compared: bool
) -> Array:
    """For each test item, the training item that its name shows it to copy, or -1."""
    places, alike = namesakes(ours, theirs), numbered_alike(ours, theirs)
    trusted = np.array([name.is_distinctive for name in ours], bool) & ~alike
    # Equal boxes are proof by themselves. Equal classes are not, since numbered files are often sorted by class.
    trusted |= labels_bear_out(task, training, ours, theirs, places) & (~alike | (training.objects is not None))
    found = np.where(trusted, places, -1)
    if images_compared:  # they show how alike the neighbouring frames really are
        return found
    return np.where((found < 0) & ~alike, next_frames(ours, theirs), found)


def labels_bear_out(
    task: ItemTask, training: TrainingSet, ours: Sequence[Name], theirs: Sequence[Name], places: Array
) -> Array:
    """Whether the namesakes in each test item's series have the same labels far more often than its other items do."""
    own_labels, their_labels = label_signatures(task, training)
    series = Labels.of(name.series if name.number is not None else "" for name in (*ours, *theirs))
    own_series, count = series.codes[: len(ours)], len(series.names)
    named = np.flatnonzero(places >= 0)
    codes = own_series[named]

    def share_that_differs(others: Array) -> Array:
        differs = ~np.isclose(own_labels[named], their_labels[others], rtol=SAME_SIZE, atol=0).all(axis=1)
        return ratio(np.bincount(codes, differs, count), np.bincount(codes, minlength=count))

    # The control is from the same series, since a series such as `cat_#` has one class throughout.
    members, starts = group(series.codes[len(ours) :], count)
    drawn = starts[codes] + np.random.default_rng(0).random(len(named)) * np.diff(starts)[codes]
    control = members[np.minimum(drawn.astype(int), len(members) - 1)]
    return (share_that_differs(places[named]) < share_that_differs(control) / 4)[own_series]


def label_signatures(task: ItemTask, training: TrainingSet) -> tuple[Array, Array]:
    """For the test and the training items: a row of numbers that sums up the labels of each."""
    box_task = BoxTask.of(task)
    if box_task and training.objects is not None and training.dataset is not None:
        sides = (box_task.truth[box_task.objects], box_task.sizes), (training.objects, training.dataset.sizes)
        as_fractions = all(np.isfinite(sizes).any() for _, sizes in sides)
        own, theirs = (box_signatures(boxes, sizes if as_fractions else np.ones_like(sizes)) for boxes, sizes in sides)
        return own, theirs
    marks = np.random.default_rng(0).uniform(1, 100, (len(task.classes) + 1, 3))  # the last is for unknown classes
    own, theirs = np.zeros((task.size, 3)), np.zeros((training.items.count, 3))
    truths = task.truths(task.default_threshold)
    np.add.at(own, truths.item, marks[truths.label])
    np.add.at(theirs, training.owner, marks[positions(training.classes, task.classes)[training.label]])
    return own, theirs


def box_signatures(boxes: Boxes, sizes: Array) -> Array:
    """For each image: the number of boxes, and their total perimeter and area. A flip or quarter turn changes none."""
    width, height = (boxes.xywh[:, 2:] / sizes[boxes.image]).T
    return np.column_stack([np.bincount(boxes.image, x, len(sizes)) for x in (None, width + height, width * height)])


class Leakage(Frozen):
    task: ItemTask
    originals: dict[str, Array]  # by way of comparing, then by test item: the training item that it copies, or -1
    train_names: list[str]
    shared_videos: int
    with_copies: MetricValues
    without_copies: MetricValues

    @property
    def leaked(self) -> Array:
        """Whether each test item has a copy in the training set."""
        return any_copy(self.originals, self.task.size)

    @property
    def count(self) -> int:
        return int(self.leaked.sum())

    def count_by(self, way: str) -> int:
        return int((self.originals[way] >= 0).sum()) if way in self.originals else 0

    def copies(self, items: Array) -> list[dict[str, str]]:
        """What each of these leaked items copies. A likeness says more than a name, so it is the one given."""
        found = []
        for item, name in zip(items.tolist(), self.task.items.names(items), strict=True):
            way = next(way for way in reversed(WAYS) if way in self.originals and self.originals[way][item] >= 0)
            found.append({"item": name, "train": self.train_names[self.originals[way][item]], "by": way})
        return found

    def examples(self) -> Array:
        items = np.flatnonzero(self.leaked)
        return items[spread(len(items), EXAMPLES)]

    def section(self) -> dict[str, Any]:
        return {
            "images": self.count,
            **{f"by_{way}": self.count_by(way) for way in WAYS},
            "compared": list(self.originals),
            "examples": self.task.items.names(self.examples()),
            "with": self.with_copies,
            "without": self.without_copies,
            "copies": self.copies(np.flatnonzero(self.leaked)),
        }

    def finding(self) -> str:
        verb = "has" if self.count == 1 else "have"
        tested = counted(self.task.size, f"test {self.task.words.item}")
        return f"{self.count:,} of {tested} {verb} a copy or near copy in training."

    def advice(self, mistakes: WeightedErrors) -> Iterator[Advice]:
        if self.count < WORTH_ADVICE * self.task.size:
            return
        evidence = [self.finding(), self._effect()]
        todo = (
            f"Take the copies of training {plural(self.task.words.item)} out of the test set, or split the data again."
        )
        if self.shared_videos:
            evidence.append(f"Frames of {counted(self.shared_videos, 'video')} are on both sides.")
            todo = "Split the data again by video, so that no test frame has a copy or a neighbour in training."
        yield Advice(
            action="remove_leakage",
            todo=todo,
            evidence=" ".join(evidence),
            errors=self._hidden_errors(mistakes),
            net=0,  # an honest test set removes no error
            examples=tuple(self.task.items.names(self.examples())),
        )

    def _effect(self) -> str:
        changes = [
            f"{metric.title} goes from {percentage(before, 1)} to {percentage(after, 1)}"
            for metric in self.task.profile.compared_by_slice
            if not np.isnan(before := self.with_copies.get(metric.key, np.nan))
            and not np.isnan(after := self.without_copies.get(metric.key, np.nan))
        ]
        return f"Without them, {', '.join(changes)}." if changes else "Too little is left to measure the model on."

    def _hidden_errors(self, mistakes: WeightedErrors) -> float:
        """How many more errors the leaked items would hold, were they as hard as the others."""
        truths, weights = self.task.truths(mistakes.run.threshold), self.task.items.weights
        leaked = self.leaked
        sizes = np.bincount(leaked[truths.item], None if weights is None else weights[truths.item], 2)
        errors = np.bincount(leaked[mistakes.item], mistakes.weights, 2)
        hidden = ratio(errors[0], sizes[0]) * sizes[1] - errors[1]
        return mistakes.rounded(float(hidden)) if 0 < hidden < np.inf else 0


def any_copy(originals: dict[str, Array], count: int) -> Array:
    leaked = np.zeros(count, bool)
    for places in originals.values():
        leaked |= places >= 0
    return leaked


def find_leakage(
    run: Run, training: TrainingSet, store: ImageStore | None, thumbnails: Array | None, features: Features
) -> Leakage | None:
    """`thumbnails` are those of the test images. None where the two sets have nothing to be compared by."""
    task = ItemTask.require(run.task, "Leakage")
    own_names, train_names = names_of(task.items, task.file_names), training.names
    if store is not None and training.image_files is not None:
        train_names = without_test_images(training, training.image_files, store)
    ours, theirs = list(map(Name.of, own_names)), list(map(Name.of, train_names))

    originals = {}
    if thumbnails is not None and training.image_files is not None:
        paths = [path if name else None for path, name in zip(training.image_files.paths(), train_names, strict=True)]
        if any(paths):
            originals[BY_IMAGE] = image_copies.copies_among(
                thumbnails, read_thumbnails(paths, "Reading training images")
            )
    if (by_content := copies_by_content(run, task, training, features)) is not None:
        originals["content"] = by_content
    if any(own_names) and any(train_names):
        by_name = copies_by_name(task, training, ours, theirs, images_compared=BY_IMAGE in originals)
        for places in originals.values():  # a likeness bears out even the commonest name
            by_name = np.where(places == namesakes(ours, theirs), np.maximum(places, by_name), by_name)
        originals = {"name": by_name, **originals}
    if not originals:
        return None

    leaked = any_copy(originals, task.size)
    videos = {name.series for name, is_copy in zip(ours, leaked.tolist(), strict=True) if is_copy and name.is_frame}
    whole = task.summary(run.threshold, run.zero_division)
    if leaked.all():
        rest = {key: 0 if isinstance(value, int | np.integer) else np.nan for key, value in whole.items()}
    else:
        rest = task.summary_of(np.flatnonzero(~leaked), run.threshold, run.zero_division) if leaked.any() else whole
    shown = [name or str(place) for place, name in enumerate(training.names)]
    return Leakage(task, originals, shown, len(videos & {name.series for name in theirs}), whole, rest)


def without_test_images(training: TrainingSet, image_files: ImageStore, tested: ImageStore) -> list[str]:
    """The training set's names. Where one folder holds both splits, a test image is not an empty training image."""
    in_test = {path.resolve() for path in tested.paths() if path}
    names, paths = list(training.names), image_files.paths()
    for item in np.flatnonzero(np.bincount(training.owner, minlength=len(names)) == 0).tolist():
        if (path := paths[item]) and path.resolve() in in_test:
            names[item] = ""
    return names


def copies_by_content(run: Run, task: ItemTask, training: TrainingSet, features: Features) -> Array | None:
    """Finds copies by the text where there is one, and else by the columns that the two tables share."""
    own, theirs = task.items.columns, training.items.columns
    if run.text_column is not None and run.text_column in theirs:
        return text_copies.copies_among(texts_of(own[run.text_column]), texts_of(theirs[run.text_column]))
    pairs = [(own[name], theirs[name]) for name in features.content if name in theirs]
    pairs = [pair for pair in pairs if not tells_the_split(*pair)]
    return copies_among(*zip(*pairs, strict=True)) if len(pairs) > 1 else None


def tells_the_split(one: Column, other: Column) -> bool:
    """A column such as `split` or a path differs even between copies. So may a measurement, but that is content."""
    if isinstance(one, Labels) and as_numbers(one) is None:
        return set(one.names).isdisjoint(as_labels(other).names)
    return False
