"""Advice that an experiment on the model supports."""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, rows_by_key, spread
from hitmiss._core.boxes import corners
from hitmiss._core.messages import counted, percentage
from hitmiss._explain.findings import Advice
from hitmiss._explain.probing.causes import Sign
from hitmiss._explain.probing.probes import ProbeResult, Probing
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weak_spots import SCARCE
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._models.changes import Scene
from hitmiss._models.retrial import Retrial
from hitmiss._similarity.image_store import DecodedImage, ImageStore

MEASURED = 300  # images of each set


def on_probes(
    probing: Probing, retrial: Retrial, mistakes: WeightedErrors, training: TrainingSet | None
) -> Iterator[Advice]:
    """One cause may answer to several probes, as a dark image does to sharpening. The best of them speaks for it."""
    is_explained, cures = np.zeros(len(mistakes.item), bool), set()
    noun = "miss" if mistakes.box_task else "error"
    whole = counted(probing.misses, noun) + ("" if probing.misses == probing.all_misses else " that were probed")
    for result in probing.proven:
        probe = result.probe
        if is_explained[result.rows].mean() > 1 / 2 or probe.cure in cures:
            continue
        is_explained[result.rows] = True
        cures.add(probe.cure)
        outcome = "come back" if mistakes.box_task else "are put right"
        sentences = [
            f"{len(result.rows):,} of {whole} {outcome} when the image is {probe.done} ({result.control:,} by chance).",
            scarcity(probe.sign, result, retrial, training) if probe.sign and training else "",
            probe.cost,
            side_effects(result) if mistakes.box_task else "",
        ]
        advice = mistakes.advice(probe.action, probe.cure, " ".join(filter(None, sentences)), result.rows)
        yield replace(advice, probe=probe.name)


def side_effects(result: ProbeResult) -> str:
    def added(count: int) -> str:
        return f"{'adds' if count >= 0 else 'removes'} {counted(abs(count), 'false positive')}"

    if result.probe.action == "change_input":  # which is done to every image
        lost = counted(result.lost_in_all, "hit")
        return f"In the {result.tried:,} images tried, the change {added(result.added_fp_in_all)} and loses {lost}."
    return f"In the {len(result.cured):,} images that it cures, the change {added(result.added_fp)}."


def scarcity(sign: Sign, result: ProbeResult, retrial: Retrial, training: TrainingSet) -> str:
    """How many images of each set show the cause as strongly as most of the cured ones."""
    if training.image_files is None:
        return ""
    by_image = rows_by_key(training.owner, training.items.count)

    def training_scene(item: int, image: DecodedImage) -> Scene:
        boxes = corners(training.objects.xywh[by_image[item]]) * image.scale if training.objects else image.whole[None]
        return Scene(image.pixels, boxes, boxes)

    def measured(store: ImageStore, scene_of: Callable[[int, DecodedImage], Scene], items: Array) -> Array:
        def measure(item: int, image: DecodedImage) -> float:
            scene = scene_of(item, image)
            return sign.measure(scene._replace(missed=scene.objects))

        return np.array(list(store.look(items[spread(len(items), MEASURED)].tolist(), measure).values()))

    usual = np.quantile(measured(retrial.store, retrial.scene, result.cured), 0.25)
    here = measured(retrial.store, retrial.scene, np.arange(retrial.task.size)) >= usual
    there = measured(training.image_files, training_scene, np.arange(training.items.count)) >= usual
    if not len(there):
        return ""
    shares = f"{percentage(here.mean())} of the test images {sign.words}, and {percentage(there.mean())} in training"
    return f"{shares}." if there.mean() < SCARCE * here.mean() else f"{shares}, so they are hard rather than scarce."
