"""Model outputs on disk, by content. Anything here may be deleted: it is computed again."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from changeboard.errors import ModelError
from changeboard.files import digest, replacing
from changeboard.imagery.geometry import Floats


class FeatureCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: tuple[object, ...], compute: Callable[[], Floats]) -> Floats:
        """The array under `key`, rounded to half precision whether it was cached or not."""
        return self.get_many([key], lambda missing: [compute()])[0]

    def get_many(
        self, keys: Sequence[tuple[object, ...]], compute: Callable[[list[int]], Iterable[Floats]]
    ) -> list[Floats]:
        """Like `get`; `compute` is given the positions of the keys that are missing, all at once."""
        paths = [self.folder / name[:2] / f"{name}.npy" for name in (digest(*key) for key in keys)]
        found = {}
        for position, path in enumerate(paths):
            with suppress(OSError, ValueError, EOFError):
                found[position] = np.load(path)
                os.utime(path)
        if missing := [position for position in range(len(keys)) if position not in found]:
            for position, array in zip(missing, compute(missing), strict=True):
                found[position] = array.astype(np.float16)
                if not np.isfinite(found[position]).all():
                    raise ModelError(
                        'A model gave values that are not numbers. Set models.precision to "float32".'
                    )
                with replacing(paths[position]) as partial:
                    np.save(partial, found[position])
        return [found[position].astype(np.float32) for position in range(len(keys))]

    def trim(self, limit_bytes: int) -> None:
        """Delete the least recently used entries until the rest fit."""
        entries = []
        for path in self.folder.glob("*/*.npy"):
            with suppress(FileNotFoundError):
                entries.append((path.stat(), path))
        total = 0
        for stat, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += stat.st_size
            if total > limit_bytes:
                path.unlink(missing_ok=True)
