"""Overlays for the worst images: the truth, the prediction, and the wrong pixels over the photograph."""

import base64
import io
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from hitmiss._core.abilities import PixelTask, Preview
from hitmiss._core.arrays import Array
from hitmiss._core.messages import counted
from hitmiss._options import Options
from hitmiss._report.formatting import count, percent
from hitmiss._report.page.listing.fitting import opened_store
from hitmiss._report.page.rendering import PageOptions
from hitmiss._report.sections import commonest_error
from hitmiss._results.results import Results
from hitmiss._similarity.image_store import ImageStore

# None is near the orange of a wrong pixel. Classes take them in the order of their sizes, and then again.
CLASS_COLOURS = (
    *("#d5dbe3", "#3f7fc1", "#e3cf57", "#4fa876", "#a56cc1", "#2b2f6b"),
    *("#62c6d9", "#6b4f3a", "#e9a6c8", "#1d5c4d", "#a9c95b", "#7a8494"),
)
IGNORED, WRONG = "#111111", "#ff5a1f"
FADE = 0.45  # toward white, of what lies under the wrong pixels
MOST_KEYS = 12
SHARE_OF_PAGE = 0.5


class Overlay(NamedTuple):
    name: str
    caption: str
    panels: dict[str, str]  # data URLs, by title
    keys: list[tuple[str, str]]  # each class that it shows, with its colour


class Overlays(NamedTuple):
    images: list[Overlay]
    remarks: list[str]


def overlays_of(task: PixelTask, results: Results, options: PageOptions) -> Overlays:
    store, remarks = opened_store(results)
    counts, images = task.counts(None), []
    ranks = np.argsort(np.argsort(-(counts.support + counts.predicted), kind="stable"))
    colours = [*(CLASS_COLOURS[rank % len(CLASS_COLOURS)] for rank in ranks), IGNORED]
    room = SHARE_OF_PAGE * options.most_bytes
    for item, values in zip(task.worst_images.tolist(), results.document["worst_images"], strict=True):
        caption = (
            f"{counted(values['wrong'], 'wrong pixel')} of {count(values['n'])}, most often "
            f"{commonest_error(task, values)}. Mean IoU {percent(values['miou'])}."
        )
        preview = task.preview(item) if room > 0 else None
        panels = {} if preview is None else panels_of(preview, colours, photograph(store, item))
        keys = [] if preview is None else keys_of(preview, [*task.classes, task.words.no_class], colours)
        room -= sum(map(len, panels.values()))
        images.append(Overlay(values["item"], caption, panels, keys))
    if not all(image.panels for image in images):
        remarks.append(
            "Some have no images: only the maps that were the worst when they were read are kept, and only as many "
            f"as {Options.report_size.flag} has room for are shown."
        )
    return Overlays(images, remarks)


def photograph(store: ImageStore | None, item: int) -> Image.Image | None:
    image = store.open(item) if store else None
    return image.pixels if image else None


def panels_of(preview: Preview, colours: list[str], photo: Image.Image | None) -> dict[str, str]:
    palette = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)
    truth, pred = (Image.fromarray(palette[side]) for side in preview)
    wrong = (preview.truth != preview.pred) & (preview.truth < len(colours) - 1)
    ground = truth.convert("L") if photo is None else photo.resize(truth.size).convert("L")
    overlay = Image.blend(ground.convert("RGB"), Image.new("RGB", truth.size, "white"), FADE)
    overlay.paste(WRONG, mask=Image.fromarray(wrong))
    panels = {} if photo is None else {"Image": data_url(photo.resize(truth.size), lossless=False)}
    maps = {"Truth": truth, "Prediction": pred, "Wrong pixels": overlay}
    return panels | {title: data_url(image, lossless=True) for title, image in maps.items()}


def keys_of(preview: Preview, names: list[str], colours: list[str]) -> list[tuple[str, str]]:
    pixels: Array = np.bincount(np.ravel(preview))
    largest = np.argsort(-pixels, kind="stable")[: min(np.count_nonzero(pixels), MOST_KEYS)]
    return [*((names[label], colours[label]) for label in largest), ("wrong pixels", WRONG)]


def data_url(image: Image.Image, lossless: bool) -> str:
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", lossless=lossless, method=1, exif=b"", icc_profile=b"")
    return f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}"
