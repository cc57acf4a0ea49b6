"""Undoes one possible cause at a time in the images that hold misses, and tests what comes back against a control.

Any change brings some borderline misses back, and loses as many hits. So the control is a small shift, and the unit is
the image.
"""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL.Image import Image

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, pick, ratio
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import Note, counted
from hitmiss._core.parallel import tracked
from hitmiss._explain.probing.causes import PROBES, Probe
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._models.changes import Change, moved_boxes, shifted
from hitmiss._models.model import ModelFailure, opened
from hitmiss._models.retrial import Retrial, runs_allowed
from hitmiss._stats.significance import binomial_bound, holm, sign_flip_test

RISE = 0.1  # in the mean score of an image's objects, for it to count as cured
LEAP = 0.4  # in the score of one object that comes back, which cures an image whatever the others do
NEARLY_ON = 0.3  # the IoU from which a box that is no match shows that the model saw an object
ROUND = 10  # images, after which the idle probes stop
FIRST_LOOK = 40  # images that a probe is tried on before it may be called idle
LEAST_LEAD = 0.05  # over the control, as a share of the images tried
MOST_VIEWS = 5  # of one image under one change
PAIRS, PAIR_SIDE = 3, 400  # of images before and after, and their longest side


class Effect:
    """What one change has done so far. The arrays are by item, but `found` and the scores, which are by truth."""

    def __init__(self, retrial: Retrial, change: Change):
        self.retrial, self.change, self.runs = retrial, change, 0
        task, threshold = retrial.task, retrial.run.threshold
        self.tried, self.found = np.zeros(task.size, bool), retrial.truths.found.copy()
        self.scores_before, self.fp_before = object_scores(task), false_positives(task, threshold)
        self.scores, self.fp = self.scores_before.copy(), self.fp_before.copy()
        self.nearest_before = np.maximum(self.scores_before, nearest_scores(task))
        self.answers = np.full(task.size, -1)  # a classifier's

    def extend(self, items: Sequence[int]) -> None:
        retrial = self.retrial
        if not (shown := list(retrial.shown(items, self.change))):
            return
        task, tried = retrial.graded(shown), [each.item for each in shown]
        truths = task.truths(retrial.threshold)
        rows = np.concatenate([retrial.truths_by_item[item] for item in tried])
        order = np.argsort(truths.item, kind="stable")
        self.found[rows], self.scores[rows] = truths.found[order], object_scores(task)[order]
        self.fp[tried] = false_positives(task, retrial.threshold)
        self.tried[tried] = True
        self.runs += sum(each.runs for each in shown)
        if labels := task.labels(retrial.threshold):
            self.answers[tried] = labels[1]

    def by_item(self, truths: Array) -> Array:
        return np.bincount(self.retrial.truths.item[truths], minlength=len(self.tried))

    @property
    def came_back(self) -> Array:
        return self.found & ~self.retrial.truths.found

    @property
    def lost(self) -> Array:
        return ~self.found & self.retrial.truths.found

    @property
    def is_cured(self) -> Array:
        truths, has_gained = self.retrial.truths, self.by_item(self.came_back) > self.by_item(self.lost)
        if not self.retrial.box_task:
            return has_gained
        has_risen = np.bincount(truths.item, self.scores - self.scores_before - RISE, len(self.tried)) >= 0
        return (has_gained & has_risen) | (
            self.by_item(self.came_back & (self.scores >= self.nearest_before + LEAP)) > 0
        )

    @property
    def cures(self) -> Array:
        """By item: the misses that came back, if it is cured."""
        return self.by_item(self.came_back) * self.is_cured

    def is_idle(self, control: "Effect") -> bool:
        lead = self.is_cured.sum() - control.is_cured[self.tried].sum()
        return bool(self.tried.sum() >= FIRST_LOOK and lead < LEAST_LEAD * self.tried.sum())

    def p_value(self, control: "Effect") -> float:
        return max(sign_flip_test((self.cures - control.cures)[self.tried]), self.p_of_guessing())

    def p_of_guessing(self) -> float:
        """A change that ruins an image makes a classifier guess, which puts some wrong answers right as well."""
        if (labels := self.retrial.task.labels(self.retrial.run.threshold)) is None:
            return 0
        truth, answers = labels[0][self.tried], self.answers[self.tried]
        was_wrong, count = (labels[0] != labels[1])[self.tried], len(self.retrial.task.classes)
        guesses = np.bincount(answers[answers != truth], minlength=count)[:count]
        chances = (guesses + 1 / count) / (len(truth) - np.bincount(truth, minlength=count) + 1)
        return binomial_bound(self.is_cured.sum(), int(was_wrong.sum()), chances[truth[was_wrong]].sum())


