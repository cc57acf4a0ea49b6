"""A look at the errors' crops, from the choice of a sample to the verdicts and groups."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, spread
from hitmiss._core.boxes import corners
from hitmiss._explain.appearance.crop_sampling import LARGE, SMALL, CropSample, CropSampler, EmbeddedCrops, Role
from hitmiss._explain.appearance.lookalikes import judge_by_distance
from hitmiss._explain.appearance.missed_groups import missed_groups
from hitmiss._explain.appearance.recognition import judge_by_words
from hitmiss._explain.appearance.vocabulary import Vocabulary, read_nouns
from hitmiss._explain.findings import FalsePositives, MissedGroup
from hitmiss._explain.image_analysis import analyse_images, sampled, whole_images
from hitmiss._explain.sources import SOURCE
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weak_spots import WeakSpot
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._similarity.embedders import SIMPLE, choose_embedder
from hitmiss._similarity.image_store import ImageStore

SCENES = 12  # of a source, to name it by


class Inspection:
    """The crops are cut at once, along with the lighting. They are embedded only for the question that is asked."""

    def __init__(
        self,
        mistakes: WeightedErrors,
        store: ImageStore,
        options: AnalysisOptions,
        training: TrainingSet | None,
        *,
        false_positives_only: bool = False,
    ):
        self.mistakes, self.store, self.training, self.seed = mistakes, store, training, options.seed
        nouns, sampler = read_nouns(options.nouns), CropSampler(mistakes, store.places >= 0, options.seed)
        has_work = len(sampler.false_positives) > 0 or (
            not false_positives_only and len(sampler.classes_with_misses) > 0
        )
        self.embedder, caveats = choose_embedder(options.embed if has_work else SIMPLE)
        self.vocabulary = (
            Vocabulary(self.embedder.words, nouns, self.untested_classes()) if self.embedder.words else None
        )
        self.budget = SMALL if self.embedder.is_pretrained else LARGE
        misses = () if false_positives_only else sampler.for_misses(self.budget)
        self.sample = CropSample.joined([sampler.examples[:0], *sampler.for_false_positives(self.budget), *misses])
        seen = analyse_images(store, self.sample.item, self.sample.corners, with_lighting=not false_positives_only)
        self.crops, self.lighting, self.notes = seen.crops, seen.lighting, seen.notes
        if has_work:
            self.notes += caveats + sampled(
                "Crops were compared", self.budget.false_positives, len(sampler.false_positives), "false positives"
            )

    def untested_classes(self) -> list[str]:
        task, trained = self.mistakes.box_task, self.training.dataset if self.training else None
        if task is None:
            return []
        known = [*task.left_out.classes, *((*trained.classes, *trained.left_out.classes) if trained else ())]
        tested = {task.classes[label] for label in np.unique(task.truth.label)}
        return [name for name in dict.fromkeys(known) if name not in tested]

    def embedded(self, chosen: Array) -> EmbeddedCrops | None:
        """None where none of them could be read."""
        places = [place for place in np.flatnonzero(chosen).tolist() if place in self.crops]
        if not places:
            return None
        crops = [self.crops[place] for place in places]
        return EmbeddedCrops(self.sample[np.array(places)], self.embedder.images(crops), crops)

    def false_positives(self) -> FalsePositives:
        mistakes = self.mistakes
        crops = self.embedded(np.isin(self.sample.role, (Role.FALSE_POSITIVE, Role.TRUE, Role.DECOY)))
        if crops is None or not crops.labels_of(Role.FALSE_POSITIVE):
            return FalsePositives.unsettled(len(mistakes.item))
        # A classifier's item has a label already. That it resembles another class as well does not refute it.
        if self.vocabulary and mistakes.box_task:
            return judge_by_words(mistakes, crops, self.vocabulary)
        return judge_by_distance(mistakes, crops, self.vocabulary, may_settle=not self.embedder.is_simple)

    def with_scene_named(self, spot: WeakSpot) -> WeakSpot:
        """A source's file names say nothing of what to photograph, but its images do."""
        if spot.column != SOURCE or self.vocabulary is None:
            return spot
        items = np.unique(self.mistakes.item[spot.rows])
        items = items[spread(len(items), SCENES)]
        scenes = whole_images(self.store, items)
        place = self.vocabulary.place_of(self.embedder.images(list(scenes.values()))) if scenes else None
        return replace(spot, subject=f"scenes taken {place}, like the {spot.subject}") if place else spot

    def missed_groups(self, units: Array, leaked: Array | None, level: float) -> list[MissedGroup]:
        chosen = np.isin(self.sample.role, (Role.MISSED, Role.FOUND))
        # What the model has seen in training is found, and would make every other look seem weak.
        if leaked is not None and leaked.mean() < 1 / 2:
            chosen &= ~leaked[self.sample.item]
        crops = self.embedded(chosen)
        if crops is None:
            return []
        return missed_groups(self.mistakes, crops, self.vocabulary, units, self.training_vectors, level)

    def training_vectors(self, class_name: str) -> Array | None:
        training = self.training
        if training is None or training.image_files is None or class_name not in training.classes:
            return None
        is_shown = training.image_files.places[training.owner] >= 0
        examples = np.flatnonzero(is_shown & (training.label == training.classes.index(class_name)))
        examples = np.random.default_rng(self.seed).permutation(examples)[: self.budget.training_of_a_class]
        boxes = np.full((len(examples), 4), np.nan)
        if training.objects is not None:
            boxes = corners(training.objects.xywh[examples])
        crops = analyse_images(training.image_files, training.owner[examples], boxes, with_lighting=False).crops
        return self.embedder.images(list(crops.values())) if crops else None
