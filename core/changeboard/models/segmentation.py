"""The segmenter protocol, and what segmenters return."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from changeboard.imagery.raster import Raster
from changeboard.imagery.tiles import upsampled
from changeboard.imagery.window import ClassMap
from changeboard.types.geometry import Box, Floats

NO_CLASS = 255
LOGIT_SCALE = 100.0
ClassLabels = NDArray[np.uint8]


class Segmentation(Protocol):
    def probability(self, class_index: int) -> Floats:
        """For every pixel, from 0 to 1."""

    def labels(self) -> ClassLabels:
        """For every pixel, the index of its class in the taxonomy, or NO_CLASS."""


class Segmenter(Protocol):
    name: str

    def segment(self, image: Raster, class_map: ClassMap | None) -> Segmentation: ...


@dataclass(frozen=True, eq=False)
class SoftSegmentation:
    """Probabilities as (row, column, class) on cells of `stride` pixels; what they leave of 1 is no class."""

    cells: Floats
    stride: int
    bounds: Box

    def probability(self, class_index: int) -> Floats:
        return upsampled(self.cells[..., class_index], self.stride, self.bounds)

    def labels(self) -> ClassLabels:
        best = upsampled(1 - self.cells.sum(axis=-1), self.stride, self.bounds)
        labels = np.full(best.shape, NO_CLASS, dtype=np.uint8)
        # A class that leads in no cell could lead only along the odd seam between two others.
        for index in np.unique(self.cells.argmax(axis=-1)):
            probability = self.probability(index)
            labels[probability > best] = index
            np.maximum(best, probability, out=best)
        return labels


@dataclass(frozen=True, eq=False)
class HardSegmentation:
    classes: ClassLabels

    def probability(self, class_index: int) -> Floats:
        return np.asarray(self.classes == class_index, dtype=np.float32)

    def labels(self) -> ClassLabels:
        return self.classes
