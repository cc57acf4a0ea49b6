"""Counts the pixels of each pair of label maps as it is read. Only one pair for each thread is in memory."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, total_by_key
from hitmiss._core.items import Items
from hitmiss._core.labels import WHOLE_NUMBER, ClassFilter, Labels, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.parallel import in_parallel
from hitmiss._core.pixels import Preview
from hitmiss._io.files import is_path
from hitmiss._io.label_maps.decoding import label_map_of, require_known_colours
from hitmiss._io.label_maps.pairing import MapPair
from hitmiss._tasks.segmentation.counting import Cells, count_cells
from hitmiss._tasks.segmentation.label_maps import WORST_IMAGES, KeptPreview, LabelMaps, of_worst
from hitmiss._tasks.segmentation.legend import FIRST_COLOUR, Legend
from hitmiss._tasks.segmentation.soft_edges import LEAST_CONTRAST, has_soft_edges

PREVIEW_SIDE = 384  # pixels at most
COLOUR = re.compile(r"#[0-9a-f]{6}", re.I)


def legend_of(names: Mapping[str, str], ignore: Any, wanted: ClassFilter) -> Legend:
    """`names` are by number or by colour. `ignore` is one value, several, or text with commas between them."""
    if isinstance(ignore, str):
        ignore = ignore.split(",")
    ignored = [] if ignore is None else np.ravel(list(ignore) if isinstance(ignore, set) else ignore).tolist()
    return Legend(
        {pixel_value(key, "--names"): name for key, name in names.items()},
        tuple(sorted({pixel_value(value, "--ignore") for value in ignored})),
    ).filtered(wanted)


def pixel_value(given: object, option: str) -> int:
    text = class_name(given)
    if COLOUR.fullmatch(text):
        return FIRST_COLOUR + int(text[1:], 16)
    if not WHOLE_NUMBER.fullmatch(text) or "." in text:
        raise InputError(f"{option} takes pixel values, such as 255 or #804080, but has {quoted(given)}.")
    return int(text)


def read_label_maps(pairs: Iterable[MapPair], legend: Legend) -> LabelMaps:
    counter = PixelCounter(legend)
    if isinstance(pairs, Sequence):
        names = [pair.name for pair in pairs]
        cells = in_parallel(lambda image: counter.count(image, pairs[image]), range(len(pairs)), doing="Reading masks")
    else:  # an iterator may fill one buffer again and again, so each map is counted before the next is asked for
        cells = [counter.count(image, pair) for image, pair in enumerate(pairs)]
        names = []
    if not cells:
        raise InputError("There are no label maps to evaluate.")
    ids = [name for name in names if name is not None]
    return LabelMaps(
        Items(len(cells), Labels.of(ids) if ids else None),
        np.repeat(np.arange(len(cells)), [len(each.pixels) for each in cells]),
        Cells(*map(np.concatenate, zip(*cells, strict=True))),
        legend,
        counter.previews,
    )


class PixelCounter:
    """Several threads may use it at once. It keeps previews of the worst images so far."""

    def __init__(self, legend: Legend):
        self.legend = legend
        self.previews: dict[int, KeptPreview] = {}
        self._lock = Lock()

    def count(self, image: int, pair: MapPair) -> Cells:
        key = image if pair.name is None else quoted(pair.name)
        true_name = os.fspath(pair.truth) if is_path(pair.truth) else f"truth[{key}]"
        pred_name = os.fspath(pair.pred) if is_path(pair.pred) else f"pred[{key}]"
        truth, pred = label_map_of(pair.truth, true_name, self.legend), label_map_of(pair.pred, pred_name, self.legend)
        if truth.shape != pred.shape:
            raise InputError(
                f"{true_name} is {truth.shape[1]} by {truth.shape[0]} pixels, but {pred_name} is {pred.shape[1]} by "
                f"{pred.shape[0]}. Resize the prediction to the truth's size, by the nearest neighbour."
            )
        cells = count_cells(truth, pred)
        true_values, pred_values = set(cells.truth.tolist()), set(cells.pred.tolist())
        if self._may_be_no_classes(true_values | pred_values):
            self._require_classes(truth, cells.truth, cells.pixels, true_name)
            self._require_classes(pred, cells.pred, cells.pixels, pred_name)
        self._keep_if_bad(image, wrong_pixels(cells, self.legend.classes_of(true_values, pred_values)), truth, pred)
        return cells

    def _may_be_no_classes(self, values: set[int]) -> bool:
        return max(values.difference(self.legend.names, self.legend.ignore), default=0) >= LEAST_CONTRAST

    def _require_classes(self, label_map: Array, values: Array, pixels: Array, name: str) -> None:
        if self.legend.has_colours:
            require_known_colours(values, name, self.legend)
        distinct, places = np.unique(values, return_inverse=True)
        if has_soft_edges(label_map, distinct, total_by_key(places, len(distinct), pixels)):
            raise InputError(
                f"{name} has soft edges: {len(distinct) - 2} greys between {distinct[0]} and {distinct[-1]}, as "
                "smoothing, interpolation or JPEG leaves them. Apply a threshold to the masks; or, if every value is "
                "a class, name them all with --names."
            )

    def _keep_if_bad(self, image: int, wrong: int, truth: Array, pred: Array) -> None:
        worse = sum((kept.wrong, -other) > (wrong, -image) for other, kept in self.previews.items())
        if not wrong or worse >= WORST_IMAGES:
            return
        step = -(-max(truth.shape) // PREVIEW_SIDE)
        preview = Preview(truth[::step, ::step].copy(), pred[::step, ::step].copy())
        with self._lock:
            self.previews = of_worst(self.previews | {image: KeptPreview(wrong, preview)})


def wrong_pixels(cells: Cells, class_of: Mapping[int, str | None]) -> int:
    truth, pred = (map(class_of.get, values.tolist()) for values in (cells.truth, cells.pred))
    rows = zip(truth, pred, cells.pixels.tolist(), strict=True)
    return sum(pixels for true, said, pixels in rows if true is not None and true != said)
