"""Evaluation in a loop."""

from collections.abc import Collection, Mapping, Sequence, Sized
from typing import Any

from hitmiss._api.batches import KINDS, Batches, BoxBatches
from hitmiss._api.classifier_settings import PER_ITEM
from hitmiss._api.evaluation import Evaluation
from hitmiss._api.types import PerItem
from hitmiss._core.counts import Counts
from hitmiss._core.messages import InputError, suggest
from hitmiss._io.columns import as_array, text_of

# The keywords that cannot hold for all batches. A detector's `groups` can.
NOT_SETTINGS = {"columns", "keep_columns", "scheduler", "keep_rows", *(option.name for option in PER_ITEM)} - {"groups"}


class Accumulator:
    """Collect a model's labels, boxes, label maps or spans batch by batch, and evaluate it as a whole.

    An accumulator can be pickled, so each process may keep its own; `merge` joins them.

    Parameters
    ----------
    **settings
        The keywords of `classify`, `detect`, `segment` or `spans` that hold for all batches, such as `positive`,
        `classes`, `threshold`, `protocol` or `box_format`.

    Examples
    --------
    >>> import hitmiss
    >>> accumulator = hitmiss.Accumulator(positive="spam")
    >>> accumulator.update(["spam", "ham"], scores=[0.9, 0.2])
    >>> accumulator.update(["spam", "ham"], scores=[0.4, 0.1])
    >>> accumulator.compute().summary["recall"]
    0.5
    """

    __module__ = "hitmiss"

    def __init__(self, **settings: Any):
        known = {name for kind in KINDS for name in kind.entry_point.__kwdefaults__ or ()} - NOT_SETTINGS
        for name in settings:
            if name not in known:
                raise InputError(f"An accumulator has no setting {name!r}. {suggest(name, sorted(known))}")
        self._settings = settings
        self.reset()

    def reset(self) -> None:
        """Forget every batch and keep the settings, as at the start of an epoch.

        Examples
        --------
        >>> import hitmiss
        >>> accumulator = hitmiss.Accumulator()
        >>> accumulator.update([1, 0, 1], [1, 0, 0])
        >>> accumulator.reset()
        >>> accumulator.update([1, 0], [1, 0])
        >>> accumulator.compute().summary["n"]
        2
        """
        self._batches: Batches[Any] | None = None

    def update(
        self,
        truth: PerItem,
        pred: PerItem | None = None,
        *,
        scores: PerItem | None = None,
        confidences: PerItem | None = None,
        weights: PerItem | None = None,
        ids: PerItem | None = None,
        groups: PerItem | None = None,
        strata: PerItem | None = None,
        text: PerItem | None = None,
    ) -> None:
        """Add a batch. It is checked and copied now, so its buffers may be used again.

        Parameters
        ----------
        truth, pred : array_like, or list of dict
            The true and the predicted labels, as `classify` takes them. For a detector, two lists with a dict or a
            library's object for each image, as `detect` takes them; these hold the "scores" and any "image_id", and
            the keywords below do not apply. For label maps, two arrays of shape (images, height, width), or two lists
            of maps; `ids` and `groups` apply. For spans, as `spans` takes them; `text` applies too. The setting `match`
            says that they are spans, where a first batch may hold none.
        scores : array_like, optional
            The positive class's score, or a column of scores for each class.
        confidences : array_like, optional
            The score of whichever class was predicted.
        weights : array_like, optional
            A sample weight for each item.
        ids : array_like, optional
            A name for each item. An id that comes again with the same content, as a distributed sampler's padding
            does, counts once.
        groups : array_like, optional
            Items of one group, such as a patient, are not independent.
        strata : array_like, optional
            The stratum within which each item was sampled. It needs `weights`.
        text : array_like, optional
            Each item's text, which is shown with its errors.

        Examples
        --------
        >>> import hitmiss
        >>> accumulator = hitmiss.Accumulator()
        >>> truth = [{"boxes": [[0, 0, 10, 10]], "labels": ["ball"]}]
        >>> pred = [{"boxes": [[1, 0, 10, 10]], "labels": ["ball"], "scores": [0.9]}]
        >>> accumulator.update(truth, pred)
        >>> accumulator.compute().summary["tp"]
        1
        """
        arguments = dict(locals())
        per_item = {option.name: arguments[option.name] for option in PER_ITEM if arguments[option.name] is not None}
        given = (truth, pred, *per_item.values())
        if isinstance(truth, list | tuple) and not any(len(values) for values in given if isinstance(values, Sized)):
            return
        batches = self._batches
        if not (batches and batches.continues_with(truth, pred)):
            kind = next(kind for kind in KINDS if kind.recognises(truth, pred, self._settings))
            if batches:
                raise InputError(f"This accumulator holds {batches.noun}, and the batch {kind.noun}. Use one for each.")
            batches = kind(self._settings)
        batches.add(truth, pred, per_item)
        if batches.parts:
            self._batches = batches

    def batch_counts(self) -> Counts:
        """Count a detector's latest batch, as for a progress bar. It computes no AP, so it is quick.

        Returns
        -------
        Counts
            The true positives, false positives and false negatives of all classes together, as `detect` gives them
            for that batch alone. A batch of no images is passed over. As in any `Counts`, a ratio of 0/0 is NaN.

        Examples
        --------
        >>> import hitmiss
        >>> accumulator = hitmiss.Accumulator()
        >>> truth = [{"boxes": [[0, 0, 10, 10], [20, 20, 30, 30]], "labels": [1, 1]}]
        >>> accumulator.update(truth, [{"boxes": [[1, 0, 10, 10]], "labels": [1], "scores": [0.9]}])
        >>> print(accumulator.batch_counts().recall)
        0.5
        """
        if not isinstance(self._batches, BoxBatches):
            raise InputError("There is no batch of boxes to count. For labels or maps, call classify or segment.")
        return self._batches.latest_counts()

    def compute(self) -> Evaluation:
        """Evaluate all batches so far. More may follow.

        Returns
        -------
        Evaluation
            Exactly what one call of `classify`, `detect`, `segment` or `spans` on all the batches gives.

        Examples
        --------
        >>> import hitmiss
        >>> accumulator = hitmiss.Accumulator()
        >>> accumulator.update(["cat", "dog"], ["cat", "cat"])
        >>> accumulator.update(["owl", "owl"], ["owl", "owl"])
        >>> accumulator.compute().summary["accuracy"]
        0.75
        """
        if self._batches is None:
            raise InputError("The accumulator is empty. Call update before compute.")
        return Evaluation(self._batches.run())


