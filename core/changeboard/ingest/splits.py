"""The split that a pair has, or would be dealt."""

from changeboard.files import digest
from changeboard.settings import QuestionSettings
from changeboard.types.pairs import SPLITS, Blocks, Pair

_LARGE, _BLOCK_WINDOWS = 4096, 4
# As in RSRCC, roughly: of 20 pairs, 14 train, 3 validate and 3 test.
_DRAWN = ("train",) * 14 + ("val",) * 3 + ("test",) * 3


def split_of(pair: Pair, settings: QuestionSettings) -> str | Blocks:
    """A split of another name teaches, so it is train. Until a pair's is fixed, it is the one that it would draw."""
    if pair.split:
        return pair.split if pair.split in SPLITS else "train"
    return pair.blocks or drawn_split(pair, settings)


def drawn_split(pair: Pair, settings: QuestionSettings, *, whole: bool = False) -> str | Blocks:
    """From its pixels, so it is the same in any project."""

    def draw(block: tuple[int, int] | None) -> str:
        return _DRAWN[int(digest(settings.seed, pair.fingerprint, block), 16) % len(_DRAWN)]

    bounds, side = pair.bounds, _BLOCK_WINDOWS * settings.window
    if whole or max(bounds.width, bounds.height) <= _LARGE:
        return draw(None)
    columns = range(max(bounds.width - settings.window, 0) // side + 1)
    rows = range(max(bounds.height - settings.window, 0) // side + 1)
    return Blocks(side, tuple(tuple(draw((column, row)) for column in columns) for row in rows))
