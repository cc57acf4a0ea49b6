"""The lists of adapters. A new kind of object is a function that knows it, one that converts it, and an entry here."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from hitmiss._io.libraries import datasets, pycocotools, supervision, torchvision, transformers, ultralytics


class Adapter(NamedTuple):
    recognises: Callable[[Any], bool]
    convert: Callable[[Any, str], Any]  # also takes what to call the object in a message


# These give a list with an item for each image, or COCO's records.
WHOLE_SIDES = (
    Adapter(pycocotools.is_coco, pycocotools.records_of),
    Adapter(datasets.is_dataset, datasets.entries_of_dataset),
    Adapter(datasets.is_untyped_stream, datasets.rows_of_stream),
    Adapter(datasets.is_dataset_dict, datasets.refuse_dataset_dict),
    Adapter(datasets.is_batch, datasets.rows_of_batch),
    Adapter(supervision.is_dataset, supervision.entries_of_dataset),
    Adapter(transformers.is_raw_output, transformers.refuse_raw_output),
)
# These give the entry of one image.
IMAGES = (
    Adapter(ultralytics.is_results, ultralytics.entry_of),
    Adapter(ultralytics.is_list_of_results, ultralytics.entry_of_list),
    Adapter(supervision.is_detections, supervision.entry_of),
    Adapter(torchvision.has_bounding_boxes, torchvision.entry_of),
    Adapter(transformers.is_target, transformers.entry_of_target),
    Adapter(transformers.is_pipeline_output, transformers.entry_of_pipeline_output),
    Adapter(datasets.is_row, datasets.entry_of),
)


def adapted(source: Any, side: str) -> Any:
    """One side's input, with the objects of libraries converted. Anything else stays as it is."""
    if type(source) is list and all(map(is_entry, source)):
        return source
    source = converted(source, WHOLE_SIDES, side)
    if ultralytics.is_results(source) or supervision.is_detections(source):
        source = [source]
    if isinstance(source, Iterator) or (isinstance(source, list | tuple) and not is_coco_results(source)):
        # One by one, so that the images which a stream of results holds are not all in memory at once.
        entries = [converted(image, IMAGES, f"{side}[{place}]") for place, image in enumerate(source)]
        return torchvision.with_empty_entries(entries)
    return source


def is_entry(image: Any) -> bool:
    """Whether it needs no adapter. Asking every adapter would take longer than matching its boxes."""
    return type(image) is dict and "labels" in image and not hasattr(image.get("boxes"), "format")


def converted(given: Any, adapters: tuple[Adapter, ...], place: str) -> Any:
    for adapter in adapters:
        if adapter.recognises(given):
            return adapter.convert(given, place)
    return given


def is_coco_results(items: list[Any] | tuple[Any, ...]) -> bool:
    return bool(items) and isinstance(items[0], Mapping) and "bbox" in items[0]


def holds_images(truth: Any) -> bool:
    """Whether a batch's truth is a detector's, as opposed to a classifier's labels."""
    first = truth[0] if isinstance(truth, list | tuple) and truth else truth
    if first is not truth and isinstance(first, Mapping):
        return True
    is_whole_side = any(adapter.recognises(truth) for adapter in WHOLE_SIDES)
    is_from_ultralytics = ultralytics.is_results(first) or ultralytics.is_list_of_results(first)
    return is_whole_side or is_from_ultralytics or supervision.is_detections(first)
