"""The kinds of batch that an accumulator takes. Each is a class, and an entry in `KINDS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from msgspec.structs import replace

from hitmiss._api.box_batches import AS_TWO_LISTS, BoxBatch, counts_of, kept_batch, without_repeats
from hitmiss._api.classifier_settings import Settings
from hitmiss._api.classify import classify
from hitmiss._api.detect import detect, run_of_boxes, with_both_box_formats
from hitmiss._api.runs import options_of
from hitmiss._api.segment import MapSettings, segment, with_ids_and_groups
from hitmiss._api.spans import run_of_documents, spans
from hitmiss._core.counts import Counts
from hitmiss._core.data import repeat_notes
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import from_arrays
from hitmiss._io.label_maps.map_reading import read_label_maps
from hitmiss._io.label_maps.pairing import pairs_of
from hitmiss._io.libraries.adapters import holds_images
from hitmiss._io.spans.loading import read_documents
from hitmiss._io.spans.records import holds_spans
from hitmiss._options import Options
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.segmentation.label_maps import LabelMaps
from hitmiss._tasks.spans.documents import Documents

Part = TypeVar("Part")


class Batches(ABC, Generic[Part]):
    """The batches so far, all of one kind."""

    noun: ClassVar[str]
    entry_point: ClassVar[Callable[..., object]]  # its keywords are the settings that apply

    def __init__(self, settings: Mapping[str, Any]):
        for name in set(settings).difference(type(self).entry_point.__kwdefaults__ or ()):
            raise InputError(f"The setting {name!r} does not apply to {self.noun}.")
        self.settings = settings
        self.parts: list[Part] = []

    @staticmethod
    @abstractmethod
    def recognises(truth: Any, pred: Any, settings: Mapping[str, Any]) -> bool: ...

    def continues_with(self, truth: Any, pred: Any) -> bool:
        return self.recognises(truth, pred, self.settings)

    @abstractmethod
    def add(self, truth: Any, pred: Any, per_item: Mapping[str, Any]) -> None:
        """`per_item` holds those keywords of `update` that were given."""

    @abstractmethod
    def run(self) -> Run: ...


class SpanBatches(Batches[Documents]):
    noun, entry_point = "spans", spans

    @staticmethod
    def recognises(truth: Any, pred: Any, settings: Mapping[str, Any]) -> bool:
        if settings.get("multilabel"):
            return False
        are_tag_numbers = "names" in settings and not (holds_images(truth) or are_label_maps(truth))
        return "match" in settings or are_tag_numbers or holds_spans(truth) or holds_spans(pred)

    def continues_with(self, truth: Any, pred: Any) -> bool:
        return True  # a batch may hold no span to know it by

    def add(self, truth: Any, pred: Any, per_item: Mapping[str, Any]) -> None:
        if per_item.keys() - {"ids", "groups", "text"}:
            raise InputError("Give spans as truth and pred, with at most ids=, groups= and text=.")
        options, reading = options_of(self.settings).replace(truth=truth, pred=pred, **per_item), Reading()
        self.parts.append(read_documents(options, reading, repeats_allowed=True).with_notes(reading.notes))

    def run(self) -> Run:
        return run_of_documents(Documents.joined(self.parts).without_repeats(), options_of(self.settings))


class BoxBatches(Batches[BoxBatch]):
    noun, entry_point = "boxes", detect

    @staticmethod
    def recognises(truth: Any, pred: Any, settings: Mapping[str, Any]) -> bool:
        return holds_images(truth)

    @cached_property
    def options(self) -> Options:
        return with_both_box_formats(options_of(self.settings))

    def add(self, truth: Any, pred: Any, per_item: Mapping[str, Any]) -> None:
        if per_item:
            raise InputError(AS_TWO_LISTS)
        self.parts.append(kept_batch(truth, pred, self.options))

    def latest_counts(self) -> Counts:
        return counts_of(self.parts[-1], self.options)

    def run(self) -> Run:
        truth, pred, repeats = without_repeats(self.parts)
        run = run_of_boxes(self.options.replace(truth=truth, pred=pred))
        return replace(run, notes=(*run.notes, *repeat_notes(repeats)))


class MapBatches(Batches[LabelMaps]):
    noun, entry_point = "label maps", segment

    @staticmethod
    def recognises(truth: Any, pred: Any, settings: Mapping[str, Any]) -> bool:
        return are_label_maps(truth)

    @cached_property
    def map_settings(self) -> MapSettings:
        """They may name files, which are read only once."""
        if "only_images" in self.settings:
            raise InputError("The setting 'only_images' does not apply to batches of label maps.")
        if not isinstance(self.settings.get("groups", ""), str):
            raise InputError("For label maps, give the groups with each batch: update(..., groups=).")
        return MapSettings.of(options_of(self.settings))

    def add(self, truth: Any, pred: Any, per_item: Mapping[str, Any]) -> None:
        numbering = self.map_settings.numbering
        if per_item.keys() - {"ids", "groups"} or pred is None:
            raise InputError("Give label maps as truth and pred, with at most ids= and groups=. Take scores' argmax.")
        if len(truth) == len(pred) == 0:
            return
        batch = read_label_maps(pairs_of(truth, pred, None, Reading()), numbering)
        batch = batch.with_items(with_ids_and_groups(batch.images, per_item.get("ids"), per_item.get("groups")))
        # Joining drops all previews but the worst. Only parts of like size are joined, so that it stays cheap.
        parts = list(self.parts)
        while parts and parts[-1].images.count <= 2 * batch.images.count:
            batch = LabelMaps.joined([parts.pop(), batch])
        self.parts = [*parts, batch]

    def run(self) -> Run:
        return self.map_settings.run_of(LabelMaps.joined(self.parts))


class LabelBatches(Batches[Predictions]):
    noun, entry_point = "labels", classify

    @staticmethod
    def recognises(truth: Any, pred: Any, settings: Mapping[str, Any]) -> bool:
        return not (holds_images(truth) or are_label_maps(truth))

    def label_settings(self) -> Settings:
        if "groups" in self.settings:
            raise InputError("For labels, give the groups with each batch: update(..., groups=).")
        return Settings.of(options_of(self.settings))

    def add(self, truth: Any, pred: Any, per_item: Mapping[str, Any]) -> None:
        settings = self.label_settings()
        batch = from_arrays(
            truth, pred, **per_item, rules=settings.rules, multilabel=settings.options.multilabel, repeats_allowed=True
        )
        if batch.items.count:
            self.parts.append(batch)

    def run(self) -> Run:
        return self.label_settings().run_of_arrays(Predictions.joined(self.parts).without_repeats())


KINDS: tuple[type[Batches[Any]], ...] = (SpanBatches, BoxBatches, MapBatches, LabelBatches)  # asked in this order


def are_label_maps(truth: Any) -> bool:
    """A batch of them has three axes or more. With two, it would be a multilabel classifier's."""
    if isinstance(truth, list | tuple):
        return bool(truth) and getattr(truth[0], "ndim", 0) >= 2
    return getattr(truth, "ndim", 0) >= 3
