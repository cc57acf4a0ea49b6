"""Converts the pixel counts of label maps, and the previews of the worst images."""

import numpy as np

from hitmiss._core.abilities import Preview
from hitmiss._core.arrays import Array
from hitmiss._core.labels import ClassFilter
from hitmiss._io.label_maps.map_reading import PREVIEW_SIDE
from hitmiss._io.saved import members, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter, require
from hitmiss._tasks.segmentation.label_maps import WORST_IMAGES, Cells, KeptPreview, LabelMaps
from hitmiss._tasks.segmentation.legend import Legend


def write(data: LabelMaps, arrays: ArrayWriter) -> schema.LabelMaps:
    legend = data.legend
    return schema.LabelMaps(
        images=members.write_items(data.images, arrays),
        image=arrays.array("cells/image", data.image),
        truth=arrays.array("cells/truth", data.cells.truth),
        pred=arrays.array("cells/pred", data.cells.pred),
        pixels=arrays.array("cells/pixels", data.cells.pixels),
        names=dict(legend.names),
        ignore=legend.ignore,
        filters=tuple(schema.ClassFilter(dict(each.renames), each.only, each.exclude) for each in legend.filters),
        previews=tuple(write_preview(image, kept, arrays) for image, kept in data.previews.items()),
        notes=members.write_notes(data.notes),
        only=legend.only,
        finds_void=legend.finds_void,
    )


def read(saved: schema.LabelMaps, arrays: ArrayReader) -> LabelMaps:
    images = members.read_items(saved.images, arrays)
    image = arrays.codes(saved.image, None, images.count)
    cells = Cells(*(arrays.array(member, "i", len(image)) for member in (saved.truth, saved.pred, saved.pixels)))
    require(len(np.unique(image)) == images.count, saved.image)
    require((cells.pixels > 0).all(), saved.pixels)
    require(len(saved.previews) <= WORST_IMAGES, "previews")
    filters = tuple(ClassFilter(each.renames, each.only, each.exclude) for each in saved.filters)
    previews = {each.image: read_preview(each, cells, image, arrays) for each in saved.previews}
    legend = Legend(saved.names, saved.ignore, filters, saved.only, saved.finds_void)
    return LabelMaps(images, image, cells, legend, previews, members.read_notes(saved.notes))


def write_preview(image: int, kept: KeptPreview, arrays: ArrayWriter) -> schema.Preview:
    height, width = kept.values.truth.shape
    truth, pred = (
        arrays.array(f"previews/{image}/{side}", runs_of(values)) for side, values in kept.values._asdict().items()
    )
    return schema.Preview(image=image, wrong=kept.wrong, height=height, width=width, truth=truth, pred=pred)


def runs_of(label_map: Array) -> Array:
    values = label_map.ravel().astype(np.int64)
    starts = np.r_[0, np.flatnonzero(np.diff(values)) + 1]
    runs = np.column_stack([values[starts], np.diff(starts, append=len(values))])
    return runs.astype(np.min_scalar_type(-np.abs(runs).max() - 1))


def read_preview(saved: schema.Preview, cells: Cells, image: Array, arrays: ArrayReader) -> KeptPreview:
    require(0 < saved.height <= PREVIEW_SIDE and 0 < saved.width <= PREVIEW_SIDE, "a preview's size")

    def label_map(member: schema.Member, known: Array) -> Array:
        values, lengths = arrays.array(member, "i", None, 2).T
        area = saved.height * saved.width
        require(lengths.max(initial=0) <= area and lengths.sum() == area, member)
        require(np.isin(values, known[image == saved.image]).all(), member)
        return np.repeat(values, lengths).reshape(saved.height, saved.width)

    return KeptPreview(saved.wrong, Preview(label_map(saved.truth, cells.truth), label_map(saved.pred, cells.pred)))
