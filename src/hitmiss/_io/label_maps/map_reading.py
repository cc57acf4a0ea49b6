"""Counts the pixels of each pair of label maps as it is read. Only one pair for each thread is in memory.

Its greys are no classes. A model's speckle also brings many rare values, but those form no ramps along an edge.
"""

import os
from collections.abc import Iterable, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import Preview
from hitmiss._core.arrays import Array, total_by_key
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.parallel import in_parallel
from hitmiss._io.files import is_path
from hitmiss._io.label_maps.decoding import are_on_other_grids, label_map_of
from hitmiss._io.label_maps.numbering import Numbering, Stored, palette_conflict
from hitmiss._io.label_maps.pairing import MapPair
from hitmiss._options import Options
from hitmiss._tasks.segmentation.label_maps import WORST_IMAGES, Cells, KeptPreview, LabelMaps, count_cells, of_worst
from hitmiss._tasks.segmentation.legend import FIRST_COLOUR

FEWEST_GREYS = 4
LEAST_CONTRAST = 100  # between the background's value and the foreground's
RARE = 0.02  # of the pixels, for one grey
ON_RAMPS = 0.8  # of the grey pixels. Along a soft edge nearly all are, and of pure noise 0.56.
RINGING = 0.15  # of the contrast: how far JPEG's noise strays from black and from white
PREVIEW_SIDE = 384  # pixels at most


def has_soft_edges(label_map: Array, values: Array, pixels: Array) -> bool:
    """`pixels` counts each of the rising `values`. They rule out nearly every true label map without a look at it."""
    greys, grey_pixels = values[1:-1], pixels[1:-1]
    if len(greys) < FEWEST_GREYS or values[-1] - values[0] < LEAST_CONTRAST:
        return False
    if 2 * grey_pixels.sum() > pixels.sum() or grey_pixels.max() > RARE * pixels.sum():
        return False
    black, white = int(values[0]), int(values[-1])
    shades = (greys - black) / (white - black)
    is_dark, is_light = shades < RINGING, shades > 1 - RINGING
    if min(is_dark.sum(), is_light.sum()) >= FEWEST_GREYS and (is_dark | is_light).all():
        return True
    return share_on_ramps(label_map, black, white) > ON_RAMPS


def share_on_ramps(label_map: Array, black: int, white: int) -> float:
    """The share of the grey pixels that lie strictly between two opposite neighbours."""
    inner = label_map[1:-1, 1:-1]
    rows, columns = np.nonzero((inner > black) & (inner < white))
    greys, on_ramp = inner[rows, columns], np.zeros(len(rows), bool)
    for down, right in ((1, 0), (0, 1)):
        one, other = (label_map[rows + 1 + step * down, columns + 1 + step * right] for step in (-1, 1))
        on_ramp |= (np.minimum(one, other) < greys) & (greys < np.maximum(one, other))
    return float(on_ramp.mean()) if len(rows) else 0


class CountedPair(NamedTuple):
    """One image, in the values that its two files store."""

    cells: Cells
    truth: Stored
    pred: Stored

    @property
    def has_grey_palette(self) -> bool:
        return self.truth.has_grey_palette or self.pred.has_grey_palette

    def renumbered(self, truth: Array, pred: Array, numbering: Numbering, by_grey: bool) -> tuple[Array, Array]:
        """Some of its true and of its predicted values, as the numbers of their classes."""
        true, predicted = numbering.true_values(self.truth, by_grey), numbering.predicted_values(self.pred, by_grey)
        return true[np.searchsorted(self.truth.values, truth)], predicted[np.searchsorted(self.pred.values, pred)]

    def numbered(self, numbering: Numbering, by_grey: bool) -> Cells:
        if not (by_grey or numbering.is_stated):
            return self.cells
        return Cells(*self.renumbered(self.cells.truth, self.cells.pred, numbering, by_grey), self.cells.pixels)

    def wrong_pixels(self, numbering: Numbering, by_grey: bool) -> int:
        truth, pred, pixels = (column.tolist() for column in self.numbered(numbering, by_grey))
        class_of = numbering.legend.classes_of(set(truth), set(pred))
        rows = zip(map(class_of.get, truth), map(class_of.get, pred), pixels, strict=True)
        return sum(count for true, said, count in rows if true is not None and true != said)


def read_label_maps(pairs: Iterable[MapPair], numbering: Numbering) -> LabelMaps:
    counter = PixelCounter(numbering)
    if isinstance(pairs, Sequence):
        names = [pair.name for pair in pairs]
        images = in_parallel(lambda image: counter.count(image, pairs[image]), range(len(pairs)), doing="Reading masks")
    else:  # an iterator may fill one buffer again and again, so each map is counted before the next is asked for
        images = [counter.count(image, pair) for image, pair in enumerate(pairs)]
        names = []
    if not images:
        raise InputError("There are no label maps to evaluate.")
    by_grey, ids = are_greys_the_classes(images, numbering), [name for name in names if name is not None]
    cells = [image.numbered(numbering, by_grey) for image in images]
    previews = counter.previews
    if by_grey or numbering.is_stated:
        for image, (wrong, stored) in previews.items():
            previews[image] = KeptPreview(wrong, Preview(*images[image].renumbered(*stored, numbering, by_grey)))
    return LabelMaps(
        Items(len(cells), Labels.of(ids) if ids else None),
        np.repeat(np.arange(len(cells)), [len(each.pixels) for each in cells]),
        Cells(*map(np.concatenate, zip(*cells, strict=True))),
        numbering.legend,
        previews,
    )


