"""Refuses a detector's input where the metrics would measure a mix-up in the files, and not the model.

When few boxes match, it tries the usual mix-ups. One that would explain it is refused if luck cannot, and the user has
not stated the reading; otherwise it is only a note. A batch in memory may be tiny, so it needs more evidence.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, bin_counts
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import recoded
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io.annotations.annotations import Annotations, Image
from hitmiss._io.annotations.assembly import assemble
from hitmiss._io.annotations.class_join import declared_names, is_numbered
from hitmiss._io.annotations.image_join import JoinedImages, by_record, find_by_name
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._options import Options
from hitmiss._options.table import BOX_FORMATS
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.dataset import stem
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.detection.matching import partners

HEALTHY = 0.4  # of the boxes that could match
LEAST_GAIN, LEAST_FACTOR, FEWEST_HITS = 0.25, 2.5, 2  # what a change must bring before it is named
AGREEMENT, PAIRS_A_CLASS = 0.7, 5  # what it takes to say that one class stands for another
LEAST_GAIN_BY_NAME = 0.05  # boxes on a wrong image seldom match
BEYOND_LUCK, FEWEST_IN_MEMORY = 30, 10  # hits
FEWEST_SILENT, LOW_SCORE = 5, 0.1  # images with no prediction; and a score that nearly every image has a box above
IF_MEANT = f"If the classes are right as they are, add {Options.class_offset(0)}."
TIGHT = 0.7  # IoU
SWAPPED = "The two look swapped: the truth comes first, then the predictions."


class Trial(NamedTuple):
    mix_up: str
    option: str
    pred: Annotations
    how: Interpretation
    is_stated: bool = False  # the user has given the reading that it would change
    as_read: str = ""  # the option that would state it


class MixUp(NamedTuple):
    message: str
    is_refused: bool
    is_offset: bool = False  # whether moving the class numbers would mend it


def refuse_swapped(truth: Annotations, pred: Annotations) -> None:
    if truth.is_results and pred.traits.has_image_ids and not pred.is_results:
        raise InputError(f"{truth.name} is a list of results, and {pred.name} a data set. {SWAPPED}")
    # Labelling tools may give the truth a constant score, or one for the few boxes that a model drew.
    has_scores = truth.score is not None and len(truth) and truth.score.min() < truth.score.max()
    if has_scores and pred.score is None and len(pred):
        raise InputError(f"{truth.name} has scores, and {pred.name} has none. {SWAPPED}")


class Diagnosis(Frozen):
    truth: Annotations
    pred: Annotations
    joined: JoinedImages
    how: Interpretation
    from_files: bool
    states_score_column: bool

    def mix_up(self, detector: Detector | None) -> MixUp | None:
        """`detector` is None where the input as it stands was refused."""
        share = matched_share(detector) if detector else 0
        if not len(self.truth) or not len(self.pred):
            return None
        if detector and (found := self.other_images(share)):
            return found
        if share >= HEALTHY and not self.pred.may_be_radians:
            return None
        to_beat, found = max(share + LEAST_GAIN, share * LEAST_FACTOR), None
        if self.pred.may_be_radians:  # boxes that are nearly square match either way
            to_beat = share + LEAST_GAIN
        for trial in self.trials():
            try:
                tried = Detector(assemble(self.truth, trial.pred, self.joined, trial.how))
            except InputError:
                continue
            if matched_share(tried) > to_beat and tried.is_hit.sum() >= fewest_hits(tried, trial.how, self.how):
                to_beat = matched_share(tried)
                message = f"It looks as if {trial.mix_up}: with {trial.option}, {to_beat:.0%} of the boxes would match"
                message += f", against {share:.0%} as they are." if detector else "."
                if is_refused := detector is not None and not trial.is_stated and self.is_sure(tried, trial):
                    message += f" If not, add {trial.as_read}." if trial.as_read else ""
                found = MixUp(message, is_refused, trial.how.class_offset != self.how.class_offset)
        if detector and (not found or found.is_offset):
            return self.other_classes(detector, to_beat + LEAST_GAIN * bool(found)) or found or self.no_shared(detector)
        return found

    def is_sure(self, tried: Detector, trial: Trial) -> bool:
        hits = int(tried.is_hit.sum())
        if trial.how.class_offset != self.how.class_offset:
            # A weak model may give every object one wrong class, which an offset would put right too.
            if len(np.unique(tried.pred.label[tried.is_hit])) > 1:
                return self.from_files or hits >= FEWEST_IN_MEMORY
            is_unknown = set(self.pred.label.names).isdisjoint(
                declared_names(self.truth, self.how) or self.truth.label.names
            )
            return is_unknown and (self.from_files or hits >= BEYOND_LUCK)
        strict = replace(tried.dataset, protocol=replace(tried.dataset.protocol, iou=TIGHT))
        tight = int(Detector(strict).is_hit.sum())  # a loose box may overlap its object in any format
        if tight == len(tried.pred) or (2 * tight >= len(tried.pred) and (self.from_files or hits >= FEWEST_IN_MEMORY)):
            return True
        # Among an untrained model's many boxes some fit anything, and so they fit the next image's objects too.
        moved = replace(tried.pred, image=(tried.pred.image + 1) % tried.size)
        return hits >= FEWEST_IN_MEMORY and 4 * Detector(replace(tried.dataset, pred=moved)).is_hit.sum() <= hits

    def other_images(self, share: float) -> MixUp | None:
        """Ultralytics gives images names and ids that may be other images' in the truth. Only some may suffer."""
        truth, pred, images = self.truth, self.pred, self.joined.images
        if (places := by_record(truth, pred)) is not None:
            cause = "images were renamed after the truth's records, 7.jpg for the seventh: joined by record"
            remedy = "Give the predictions the truth's own file names."
        elif pred.is_results and pred.images is None and any_named_like_another(images, pred.image.names):
            places = find_by_name(pred.image.names, images, strict=False)
            cause = "image ids are numbers from the file names, not the truth's ids: joined by name"
            remedy = "Give each record a file_name."
        if places is None or (places < 0).any():
            return None
        if np.array_equal(moved := recoded(pred.image.codes, places), self.joined.pred):
            return None
        try:
            tried = Detector(assemble(truth, pred, replace(self.joined, pred=moved), self.how))
        except InputError:
            return None
        if matched_share(tried) <= share + LEAST_GAIN_BY_NAME or tried.is_hit.sum() < FEWEST_HITS:
            return None
        gain = f"{matched_share(tried):.0%} of the boxes would match, against {share:.0%} as they are"
        return MixUp(f"It looks as if the predicted {cause}, {gain}. {remedy}", is_refused=True)

    def trials(self) -> Iterator[Trial]:
        """The simplest first, since a later one must do better to be named."""
        pred, how = self.pred, self.how
        if how.protocol.shape == "box":
            yield from self.format_trials()
        if is_numbered(pred):
            for offset in ((how.class_offset or 0) - 1, (how.class_offset or 0) + 1):
                changed, is_stated = replace(how, class_offset=offset), how.class_offset is not None
                yield Trial(
                    "the class numbers are off by one",
                    f"{Options.class_offset(offset)}",
                    pred,
                    changed,
                    is_stated,
                    f"{Options.class_offset(0)}",
                )
        if how.protocol.shape == "box":
            yield from self.unit_trials()
        if pred.may_be_radians and pred.corners is not None:
            for corners in with_radians(pred.corners):
                yield Trial("the angles are radians", "degrees", replace(pred, corners=corners), how)

    def format_trials(self) -> Iterator[Trial]:
        pred, how, states_format = self.pred, self.how, self.how.pred_box_format is not None
        true_format, pred_format = how.truth_box_format or self.truth.box_format, how.pred_box_format or pred.box_format
        others = {
            x: (f"{Options.pred_box_format(x)}", replace(how, pred_box_format=x))
            for x in BOX_FORMATS
            if x != pred_format
        }
        for other, (option, changed) in others.items():
            yield Trial(
                f"the predicted boxes are {other}",
                option,
                pred,
                changed,
                states_format,
                f"{Options.pred_box_format(pred_format)}",
            )
        for other in (other for other in BOX_FORMATS if other != true_format):
            option, changed = f"{Options.truth_box_format(other)}", replace(how, truth_box_format=other)
            yield Trial(
                f"the true boxes are {other}",
                option,
                pred,
                changed,
                how.truth_box_format is not None,
                f"{Options.truth_box_format(true_format)}",
            )
        if pred.score_column:
            moved, is_stated = with_other_score_column(pred), self.states_score_column
            mix_up = f"the score comes {'before' if moved.score_column == 'first' else 'after'} the box"
            score_option, as_read = (f"{Options.pred_score_column(each.score_column)}" for each in (moved, pred))
            yield Trial(mix_up, score_option, moved, how, is_stated, as_read)
            for other, (option, changed) in others.items():
                both = f"{score_option} {option}"
                yield Trial(f"{mix_up}, which is {other}", both, moved, changed, is_stated or states_format, as_read)

    def unit_trials(self) -> Iterator[Trial]:
        pred, how, joined = self.pred, self.how, self.joined
        if how.pred_relative:
            changed = replace(how, pred_relative=False)
            yield Trial(
                "the predicted boxes are in pixels", f"no {Options.pred_relative}", pred, changed, is_stated=True
            )
        elif not pred.relative:
            for unit in (100, 1000):  # percent, and the grid of some vision-language models
                fractions = replace(pred, numbers=pred.numbers / unit, relative=True)
                yield Trial(
                    f"the predicted boxes run from 0 to {unit}",
                    f"fractions and {Options.pred_relative}",
                    fractions,
                    how,
                )
            if joined.scales is not None:
                scaled = replace(pred, numbers=pred.numbers * np.tile(joined.scales, 2)[joined.pred])
                yield Trial("the model saw resized images", "its boxes scaled to the true sizes", scaled, how)

    def other_classes(self, detector: Detector, to_beat: float) -> MixUp | None:
        """Boxes in the right places whose classes are wrong the same way every time. A poor model errs in many ways."""
        paired = classes_in_one_place(detector)
        pairs, counts = np.unique(paired, axis=0, return_counts=True)
        meant: dict[int, int] = {}  # one to one, from the commonest pair down
        taken, agreeing, well_shown = set(), 0, 0
        for place in np.argsort(-counts, kind="stable"):
            predicted, true = pairs[place].tolist()
            if predicted not in meant and true not in taken:
                meant[predicted] = true
                taken.add(true)
                agreeing += counts[place]
                well_shown += predicted != true and counts[place] >= PAIRS_A_CLASS
        moved = [(predicted, true) for predicted, true in meant.items() if predicted != true]
        is_steady = agreeing >= max(AGREEMENT * len(paired), PAIRS_A_CLASS * max(len(meant), 2))
        if not (moved and is_steady and agreeing / could_match(detector) > to_beat):
            return None
        predicted_name, true_name = (quoted(detector.dataset.classes[label]) for label in moved[0])
        message = (
            f"It looks as if the two sides list their classes differently: what the predictions call {predicted_name} "
            f"is {true_name} in the truth. With each side's own list ({Options.names} and {Options.truth_names}) or "
            f"with {Options.class_map}, {agreeing / could_match(detector):.0%} of the boxes could match. {IF_MEANT}"
        )
        is_stated = self.how.class_offset is not None or bool(self.how.names and self.how.truth_names)
        return MixUp(message, not is_stated and (well_shown > 1 or self.no_shared(detector) is not None))

    def no_shared(self, detector: Detector) -> MixUp | None:
        """Two vocabularies. A model that answers from the truth's own list of classes is merely wrong."""
        how, sides = self.how, (detector.truth, detector.pred)
        true, predicted = ([detector.classes[label] for label in np.unique(side.label)] for side in sides)
        known = {*true, *declared_names(self.truth, how).values()}
        if how.class_offset is not None or not (true and predicted) or not known.isdisjoint(predicted):
            return None
        found, has_several = len(classes_in_one_place(detector)), min(len(true), len(predicted)) > 1
        if found < BEYOND_LUCK and not (self.from_files and (has_several or found >= FEWEST_HITS)):
            return None
        message = (
            f"No predicted class ({some(predicted)}) is a true one ({some(true)}). Join them with {Options.class_map}."
        )
        return MixUp(f"{message} {IF_MEANT}", is_refused=True)

    def refuse_one_split(self, detector: Detector) -> None:
        """Refuses a file that is silent on images where so good a model would have found something."""
        truth, joined = self.truth, self.joined
        if not (self.from_files or self.how.filter_later) or self.how.states_images or not len(detector.pred):
            return
        listed = {joined.images[place].id for place in joined.listed.tolist()}
        if unseen := set(truth.splits.values()).difference(map(truth.splits.get, listed)):
            raise InputError(
                f"{truth.name} holds the subsets {some(sorted(set(truth.splits.values())))}, and {self.pred.name} has "
                f"nothing for {some(sorted(unseen))}. "
                f"Name one with {Options.split}; or add {Options.only_images('all')}."
            )
        if len(listed) > 0.8 * detector.size:
            return
        is_listed = np.array([name in listed for name in detector.dataset.image_ids()])
        is_known = bin_counts(detector.pred.label, len(detector.classes)) > 0
        rows = detector.objects[is_known[detector.truth.label[detector.objects]]]
        objects = bin_counts(detector.truth.image[rows], detector.size)
        hits, boxes = (bin_counts(detector.pred.image[x], detector.size) for x in (detector.is_hit, slice(None)))
        silent, occupied = np.count_nonzero(objects[~is_listed]), np.count_nonzero(objects)
        # An image is in the file because of one prediction, so only the further ones show how good the model is.
        found = hits > 0
        recall = (hits[found] - 1).sum() / ((objects[found] - 1).sum() + 1)
        chances = np.minimum((1 - recall) ** objects, np.exp(1 - max(boxes[is_listed].mean(), 1)))[objects > 0]
        # Below a high cut in the scores, a model may well be silent on one kind of image, such as those at night.
        least_share = 0.2 if detector.scores.min() < LOW_SCORE else 0.5
        if silent >= max(FEWEST_SILENT, least_share * occupied, 2 * chances.sum() + 2 * np.sqrt(chances.sum())):
            raise InputError(
                f"{self.pred.name} has nothing for {silent:,} of the {occupied:,} images with objects, which "
                "is far more than the model's work on the others explains. If it ran on one split, list that with "
                f"{Options.only_images}, or add {Options.only_images('predicted')}. "
                f"If it saw every image, add {Options.only_images('all')}."
            )


