"""The entry point for detectors."""

import os
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from hitmiss._api.evaluation import Evaluation
from hitmiss._api.runs import finished, options_of
from hitmiss._api.types import AnyThreshold, ClassList, ClassMap, ClassNames, ModelSpec, PerItem, TableSource
from hitmiss._core.messages import InputError
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._io import columns
from hitmiss._io.annotations.annotations import Image
from hitmiss._io.annotations.image_join import find_images
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import Sources, Unstated, detector_of, is_sharded, read_as_found
from hitmiss._io.columns import index_of, two_orders
from hitmiss._io.files import PathLike, Reading, is_path
from hitmiss._io.image_level import read_ancestors, read_image_labels
from hitmiss._io.libraries.pycocotools import CocoApi
from hitmiss._io.meta import grouped_by, with_meta
from hitmiss._io.side_files import class_filter, read_facts, read_keypoint_numbers, read_list, read_names
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.protocols import Protocol

BoxSource: TypeAlias = TableSource | Iterable[object] | CocoApi  # paths, or a dict or an object for each image


def detect(
    truth: BoxSource,
    pred: BoxSource | None = None,
    *,
    model: ModelSpec | None = None,
    save_predictions: PathLike | None = None,
    split: str | None = None,
    shape: str | None = None,
    protocol: str | None = None,
    iou: float = 0.5,
    max_dets: int | None = None,
    sigmas: str | Iterable[float] | None = None,
    image_labels: TableSource | None = None,
    hierarchy: PathLike | None = None,
    threshold: AnyThreshold = None,
    zero_division: float | None = None,
    box_format: str | None = None,
    truth_box_format: str | None = None,
    pred_box_format: str | None = None,
    truth_format: str | None = None,
    pred_format: str | None = None,
    pred_relative: bool = False,
    pred_score_column: str | None = None,
    class_offset: int | None = None,
    names: ClassNames | None = None,
    truth_names: ClassNames | None = None,
    class_map: ClassMap | None = None,
    only: ClassList | None = None,
    exclude: ClassList | None = None,
    only_images: PathLike | Iterable[str | int] | None = None,
    images: PathLike | None = None,
    meta: TableSource | None = None,
    groups: str | PerItem | None = None,
    keep_columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    scheduler: object = None,
) -> Evaluation:
    """Evaluate an object detector: match its bounding boxes, masks, keypoints or rotated boxes to the true ones.

    Parameters
    ----------
    truth, pred : path, list of dict, dict or data frame
        The true and the predicted boxes. Each is a file or a folder in any known format, COCO's records, a table
        with a row for each box, or a list with a dict for each image. Such a dict holds "boxes", "labels" and, for
        predictions, "scores"; it may hold "image_id", "iscrowd", "difficult" and "area"; and, for the other
        shapes, "masks", "keypoints" or "corners". Two globs, or two lists of paths, are shards that pair up in order.
        The objects of other libraries go in as they are: Ultralytics' `Results`, supervision's `Detections`,
        transformers' targets and outputs, Hugging Face data sets and their rows, and pycocotools' `COCO`.
    model : str, path or callable, optional
        In place of `pred`: the model to run on the images. It is Ultralytics' weights, a Hugging Face model's name or
        folder, "FILE.py:NAME" or "MODULE:NAME", or a function that takes a list of Pillow images and returns such a
        dict or object for each. `Evaluation.explain` then probes it for the causes of its misses.
    save_predictions : path, optional
        Where to keep what `model` said: a COCO ".json", or a table.
    split : str, optional
        The split to evaluate, where the truth is a YOLO data.yaml or an Ultralytics NDJSON file, in which it is "val"
        by default; or the subset of a CVAT project.
    shape : "box", "mask", "keypoints" or "rotated", optional
        What is compared. By default bounding boxes; or rotated boxes or masks, where neither side holds upright boxes.
        For keypoints, the object keypoint similarity (OKS) stands in for intersection over union.
    protocol : "coco", "voc2007", "voc2010", "lvis" or "openimages", optional
        The rules for matching and for average precision. By default COCO's, or LVIS's for a truth in its format.
    iou : float, default 0.5
        The intersection over union that makes a true positive, for the counts and for VOC's average precision.
    max_dets : int, optional
        The cap on predictions per image and class: by default 100, and 20 for keypoints. Under LVIS it is 300 per
        image. It applies to mAP and mAR, not to the counts.
    sigmas : list of float or str, optional
        For each keypoint, how far labels stray, against the object's size. By default they are those that the data
        set states, or else COCO's for 17 points. One string is split on commas.
    image_labels : path, data frame or dict of columns, optional
        Open Images' table of the classes verified in each image: ImageID, LabelName, and a Confidence of 0 or 1.
    hierarchy : path, optional
        Open Images' JSON tree of classes. Each true object then also counts for the classes above its own.
    threshold : float, dict or path, optional
        A prediction counts when its score is at least this; 0.5 by default. A dict or a JSON file gives a
        threshold for each class. mAP and mAR ignore it.
    zero_division : 0 or 1, optional
        The value of a ratio of counts that is 0/0. By default it is undefined (NaN).
    box_format : "xyxy", "xywh" or "cxcywh", optional
        The order of a box's four numbers, on both sides. By default it is the file format's own, and "xyxy" in
        the dicts of images. An object that states its format, as torchvision's `BoundingBoxes` do, is always read in
        that one. Hugging Face rows state none, so theirs must be given.
    truth_box_format, pred_box_format : "xyxy", "xywh" or "cxcywh", optional
        The same for one side. They overrule `box_format`.
    truth_format, pred_format : str, optional
        The file format, such as "coco", "yolo" or "voc". By default it is recognised from the files.
    pred_relative : bool, default False
        Whether the predicted boxes are fractions of the image's size, in a format that usually holds pixels.
    pred_score_column : "first" or "last", optional
        Whether the score comes before or after the box, in text files of predictions.
    class_offset : int, optional
        Added to each predicted class number, as for a model that counts from 0 against ids that count from 1. With 0,
        classes that look mixed up are evaluated as they are.
    names : path, list or dict, optional
        The names of the class numbers, after the offset, for either side that has none. A file is a YOLO
        data.yaml, JSON, or one name a line.
    truth_names : path, list or dict, optional
        The same for the truth alone, where it numbers its classes in another order than the model.
    class_map : path, dict or list of pairs, optional
        Renames or merges classes on both sides, before anything else.
    only, exclude : list or str, optional
        The classes whose boxes are kept, or dropped. One string is split on commas.
    only_images : path, list, "predicted" or "all", optional
        Evaluate only these images, given by id or file name; or only those with any prediction. "all" says that the
        model saw every image, where a file of predictions looks as if it covered one split.
    images : path, optional
        The folder of images. It gives their sizes, the images that have no label file, and the crops of errors.
        By default it is the folder that a data.yaml names.
    meta : path, data frame or dict of columns, optional
        A table with a row for each image, whose columns serve `groups` and `Evaluation.by`.
    groups : str or array_like, optional
        Marks images that are not independent, such as the frames of one video, for the confidence intervals.
        It is a column of `meta`, or a value for each image in the truth's order.
    keep_columns : list of str or str, optional
        Columns of `meta` to show with each error, as "item_NAME". One string is split on commas.
    encoding : str, optional
        The encoding of the text files, where it is recognised wrongly.
    scheduler : str or dask.distributed.Client, optional
        Where shards are read: "local", a Dask scheduler's address, or a client.

    Returns
    -------
    Evaluation
        The true positives, false positives and false negatives at the threshold, and the mean average precision.
        Its methods give the curves, the errors and their causes without matching again.

    Raises
    ------
    InputError
        If the input cannot be read, or the two sides do not fit together.

    Examples
    --------
    >>> import hitmiss
    >>> truth = [{"boxes": [[10, 10, 50, 50], [60, 60, 90, 90]], "labels": ["cat", "dog"]}]
    >>> pred = [{"boxes": [[12, 10, 50, 52]], "labels": ["cat"], "scores": [0.9]}]
    >>> summary = hitmiss.detect(truth, pred).summary
    >>> summary["tp"], summary["fp"], summary["fn"]
    (1, 0, 1)
    """
    return Evaluation(run_of_boxes(options_of(locals())))


