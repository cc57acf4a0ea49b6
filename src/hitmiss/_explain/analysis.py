"""From a run to a to-do list, with the evidence for it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict, replace

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, Note, unworded
from hitmiss._core.run import Run
from hitmiss._explain.advice.gathering import Findings, candidates, ranked, training_counts
from hitmiss._explain.appearance.inspection import Inspection
from hitmiss._explain.causes import confused_pairs, gains_of, loose_box_kinds
from hitmiss._explain.corrections import has_a_label, with_labels_around, with_verdicts
from hitmiss._explain.data_analysis import analyse_data
from hitmiss._explain.findings import Advice, FalsePositives, Gain, Group, MissedGroup
from hitmiss._explain.image_analysis import MOST_IMAGES, lighting_in
from hitmiss._explain.training import TrainingSet, read_training
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._labels.label_issues import missing_label_signs
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options
from hitmiss._similarity.embedders import require_usable
from hitmiss._similarity.image_store import ImageStore
from hitmiss._stats.slice_tests import Slicing
from hitmiss._stats.slices import Slices

if TYPE_CHECKING:
    from hitmiss._explain.probing.probes import Probing


class ErrorAnalysis(Findings):
    """The findings, with what to do about them."""

    advice: list[Advice]
    notes: list[Note]

    @property
    def run(self) -> Run:
        return self.mistakes.run

    @property
    def slices(self) -> Slices:
        return self.data.slices

    @property
    def groups(self) -> list[Group]:
        return self.false_positives.groups

    @cached_property
    def gains(self) -> list[Gain]:
        """For a detector: one for each cause, in the order of the causes."""
        task = self.mistakes.box_task
        return gains_of(task, self.run.threshold) if task else []

    @property
    def causes(self) -> dict[str, dict[str, int]]:
        return self._by_cause(lambda gain: gain.errors)

    def _by_cause(self, value_of: Callable[[Gain], object]) -> dict[str, Any]:
        kinds = dict.fromkeys(gain.kind for gain in self.gains)
        return {kind: {gain.cause: value_of(gain) for gain in self.gains if gain.kind == kind} for kind in kinds}

    def sections(self) -> dict[str, Any]:
        found = {
            "causes": self.causes,
            "if_mended": self._by_cause(lambda gain: fields_of(gain, "precision", "recall", "map", "map_cost")),
            "loose_boxes": {kind: len(rows) for kind, rows in self.loose_boxes.items()},
            "confused_pairs": self.pairs,
            **self.data.sections(),
            **(self.probing.sections(self.mistakes) if self.probing else {}),
            "lookalikes": list(map(self._lookalike, self.groups)),
            "missed_groups": list(map(self._missed_group, self.missed_groups)),
        }
        advice = list(map(advice_entry, self.advice))
        return {name: section for name, section in found.items() if section} | {"advice": advice}

    def _lookalike(self, group: Group) -> dict[str, Any]:
        counted = {"errors": len(group.rows), "examples": self.mistakes.examples(group.rows)}
        return {"class": group.label, **fields_of(group, "name", "like_truth"), **counted}

    def _missed_group(self, group: MissedGroup) -> dict[str, Any]:
        values = fields_of(group, "name", "errors", "found", "test_share", "train_share")
        return {"class": group.label, **values, "examples": self.mistakes.examples(group.rows)}


def fields_of(record: object, *names: str) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def advice_entry(advice: Advice) -> dict[str, Any]:
    always = fields_of(advice, "action", "errors", "net", "todo", "evidence", "details", "classes", "examples")
    return always | {
        name: value
        for name, value in fields_of(advice, "cost", "threshold", "iou", "probe").items()
        if value is not None
    }


def explain(run: Run, options: AnalysisOptions, asked: Sequence[Slicing]) -> ErrorAnalysis:
    run.require_counts("An explanation")
    mistakes = WeightedErrors(run, options.costs)
    store, notes = image_store_of(run, options)
    training = read_training(run, options.train, options.train_images)
    inspection, lighting = None, {}
    if store and not run.task.has_single_errors:  # wrong pixels have no crops to compare
        seen = lighting_in(store, MOST_IMAGES, "images")
        lighting, notes = seen.lighting, notes + seen.notes
    elif store:
        inspection = Inspection(mistakes, store, options, training)
        lighting = inspection.lighting
    data = analyse_data(mistakes, asked, store, lighting, training, options.level)
    false_positives, missed = FalsePositives.unsettled(len(mistakes.item)), []
    if inspection:
        units = mistakes.table.items.units() if data.units is None else data.units
        leaked = data.leakage.leaked if data.leakage else None
        false_positives, missed = (
            inspection.false_positives(),
            inspection.missed_groups(units, leaked, options.level),
        )
        data = replace(data, weak_spots=list(map(inspection.with_scene_named, data.weak_spots)))
        notes += inspection.notes
    verdicts = verdicts_on(mistakes, options)
    false_positives = with_verdicts(with_labels_around(false_positives, has_a_label(mistakes)), verdicts, mistakes)
    probing, proven = probed(mistakes, options, training)
    findings = Findings(
        probing=probing,
        verdicts=verdicts,
        mistakes=mistakes,
        data=data,
        training=training,
        false_positives=false_positives,
        unlabelled=with_plain_signs(false_positives.chance, mistakes, training),
        missed_groups=missed,
        loose_boxes=loose_box_kinds(mistakes),
        pairs=confused_pairs(run.task, run.threshold),
    )
    advice = ranked(proven, candidates(findings, may_move_threshold=not has_its_own_aim(options)), mistakes)
    return ErrorAnalysis(
        **asdict(findings),
        advice=advice,
        notes=[*notes, *data.notes, *(probing.notes if probing else ()), *limits(run)],
    )


def verdicts_on(mistakes: WeightedErrors, options: AnalysisOptions) -> Verdicts:
    if options.verdicts is not None:
        from hitmiss._labels.correction import Correction

        return Correction(mistakes.run, options.verdicts).verdicts
    blank = np.full(len(mistakes.item), "", object)
    return Verdicts(mistakes.table, blank, blank, blank, np.zeros(len(blank), bool))


def probed(
    mistakes: WeightedErrors, options: AnalysisOptions, training: TrainingSet | None
) -> "tuple[Probing | None, list[Advice]]":
    if options.model is None and mistakes.run.model is None:
        return None, []
    from hitmiss._explain.advice.on_probes import on_probes
    from hitmiss._explain.probing.probes import run_probes
    from hitmiss._models.retrial import Retrial

    retrial = Retrial.of(mistakes.run, options, Options.model)
    probing = run_probes(retrial, mistakes, options.level, options.seed)
    return probing, list(on_probes(probing, retrial, mistakes, training)) if probing else []


def has_its_own_aim(options: AnalysisOptions) -> bool:
    """Whether the threshold serves something else than the plain costs or the F1 that advice would move it for."""
    return bool(options.targets or (options.goal and options.costs is None and not options.best_f1))


def unlabelled_chances(run: Run, options: AnalysisOptions) -> tuple[Array, list[Note]]:
    """`ErrorAnalysis.unlabelled`, without the rest of the analysis."""
    mistakes = WeightedErrors(run, None)
    chance = np.full(len(mistakes.item), np.nan)
    if mistakes.box_task is None:
        return chance, []
    store, notes = image_store_of(run, options)
    training = read_training(run, options.train, options.train_images)
    if store:
        inspection = Inspection(mistakes, store, options, training, false_positives_only=True)
        chance, notes = inspection.false_positives().chance, inspection.notes
    return with_plain_signs(chance, mistakes, training), notes


def with_plain_signs(chance: Array, mistakes: WeightedErrors, training: TrainingSet | None) -> Array:
    """Where no model judged a false positive, its score and the other signs of a missing label stand in."""
    if mistakes.box_task is None:
        return chance
    counts = training_counts(training, mistakes.task.classes)
    chance = np.where(np.isnan(chance), missing_label_signs(mistakes.run, counts), chance)
    return np.where(has_a_label(mistakes), chance / 2, chance)


def image_store_of(run: Run, options: AnalysisOptions) -> tuple[ImageStore | None, list[Note]]:
    folder = options.images or run.image_files
    for option, given in (
        (Options.train, options.train),
        (Options.embed, options.embed),
        (Options.nouns, options.nouns),
    ):
        if given is not None:
            run.task.require_single_errors(option)
    require_usable(options.embed)
    if folder is None and (options.embed is not None or options.nouns is not None):
        option = Options.nouns if options.embed is None else Options.embed
        raise InputError(f"{option} serves to compare the images. Name their folder with {Options.images}.")
    if options.train_images is not None and options.train is None:
        raise InputError(f"{Options.train_images} goes with the training labels. Name those with {Options.train}.")
    if folder is None or run.task.items is None:
        return None, []
    try:
        return ImageStore.of(run, folder), []
    except InputError as refusal:
        if options.images:
            raise
        return None, [Note("missing_pictures", unworded(refusal))]  # a saved run may have been moved


def limits(run: Run) -> Iterator[Note]:
    if not run.task.profile.names_classes:
        yield Note("nothing_to_explain", "Counts alone do not show why a model fails. Use classify or detect.")
