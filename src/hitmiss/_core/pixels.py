"""What a task on label maps can say about its images, besides what every task with items can."""

from abc import abstractmethod
from typing import NamedTuple

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array


class ImageFigures(NamedTuple):
    """Columns with a row for each image. Ignored pixels are in none of them."""

    n: Array
    wrong: Array
    accuracy: Array
    miou: Array  # over the classes that the image has, on either side


class Preview(NamedTuple):
    """Small copies of an image's two label maps."""

    truth: Array
    pred: Array


class PixelTask(ItemTask):
    """Its items are images, and each pixel has a class. A row of its outcomes or errors stands for many pixels."""

    has_single_errors = False

    @property
    @abstractmethod
    def by_image(self) -> ImageFigures: ...

    @property
    @abstractmethod
    def worst_images(self) -> Array:
        """The few items with the most wrong pixels, the worst first."""

    @abstractmethod
    def preview(self, item: int) -> Preview | None:
        """As classes, where their number stands for an ignored pixel. Only the worst images have one."""
