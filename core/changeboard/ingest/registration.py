"""Measure how far one date is shifted against the other, by phase correlation of their edges."""

import numpy as np
from scipy import fft, ndimage

from changeboard.imagery.bands import Reader, Values
from changeboard.types.geometry import Box, Floats

_WINDOW, _SMALLEST, _MOST_ACROSS = 512, 96, 3
_CLEAR_PEAK, _RIVAL, _AGREEING_PIXELS, _QUORUM = 8.0, 0.4, 2, 0.75


def measure_shift(before: Reader, after: Reader, bounds: Box) -> tuple[int, int] | None:
    """How far right and down things lie in the after image; None unless most windows clearly agree.

    `before` and `after` read windows of one grid, of size `bounds`, as (band, row, column). The result is in
    whole pixels. Leaning roofs and long shadows move too, but not by the same amount everywhere.
    """
    side = min(_WINDOW, bounds.width, bounds.height)
    if side < _SMALLEST:
        return None
    across, down = (
        np.linspace(0, length - side, min(_MOST_ACROSS, -(-length // side))).astype(int).tolist()
        for length in (bounds.width, bounds.height)
    )
    windows = [Box(x, y, side, side) for y in down for x in across]
    found = ((_edges(before(window)), _edges(after(window))) for window in windows)
    edges = [(one, other) for one, other in found if one is not None and other is not None]
    peaks = np.array([peak for dates in edges if (peak := _peak(*dates))]).reshape(-1, 2)
    if not len(peaks):
        return None
    usual = np.median(peaks, axis=0)
    agreeing = np.count_nonzero(np.abs(peaks - usual).max(axis=1) <= _AGREEING_PIXELS)
    enough = max(_QUORUM * len(peaks), len(edges) / 2)
    return (round(usual[0]), round(usual[1])) if agreeing >= enough else None


def _edges(values: Values) -> Floats | None:
    bands, valid = values
    if valid.mean() < 0.5:
        return None
    strength = np.sqrt(ndimage.gaussian_gradient_magnitude(bands.mean(axis=0, dtype=np.float32), 1))
    inside = ndimage.minimum_filter(valid, 9)
    if not inside.any() or strength[inside].std() < 1e-3:
        return None
    taper = np.hanning(len(valid)).astype(np.float32) ** 0.5
    centred = (strength - strength[inside].mean()) * inside
    return np.asarray(centred * np.outer(taper, taper), dtype=np.float32)


def _peak(before: Floats, after: Floats) -> tuple[int, int] | None:
    cross = fft.rfft2(after) * fft.rfft2(before).conj()
    whitened = ndimage.fourier_gaussian(cross / (np.abs(cross) + 1e-9), 1.2, n=len(before))
    surface = fft.fftshift(fft.irfft2(whitened, before.shape))
    strong = surface > max(_CLEAR_PEAK * surface.std(), _RIVAL * surface.max())
    peaks = np.argwhere(strong & (surface == ndimage.maximum_filter(surface, 3))) - len(before) // 2
    # Shadows that moved with the sun make a peak of their own, often the highest. The least shift is the safest.
    return min(((int(x), int(y)) for y, x in peaks), key=lambda shift: np.hypot(*shift), default=None)
