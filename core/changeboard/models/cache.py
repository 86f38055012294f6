"""Model outputs on disk, by content. Anything here may be deleted: it is computed again."""

import io
import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from changeboard.errors import ModelError
from changeboard.files import digest, replacing
from changeboard.imagery.raster import Raster
from changeboard.imagery.tiles import read_tile
from changeboard.types.geometry import Box, Floats, Pixels

_LARGEST = float(np.finfo(np.float16).max)
_TILES_AT_ONCE, _TRIMS_FOR_EACH_FILLING = 16, 20


class FeatureCache:
    def __init__(self, folder: Path, precision: str = "auto", limit_bytes: float = math.inf) -> None:
        self.folder, self._precision, self._limit = folder, precision, limit_bytes
        self._bytes_until_trim = 0.0

    def get(self, key: tuple[object, ...], compute: Callable[[], Floats]) -> Floats:
        """The array under `key`, rounded to half precision whether it was cached or not."""
        return self.get_many([key], lambda missing: [compute()])[0]

    def get_many(
        self, keys: Sequence[tuple[object, ...]], compute: Callable[[list[int]], Iterable[Floats]]
    ) -> list[Floats]:
        """Like `get`; `compute` is given the positions of the keys that are missing, all at once."""
        paths = list(map(self._path, keys))
        found = {}
        for position, path in enumerate(paths):
            with suppress(OSError, ValueError, EOFError):
                found[position] = _load(path)
                os.utime(path)
        if missing := [position for position in range(len(keys)) if position not in found]:
            for position, array in zip(missing, compute(missing), strict=True):
                found[position] = _converted(array, torch.float16)
                if not -_LARGEST < array.min() <= array.max() < _LARGEST:
                    raise ModelError(
                        'A model gave values that are not numbers. Set models.precision to "float32".'
                    )
                with replacing(paths[position]) as partial:
                    _save(partial, found[position])
                self._bytes_until_trim -= found[position].nbytes
        if self._bytes_until_trim < 0:
            self._bytes_until_trim = self._limit / _TRIMS_FOR_EACH_FILLING
            self._trim()
        return [_converted(found[position], torch.float32) for position in range(len(keys))]

    def has(self, key: tuple[object, ...]) -> bool:
        return self._path(key).exists()

    def by_tile(
        self,
        key: tuple[object, ...],
        image: Raster,
        tiles: Sequence[Box],
        encode: Callable[[Sequence[Pixels]], Iterable[Floats]],
    ) -> Iterator[Floats]:
        """An array for each tile. Only a few are in memory at a time."""

        def of(some: Sequence[Box]) -> list[Floats]:
            keys = [(*key, image.digest, astuple(tile)) for tile in some]
            return self.get_many(keys, lambda missing: encode([read_tile(image, some[at]) for at in missing]))

        for start in range(0, len(tiles), _TILES_AT_ONCE):
            yield from of(tiles[start : start + _TILES_AT_ONCE])

    def _trim(self) -> None:
        """Delete the least recently used entries until the rest fit."""
        entries = []
        for path in self.folder.glob("*/*.npy"):
            with suppress(FileNotFoundError):
                entries.append((path.stat(), path))
        total = 0
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += stat.st_size
            if total > self._limit:
                path.unlink(missing_ok=True)

    def _path(self, key: tuple[object, ...]) -> Path:
        name = digest(self._precision, *key)
        return self.folder / name[:2] / f"{name}.npy"


def _converted(array: NDArray[Any], dtype: torch.dtype) -> NDArray[Any]:
    """Several times faster than NumPy, to and from half precision."""
    return torch.from_numpy(array).to(dtype).numpy()


def _save(path: Path, array: NDArray[Any]) -> None:
    """NumPy's format with a checksum after it, since damage to the numbers would go unnoticed."""
    content = io.BytesIO()
    np.save(content, array)
    path.write_bytes(content.getvalue() + zlib.crc32(content.getbuffer()).to_bytes(4))


def _load(path: Path) -> NDArray[Any]:
    content = path.read_bytes()
    if zlib.crc32(memoryview(content)[:-4]).to_bytes(4) != content[-4:]:
        raise ValueError(f"{path} is damaged")
    return np.asarray(np.load(io.BytesIO(content)))
