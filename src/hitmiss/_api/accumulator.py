"""Evaluation in a loop."""

from collections.abc import Callable, Collection, Mapping, Sequence, Sized
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from hitmiss._api.box_batches import AS_TWO_LISTS, BoxBatch, counts_of, kept_batch, without_repeats
from hitmiss._api.classifier_settings import PER_ITEM, Settings
from hitmiss._api.classify import classify
from hitmiss._api.detect import detect, run_of_boxes, with_both_box_formats
from hitmiss._api.evaluation import Evaluation
from hitmiss._api.runs import options_of
from hitmiss._api.segment import MapSettings, segment, with_ids_and_groups
from hitmiss._api.spans import run_of_documents, spans
from hitmiss._api.types import PerItem
from hitmiss._core.counts import Counts
from hitmiss._core.data import repeat_notes
from hitmiss._core.messages import InputError, suggest
from hitmiss._io.columns import as_array, text_of
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import from_arrays
from hitmiss._io.label_maps.map_reading import read_label_maps
from hitmiss._io.label_maps.numbering import Numbering
from hitmiss._io.label_maps.pairing import pairs_of
from hitmiss._io.libraries.adapters import holds_images
from hitmiss._io.spans.loading import read_documents
from hitmiss._io.spans.records import holds_spans
from hitmiss._options import Options
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.segmentation.label_maps import LabelMaps
from hitmiss._tasks.spans.documents import Documents

# The keywords that cannot hold for all batches. A detector's `groups` can.
NOT_SETTINGS = {"columns", "keep_columns", "scheduler", "keep_rows", *(option.name for option in PER_ITEM)} - {"groups"}
NOT_BOTH = "An accumulator takes labels or boxes or label maps or spans, not several of these. Use one for each."


def are_label_maps(truth: Any) -> bool:
    """A batch of them has three axes or more. With two, it would be a multilabel classifier's."""
    if isinstance(truth, list | tuple):
        return bool(truth) and getattr(truth[0], "ndim", 0) >= 2
    return getattr(truth, "ndim", 0) >= 3


def is_empty_batch(truth: Any, pred: Any) -> bool:
    return pred is not None and len(truth) == len(pred) == 0


def counted_batch(truth: Any, pred: Any, per_item: Mapping[str, Any], numbering: Numbering) -> LabelMaps:
    given = [name for name, values in per_item.items() if values is not None and name not in ("ids", "groups")]
    if given or pred is None:
        raise InputError("Give label maps as truth and pred, with at most ids= and groups=. Take scores' argmax.")
    maps = read_label_maps(pairs_of(truth, pred, None, Reading()), numbering)
    return maps.with_items(with_ids_and_groups(maps.images, per_item["ids"], per_item["groups"]))


