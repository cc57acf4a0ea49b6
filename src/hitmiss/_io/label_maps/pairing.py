"""Pairs each true label map with its prediction: files and dicts by name, and arrays by position."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from hitmiss._core.labels import encodable, natural_key
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io.columns import as_array, text_of
from hitmiss._io.files import PathLike, Reading, files_under, is_glob, is_path
from hitmiss._io.image_names import NameIndex
from hitmiss._io.label_maps.decoding import NIFTI_SUFFIXES, read_npy
from hitmiss._options import Options

SUFFIXES = (".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".pgm", *NIFTI_SUFFIXES)
JPEG_SUFFIXES = (".jpg", ".jpeg")
ENDING = re.compile(r"([_.-][^\W\d_][^\W_]*)+")  # words that each start with a letter
SMALLEST_IMAGE = 16  # pixels a side. A smaller array whose last axis is 3 may as well be a stack of narrow maps.


class MapPair(NamedTuple):
    """Each side is a path or the pixels, and has not been read yet."""

    name: str | None
    truth: Any
    pred: Any


def pairs_of(truth: Any, pred: Any, only: Sequence[str] | str | None, reading: Reading) -> Iterable[MapPair]:
    """`only` lists the images to keep, or is "predicted". The result is a list, unless a side is an iterator."""
    truths, preds = maps_in(truth, "truth"), maps_in(pred, "pred")
    if isinstance(truths, dict) and isinstance(preds, dict):
        return by_name(truths, preds, only, reading)
    if isinstance(truths, dict) or isinstance(preds, dict):
        raise InputError(
            "Only one side has names for its label maps. Give two folders or dicts, which pair up by name; "
            "or two files, lists or arrays, which pair up by position."
        )
    if only is not None:
        raise InputError(f"{Options.only_images} goes by name. Give two folders, or two dicts.")
    pairs = by_position(truths, preds)
    return list(pairs) if isinstance(truths, list) and isinstance(preds, list) else pairs


def maps_in(source: Any, side: str) -> dict[str, Any] | Iterable[Any]:
    if isinstance(source, Mapping):
        return {text_of(name): label_map for name, label_map in source.items()}
    if is_path(source):
        if os.path.isdir(source) or is_glob(source):
            return files_in(source)
        is_npy = os.fspath(source).lower().endswith(".npy")
        return unstacked(stack, os.fspath(source)) if is_npy and (stack := read_npy(source)).ndim > 2 else [source]
    if hasattr(source, "getbands"):
        return [source]
    if hasattr(source, "ndim") or hasattr(source, "__array__"):
        return unstacked(source if hasattr(source, "detach") else as_array(source, side), side)
    if isinstance(source, list | tuple):
        return [source] if source and is_row(source[0]) else list(source)
    if isinstance(source, Iterable):
        return iter(source)
    raise InputError(f"{side} must be a folder, an array, or a list or dict of arrays, but is {quoted(source)}.")


def is_row(entry: Any) -> bool:
    """Rather than a whole map."""
    if isinstance(entry, list | tuple):
        return all(map(np.isscalar, entry[:1]))
    return getattr(entry, "ndim", None) == 1


def unstacked(stack: Any, name: str) -> list[Any]:
    """An array or a tensor is one map, or has a map for each index of its first axis."""
    if stack.ndim <= 2:
        return [stack]
    if stack.ndim == 3 and stack.shape[2] in (1, 3, 4) and min(stack.shape[:2]) >= SMALLEST_IMAGE:
        return [stack]  # one image with channels
    return list(stack)


def files_in(source: PathLike) -> dict[str, str]:
    """The files by name, less the suffix: the path within the folder, or the file name where a glob matches it."""
    files = []
    for match in glob.glob(os.fspath(source), recursive=True) if is_glob(source) else [os.fspath(source)]:
        if os.path.isdir(match):
            files += [(file, os.path.join(match, file)) for file in files_under(match)]
        else:
            files.append((os.path.basename(match), match))
    masks = [(file, path) for file, path in files if file.lower().endswith(SUFFIXES)]
    if not masks:  # beside other masks, these would be the photographs
        masks = [(file, path) for file, path in files if file.lower().endswith(JPEG_SUFFIXES)]
    if not masks:
        raise InputError(
            f"{os.fspath(source)} holds no PNG, TIFF, JPEG, NIfTI or .npy file. Name the folder of the maps."
        )
    found: dict[str, str] = {}
    for file, path in sorted(masks, key=lambda mask: natural_key(mask[0])):
        name = encodable(os.path.splitext(file.removesuffix(".gz"))[0])
        if found.setdefault(name, path) != path:
            raise InputError(f"{found[name]} and {path} have the same name. Give each image one file and its own name.")
    return found


def by_position(truths: Iterable[Any], preds: Iterable[Any]) -> Iterator[MapPair]:
    for place, (truth, pred) in enumerate(zip_longest(truths, preds)):
        if truth is None or pred is None:
            shorter, longer = ("truth", "pred") if truth is None else ("pred", "truth")
            raise InputError(
                f"{shorter} has {counted(place, 'label map')}, and {longer} has more. Give one of each for every image."
            )
        yield MapPair(None, truth, pred)


def by_name(
    truths: dict[str, Any], preds: dict[str, Any], only: Sequence[str] | str | None, reading: Reading
) -> list[MapPair]:
    if truths.keys().isdisjoint(preds):
        truths, preds = without_endings(truths, preds, reading)
    names = list(truths)
    if only == "predicted":
        names = [name for name in names if name in preds]
    elif only is not None:
        names = listed_among(only, names)
    if lacking := [name for name in names if name not in preds]:
        raise InputError(
            f"There is no prediction for {len(lacking):,} of {counted(len(names), 'image')} ({some(lacking)}). "
            f"Add theirs, or leave them out with {Options.only_images('predicted')}."
        )
    if only in (None, "predicted") and (extra := [name for name in preds if name not in truths]):
        message = f"The truth has no label map for {counted(len(extra), 'prediction')} ({some(extra)})"
        reading.note("unknown_images", f"{message}, so those were left out.")
    return [MapPair(name, truths[name], preds[name]) for name in names]


def listed_among(listed: Sequence[str], names: list[str]) -> list[str]:
    places = NameIndex(f"{name}.png" for name in names).find_all(listed)  # a name may hold dots of its own
    if unknown := [name for name, place in zip(listed, places, strict=True) if place < 0]:
        raise InputError(
            f"{Options.only_images} lists {some(unknown)}, which the truth lacks. List one file name a line."
        )
    return [names[place] for place in sorted(set(places))]


def without_endings(
    truths: dict[str, Any], preds: dict[str, Any], reading: Reading
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Such as `_mask` on one side and `_pred` on the other."""
    for true_ending in endings_of(truths):
        for pred_ending in endings_of(preds):
            bare_truths = {name.removesuffix(true_ending): each for name, each in truths.items()}
            bare_preds = {name.removesuffix(pred_ending): each for name, each in preds.items()}
            if not bare_truths.keys().isdisjoint(bare_preds):
                endings = " and ".join(quoted(ending) for ending in (true_ending, pred_ending) if ending)
                reading.note("name_endings", f"The label maps were paired by their names without {endings}.")
                return bare_truths, bare_preds
    raise InputError(
        f"The truth ({some(truths)}) and the predictions ({some(preds)}) have no name in common. "
        "Give an image's two label maps the same name."
    )


def endings_of(names: Collection[str]) -> list[str]:
    """The last words that all the names share, from none of them to all. A number tells images apart, so it stays."""
    first = next(iter(names), "")
    endings = [first[start:] for start in reversed(range(len(first))) if ENDING.fullmatch(first[start:])]
    return ["", *(ending for ending in endings if all(name.endswith(ending) for name in names))]
