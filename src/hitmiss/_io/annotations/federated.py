"""Which classes were looked for in which images: LVIS's fields, and Open Images' image-level labels and hierarchy."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.labels import natural_order, positions, require_few_classes
from hitmiss._core.messages import Note
from hitmiss._io.annotations.annotations import Annotations, Image
from hitmiss._io.annotations.class_join import declared_names
from hitmiss._io.annotations.image_join import find_images
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.image_level import ImageLevel, Pair
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset, ImageLabels


def with_image_level(dataset: Dataset, truth: Annotations, images: Sequence[Image], how: Interpretation) -> Dataset:
    own, given = truth.image_level or ImageLevel(), how.image_level or ImageLevel()
    if not how.protocol.convention.federated:
        return dataset

    declared = declared_names(truth, how)
    descendants = reversed_links(how.ancestors)
    present = spread(named(given.present, declared), how.ancestors)
    absent = spread(named([*own.absent, *given.absent], declared), descendants)
    partly = named(own.partly_labelled, declared)
    ancestors = (name for label in np.unique(dataset.truth.label) for name in ancestors_of(dataset, label, how))
    classes = natural_order([*dataset.classes, *ancestors, *(name for _, name in (*present, *absent, *partly))])
    require_few_classes(len(classes))
    dataset = replace(
        with_ancestors(dataset.with_classes(classes), how),
        verified=numbered([*present, *absent], images, classes),
        partly_labelled=numbered(partly, images, classes),
        frequencies={declared.get(label, label): frequency for label, frequency in own.frequencies.items()},
    )
    if truth.image_level is None and how.image_level is None:
        message = "Nothing says which classes were verified as absent, so a class counts only in images that have it."
        remedy = f"To count its false positives elsewhere too, give the image-level labels with {Options.image_labels}."
        return dataset.with_notes([Note("no_image_labels", f"{message} {remedy}")])
    return dataset


def ancestors_of(dataset: Dataset, label: int, how: Interpretation) -> Sequence[str]:
    return how.ancestors.get(dataset.classes[label], ())


def with_ancestors(dataset: Dataset, how: Interpretation) -> Dataset:
    """Each true object is also one of every class above its own."""
    if not how.ancestors:
        return dataset
    places = {name: place for place, name in enumerate(dataset.classes)}
    lineages = {
        label: [label, *(places[name] for name in ancestors_of(dataset, label, how))]
        for label in np.unique(dataset.truth.label).tolist()
    }
    labels = [lineages[label] for label in dataset.truth.label.tolist()]
    copies = dataset.truth[np.repeat(np.arange(len(labels)), np.array(list(map(len, labels)), int))]
    return replace(dataset, truth=replace(copies, label=np.array([x for each in labels for x in each], np.int32)))


def named(pairs: Iterable[Pair], declared: Mapping[str, str]) -> list[Pair]:
    return [(image, declared.get(label, label)) for image, label in pairs]


def spread(pairs: Iterable[Pair], relatives: Mapping[str, Sequence[str]]) -> list[Pair]:
    if not relatives:
        return list(pairs)
    return [(image, name) for image, label in pairs for name in (label, *relatives.get(label, ()))]


def reversed_links(links: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for start, ends in links.items():
        for end in ends:
            found[end].append(start)
    return found


def numbered(pairs: Sequence[Pair], images: Sequence[Image], classes: Sequence[str]) -> ImageLabels:
    """Pairs of other images are dropped."""
    image_names, labels = zip(*pairs, strict=True) if pairs else ((), ())
    names = list(dict.fromkeys(image_names))
    own = ImageLabels(positions(image_names, names), positions(labels, classes))
    return own.moved(images=find_images(names, images))


def with_labelled_images(truth: Annotations, pred: Annotations, how: Interpretation) -> Annotations:
    """A table of boxes lacks the images that have only image-level labels. A shard takes those that it predicts."""
    if how.image_level is None or not truth.traits.omits_empty_images or truth.traits.file_per_image:
        return truth
    images = list(truth.images or ())
    names = list(dict.fromkeys(image for image, _ in (*how.image_level.present, *how.image_level.absent)))
    lacking = [name for name, place in zip(names, find_images(names, images), strict=True) if place < 0]
    if how.filter_later:
        lacking = sorted(set(lacking).intersection(pred.image.names))
    return replace(truth, images=[*images, *(Image(name, name) for name in lacking)])
