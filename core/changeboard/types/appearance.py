"""What some footprints look like on both dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from changeboard.types.geometry import Floats
from changeboard.types.regions import Direction


@dataclass(frozen=True, eq=False)
class Appearances:
    """Arrays are (footprint, date, channel), with the date on which the object stands second."""

    embeddings: Floats
    """Unit vectors."""
    colours: Floats
    """As imagery.colours gives them; NaN where they are not known."""

    @classmethod
    def of(cls, embeddings: Sequence[Floats] | Floats, colours: Sequence[Floats | None] | Floats) -> Self:
        """From rows for the before and the after date, which is the order of something that appeared."""
        rows = np.array(embeddings, dtype=np.float32)
        rows /= np.maximum(np.sqrt(np.einsum("idc,idc->id", rows, rows)), 1e-6)[..., None]
        if not isinstance(colours, np.ndarray):
            colours = [np.full((2, 4), np.nan, np.float32) if found is None else found for found in colours]
        return cls(rows, np.array(colours, dtype=np.float32))

    @classmethod
    def joined(cls, parts: Sequence["Appearances"]) -> Self:
        return cls(np.concatenate([p.embeddings for p in parts]), np.concatenate([p.colours for p in parts]))

    def __len__(self) -> int:
        return len(self.embeddings)

    def __getitem__(self, rows: Any) -> "Appearances":
        return Appearances(self.embeddings[rows], self.colours[rows])

    @property
    def difference(self) -> Floats:
        """One minus the cosine between the dates."""
        return np.asarray(1 - np.einsum("ic,ic->i", self.embeddings[:, 0], self.embeddings[:, 1]))

    def reversed(self) -> "Appearances":
        return self[:, ::-1]

    def unchanged(self) -> "Appearances":
        """As if the object had stood on both dates."""
        return self[:, [1, 1]]

    def directed(self, directions: Sequence[str]) -> "Appearances":
        """Those that disappeared are reversed, so that a demolition resembles a construction."""
        gone = np.array([direction == Direction.DISAPPEARED for direction in directions], dtype=int)
        return self[np.arange(len(self))[:, None], np.stack([gone, 1 - gone], axis=1)]
