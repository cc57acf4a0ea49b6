"""A detector's images in shards."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from hitmiss._api.dask_cluster import cluster, files_of, reduced
from hitmiss._core.messages import InputError, counted
from hitmiss._io.annotations.annotations import Image
from hitmiss._io.annotations.assembly import split_of
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import Sources, Unstated, detector_of, read_as_found, read_sides
from hitmiss._io.files import Reading, is_path
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.detector import Detector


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
    pictures = sources.pictures and os.path.abspath(sources.pictures)
    # A shard may lack the images and the classes that are asked for, so those are picked from the whole.
    wanted, each = how.wanted, replace(how, only_images=None, filter_later=True)
    work = partial(read_shard, replace(sources, pictures=pictures), each, reading)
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
