"""The results for two or more evaluations, each compared with the first: on the same items, or unpaired."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import InstanceTask, ItemTask
from hitmiss._core.arrays import Array, inverse
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.json_values import plain
from hitmiss._core.messages import InputError, Note, counted, quoted, some
from hitmiss._core.run import Run
from hitmiss._core.task import Task, Threshold, is_unknown
from hitmiss._io.analysis_options import TARGETS, AnalysisOptions
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._options import Options
from hitmiss._results.json_output import heading_of, of_shown
from hitmiss._results.results import Results, results_of
from hitmiss._stats.contrasts import unpaired_difference
from hitmiss._stats.gates import gated_changes
from hitmiss._stats.paired_tests import ModelPair, correct_p_values, difference
from hitmiss._stats.significance import holm
from hitmiss._stats.threshold_choice import decide

if TYPE_CHECKING:
    import polars as pl


class ComparisonResults:
    """Two models on the same items."""

    pairing, if_equal = "paired", "between two models that are equally good"

    def __init__(self, old: Run, new: Run, options: AnalysisOptions, names: tuple[str, str] = ("old", "new")):
        goal = options.goal
        if options.wants_explanation or options.prevalence or goal.is_tuned or goal.by_class or goal.budget is not None:
            raise InputError(
                "A comparison takes each model at its own threshold, or at one target for all classes, such as "
                f"{Options.target_recall(0.9)}. For other choices and for advice, evaluate one model at a time; "
                f"{Options.save} keeps its chosen threshold for hitmiss compare."
            )
        if options.verdicts is not None:
            raise InputError(
                f"{Options.verdicts} judges the errors of one model, and would favour it. Use hitmiss show."
            )
        self.options, self.names = options, names
        old, new, options = self.prepared(old, new, options)
        old, new = with_same_metrics(old, new)
        if options.targets:
            old, new = (at_target(run, options, name) for run, name in zip((old, new), names, strict=True))
            options = options.without(*TARGETS.values())
        own_bounds = [rule.text for rule in options.rules if rule.is_on_own_bound]  # these may need resampling
        self.old, self.new = (
            results_of(old, options.without(Options.require)),
            results_of(new, options.replace(require=own_bounds)),
        )
        self.thresholds = (self.old.run.threshold, self.new.run.threshold)
        self.counted = not any(map(is_unknown, self.thresholds))

    def prepared(self, old: Run, new: Run, options: AnalysisOptions) -> tuple[Run, Run, AnalysisOptions]:
        return *aligned(old, new), options

    def changes(self) -> dict[str, Any]:
        pair = ModelPair(self.tasks, self.thresholds, self.options.level, self.options.seed)
        return difference(pair, self.new.slicings)

    def can_judge(self, change: Mapping[str, Any]) -> bool:
        return True

    @property
    def has_flips(self) -> bool:
        return self.counted

    @cached_property
    def tasks(self) -> tuple[ItemTask, ...]:
        return tuple(ItemTask.require(side.task, "A comparison") for side in (self.old, self.new))

    @property
    def models(self) -> dict[str, Results]:
        return dict(zip(self.names, (self.old, self.new), strict=True))

    @property
    def titles(self) -> tuple[str, str]:
        return ("Old model", "New model") if self.names == ("old", "new") else self.names

    @cached_property
    def changed_false_positives(self) -> dict[str, tuple[InstanceTask, Array]]:
        """The false positives that only one of the two raises, as rows of its predictions."""
        old, new = InstanceTask.of(self.old.task), InstanceTask.of(self.new.task)
        if not (old and new and self.has_flips):
            return {}
        before, after = false_positive_rows(old, self.thresholds[0]), false_positive_rows(new, self.thresholds[1])
        same = new.nearest(new.pred[after], old.pred[before], new.iou, same_class=True, exclusive=True)
        return {"new_fp": (new, after[same < 0]), "removed_fp": (old, before[inverse(same, len(before)) < 0])}

    @cached_property
    def difference(self) -> dict[str, Any]:
        found = self.changes()
        correct_p_values(found)
        found["classes"] = of_shown(self.old.task, found["classes"])
        found |= {name: len(rows) for name, (_, rows) in self.changed_false_positives.items()}
        return plain(found | {"old_threshold": heading_of(self.old.run)["threshold"]})

    @cached_property
    def document(self) -> dict[str, Any]:
        changes, notes = self.difference, self.new.document["notes"]
        own = [note for note in self.old.document["notes"] if note not in notes]
        named = [note | {"message": f"{self.titles[0]}: {note['message']}"} for note in own]
        return self.document_with(changes, [*notes, *named, *plain(list(self.on_silence()))])

    def document_with(self, changes: dict[str, Any], notes: list[dict[str, str]]) -> dict[str, Any]:
        """The new model's JSON, with this difference and these notes, and the rules checked against them."""
        document = {key: section for key, section in self.new.document.items() if key != "notes"}
        document |= {"difference": changes, "notes": notes}
        if rules := self.options.rules:
            values = gated_changes(changes, self.new.document)
            document["requirements"] = [rule.check(values, self.new.document) for rule in rules]
        return document

    def on_silence(self) -> Iterator[Note]:
        task, (old, new) = self.new.task, (side.classes for side in (self.old, self.new))
        silent = (np.minimum(old["predicted"], new["predicted"]) == 0) & (
            old["support"] + old["predicted"] + new["predicted"] > 0
        )
        silent = task.of_shown(silent)
        if task.positive is None and silent.any():
            yield Note(
                "silent_classes",
                f"One model or both never predict {some(compress(task.shown_classes, silent))}. In the change of macro "
                "precision such a class counts as 0, so that a model cannot look better by going silent.",
            )

    def flips(self) -> "pl.DataFrame":
        """A row for each truth that was fixed or broken, and each false positive that came or went."""
        import polars as pl

        from hitmiss._results.frames import place_columns

        for side in (self.old, self.new):
            side.run.require_counts("A list of changes")
        task, sides = self.tasks[1], list(zip(self.tasks, self.thresholds, strict=True))
        items, classes = task.items, pl.Series([*task.classes, None], dtype=pl.String)
        (item, label, before), (_, _, after) = (each.truths(threshold) for each, threshold in sides)
        rows = np.flatnonzero(before != after)

        def frame(item: Array, change: Any, labels: Array, **more: Any) -> pl.DataFrame:
            names, change = pl.Series(items.names(item), dtype=pl.String), np.broadcast_to(change, len(item))
            return pl.DataFrame({"item": names, "change": change.astype(str), "class": classes.gather(labels), **more})

        change = np.where(after[rows], "fixed", "broken")
        if box_task := InstanceTask.of(task):
            parts: list[tuple[Any, Boxes]] = [(change, box_task.truth[box_task.objects[rows]])]
            parts += [
                (name, owner.pred[false_positives])
                for name, (owner, false_positives) in self.changed_false_positives.items()
            ]
            return pl.concat(
                [
                    frame(x.image, kind, x.label, **place_columns(box_task, x.image, corners(x.xywh)))
                    for kind, x in parts
                ],
                how="vertical_relaxed",
            )
        old, new = (each.labels(threshold) for each, threshold in sides)
        if old is None or new is None:
            return frame(item[rows], change, label[rows])
        return frame(rows, change, new[0][rows], old=classes.gather(old[1][rows]), new=classes.gather(new[1][rows]))