def are_greys_the_classes(images: Sequence[CountedPair], numbering: Numbering) -> bool:
    """A palette of greys may only pack the map's values, as a GIF's does. Otherwise the index is the class."""
    maps = [stored for image in images for stored in (image.truth, image.pred) if stored.palette]
    in_colour = [stored for stored in maps if not stored.has_grey_palette]
    if not (numbering.legend.names or numbering.is_stated) and (conflict := palette_conflict(in_colour)):
        raise InputError(
            f"The palettes differ: {conflict}. Say which is the class with {Options.names}: by colour, as in "
            '{"#804080": "road"}, or by index.'
        )
    if len(in_colour) == len(maps):
        return False
    if palette_conflict(stored for stored in maps if stored.has_grey_palette):
        return True
    by_index, by_grey = (sum(image.wrong_pixels(numbering, grey) for image in images) for grey in (False, True))
    return by_grey < by_index


class PixelCounter:
    """Several threads may use it at once. It keeps previews of the worst images so far."""

    def __init__(self, numbering: Numbering):
        self.numbering = numbering
        self.previews: dict[int, KeptPreview] = {}
        self._lock = Lock()

    def count(self, image: int, pair: MapPair) -> CountedPair:
        key, numbering = image if pair.name is None else quoted(pair.name), self.numbering
        true_name = os.fspath(pair.truth) if is_path(pair.truth) else f"truth[{key}]"
        pred_name = os.fspath(pair.pred) if is_path(pair.pred) else f"pred[{key}]"
        truth, true_palette, true_placement = label_map_of(pair.truth, true_name, numbering.truth_has_colours)
        pred, palette, placement = label_map_of(pair.pred, pred_name, numbering.legend.has_colours)
        if are_on_other_grids(true_placement, placement):
            raise InputError(
                f"{true_name} and {pred_name} have headers that put their voxels in different places, so it is unknown "
                "how they line up. Save the prediction with the affine of its image."
            )
        if truth.shape != pred.shape:
            true_size, size = (" by ".join(map(str, each.shape[::-1])) for each in (truth, pred))
            raise InputError(
                f"{true_name} is {true_size} pixels, but {pred_name} is {size}. "
                "Resize the prediction to the truth's size, by the nearest neighbour."
            )
        cells = count_cells(truth, pred)
        counted = CountedPair(
            cells,
            self._checked(truth, cells.truth, cells.pixels, true_name, true_palette),
            self._checked(pred, cells.pred, cells.pixels, pred_name, palette),
        )
        wrong = min(counted.wrong_pixels(numbering, by_grey) for by_grey in {False, counted.has_grey_palette})
        self._keep_if_bad(image, wrong, truth, pred)
        return counted

    def _checked(self, label_map: Array, values: Array, pixels: Array, name: str, palette: bytes) -> Stored:
        distinct, places = np.unique(values, return_inverse=True)
        legend = self.numbering.legend
        unnamed = set(distinct.tolist()).difference(legend.names, legend.ignore, self.numbering.of_truth or ())
        may_be_soft = label_map.ndim == 2 and LEAST_CONTRAST <= max(unnamed, default=0) < FIRST_COLOUR
        if may_be_soft and has_soft_edges(label_map, distinct, total_by_key(places, len(distinct), pixels)):
            raise InputError(
                f"{name} has soft edges: {len(distinct) - 2} greys between {distinct[0]} and {distinct[-1]}, as "
                "smoothing, interpolation or JPEG leaves them. Apply a threshold to the masks; or, if every value is "
                f"a class, name them all with {Options.names}."
            )
        return Stored(name, distinct, palette)

    def _keep_if_bad(self, image: int, wrong: int, truth: Array, pred: Array) -> None:
        worse = sum((kept.wrong, -other) > (wrong, -image) for other, kept in self.previews.items())
        if not wrong or worse >= WORST_IMAGES:
            return
        if truth.ndim == 3:  # a volume shows its worst slice
            worst = np.count_nonzero(truth != pred, axis=(1, 2)).argmax()
            truth, pred = truth[worst], pred[worst]
        step = -(-max(truth.shape) // PREVIEW_SIDE)
        preview = Preview(truth[::step, ::step].copy(), pred[::step, ::step].copy())
        with self._lock:
            self.previews = of_worst(self.previews | {image: KeptPreview(wrong, preview)})