def run_of_boxes(options: Options) -> Run:
    options = with_both_box_formats(options)
    reading, truth, images = Reading(options.encoding), options.truth, options.images
    how, unstated = (
        interpretation_of(options, reading),
        Unstated(options.shape is None, options.protocol is None, options.max_dets is None),
    )
    keypoints = read_keypoint_numbers(options.truth_names, reading) or read_keypoint_numbers(options.names, reading)
    formats = (options.truth_format, options.pred_format, options.pred_score_column)
    sources = Sources(truth, options.pred, *formats, images, options.split, keypoints)
    class_names, predicted_names, truth_format = how.truth_names or how.names, how.names or how.truth_names, None
    model = None
    if options.model is not None:
        from hitmiss._api.with_model import with_detections

        sources, model = with_detections(options, sources, how)
        how = replace(how, pred_box_format=None, pred_relative=False)  # they have been applied
    elif options.pred is None:
        raise InputError(f"There is nothing to evaluate. Give the predictions after the truth, or {Options.model}.")
    if options.scheduler is not None or is_sharded(truth):
        from hitmiss._api.on_dask import detect_shards

        detector = detect_shards(sources, how, unstated, reading, options.scheduler)
    else:
        sides, how = read_as_found(sources, how, unstated, reading)
        detector = detector_of(sides, sources, how, reading)
        images = sides.truth.image_files if images is None else images
        predicted_names = how.names or sides.truth.categories or predicted_names
        if sides.truth.traits.is_yolo_data_set:
            class_names = sides.truth.categories or class_names
        if is_path(truth) and os.path.exists(truth):  # so that a fixed copy can be made later
            truth_format = sides.truth.format
    if options.meta is not None or options.groups is not None:
        described = with_columns(detector.dataset, options.meta, options.groups, Reading(options.encoding))
        detector = detector.described_by(described)
    run = Run(
        detector,
        model=model,
        wanted=how.wanted,
        image_files=None if images is None else os.path.abspath(images),
        provenance=Provenance("detect", truth_format=truth_format),
        class_names=class_names,
        predicted_names=predicted_names,
    )
    return finished(run, options)