def object_scores(task: ItemTask) -> Array:
    """For each object: the score of the box that matches it, or 0. A classifier's items all have 0."""
    boxes = BoxTask.of(task)
    return pick(boxes.scores, boxes.finder[boxes.objects], 0).astype(float) if boxes else np.zeros(task.size)


def nearest_scores(task: ItemTask) -> Array:
    """The same for the nearest box of its class. A match that comes and goes with a few pixels is no leap."""
    if not (boxes := BoxTask.of(task)):
        return np.zeros(task.size)
    return pick(boxes.scores, boxes.nearest(boxes.truth[boxes.objects], boxes.pred, NEARLY_ON, same_class=True), 0)


def false_positives(task: ItemTask, threshold: Any) -> Array:
    outcomes = task.tallied_outcomes(threshold)
    return np.bincount(outcomes.item[outcomes.counted & ~outcomes.true], minlength=task.size)


class Marked(NamedTuple):
    """A small copy of an image, with boxes in its pixels."""

    pixels: Image
    boxes: Array

    @classmethod
    def of(cls, pixels: Image, boxes: Array) -> "Marked":
        small = pixels.copy()
        small.thumbnail((PAIR_SIDE, PAIR_SIDE))
        return cls(small, boxes * np.tile(np.divide(small.size, pixels.size), 2))


class BeforeAndAfter(NamedTuple):
    name: str
    before: Marked  # with the misses that came back
    after: Marked


class ProbeResult(Frozen, kw_only=True):
    probe: Probe
    tried: int  # images
    cured: Array  # items, the best cured first
    rows: Array  # of the errors: the misses that came back in those
    control: int  # the same count under the control, among the images tried
    p: float  # with Holm's correction
    flagged: bool
    added_fp: int  # in the cured images; may be negative
    added_fp_in_all: int  # in all the images tried
    lost_in_all: int  # hits
    pairs: list[BeforeAndAfter]


class Probing(Frozen, kw_only=True):
    results: list[ProbeResult]  # the flagged first, by what came back
    images: int  # that were probed
    misses: int  # in those
    all_misses: int
    runs: int
    notes: list[Note]

    @property
    def proven(self) -> list[ProbeResult]:
        return [result for result in self.results if result.flagged]

    @property
    def settled(self) -> set[str]:
        """The slicings whose guess is proven. A turn loses nothing, so its probes settle that guess either way."""
        return {"orientation", *(name for result in self.proven for name in result.probe.slicings)}

    @property
    def explained(self) -> Array:
        return np.unique(np.concatenate([np.empty(0, int), *(result.rows for result in self.proven)]))

    def sections(self, mistakes: WeightedErrors) -> dict[str, Any]:
        def entry(result: ProbeResult) -> dict[str, Any]:
            counts = {"images": len(result.cured), "recovered": len(result.rows), "control": result.control}
            costs = {"tried": result.tried, "added_fp": result.added_fp_in_all, "lost": result.lost_in_all}
            test = {"p": result.p, "flagged": result.flagged, "examples": mistakes.examples(result.rows)}
            return {"change": result.probe.name, **counts, **test, **costs}

        whole = {"images": self.images, "misses": self.misses, "unexplained": self.misses - len(self.explained)}
        return {"probes": list(map(entry, self.results)), "probed": whole | {"runs": self.runs}}


