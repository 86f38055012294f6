"""Labelled windows as compact tensors, and the random, altered crops of them that the student sees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

from changeboard.models.student import OUTPUT_STRIDE
from changeboard.train.labels import LabelledWindow, Labels

_CROP = 96
_CELLS = _CROP // OUTPUT_STRIDE
_TARGET, _WEIGHT, _SIGN = range(3)
_ONE = 40
_BELIEF, _GAP_WEIGHT, _GAP = 0.5, 3, 7
_ON_A_CHANGE, _PASTED, _SAME_DATE, _RECOLOURED, _JITTER = 0.5, 2, 0.05, 0.5, 0.2
_ON_AN_IMITATION, _DRAWN_AT_ONCE = 0.1, 4096


@dataclass(frozen=True, eq=False)
class TrainingWindow:
    pixels: torch.Tensor
    """(date, RGB, row, column) in 8 bits."""
    labels: torch.Tensor
    """(target, weight and sign of the direction; class; row; column) for every second pixel, in fortieths."""

    @classmethod
    def of(cls, labelled: LabelledWindow, names: Sequence[str]) -> Self:
        """One that is smaller than a crop is padded with unknown ground."""
        window = labelled.window
        padding = [n for side in window.valid.shape[::-1] for n in (0, max(0, _CROP - side))]
        dates = torch.from_numpy(np.stack([window.before.pixels, window.after.pixels])).permute(0, 3, 1, 2)
        pixels = functional.pad(dates, padding)
        labels = torch.zeros(
            (3, len(names), *(side // OUTPUT_STRIDE for side in pixels.shape[2:])), dtype=torch.int8
        )
        for output, name in enumerate(names):
            if found := labelled.labels.get(name):
                planes = functional.avg_pool2d(functional.pad(_planes(found), padding), OUTPUT_STRIDE)
                planes[_TARGET] /= planes[_WEIGHT].clamp_min(1e-6)
                labels[:, output] = (_ONE * planes).round()
        return cls(pixels, labels)

    def known(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """Where that class is taken to have changed, and where anything is known of it."""
        known = self.labels[_WEIGHT, output].numpy() > 0
        return known & (self.labels[_TARGET, output].numpy() > 0), known


def random_batches(
    windows: Sequence[TrainingWindow],
    taught: int,
    built: Sequence[bool],
    size: int,
    random: np.random.Generator,
) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    """Pixels from 0 to 1, and labels, each with the crop as a first axis."""
    places, chances = _centres(windows, taught)
    while True:
        for centres in places[random.choice(len(chances), (_DRAWN_AT_ONCE, size), p=chances)]:
            crops = [_crop(windows[index], row, column, random) for index, row, column in centres]
            pixels, labels = (torch.stack(parts) for parts in zip(*crops, strict=True))
            _paste(pixels, labels, taught)
            if any(built[:taught]):
                _recolour(pixels, labels, built, random)
            yield _jittered(pixels, random), labels


def _planes(labels: Labels) -> torch.Tensor:
    """A belief short of certainty counts by its square. A gap between two objects counts most, to keep them apart."""
    belief, changed, unchanged = 2 * labels.estimate - 1, labels.changed, labels.unchanged
    weight = np.where(changed | unchanged, 1, _BELIEF * belief**2)
    if changed.any():
        weight[ndimage.grey_closing(changed, _GAP) & unchanged] = _GAP_WEIGHT
    return torch.from_numpy(np.stack([weight * (belief > 0), weight, labels.direction], dtype=np.float32))


def _centres(windows: Sequence[TrainingWindow], taught: int) -> tuple[np.ndarray, np.ndarray]:
    """(window, row, column), and the chance of each: half on a taught change, a tenth on an imitated one, with each
    class alike, and the rest anywhere."""
    masses, places = [], []
    for index, window in enumerate(windows):
        target, weight, _ = window.labels[:, :, ::4, ::4].numpy().astype(np.float32)
        anywhere = weight[:taught].max(axis=0).ravel() > 0
        masses.append(np.vstack([(target * weight).reshape(len(target), -1), anywhere]))
        rows, columns = 4 * np.indices(weight.shape[1:]).reshape(2, -1)
        places.append(np.stack([np.full_like(rows, index), rows, columns], axis=1))
    mass = np.hstack(masses, dtype=float)
    imitated = mass[taught:-1].any(axis=1)
    shares = ([_ON_A_CHANGE / taught] * taught, imitated * _ON_AN_IMITATION / max(imitated.sum(), 1))
    mix = np.concatenate([*shares, [1 - _ON_A_CHANGE - _ON_AN_IMITATION]])
    chances = mix @ (mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-9))
    return np.concatenate(places), chances / chances.sum()


def _crop(
    window: TrainingWindow, row: int, column: int, random: np.random.Generator
) -> tuple[torch.Tensor, torch.Tensor]:
    top, left = (
        int(np.clip(centre - random.integers(_CELLS), 0, length - _CELLS))
        for centre, length in zip((row, column), window.labels.shape[2:], strict=True)
    )
    labels = window.labels[..., top : top + _CELLS, left : left + _CELLS] / _ONE
    top, left = top * OUTPUT_STRIDE, left * OUTPUT_STRIDE
    pixels = window.pixels[..., top : top + _CROP, left : left + _CROP] / 255
    if random.random() < _SAME_DATE:
        # One date against itself, a little shifted, is the surest example of no change.
        own = pixels[int(random.integers(2))]
        pixels = torch.stack([own, own.roll(random.integers(-2, 3, 2).tolist(), (1, 2))])
        labels[_TARGET], labels[_WEIGHT] = 0, 1
    turns, flipped = int(random.integers(4)), [-1] * int(random.integers(2))
    return pixels.flip(flipped).rot90(turns, (-2, -1)), labels.flip(flipped).rot90(turns, (-2, -1))


def _paste(pixels: torch.Tensor, labels: torch.Tensor, taught: int) -> None:
    """Put the first crops' surely outlined changes on the last crops' unchanged ground, on the date that has them."""
    for source, onto in zip(range(_PASTED), range(-_PASTED, 0), strict=True):
        target, weight, signs = labels[source, :, :taught]
        free = ((labels[onto, _TARGET, :taught] == 0) & (labels[onto, _WEIGHT, :taught] > 0.1)).all(dim=0)
        for date, sign in enumerate((-1, 1)):
            objects = ((target == 1) & (weight == 1) & (signs == sign)).any(dim=0, keepdim=True)
            mask = functional.max_pool2d(objects.float(), 5, 1, 2) * free
            labels[onto] = torch.where(mask > 0, labels[source], labels[onto])
            soft = functional.interpolate(mask[None], scale_factor=OUTPUT_STRIDE, mode="bilinear")[0]
            pixels[onto, date] = pixels[onto, date].lerp(pixels[source, date], soft)


def _recolour(
    pixels: torch.Tensor, labels: torch.Tensor, built: Sequence[bool], random: np.random.Generator
) -> None:
    """Shuffle the channels of some crops, so that a roof of a colour that no example has is still a roof."""
    for crop in np.flatnonzero(random.random(len(pixels)) < _RECOLOURED):
        grey = pixels[crop].mean(dim=1, keepdim=True)
        pixels[crop] = grey.lerp(pixels[crop][:, random.permutation(3)], random.uniform(0, 1.6))
        labels[crop, _WEIGHT, ~torch.tensor(built)] = 0


def _jittered(pixels: torch.Tensor, random: np.random.Generator) -> torch.Tensor:
    """Each date gets its own contrast, brightness and tint."""

    def noise(channels: int) -> torch.Tensor:
        return torch.tensor(
            random.uniform(-_JITTER, _JITTER, (len(pixels), 2, channels, 1, 1)), dtype=torch.float32
        )

    mean = pixels.mean(dim=(2, 3, 4), keepdim=True)
    return ((pixels - mean) * (1 + 2 * noise(1)) + mean * (1 + noise(1) + noise(3) / 2)).clamp(0, 1)