def with_both_box_formats(options: Options) -> Options:
    return options.replace(
        box_format=None,
        truth_box_format=options.truth_box_format or options.box_format,
        pred_box_format=options.pred_box_format or options.box_format,
    )


def interpretation_of(options: Options, reading: Reading) -> Interpretation:
    names, truth_names, listed = options.names, options.truth_names, options.only_images
    name = "coco" if options.protocol is None else options.protocol
    protocol = Protocol.of(name, options.iou, options.max_dets, "box" if options.shape is None else options.shape)
    if (Options.image_labels in options or Options.hierarchy in options) and not protocol.convention.federated:
        raise InputError(
            f"{Options.image_labels} and {Options.hierarchy} are for Open Images' rules. "
            f"Add {Options.protocol('openimages')}."
        )
    word = listed if isinstance(listed, str) and listed in ("predicted", "all") else None
    has_keypoints = protocol.shape == "keypoints"
    return Interpretation(
        protocol=protocol,
        truth_box_format=options.truth_box_format,
        pred_box_format=options.pred_box_format,
        pred_relative=options.pred_relative,
        class_offset=options.class_offset,
        names={} if names is None else read_names(names, reading),
        wanted=class_filter(options, reading),
        only_images=None if listed is None or word else read_list(listed, reading),
        only_predicted=word == "predicted",
        states_images=listed is not None,
        truth_names={} if truth_names is None else read_names(truth_names, reading),
        sigmas=() if options.sigmas is None else sigmas_of(options.sigmas, protocol.shape),
        keypoint_facts=(read_facts(truth_names, reading) or read_facts(names, reading)) if has_keypoints else None,
        image_level=None if options.image_labels is None else read_image_labels(options.image_labels, reading),
        ancestors={} if options.hierarchy is None else read_ancestors(options.hierarchy, reading),
    )


def sigmas_of(given: str | Iterable[float], shape: str) -> tuple[float, ...]:
    if shape != "keypoints":
        raise InputError(f"{Options.sigmas} is for keypoints. Add {Options.shape('keypoints')}.")
    try:
        sigmas = tuple(map(float, given.split(",") if isinstance(given, str) else given))
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{Options.sigmas} must be a list of numbers, one for each keypoint, but is {given!r}."
        ) from None
    if (largest := max(sigmas, default=0)) > 1:
        raise InputError(
            f"{Options.sigmas} are shares of an object's size, such as 0.026 for a nose, but one is {largest:g}."
        )
    return sigmas


def with_columns(dataset: Dataset, meta: TableSource | None, groups: str | PerItem | None, reading: Reading) -> Dataset:
    images = dataset.images if meta is None else with_meta(dataset.images, meta, dataset.file_names, reading)
    if isinstance(groups, str):
        images = grouped_by(images, groups)
    elif groups is not None:
        found = columns.groups(groups, columns.Origin("groups"))
        if len(found) != images.count:
            raise InputError(f"There are {images.count:,} images, but groups has {len(found):,}. Give one for each.")
        images = replace(images, groups=found[dataset.arrival])
        if is_indexed_in_another_order(groups, dataset):
            raise two_orders("truth", "groups")
    return replace(dataset, images=images, notes=(*dataset.notes, *reading.notes))


def is_indexed_in_another_order(values: PerItem, dataset: Dataset) -> bool:
    """Whether it is a pandas series whose index holds the images' names or places, but not in the truth's order."""
    if (index := index_of(values)) is None:
        return False
    names, in_order = list(map(columns.text_of, index.get_level_values(0))), np.arange(dataset.images.count)
    places = list(map(str, in_order))
    if names == places:  # the index that pandas gives by default
        return False
    try:
        found = find_images(names, list(map(Image, dataset.image_ids(), dataset.file_names)))
    except InputError:  # names that several images answer to
        return False
    if np.array_equal(np.sort(found), in_order):
        return not np.array_equal(dataset.arrival[found], in_order)
    return set(names) == set(places)