def together(parts: Sequence[Accumulator]) -> Accumulator:
    whole = Accumulator(**parts[0]._settings)
    for part in parts:
        names = sorted({*part._settings, *whole._settings})
        odd = [name for name in names if content(part._settings.get(name)) != content(whole._settings.get(name))]
        if odd:
            raise InputError(f"The parts differ in their settings: {', '.join(odd)}. Give every part the same.")
    filled = [part._batches for part in parts if part._batches]
    if len(nouns := sorted({batches.noun for batches in filled})) > 1:
        raise InputError(f"Some parts hold {nouns[0]} and others {nouns[1]}. Merge only parts of one run.")
    if filled:
        whole._batches = type(filled[0])(whole._settings)
        whole._batches.parts = [batch for batches in filled for batch in batches.parts]
    return whole


def content(setting: Any) -> object:
    """A setting in plain Python, so that `==` compares all of it, be it an array, a tensor or a frame."""
    if isinstance(setting, Mapping):
        return {key: content(value) for key, value in setting.items()}
    if hasattr(setting, "__array__"):
        cells = content(as_array(setting, "A setting").tolist())
        headings = [list(getattr(setting, axis, ())) for axis in ("columns", "index")]
        return [headings, cells] if hasattr(setting, "columns") else cells
    if isinstance(setting, Collection) and not isinstance(setting, str | set | frozenset):
        return [content(value) for value in setting]
    return setting if isinstance(setting, set | frozenset) else text_of(setting)  # as text, NaN equals itself