class UnpairedResults(ComparisonResults):
    """Two evaluations of different items."""

    pairing, if_equal = "unpaired", "between two samples of one population"

    def prepared(self, old: Run, new: Run, options: AnalysisOptions) -> tuple[Run, Run, AnalysisOptions]:
        require_same_kind(old.task, new.task)
        return old, new, options.replace(intervals=True)  # the changes' intervals are recovered from these

    def changes(self) -> dict[str, Any]:
        return unpaired_difference(self.old.document, self.new.document, self.new.task.profile, self.options.level)

    def can_judge(self, change: Mapping[str, Any]) -> bool:
        return change["p"] is not None

    @property
    def has_flips(self) -> bool:
        return False

    def on_silence(self) -> Iterator[Note]:
        return iter(())

    def flips(self) -> "pl.DataFrame":
        raise InputError(f"With {Options.unpaired} the items differ, so none was fixed or broken to be listed.")


def comparison_for(options: AnalysisOptions) -> type[ComparisonResults]:
    return UnpairedResults if options.unpaired else ComparisonResults


def aligned(old: Run, new: Run) -> tuple[Run, Run]:
    old_task, new_task = (ItemTask.require(run.task, "A paired comparison") for run in (old, new))
    before, after = old_task.aligned(new_task)
    return old.with_task(before), new.with_task(after)


def require_same_kind(old: Task, new: Task) -> None:
    """Four counts name no class, and are any binary task's."""
    kinds = {"binary" if task.positive is not None else task.profile.name for task in (old, new)}
    if len(kinds) > 1:
        raise InputError(f"One task is {old.profile.name} and the other {new.profile.name}. Compare two of one kind.")
    if (
        old.positive is not None
        and old.judged != new.judged
        and old.profile.names_classes
        and new.profile.names_classes
    ):
        raise InputError(f"The two have different positive classes. Give both the same {Options.positive}.")
    for option in (Options.protocol, Options.shape, Options.iou, Options.max_dets, Options.max_fpr, Options.match):
        if old.settings.get(option.name) != new.settings.get(option.name):
            raise InputError(f"The two were evaluated with different {option}. Give both the same.")


