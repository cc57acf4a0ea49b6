"""Test items that have a copy or near copy in the training set, and the figures without them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, ratio, spread
from hitmiss._core.immutable import immutable
from hitmiss._core.items import Column, as_labels
from hitmiss._core.labels import Labels
from hitmiss._core.messages import counted, percentage, plural
from hitmiss._core.run import Run
from hitmiss._core.task import Figures
from hitmiss._explain.features import Features
from hitmiss._explain.image_store import ImageStore
from hitmiss._explain.leakage_by_name import copies_by_name
from hitmiss._explain.near_copies import pictures, rows, texts
from hitmiss._explain.near_copies.names import Name, namesakes
from hitmiss._explain.near_copies.thumbnails import read_thumbnails
from hitmiss._explain.provenance import names_of, paths_in, texts_of
from hitmiss._explain.records import Advice
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import EXAMPLES, WeightedErrors
from hitmiss._stats.binning import as_numbers

WAYS = ("name", "picture", "content")
WORTH_ADVICE = 0.01  # of the test items; fewer copies cannot move a figure by much more than a point


@immutable
class Leakage:
    task: ItemTask
    originals: dict[str, Array]  # by way of comparing, then by test item: the training item that it copies, or -1
    train_names: list[str]
    shared_videos: int
    with_copies: Figures
    without_copies: Figures

    @property
    def leaked(self) -> Array:
        """By test item."""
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
    """`thumbnails` are those of the test pictures. None where the two sets have nothing to be compared by."""
    task = ItemTask.require(run.task, "Leakage")
    own_names, train_names = names_of(task.items, task.file_names), training.names
    if store is not None and training.pictures is not None:
        train_names = without_test_pictures(training, training.pictures, store)
    ours, theirs = list(map(Name.of, own_names)), list(map(Name.of, train_names))

    originals = {}
    if thumbnails is not None and training.pictures is not None:
        paths = [path if name else None for path, name in zip(paths_in(training.pictures), train_names, strict=True)]
        if any(paths):
            originals["picture"] = pictures.copies_among(
                thumbnails, read_thumbnails(paths, "Reading training pictures")
            )
    if (by_content := copies_by_content(run, task, training, features)) is not None:
        originals["content"] = by_content
    if any(own_names) and any(train_names):
        by_name = copies_by_name(task, training, ours, theirs, pictures_compared="picture" in originals)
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


def without_test_pictures(training: TrainingSet, pictures: ImageStore, tested: ImageStore) -> list[str]:
    """The training set's names. Where one folder holds both splits, a test picture is not an empty training image."""
    in_test = {path.resolve() for path in paths_in(tested) if path}
    names, paths = list(training.names), paths_in(pictures)
    for item in np.flatnonzero(np.bincount(training.owner, minlength=len(names)) == 0).tolist():
        if (path := paths[item]) and path.resolve() in in_test:
            names[item] = ""
    return names


def copies_by_content(run: Run, task: ItemTask, training: TrainingSet, features: Features) -> Array | None:
    """By the text where there is one, and else by the columns that the two tables share."""
    own, theirs = task.items.columns, training.items.columns
    if run.text_column is not None and run.text_column in theirs:
        return texts.copies_among(texts_of(own[run.text_column]), texts_of(theirs[run.text_column]))
    pairs = [(own[name], theirs[name]) for name in features.content if name in theirs]
    pairs = [pair for pair in pairs if not tells_the_split(*pair)]
    return rows.copies_among(*zip(*pairs, strict=True)) if len(pairs) > 1 else None


def tells_the_split(one: Column, other: Column) -> bool:
    """A column such as `split` or a path differs even between copies. So may a measurement, but that is content."""
    if isinstance(one, Labels) and as_numbers(one) is None:
        return set(one.names).isdisjoint(as_labels(other).names)
    return False
