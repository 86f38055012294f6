"""The windows that questions are asked about, and their splits."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

from changeboard.files import digest
from changeboard.imagery.geometry import Box
from changeboard.settings import QuestionSettings
from changeboard.store.records import Pair

SPLITS = ("train", "val", "test")
_LARGE, _BLOCK_WINDOWS = 4096, 4
# As in RSRCC, roughly: of 20 pairs, 14 train, 3 validate and 3 test.
_DRAWN = ("train",) * 14 + ("val",) * 3 + ("test",) * 3


@dataclass(frozen=True)
class Window:
    pair: Pair
    box: Box
    split: str

    @property
    def id(self) -> str:
        return window_id(self.pair, self.box)


def window_id(pair: Pair, box: Box) -> str:
    return digest(pair.fingerprint, pair.name, astuple(box))[:16]


def windows_of(pair: Pair, settings: QuestionSettings) -> list[Window]:
    """Side by side. A remainder of a quarter window or more gets one that overlaps its neighbour."""
    bounds, size = pair.bounds, settings.window
    boxes = [
        Box(x, y, min(size, bounds.width), min(size, bounds.height))
        for y in _starts(bounds.height, size)
        for x in _starts(bounds.width, size)
    ]
    return [Window(pair, box, split_of(pair, box, settings)) for box in boxes]


def split_of(pair: Pair, box: Box, settings: QuestionSettings) -> str:
    """The pair's own, or else one drawn from its pixels, which is the same whatever other pairs there are."""
    if pair.split in SPLITS:
        return pair.split
    side = _BLOCK_WINDOWS * settings.window
    block = (box.x // side, box.y // side) if max(pair.bounds.width, pair.bounds.height) > _LARGE else None
    return _DRAWN[int(digest(settings.seed, pair.fingerprint, block), 16) % len(_DRAWN)]


def split_at(pair: Pair, box: Box, settings: QuestionSettings) -> str:
    """The split of the window in which a box's centre lies."""
    size, bounds = settings.window, pair.bounds
    x = max(start for start in _starts(bounds.width, size) if start <= box.x + box.width // 2)
    y = max(start for start in _starts(bounds.height, size) if start <= box.y + box.height // 2)
    return split_of(pair, Box(x, y, size, size), settings)


def _starts(length: int, size: int) -> Sequence[int]:
    whole = list(range(0, max(length - size, 0) + 1, size))
    return [*whole, length - size] if length > size and length % size >= size // 4 else whole
