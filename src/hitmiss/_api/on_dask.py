"""Many files on Dask. Workers run the ordinary readers, and their results merge as a tree."""

import glob
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._api.classifier_settings import Settings
from hitmiss._api.runs import listed
from hitmiss._core.data import Data
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, natural_key
from hitmiss._core.messages import InputError, counted
from hitmiss._core.parallel import thread_count
from hitmiss._core.run import Run
from hitmiss._core.task import Threshold
from hitmiss._io.annotations.annotations import Image
from hitmiss._io.annotations.assembly import split_of
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import Sources, Unstated, detector_of, read_as_found, read_sides
from hitmiss._io.files import PathLike, Reading, is_glob, is_path
from hitmiss._io.label_maps.map_reading import read_label_maps
from hitmiss._io.label_maps.numbering import Numbering
from hitmiss._io.label_maps.pairing import MapPair
from hitmiss._io.label_tables import Choices, from_tables
from hitmiss._io.label_tables.sample_sheets import is_sample
from hitmiss._io.tables import of_frame
from hitmiss._io.tables.parquet import Part, RowRange, parts_in, runs_of_rows
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._options import Options
from hitmiss._tasks.classification.column_names import require_column_order
from hitmiss._tasks.classification.infer_task import classifier
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.classification.streaming_summary import StreamingSummary, representative_rows
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.segmentation.label_maps import LabelMaps

FAN_IN = 8
CONNECT_SECONDS = 10
IMAGES_A_SHARD = 32


def files_of(source: Any) -> list[Any]:
    if isinstance(source, list | tuple):
        paths = list(source)
    else:
        paths = sorted(glob.glob(os.fspath(source), recursive=True), key=natural_key) if is_glob(source) else [source]
    if not paths:
        raise InputError(f"No file matches {os.fspath(source)}. Check the pattern.")
    return [os.path.abspath(path) for path in paths]  # workers have their own working directory


@contextmanager
def cluster(scheduler: Any) -> Iterator[Any]:
    """What `dask.compute` should run on. None leaves that to Dask: its current client, or else threads."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("Many files need Dask. Install the extra: pip install 'hitmiss[dask]'.") from None
    if not isinstance(scheduler, str):
        yield scheduler
    elif scheduler == "local":
        settings = {
            "host": "127.0.0.1",
            "dashboard_address": None,
            "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
        }
        workers = {"n_workers": thread_count(), "threads_per_worker": 1, "silence_logs": logging.CRITICAL}
        with LocalCluster(**settings, **workers) as local, Client(local, set_as_default=False) as client:
            yield client
    else:
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError):
            raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address, or use local.") from None
        with client:
            yield client


def carrying_refusals(work: Callable[..., Any], *arguments: Any) -> Any:
    """A refusal travels up the tree as a value, so that the user sees one message and no worker's traceback."""
    try:
        return next((each for each in arguments if isinstance(each, InputError)), None) or work(*arguments)
    except InputError as refusal:
        return refusal.with_traceback(None)


def joined(parts: Sequence[Data]) -> Data:
    return type(parts[0]).joined(parts)