def with_batch(parts: list[LabelMaps], batch: LabelMaps) -> list[LabelMaps]:
    """Joining drops all previews but the worst. Only parts of like size are joined, so that it stays cheap."""
    parts = list(parts)
    while parts and parts[-1].images.count <= 2 * batch.images.count:
        batch = LabelMaps.joined([parts.pop(), batch])
    return [*parts, batch]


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
        known = {
            name for each in (classify, detect, segment, spans) for name in each.__kwdefaults__ or ()
        } - NOT_SETTINGS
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
        self._rows: list[Predictions] = []
        self._images: list[BoxBatch] = []
        self._maps: list[LabelMaps] = []
        self._documents: list[Documents] = []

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
        per_item = {option.name: arguments[option.name] for option in PER_ITEM}
        given = [values for values in (truth, pred, *per_item.values()) if values is not None]
        if isinstance(truth, list | tuple) and not any(len(values) for values in given if isinstance(values, Sized)):
            return
        if self._documents or self._are_spans(truth, pred):
            self._add_documents(truth, pred, per_item)
        elif holds_images(truth):
            if any(values is not None for values in per_item.values()):
                raise InputError(AS_TWO_LISTS)
            self._add_images(truth, pred)
        elif are_label_maps(truth):
            self._add_maps(truth, pred, per_item)
        else:
            self._add_rows(truth, pred, per_item)

    def _are_spans(self, truth: Any, pred: Any) -> bool:
        if self._settings.get("multilabel"):
            return False
        are_tag_numbers = "names" in self._settings and not (holds_images(truth) or are_label_maps(truth))
        return "match" in self._settings or are_tag_numbers or holds_spans(truth) or holds_spans(pred)

    def _add_documents(self, truth: Any, pred: Any, per_item: Mapping[str, object]) -> None:
        if self._rows or self._images or self._maps:
            raise InputError(NOT_BOTH)
        self._require_fit(spans, "spans")
        given = {name: values for name, values in per_item.items() if values is not None}
        if given.keys() - {"ids", "groups", "text"}:
            raise InputError("Give spans as truth and pred, with at most ids=, groups= and text=.")
        options, reading = options_of(self._settings).replace(truth=truth, pred=pred, **given), Reading()
        self._documents.append(read_documents(options, reading, repeats_allowed=True).with_notes(reading.notes))

    def _add_rows(self, truth: PerItem, pred: PerItem | None, per_item: Mapping[str, object]) -> None:
        if self._images or self._maps:
            raise InputError(NOT_BOTH)
        settings = self._for_labels()
        batch = from_arrays(
            truth, pred, **per_item, rules=settings.rules, multilabel=settings.options.multilabel, repeats_allowed=True
        )
        if batch.items.count:
            self._rows.append(batch)

    def _add_images(self, truth: Any, pred: Any) -> None:
        if self._rows or self._maps:
            raise InputError(NOT_BOTH)
        self._images.append(kept_batch(truth, pred, self._box_options))

    def _add_maps(self, truth: PerItem, pred: PerItem | None, per_item: Mapping[str, object]) -> None:
        if self._rows or self._images:
            raise InputError(NOT_BOTH)
        if not self._maps:  # the settings may name files, which are read only once
            self._numbering = self._for_maps().numbering
        if not is_empty_batch(truth, pred):
            self._maps = with_batch(self._maps, counted_batch(truth, pred, per_item, self._numbering))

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
        if not self._images:
            raise InputError("There is no batch of boxes to count. For labels or maps, call classify or segment.")
        self._require_fit(detect, "boxes")
        return counts_of(self._images[-1], self._box_options)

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
        if self._is_empty:
            raise InputError("The accumulator is empty. Call update before compute.")
        if self._rows:
            return Evaluation(self._for_labels().run_of_arrays(Predictions.joined(self._rows).without_repeats()))
        if self._documents:
            whole = Documents.joined(self._documents).without_repeats()
            return Evaluation(run_of_documents(whole, options_of(self._settings)))
        if self._maps:
            return Evaluation(self._for_maps().run_of(LabelMaps.joined(self._maps)))
        self._require_fit(detect, "boxes")
        truth, pred, repeats = without_repeats(self._images)
        run = run_of_boxes(self._box_options.replace(truth=truth, pred=pred))
        return Evaluation(replace(run, notes=(*run.notes, *repeat_notes(repeats))))

    @property
    def _is_empty(self) -> bool:
        return not (self._rows or self._images or self._maps or self._documents)

    @cached_property
    def _box_options(self) -> Options:
        return with_both_box_formats(options_of(self._settings))

    def _require_fit(self, entry_point: Callable[..., Evaluation], what: str) -> None:
        for name in set(self._settings).difference(entry_point.__kwdefaults__ or ()):
            raise InputError(f"The setting {name!r} does not apply to {what}.")

    def _for_labels(self) -> Settings:
        self._require_fit(classify, "labels")
        if "groups" in self._settings:
            raise InputError("For labels, give the groups with each batch: update(..., groups=).")
        return Settings.of(options_of(self._settings))

    def _for_maps(self) -> MapSettings:
        self._require_fit(segment, "label maps")
        if "only_images" in self._settings:
            raise InputError("The setting 'only_images' does not apply to batches of label maps.")
        if not isinstance(self._settings.get("groups", ""), str):
            raise InputError("For label maps, give the groups with each batch: update(..., groups=).")
        return MapSettings.of(options_of(self._settings))


def together(parts: Sequence[Accumulator]) -> Accumulator:
    whole = Accumulator(**parts[0]._settings)
    for part in parts:
        names = sorted({*part._settings, *whole._settings})
        odd = [name for name in names if content(part._settings.get(name)) != content(whole._settings.get(name))]
        if odd:
            raise InputError(f"The parts differ in their settings: {', '.join(odd)}. Give every part the same.")
        whole._rows += part._rows
        whole._images += part._images
        whole._maps += part._maps
        whole._documents += part._documents
    if whole._documents and (whole._rows or whole._images or whole._maps):
        raise InputError("Only some of the parts hold spans. Merge only parts of one run.")
    if whole._rows and whole._images:
        raise InputError("Some parts hold labels and others boxes. Merge only parts of one run.")
    if whole._maps and (whole._rows or whole._images):
        raise InputError("Only some of the parts hold label maps. Merge only parts of one run.")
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
