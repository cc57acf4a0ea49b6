"""A label map for each image, in which every object has a number of its own, as Cellpose and StarDist write them."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError
from hitmiss._core.parallel import in_parallel
from hitmiss._io.annotations.annotations import Annotations, images_named, known_size
from hitmiss._io.annotations.source import Source
from hitmiss._io.label_maps.decoding import label_map_of
from hitmiss._io.label_maps.pairing import endings_of, files_in
from hitmiss._tasks.detection.geometry.masks import MaskStore, compressed

CLASS = "object"


def read(source: Source) -> Annotations:
    files = files_in(source.path)
    paths, ending = list(files.values()), endings_of(files)[-1] if len(files) > 1 else ""  # such as "_cp_masks"
    sizes, masks = zip(*in_parallel(masks_in, paths, doing="Reading masks"), strict=True)
    counts = list(map(len, masks))
    if max(counts) == 1 and not source.is_prediction:
        raise InputError(
            f"No map in {source.name} numbers more than one object, so they are binary masks. Use hitmiss segment."
        )
    named = images_named([f"{name.removesuffix(ending)}.png" for name in files])
    images = [image._replace(size=known_size(*size[::-1])) for image, size in zip(named, sizes, strict=True)]
    owners = np.repeat(np.arange(len(paths)), counts)
    store = MaskStore.of(np.array(sizes, float)[owners], [mask for each in masks for mask in each])
    found = Annotations(
        source.name,
        Labels.of(images[owner].id for owner in owners.tolist()),
        Labels.of([CLASS] * len(owners)),
        store.extents,
        "xywh",
        lambda row: paths[owners[row]],
        images=images,
        has_boxes=False,
        outlined="mask",
    )
    return replace(found, masks=store, sized_by_shape=np.ones(len(found), bool)) if source.shape == "mask" else found


def masks_in(path: str) -> tuple[tuple[int, ...], list[bytes]]:
    """The height and the width; and each object as COCO's run lengths, which go down the columns."""
    numbers: Array = label_map_of(path, path).values
    if numbers.ndim != 2:
        raise InputError(f"{path} is a volume, and objects are matched in two dimensions. Save each slice by itself.")
    pixels = numbers.ravel("F")
    edges = np.r_[0, np.flatnonzero(pixels[1:] != pixels[:-1]) + 1, len(pixels)]
    runs = np.flatnonzero(pixels[edges[:-1]] > 0)
    runs = runs[np.argsort(pixels[edges[runs]], kind="stable")]
    by_object = np.split(runs, np.flatnonzero(np.diff(pixels[edges[runs]])) + 1) if len(runs) else []
    bounds = (np.r_[0, np.c_[edges[own], edges[own + 1]].ravel(), len(pixels)] for own in by_object)
    return numbers.shape, [compressed(np.trim_zeros(np.diff(each), "b")) for each in bounds]
