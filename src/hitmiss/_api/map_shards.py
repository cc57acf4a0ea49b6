"""Label maps on Dask. Each worker reads some of the files, and sends back only their counts."""

import os
from collections.abc import Iterable, Sequence

from hitmiss._api.dask_cluster import cluster, reduced
from hitmiss._core.messages import InputError
from hitmiss._io.files import is_path
from hitmiss._io.label_maps.numbering import Numbering
from hitmiss._io.label_maps.pairing import MapPair
from hitmiss._io.label_maps.reading import read_label_maps
from hitmiss._options import Options
from hitmiss._tasks.segmentation.label_maps import LabelMaps

IMAGES_A_SHARD = 32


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
