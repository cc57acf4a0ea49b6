"""What a federated data set, such as LVIS or Open Images, says of whole images: which classes were looked for."""

from collections.abc import Sequence
from dataclasses import field, replace

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable


@immutable
class ImageLabels:
    """Pairs of an image and a class."""

    image: Array = field(default_factory=lambda: np.empty(0, np.int32))
    label: Array = field(default_factory=lambda: np.empty(0, np.int32))

    @classmethod
    def joined(cls, parts: Sequence["ImageLabels"], first_images: Sequence[int]) -> "ImageLabels":
        images = [part.image + first for part, first in zip(parts, first_images, strict=False)]
        return cls(np.concatenate(images), np.concatenate([part.label for part in parts]))

    def moved(self, images: Array | None = None, labels: Array | None = None) -> "ImageLabels":
        """Give images and classes new numbers, and drop the pairs of those that get -1."""
        image = self.image if images is None else images[self.image]
        label = self.label if labels is None else labels[self.label]
        kept = (image >= 0) & (label >= 0)
        return replace(self, image=image[kept].astype(np.int32), label=label[kept].astype(np.int32))


def pair_keys(image: Array, label: Array, class_count: int) -> Array:
    keys = np.multiply(image, class_count, dtype=np.int64)
    keys += label
    return keys