def with_same_metrics(old: Run, new: Run) -> tuple[Run, Run]:
    """A metric that was asked of either is computed for both."""
    before, after = old.provenance.options, new.provenance.options
    if before.beta and after.beta and before.beta != after.beta:
        raise InputError(f"The two were evaluated with different {Options.beta}. Give both the same.")
    asked = Options(beta=before.beta or after.beta, ordinal=before.ordinal or after.ordinal)
    old, new = (with_requested_metrics(replace(x, provenance=x.provenance.with_options(asked))) for x in (old, new))
    return old, new


def false_positive_rows(task: InstanceTask, threshold: Threshold) -> Array:
    """Rows of the predictions, by falling score."""
    errors = task.errors(threshold)
    assert errors.boxes
    return errors.boxes.pred_row[errors.is_fp]


def at_target(run: Run, options: AnalysisOptions, name: str) -> Run:
    """At the threshold that just meets the target here, so that both models stand at one operating point."""
    threshold = decide(run.task, options.goal, run.threshold, by_class=False).observed_threshold
    if threshold is None:
        raise InputError(f"No threshold of the model {quoted(name)} meets the target. Ease the target.")
    return run.at(run.task.stated(threshold))


class ModelResults:
    def __init__(self, runs: Mapping[str, Run], options: AnalysisOptions):
        self.options = options
        (self.baseline, first), *others = runs.items()
        ungated, pair = options.without(Options.require), comparison_for(options)
        self.pairs = {name: pair(first, run, ungated, (self.baseline, name)) for name, run in others[:-1]}
        self.last, last_run = others[-1]
        self.pairs[self.last] = pair(first, last_run, options, (self.baseline, self.last))

    @cached_property
    def models(self) -> dict[str, Results]:
        baseline = next(iter(self.pairs.values())).old
        return {self.baseline: baseline} | {name: pair.new for name, pair in self.pairs.items()}

    @cached_property
    def document(self) -> dict[str, Any]:
        """The last model's JSON, with every model's own and each one's difference from the first."""
        differences = {name: copy.deepcopy(pair.difference) for name, pair in self.pairs.items()}
        correct_over_models(list(differences.values()))
        return self.pairs[self.last].document_with(differences[self.last], self.notes()) | {
            "models": {name: results.document for name, results in self.models.items()},
            "differences": differences,
        }

    def notes(self) -> list[dict[str, str]]:
        """A note that not all models share says whose it is."""
        each = {name: results.document["notes"] for name, results in self.models.items()}
        shared = [note for note in each[self.baseline] if all(note in notes for notes in each.values())]
        own = [
            note | {"message": f"{name}: {note['message']}"}
            for name, notes in each.items()
            for note in notes
            if note not in shared
        ]
        general = list(dict.fromkeys(note for pair in self.pairs.values() for note in pair.on_silence()))
        if self.options.require:
            message = f"The requirements judge only the last model, {quoted(self.last)}."
            general.append(Note("last_model_judged", message))
        return [*shared, *own, *plain(general)]

    def flips(self) -> "pl.DataFrame":
        import polars as pl

        return pl.concat(
            pair.flips().select(pl.lit(name).alias("model"), pl.all()) for name, pair in self.pairs.items()
        )


def compared(runs: Mapping[str, Run], options: AnalysisOptions) -> ComparisonResults | ModelResults:
    if len(runs) > 2:
        return ModelResults(runs, options)
    (old_name, old), (new_name, new) = runs.items()
    return comparison_for(options)(old, new, options, (old_name, new_name))


def correct_over_models(parts: Sequence[Mapping[str, Any]]) -> None:
    """Holm's correction of each p-value, over the models that have that metric. `parts` are laid out alike."""
    if all("change" in part and not isinstance(part["change"], dict) for part in parts):
        corrected = plain(holm(np.array([part["p"] for part in parts], float)))
        for part, p in zip(parts, corrected, strict=True):
            part["p"] = p  # type: ignore[index]
        return
    for key in {key for part in parts for key, value in part.items() if isinstance(value, dict)}:
        correct_over_models([part[key] for part in parts if key in part])


def on_shared_rows(runs: Mapping[str, Run]) -> dict[str, Run]:
    """Keeps the rows that all models of one table have, after each has dropped its own incomplete rows."""
    tasks = [ItemTask.require(run.task, "A comparison") for run in runs.values()]
    dropped = np.unique(np.concatenate([task.items.dropped for task in tasks]))
    if all(len(task.items.dropped) == len(dropped) for task in tasks):
        return dict(runs)
    shared = {}
    for (name, run), task in zip(runs.items(), tasks, strict=True):
        rows = np.flatnonzero(~np.isin(task.items.places(np.arange(task.size)), dropped))
        message = f"Every model is evaluated on the {counted(len(rows), 'row')} that none of them lacks."
        data = task.data[rows].with_notes([Note("shared_rows", message)])
        shared[name] = run.with_task(task.with_data(data.with_items(replace(data.items, dropped=dropped))))
    return shared
