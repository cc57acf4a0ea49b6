"""The entry point for label maps."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from msgspec.structs import replace

from hitmiss._api.evaluation import Evaluation
from hitmiss._api.runs import finished, options_of
from hitmiss._api.types import ClassList, ClassMap, ClassNames, PerItem, SupportsArray, TableSource
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, counted
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, is_path
from hitmiss._io.label_maps.map_reading import read_label_maps
from hitmiss._io.label_maps.numbering import Numbering
from hitmiss._io.label_maps.pairing import pairs_of
from hitmiss._io.meta import grouped_by, with_meta
from hitmiss._io.side_files import class_filter, read_list, read_names
from hitmiss._options import Options
from hitmiss._tasks.segmentation.label_maps import LabelMaps
from hitmiss._tasks.segmentation.map_mix_ups import refuse_mix_ups
from hitmiss._tasks.segmentation.segmenter import Segmenter

MapSource: TypeAlias = PathLike | SupportsArray | Iterable[Any] | Mapping[Any, Any]
Ignored: TypeAlias = int | str | Iterable[int]


def segment(
    truth: MapSource,
    pred: MapSource,
    *,
    ignore: Ignored | None = None,
    names: ClassNames | None = None,
    truth_names: ClassNames | None = None,
    class_offset: int | None = None,
    zero_division: float | None = None,
    class_map: ClassMap | None = None,
    only: ClassList | None = None,
    exclude: ClassList | None = None,
    only_images: PathLike | Iterable[str | int] | None = None,
    images: PathLike | None = None,
    meta: TableSource | None = None,
    ids: PerItem | None = None,
    groups: str | PerItem | None = None,
    keep_columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    scheduler: object = None,
) -> Evaluation:
    """Evaluate semantic segmentation: label maps, in which each pixel has the number of its class.

    The maps are read and counted one at a time, so memory does not grow with the pixels.

    Parameters
    ----------
    truth, pred : path, array, tensor, list, dict or iterator
        Two folders of image, NIfTI or .npy files, or two dicts of maps, which pair up by name. Or, pairing up by
        position: one map of shape (height, width), a stack (images, height, width), or a list or an iterator of
        maps or files. A glob stands for the files, or the folders of shards, that it matches.
    ignore : int or list of int, optional
        Values that mark unlabelled pixels. Where the truth has one, the pixel is left out; to predict one is a false
        negative, and no class's false positive. 255 and negative values are such marks if only the truth holds them,
        beside classes that count up. An empty list makes every value a class.
    names : path, list or dict, optional
        The names of the values. A file is JSON, a YOLO data.yaml, or one name a line. For masks in colour, the keys
        are the colours, as in {"#804080": "road"}; or the file is a table of name, r, g and b.
    truth_names : path, list or dict, optional
        The same for the truth alone, where it numbers its classes otherwise. The sides are then joined by name, and
        `ignore` lists values of the truth. Without `names`, it gives the model's number for each true value.
    class_offset : int, optional
        Added to each predicted value. With 0, values that look mixed up are evaluated as they are.
    zero_division : 0 or 1, optional
        The value of a class's ratio that is 0/0. By default it is undefined (NaN). It never enters mean IoU.
    class_map : path, dict or list of pairs, optional
        Renames or merges classes on both sides.
    only : list or str, optional
        The classes that are shown and averaged. Every pixel still counts. One string is split on commas.
    exclude : list or str, optional
        The classes that are treated as ignored.
    only_images : path, list or "predicted", optional
        Evaluate only these images, given by name; or only those that have a prediction.
    images : path, optional
        The folder of images, for the report's overlays and for slices by lighting.
    meta : path, data frame or dict of columns, optional
        A table with a row for each image, whose columns serve `groups` and `Evaluation.by`.
    ids : array_like, optional
        A name for each image, where the maps pair up by position.
    groups : str or array_like, optional
        Marks images that are not independent, such as the slices of one scan, for the confidence intervals.
        It is a column of `meta`, or a value for each image where the maps pair up by position.
    keep_columns : list of str or str, optional
        Columns of `meta` to show with each error, as "item_NAME". One string is split on commas.
    encoding : str, optional
        The encoding of the text files, where it is recognised wrongly.
    scheduler : str or dask.distributed.Client, optional
        Where the files are read: "local", a Dask scheduler's address, or a client. By default, in threads.

    Returns
    -------
    Evaluation
        The confusion matrix of all pixels, IoU and Dice by class, and the worst images. Its confidence intervals
        take images as the independent units, never pixels.

    Raises
    ------
    InputError
        If two maps differ in size, a map holds anything but classes, or the sides number their classes differently.

    Examples
    --------
    >>> import hitmiss
    >>> truth = [[0, 0, 1, 1], [0, 0, 1, 255]]
    >>> pred = [[0, 1, 1, 1], [0, 0, 1, 1]]
    >>> summary = hitmiss.segment(truth, pred, ignore=255).summary
    >>> summary["n"], summary["miou"]
    (7, 0.75)
    """
    return Evaluation(run_of_label_maps(options_of(locals())))


def run_of_label_maps(options: Options) -> Run:
    settings, reading, listed = MapSettings.of(options), Reading(options.encoding), options.only_images
    if isinstance(listed, str) and listed in ("predicted", "all"):
        listed = None if listed == "all" else listed
    elif listed is not None:
        listed = read_list(listed, reading)
    pairs = pairs_of(options.truth, options.pred, listed, reading)
    if options.scheduler is None:
        maps = read_label_maps(pairs, settings.numbering)
    else:
        from hitmiss._api.on_dask import read_on_cluster

        maps = read_on_cluster(pairs, settings.numbering, options.scheduler)
    groups = None if isinstance(options.groups, str) else options.groups
    maps = maps.with_items(with_ids_and_groups(maps.images, options.ids, groups))
    return settings.run_of(maps.with_notes(reading.notes))


class MapSettings(Frozen):
    """The keywords of `segment` that hold for all images, so that an accumulator can share them."""

    options: Options
    numbering: Numbering
    wanted: ClassFilter

    @classmethod
    def of(cls, options: Options) -> "MapSettings":
        reading = Reading(options.encoding)
        names, truth_names = ({} if x is None else read_names(x, reading) for x in (options.names, options.truth_names))
        wanted = class_filter(options, reading)
        numbering = Numbering.of(names, truth_names, options.ignore, options.class_offset)
        return cls(options, replace(numbering, legend=numbering.legend.filtered(wanted)), wanted)

    def run_of(self, maps: LabelMaps) -> Run:
        options, reading, maps = self.options, Reading(self.options.encoding), maps.without_repeats()
        images = maps.images
        if not (self.numbering.is_stated or self.wanted.renames):
            refuse_mix_ups(maps, from_files=is_path(options.pred))
        if options.meta is not None:
            if images.ids is None:
                raise InputError(f"{Options.meta} is joined on the images' names. Give folders, dicts or ids=.")
            images = with_meta(images, options.meta, [f"{name}.png" for name in images.ids.texts()], reading)
        if isinstance(options.groups, str):
            images = grouped_by(images, options.groups)
        task = Segmenter.of_maps(maps.with_items(images).with_notes(reading.notes))
        return finished(Run(task, wanted=task.dropped_by(self.wanted), provenance=Provenance("segment")), options)


def with_ids_and_groups(images: Items, ids: PerItem | None, groups: PerItem | None) -> Items:
    def one_each(values: Labels, keyword: str) -> Labels:
        if images.ids is not None:
            raise InputError(
                f"{keyword}= goes by position, but these label maps have names. Use a column of {Options.meta}."
            )
        if len(values) != images.count:
            raise InputError(f"There are {counted(images.count, 'image')}, but {keyword} has {len(values):,} values.")
        return values

    found = images
    if ids is not None:
        found = replace(found, ids=one_each(columns.ids(ids, columns.Origin("ids"), repeats_allowed=True), "ids"))
    if groups is not None:
        found = replace(found, groups=one_each(columns.groups(groups, columns.Origin("groups")), "groups"))
    return found
