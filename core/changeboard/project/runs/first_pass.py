"""In a large project the untrained detector reads a varied sample, and the rest waits for a student."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from changeboard.detect.detector import scale_for
from changeboard.detect.encoding import PretrainedEncoder
from changeboard.errors import ImageryError
from changeboard.imagery.colours import moments
from changeboard.progress import Progress
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace
from changeboard.types.geometry import Floats
from changeboard.types.pairs import DATES, Pair

_LOOKED_AT, _THUMBNAIL, _HELD_OUT_SHARE = 1000, 32, 0.2


def pixels_of(workspace: Workspace, width: int, height: int, metres: float | None) -> float:
    """Once a pair is resampled for the default models."""
    scale = scale_for(PretrainedEncoder, metres or workspace.settings.regions.assumed_metres)
    return width * height * scale**2


def _pixels(workspace: Workspace, some: Iterable[Pair]) -> float:
    return sum(pixels_of(workspace, pair.bounds.width, pair.bounds.height, pair.metres) for pair in some)


def pixels_left(workspace: Workspace, everything: Sequence[Pair]) -> float:
    read = _pixels(workspace, (pair for pair in everything if pair.base_key is not None))
    return workspace.settings.learning.first_pass * 1e6 - read


def varied_sample(
    workspace: Workspace, unread: Sequence[Pair], budget: float, progress: Progress
) -> list[Pair]:
    """Pairs of about `budget` pixels. A fifth are held out, if there are such, so that a student can be scored."""
    if _pixels(workspace, unread) <= budget:
        return list(unread)
    held_out, chosen = teaching(workspace).held_out, list[Pair]()
    for reserved, share in ((True, _HELD_OUT_SHARE), (False, 1), (True, 1)):
        left = share * budget - _pixels(workspace, chosen)
        group = [pair for pair in unread if (pair.id in held_out) == reserved and pair not in chosen]
        for pair in _most_varied(workspace, group, progress) if group and left > 0 else ():
            if left > 0:
                chosen.append(pair)
                left -= _pixels(workspace, [pair])
    return chosen


def _most_varied(workspace: Workspace, group: Sequence[Pair], progress: Progress) -> list[Pair]:
    """Each next pair is the one that stands for most of those which no earlier pair resembles."""
    from scipy.spatial.distance import cdist

    looks: dict[Pair, Floats] = {}
    for done, pair in enumerate(some := sorted(group, key=lambda pair: pair.scene)[:_LOOKED_AT]):
        progress("Choosing a varied sample", done, len(some))
        with suppress(ImageryError):
            before, after = (
                moments(workspace.image(pair, date).picture(pair.bounds, _THUMBNAIL)) for date in DATES
            )
            colours = np.concatenate([before, after, np.abs(after - before)], axis=-1).reshape(-1, 12)
            looks[pair] = np.percentile(colours, (10, 50, 90), axis=0).ravel()
    if not looks:
        return list(some)
    rows, order = np.stack(list(looks.values())), list[int]()
    rows /= rows.std(axis=0) + 1e-6
    distances = cdist(rows, rows)
    nearest, waiting = np.full(len(rows), distances.max()), np.ones(len(rows), dtype=bool)
    for _ in rows:
        order.append(int(np.where(waiting, np.maximum(nearest - distances, 0).sum(axis=1), -1).argmax()))
        nearest, waiting[order[-1]] = np.minimum(nearest, distances[order[-1]]), False
    known = list(looks)
    return list(dict.fromkeys([*(known[row] for row in order), *group]))