def run_probes(retrial: Retrial, mistakes: WeightedErrors, level: float, seed: int) -> Probing | None:
    """None where there is no miss to probe. Stopping a probe early only makes its test more cautious."""
    if retrial.truths.found.all() or not (retrial.box_task or retrial.task.profile.one_class_per_item):
        return None
    control, effects = Effect(retrial, shifted), {probe: Effect(retrial, probe.views) for probe in PROBES}
    budget = runs_allowed(retrial.task.size) - retrial.task.size  # the first pass counts too
    items = in_probing_order(control, np.random.default_rng(seed))[: budget // MOST_VIEWS]
    most = min(budget, len(items) * (len(PROBES) + MOST_VIEWS))
    logging.getLogger("hitmiss").warning(f"Probing {counted(len(items), 'image')}: at most {most:,} runs of the model.")
    live, starts, notes = list(PROBES), range(0, len(items), ROUND), []
    for start in tracked(starts, "Probing the misses", len(starts)):
        spent = sum(effect.runs for effect in (control, *effects.values()))
        if not live or spent + ROUND * (len(live) + MOST_VIEWS) > budget:
            break
        for probe in (None, *live):
            try:
                (effects[probe] if probe else control).extend(items[start : start + ROUND])
            except ModelFailure as failure:
                if probe is None:
                    raise
                message = f"The model cannot be run on an image that is {probe.done}, so that was not tried"
                notes.append(Note("probe_failed", f"{message}: {failure.reason}."))
                live.remove(probe)
        live = [probe for probe in live if not effects[probe].is_idle(control)]
    effects = {probe: effect for probe, effect in effects.items() if effect.tried.any()}
    p_values = holm(np.array([effect.p_value(control) for effect in effects.values()]))
    error_rows = error_of_truth(retrial, mistakes)
    results = [
        result_of(probe, effect, control, error_rows, float(p), bool(p < 1 - level))
        for (probe, effect), p in zip(effects.items(), p_values, strict=True)
    ]
    missed = control.by_item(~retrial.truths.found)
    return Probing(
        results=sorted(results, key=lambda result: (not result.flagged, -len(result.rows))),
        images=int(control.tried.sum()),
        misses=int(missed[control.tried].sum()),
        all_misses=int(missed.sum()),
        runs=sum(effect.runs for effect in (control, *effects.values())),
        notes=notes,
    )


def in_probing_order(baseline: Effect, rng: np.random.Generator) -> list[int]:
    """The images that hold misses, at random, but the worse ones sooner: a cause of its own ruins most of an image."""
    found = baseline.retrial.truths.found
    share_missed = np.nan_to_num(ratio(baseline.by_item(~found), baseline.by_item(np.ones_like(found))))
    items = np.flatnonzero(share_missed)
    items = items[np.argsort(rng.exponential(size=len(items)) / share_missed[items] ** 2)]
    if baseline.retrial.box_task:
        return items.tolist()
    # Images that a classifier got right show what it guesses under each change.
    right = rng.permutation(np.flatnonzero(share_missed == 0))[: len(items) // 2 + ROUND]
    places = np.r_[np.linspace(0, 1, len(items)), np.linspace(0, 1, len(right))]
    return np.r_[items, right][np.argsort(places, kind="stable")].tolist()


def error_of_truth(retrial: Retrial, mistakes: WeightedErrors) -> Array:
    """For each truth that was missed: its row of the errors."""
    if retrial.box_task and (boxes := mistakes.table.boxes):
        rows = np.full(len(retrial.box_task.truth), -1)
        rows[boxes.truth_row[mistakes.is_fn]] = np.flatnonzero(mistakes.is_fn)
        return rows[retrial.box_task.objects]
    rows = np.full(retrial.task.size, -1)
    rows[mistakes.item] = np.arange(len(mistakes.item))
    return rows


def result_of(probe: Probe, effect: Effect, control: Effect, error_rows: Array, p: float, flagged: bool) -> ProbeResult:
    retrial, gains = effect.retrial, effect.by_item(effect.came_back) - effect.by_item(effect.lost)
    cured = np.flatnonzero(effect.is_cured)
    cured = cured[np.argsort(-gains[cured], kind="stable")]
    rows = np.concatenate([np.empty(0, int), *(retrial.truths_by_item[item] for item in cured)])
    added_fp = effect.fp - effect.fp_before
    return ProbeResult(
        probe=probe,
        tried=int(effect.tried.sum()),
        cured=cured,
        rows=error_rows[rows[effect.came_back[rows]]],
        control=int(control.cures[effect.tried].sum()),
        p=p,
        flagged=flagged,
        added_fp=int(added_fp[cured].sum()),
        added_fp_in_all=int(added_fp.sum()),
        lost_in_all=int(effect.lost.sum()),
        pairs=[before_and_after(effect, item) for item in cured[: PAIRS * flagged].tolist()],
    )


def before_and_after(effect: Effect, item: int) -> BeforeAndAfter:
    """Of several views, it shows the one that found the most."""
    retrial = effect.retrial
    scene = retrial.scene(item, opened(retrial.store, [item])[0])
    boxes = scene.objects[effect.came_back[retrial.truths_by_item[item]]] if retrial.box_task else np.empty((0, 4))
    views = [(view, boxes[view.keeps(boxes)] if view.keeps else boxes) for view in effect.change(scene)]
    view, seen = max(views, key=lambda pair: len(pair[1]))
    after = Marked.of(view.pixels, moved_boxes(seen, np.linalg.inv(view.back)))
    return BeforeAndAfter(retrial.store.names[item], Marked.of(scene.pixels, boxes), after)
