"""When almost nothing matches, tries the usual mix-ups, and names the one that would explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.choices import BOX_FORMATS
from hitmiss._core.labels import recoded
from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._io.annotations.annotations import Annotations, Image
from hitmiss._io.annotations.assembly import assemble
from hitmiss._io.annotations.class_join import is_numbered
from hitmiss._io.annotations.image_join import JoinedImages, find_by_name
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.dataset import stem
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.detection.matching import partners

HEALTHY = 0.4  # of the boxes that could match
LEAST_GAIN, LEAST_FACTOR, FEWEST_HITS = 0.25, 2.5, 2  # what a change must bring before it is named
AGREEMENT, PAIRS_A_CLASS = 0.7, 5  # what it takes to say that one class stands for another
LEAST_GAIN_BY_NAME = 0.05  # boxes on a wrong image seldom match
BEYOND_LUCK = 30  # hits
SWAPPED = "The two look swapped: the truth comes first, then the predictions."


class Trial(NamedTuple):
    mix_up: str
    option: str
    pred: Annotations
    how: Interpretation


def refuse_swapped(truth: Annotations, pred: Annotations) -> None:
    if truth.is_results and pred.traits.has_image_ids and not pred.is_results:
        raise InputError(f"{truth.name} is a list of results, and {pred.name} a data set. {SWAPPED}")
    # Labelling tools may give the truth a constant score, or one for the few boxes that a model drew.
    has_scores = truth.score is not None and len(truth) and truth.score.min() < truth.score.max()
    if has_scores and pred.score is None and len(pred):
        raise InputError(f"{truth.name} has scores, and {pred.name} has none. {SWAPPED}")


def diagnose(
    truth: Annotations, pred: Annotations, joined: JoinedImages, how: Interpretation, detector: Detector | None
) -> Note | None:
    """`detector` is None where the input as it stands was refused."""
    share = matched_share(detector) if detector else 0
    if not len(truth) or not len(pred):
        return None
    if detector and (message := ids_from_file_names(truth, pred, joined, how, share)):
        return Note("likely_mix_up", message)
    if share >= HEALTHY:
        return None
    to_beat, message = max(share + LEAST_GAIN, share * LEAST_FACTOR), None
    for trial in trials(truth, pred, how):
        try:
            tried = Detector(assemble(truth, trial.pred, joined, trial.how))
        except InputError:
            continue
        if matched_share(tried) > to_beat and tried.is_hit.sum() >= fewest_hits(tried, trial.how, how):
            to_beat = matched_share(tried)
            message = f"It looks as if {trial.mix_up}: with {trial.option}, {to_beat:.0%} of the boxes would match"
            message += f", against {share:.0%} as they are." if detector else "."
    if detector and (not message or "--class-offset" in message):
        message = other_class_list(detector, to_beat + LEAST_GAIN * bool(message)) or message
    return Note("likely_mix_up", message) if message else None


def ids_from_file_names(
    truth: Annotations, pred: Annotations, joined: JoinedImages, how: Interpretation, share: float
) -> str | None:
    """Ultralytics gives 7.jpg the id 7, which may be another image's in the truth. Only some images may suffer."""
    if not pred.is_results or pred.images is not None or not any_named_like_another(joined.images, pred.image.names):
        return None
    places = find_by_name(pred.image.names, joined.images, strict=False)
    if (places < 0).any() or np.array_equal(by_name := recoded(pred.image.codes, places), joined.pred):
        return None
    try:
        tried = Detector(assemble(truth, pred, replace(joined, pred=by_name), how))
    except InputError:
        return None
    if matched_share(tried) <= share + LEAST_GAIN_BY_NAME or tried.is_hit.sum() < FEWEST_HITS:
        return None
    return (
        "It looks as if the predicted image ids are numbers from the file names, not the truth's ids: with a file_name "
        f"in each record, {matched_share(tried):.0%} of the boxes would match, against {share:.0%} as they are."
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


def trials(truth: Annotations, pred: Annotations, how: Interpretation) -> Iterator[Trial]:
    """The simplest first, since a later one must do better to be named."""
    if how.protocol.shape != "box":
        yield from class_trials(pred, how)
        return
    true_format, pred_format = how.truth_box_format or truth.box_format, how.pred_box_format or pred.box_format
    pred_options = {other: f"--pred-box-format {other}" for other in BOX_FORMATS if other != pred_format}
    for other, option in pred_options.items():
        yield Trial(f"the predicted boxes are {other}", option, pred, replace(how, pred_box_format=other))
    for other in (other for other in BOX_FORMATS if other != true_format):
        option, changed = f"--truth-box-format {other}", replace(how, truth_box_format=other)
        yield Trial(f"the true boxes are {other}", option, pred, changed)
    yield from class_trials(pred, how)
    if how.pred_relative:
        yield Trial("the predicted boxes are in pixels", "no --pred-relative", pred, replace(how, pred_relative=False))
    if pred.score_column:
        moved = with_other_score_column(pred)
        mix_up = f"the score comes {'before' if moved.score_column == 'first' else 'after'} the box"
        score_option = f"--pred-score-column {moved.score_column}"
        yield Trial(mix_up, score_option, moved, how)
        for other, option in pred_options.items():
            changed = replace(how, pred_box_format=other)
            yield Trial(f"{mix_up}, which is {other}", f"{score_option} {option}", moved, changed)


def class_trials(pred: Annotations, how: Interpretation) -> Iterator[Trial]:
    if is_numbered(pred):
        for offset in (how.class_offset - 1, how.class_offset + 1):
            changed = replace(how, class_offset=offset)
            yield Trial("the class numbers are off by one", f"--class-offset {offset}", pred, changed)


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


def other_class_list(detector: Detector, to_beat: float) -> str | None:
    """Boxes in the right places whose classes are wrong the same way every time. A poor model errs in many ways."""
    paired = classes_in_one_place(detector)
    pairs, counts = np.unique(paired, axis=0, return_counts=True)
    meant: dict[int, int] = {}  # one to one, from the commonest pair down
    taken, agreeing = set(), 0
    for place in np.argsort(-counts, kind="stable"):
        predicted, true = pairs[place].tolist()
        if predicted not in meant and true not in taken:
            meant[predicted] = true
            taken.add(true)
            agreeing += counts[place]
    moved = [(predicted, true) for predicted, true in meant.items() if predicted != true]
    is_steady = agreeing >= max(AGREEMENT * len(paired), PAIRS_A_CLASS * max(len(meant), 2))
    if not (moved and is_steady and agreeing / could_match(detector) > to_beat):
        return None
    predicted_name, true_name = (quoted(detector.dataset.classes[label]) for label in moved[0])
    return (
        f"It looks as if the two sides list their classes differently: what the predictions call {predicted_name} is "
        f"{true_name} in the truth. With each side's own list (--names and --truth-names) or with --class-map, "
        f"{agreeing / could_match(detector):.0%} of the boxes could match."
    )