def any_named_like_another(images: Sequence[Image], ids: Sequence[str]) -> bool:
    """A glance, which spares nearly every data set the index of its names."""

    def last_part(name: str) -> str:
        return name.replace("_", "-").rpartition("-")[2].lstrip("0")

    others = {part for image in images if (part := last_part(stem(image.name))) != image.id}
    return bool(others) and any(last_part(name) in others for name in ids)


def fewest_hits(tried: Detector, changed: Interpretation, how: Interpretation) -> float:
    """Boxes seldom line up by luck, but a few wrong classes may: an offset must put most of them right."""
    if changed.class_offset == how.class_offset:
        return FEWEST_HITS
    return np.clip(AGREEMENT * len(classes_in_one_place(tried)), FEWEST_HITS, BEYOND_LUCK)


def could_match(detector: Detector) -> int:
    return max(min(len(detector.objects), len(detector.is_hit)), 1)


def matched_share(detector: Detector) -> float:
    return int(np.count_nonzero(detector.is_hit)) / could_match(detector)


def with_radians(corners: Array) -> Iterator[Array]:
    """Rectangles whose angles were read as degrees, with those taken as radians instead: either way round."""
    points = corners[..., 0] + 1j * corners[..., 1]
    centres = points.mean(axis=1, keepdims=True)
    read = np.angle(points[:, 1:2] - points[:, :1])
    for direction in (1, -1):
        turned = centres + (points - centres) * np.exp(1j * (direction * np.degrees(read) - read))
        yield np.stack([turned.real, turned.imag], axis=-1)


def with_other_score_column(pred: Annotations) -> Annotations:
    if pred.score_column == "last":
        five = np.c_[pred.numbers, pred.score]
        return replace(pred, score=five[:, 0].copy(), numbers=five[:, 1:].copy(), score_column="first")
    five = np.c_[pred.score, pred.numbers]
    return replace(pred, score=five[:, 4].copy(), numbers=five[:, :4].copy(), score_column="last")


def classes_in_one_place(detector: Detector) -> Array:
    """The predicted and the true class of each pair of boxes that would match if classes did not count."""
    dataset = detector.dataset
    by_score = dataset.pred[np.argsort(-detector.scores, kind="stable")]
    partner = partners(dataset, by_score, dataset.truth, dataset.protocol.iou, Relation.ANY_CLASS, exclusive=True)
    return np.c_[by_score.label[partner >= 0], dataset.truth.label[partner[partner >= 0]]]