def reduced(work: Callable[[Any], Any], jobs: Sequence[Any], scheduler: Any, join: Callable[..., Any] = joined) -> Any:
    """`join` of the `work` on every job, in their order. Parts that come out as None are left out."""
    import dask

    def node(function: Callable[..., Any], *arguments: Any) -> Any:
        return dask.delayed(partial(carrying_refusals, function), pure=False)(*arguments)

    level = [node(work, job) for job in jobs]
    while len(level) > 1:
        level = [node(partial(join_present, join), *level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
    (result,) = dask.compute(level[0], scheduler=scheduler)
    if isinstance(result, InputError):
        raise result
    if result is None:
        raise InputError("There are no items to evaluate.")
    return result


def join_present(join: Callable[..., Any], *parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return join(present) if present else None


def classify_parts(source: Any, settings: Settings, scheduler: Any) -> Run:
    options = settings.options
    with cluster(scheduler) as workers:
        if hasattr(source, "to_delayed"):
            jobs = source.to_delayed()
            rows = reduced(len, jobs, workers, sum)
        elif is_path(source):
            jobs = [rows for part in parquet_parts(source) for rows in runs_of_rows(part)]
            rows = sum(part.count for part in jobs)
        else:
            raise InputError("scheduler= is for a Dask frame or Parquet files.")
        if not rows:
            raise InputError("There are no items to evaluate.")
        read = partial(read_part, settings)
        if rows <= options.keep_rows:
            return settings.run_of(reduced(partial(whole_part, read), jobs, workers).without_repeats())
        # Workers must agree on the classes and the task before they count, so a first pass finds those.
        sample = reduced(partial(representative_part, read, settings), jobs, workers, joined_representatives)
        bare = replace(settings, options=options.without(Options.text, Options.keep_columns))
        told = bare.run_of_task(settings.checked_task(sample))
        binomial = options.weights is None and options.groups is None
        digest = reduced(partial(summary_part, read, settings, sample, told.stated_threshold, binomial), jobs, workers)
    return with_requested_metrics(replace(told, task=digest))


def parquet_parts(source: PathLike) -> list[Part]:
    """The parts in a file, a folder or a glob. In a glob, folders from the first wildcard on may be partitions."""
    root = Path(os.path.abspath(source))
    while not root.is_dir():
        root = root.parent
    parts = []
    for path in files_of(source):
        files = [part.path for part in parts_in(path)] if os.path.isdir(path) else [path]
        parts += [Part(file, str(root)) for file in files]
    return parts


def read_part(settings: Settings, part: Any) -> Predictions | None:
    table = part.read() if isinstance(part, RowRange) else of_frame(part)
    if not len(table):
        return None
    if settings.rules.partial_labels or (is_sample(table) and settings.options.weights is None):
        raise InputError(f"{Options.partial_labels} and samples need all rows in one table. Name a file or a folder.")
    return from_tables(
        table,
        None,
        Choices.of(settings.options),
        settings.rules,
        settings.options.multilabel,
        Reading(),
        settings.wanted,
        listed(settings.options.keep_columns),
        repeats_allowed=True,
    )


def whole_part(read: Any, part: Any) -> Predictions | None:
    data = read(part)
    return data and data.with_items(replace(data.items, columns=dict(data.items.columns)))


def bare_part(read: Any, settings: Settings, part: Any) -> Predictions | None:
    """Filtered, and without what a summary has no use for. A class that this part lacks is no cause for a note."""
    if (data := read(part)) is None:
        return None
    data = data.with_items(Items(data.items.count, weights=data.items.weights))
    kept = data.kept(settings.wanted) if settings.wanted else data
    return kept if kept.items.count else None


def representative_part(read: Any, settings: Settings, part: Any) -> Predictions | None:
    data = bare_part(read, settings, part)
    return data and representative_rows(data)


def joined_representatives(parts: list[Predictions]) -> Predictions:
    return representative_rows(Predictions.joined(parts))


def summary_part(
    read: Any, settings: Settings, sample: Predictions, threshold: Threshold, binomial: bool, part: Any
) -> StreamingSummary | None:
    if (data := bare_part(read, settings, part)) is None:
        return None
    require_column_order(data, ClassFilter(), labels_are_text=False)
    task = settings.checked_task(Predictions.joined([sample, data]))[sample.items.count + np.arange(data.items.count)]
    whole = classifier(sample)
    task.classes, task.only = whole.classes, whole.only  # each part would pick its own spellings
    return StreamingSummary.of(task, threshold, binomial)


def detect_shards(
    sources: Sources, how: Interpretation, unstated: Unstated, reading: Reading, scheduler: Any
) -> Detector:
    if not all(is_path(x) or all(map(is_path, x)) for x in (sources.truth, sources.pred)):
        raise InputError("Shards are files or folders: give two globs, or two lists of paths.")
    truths, preds = files_of(sources.truth), files_of(sources.pred)
    if len(truths) != len(preds):
        raise InputError(
            f"There are {counted(len(truths), 'shard')} of truth and {len(preds):,} of predictions. "
            "They pair up in the order of their names, so give as many of each."
        )
    if unstated.shape or unstated.protocol:  # the first shard with objects on both sides speaks for all
        for truth, pred in zip(truths, preds, strict=True):
            own = Reading(reading.encoding)
            sides, found = read_as_found(replace(sources, truth=truth, pred=pred), how, unstated, own)
            if len(sides.truth) and len(sides.pred):
                break
        how = found
        reading.notes += [note for note in own.notes if note.code in ("shapes_compared", "federated_truth")]
    image_files = sources.image_files and os.path.abspath(sources.image_files)
    # A shard may lack the images and the classes that are asked for, so those are picked from the whole.
    wanted, each = how.wanted, replace(how, only_images=None, filter_later=True)
    work = partial(read_shard, replace(sources, image_files=image_files), each, reading)
    with cluster(scheduler) as workers:
        dataset = reduced(work, [Shard(*pair) for pair in zip(truths, preds, strict=True)], workers)
    dataset = dataset.without_repeats().filtered(wanted)
    if how.only_images is not None:
        images = list(map(Image, dataset.image_ids(), dataset.file_names))
        dataset = dataset[split_of(how.only_images, images, "the truth")]
    return Detector(dataset.without_unused_classes().in_tie_order())


class Shard:
    """Not a tuple or a dataclass, which Dask would take apart."""

    def __init__(self, truth: str, pred: str):
        self.truth, self.pred = truth, pred


def read_shard(sources: Sources, how: Interpretation, reading: Reading, shard: Shard) -> Dataset:
    own = Reading(reading.encoding, list(reading.notes))
    sources = replace(sources, truth=shard.truth, pred=shard.pred)
    return detector_of(read_sides(sources, how, own), sources, how, own).dataset


class MapShard:
    """Not a tuple or a dataclass, which Dask would take apart."""

    def __init__(self, pairs: Sequence[MapPair], numbering: Numbering):
        # Workers have their own working directory.
        self.pairs = [MapPair(name, os.path.abspath(truth), os.path.abspath(pred)) for name, truth, pred in pairs]
        self.numbering = numbering

    def read(self) -> LabelMaps:
        return read_label_maps(self.pairs, self.numbering)


def read_on_cluster(pairs: Iterable[MapPair], numbering: Numbering, scheduler: object) -> LabelMaps:
    if not isinstance(pairs, list) or not all(is_path(pair.truth) and is_path(pair.pred) for pair in pairs):
        raise InputError(f"{Options.scheduler} is for files: give two folders, two globs or two lists of paths.")
    if not pairs:
        raise InputError("There are no label maps to evaluate.")
    shards = [
        MapShard(pairs[start : start + IMAGES_A_SHARD], numbering) for start in range(0, len(pairs), IMAGES_A_SHARD)
    ]
    with cluster(scheduler) as workers:
        return reduced(MapShard.read, shards, workers)
