"""Every part of a window as a candidate: superpixels of both dates, merged into ever larger segments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, sparse

from changeboard.imagery.colours import moments
from changeboard.imagery.components import labelled_footprints
from changeboard.imagery.raster import Raster
from changeboard.imagery.window import Window, nearest
from changeboard.types.appearance import Appearances
from changeboard.types.geometry import Box, Floats, Footprint

Numbers = NDArray[np.int32]
Embed = Callable[[Raster, Sequence[Footprint]], Floats]

_SUPERPIXEL = 160
_MERGED = (4, 14, 48)
"""The superpixels in a usual segment of each further level: a shed, a house, a warehouse."""
_LEVEL_WEIGHTS = (2, 1, 1, 0.5)
_COMPACTNESS, _COLOUR_UNIT, _LEAST_VALID = 0.12, 60, 0.9


@dataclass(frozen=True, eq=False)
class Segments:
    """Segments are numbered through the levels, and the superpixels come first."""

    labels: Numbers
    """Each pixel's superpixel, on a coarser grid than the window's."""
    members: Numbers
    """(level, superpixel): the segment that it belongs to."""
    embeddings: NDArray[np.float16]
    """(superpixel, date, channel), as the encoder gives them."""
    colours: Floats
    valid: Floats
    """The share of each superpixel that has imagery."""

    @classmethod
    def of(cls, window: Window, box: Box, embed: Embed) -> Self:
        """Of a box within a window. The encoder is shown the whole window, since its features are cached for that."""
        from skimage.segmentation import slic

        halved = [
            Image.fromarray(image.pixels[box.slices]).reduce(2) for image in (window.before, window.after)
        ]
        colours = np.stack([moments(np.asarray(image)) for image in halved], axis=2)
        lab = colours[..., :3].reshape(*colours.shape[:2], -1)
        count = max(1, box.width * box.height // _SUPERPIXEL)
        labels = slic(lab, count, _COMPACTNESS, max_num_iter=4, sigma=0.5, convert2lab=False, start_label=0)
        whole = nearest(labels, box)
        footprints = labelled_footprints(whole + 1, x=box.x, y=box.y)
        embeddings = np.stack([embed(image, footprints) for image in (window.before, window.after)], axis=1)
        colours = (_averaging(labels.ravel()) @ colours.reshape(labels.size, -1)).reshape(
            len(footprints), 2, -1
        )
        valid = _averaging(whole.ravel()) @ window.valid[box.slices].ravel()
        members = _merged(labels, Appearances.of(embeddings, colours))
        return cls(labels.astype(np.int32), members, embeddings.astype(np.float16), colours, valid)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(**stored)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **{name: getattr(self, name) for name in self.__dataclass_fields__})

    @cached_property
    def shares(self) -> Floats:
        """Each segment's share of the window."""
        return np.bincount(self.members.ravel(), np.tile(self._sizes, len(self.members))).astype(np.float32)

    @property
    def usable(self) -> NDArray[np.bool_]:
        return self.pooled(self.valid) >= _LEAST_VALID

    def appearances(self, rows: NDArray[np.integer] | slice = slice(None)) -> Appearances:
        pooling, count = self._pooling[rows], len(self.valid)
        pooled = (
            pooling @ part.reshape(count, -1).astype(np.float32) for part in (self.embeddings, self.colours)
        )
        return Appearances.of(*(part.reshape(len(part), 2, part.shape[1] // 2) for part in pooled))

    def pooled(self, values: Floats) -> Floats:
        """From a value for each superpixel to its mean in each segment."""
        return np.asarray(self._pooling @ values)

    def blended(self, values: Floats) -> Floats:
        """From a value for each segment to one for each superpixel: the mean of those that it lies in."""
        return np.average(values[self.members], axis=0, weights=_LEVEL_WEIGHTS).astype(np.float32)

    def sampled(self, pixels: Floats | NDArray[np.bool_]) -> Floats:
        """From a value for each of the window's pixels to its mean in each superpixel."""
        coarse = nearest(pixels, Box(0, 0, *self.labels.shape[::-1]))
        sums = np.bincount(self.labels.ravel(), coarse.ravel())
        return (sums / self._sizes / self.labels.size).astype(np.float32)

    def painted(self, values: Floats, box: Box) -> Floats:
        """From a value for each superpixel to one for each of the window's pixels."""
        return nearest(values[self.labels], box)

    def footprint(self, segment: int, box: Box) -> Footprint | None:
        """With rounded edges, where the window lies at `box`. None if nothing is left of it at that size."""
        inside = self.painted((self.members == segment).any(axis=0).astype(np.float32), box)
        mask = ndimage.uniform_filter(inside, 5) > 0.5
        return Footprint.of(mask, x=box.x, y=box.y) if mask.any() else None

    @cached_property
    def _sizes(self) -> Floats:
        return (np.bincount(self.labels.ravel()) / self.labels.size).astype(np.float32)

    @cached_property
    def _pooling(self) -> sparse.csr_array:
        segments, superpixels = self.members.ravel(), np.tile(np.arange(len(self.valid)), len(self.members))
        return sparse.csr_array((self._sizes[superpixels] / self.shares[segments], (segments, superpixels)))


def _averaging(labels: Numbers) -> sparse.csr_array:
    weights = (1 / np.bincount(labels)).astype(np.float32)[labels]
    return sparse.csr_array((weights, (labels, np.arange(len(labels)))))


def _merged(labels: Numbers, seen: Appearances) -> Numbers:
    """Ward's method, between neighbours only."""
    from sklearn.cluster import ward_tree

    count, merges = len(seen), np.zeros((0, 2), dtype=int)
    if count > 1:
        ones, others = (
            np.concatenate([labels[:, part].ravel(), labels[part].ravel()])
            for part in (np.s_[1:], np.s_[:-1])
        )
        touching = sparse.csr_matrix((np.ones(len(ones)), (ones, others)), shape=(count, count))
        features = np.concatenate([seen.embeddings, seen.colours[..., :3] / _COLOUR_UNIT], axis=2)
        merges = ward_tree(features.reshape(count, -1), connectivity=touching + touching.T)[0]
    levels = [np.arange(count)]
    for size in _MERGED:
        roots = np.arange(2 * count - 1)
        for merge in reversed(range(count - max(1, count // size))):
            roots[merges[merge]] = roots[count + merge]
        levels.append(np.unique(roots[:count], return_inverse=True)[1] + levels[-1].max() + 1)
    return np.array(levels, dtype=np.int32)
