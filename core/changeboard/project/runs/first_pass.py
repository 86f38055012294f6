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
from changeboard.store import pairs
from changeboard.types.geometry import Floats
from changeboard.types.pairs import DATES, Pair

_LOOKED_AT, _THUMBNAIL = 1000, 32


def pixels_of(workspace: Workspace, width: int, height: int, metres: float | None) -> float:
    """Once a pair is resampled for the default models."""
    scale = scale_for(PretrainedEncoder, metres or workspace.settings.regions.assumed_metres)
    return width * height * scale**2


def _pixels(workspace: Workspace, some: Iterable[Pair]) -> float:
    return sum(pixels_of(workspace, pair.bounds.width, pair.bounds.height, pair.metres) for pair in some)


def deferred_among(workspace: Workspace, unread: Sequence[Pair], progress: Progress) -> set[Pair]:
    """Those that the first pass leaves. Held-out pairs have a budget of their own, and so take none from the rest."""
    held_out, deferred = teaching(workspace).held_out, set[Pair]()
    read = [pair for pair in pairs.scenes(workspace.db) if pair.base_key is not None]
    for reserved in (False, True):
        group, done = (
            [pair for pair in some if (pair.id in held_out) == reserved] for some in (unread, read)
        )
        left = workspace.settings.learning.first_pass * 1e6 - _pixels(workspace, done)
        for pair in (
            _most_varied(workspace, group, progress) if 0 < left < _pixels(workspace, group) else group
        ):
            if left <= 0:
                deferred.add(pair)
            left -= _pixels(workspace, [pair])
    return deferred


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
