"""Search among unit vectors: exact for a few thousand, and through sign bits beyond."""

import sys
from typing import Any

import numpy as np

from changeboard.types.geometry import Floats

EXACT_UP_TO = 4000
_LEAST_SHORTLIST, _SHORTLISTED_ONE_IN = 600, 50


class VectorIndex:
    """It must not be searched while another thread adds to it."""

    def __init__(self, first: Floats) -> None:
        """The first vectors decide whether it is exact."""
        self.exact = len(first) <= EXACT_UP_TO or sys.platform == "darwin"
        self._index, self._vectors = _faiss_index(first, exact=self.exact), first[:0].copy()
        self.size = 0
        self.add(first)

    def add(self, vectors: Floats) -> None:
        self.size += len(vectors)
        if self._index is None:
            self._vectors = np.concatenate([self._vectors, vectors])
        else:
            self._index.add(vectors)

    def search(self, query: Floats, k: int) -> list[tuple[int, float]]:
        """Up to k (row, inner product), best first."""
        k = min(k, self.size)
        if self._index is None:
            products = self._vectors @ query
            return [(int(row), float(products[row])) for row in np.argsort(-products)[:k]]
        if not self.exact:
            self._index.k_factor = max(2, max(_LEAST_SHORTLIST, self.size // _SHORTLISTED_ONE_IN) // k)
        distances, rows = self._index.search(query[None], k)
        products = distances[0] if self.exact else 1 - distances[0] / 2
        return list(zip(rows[0].tolist(), products.tolist(), strict=True))


def _faiss_index(sample: Floats, *, exact: bool) -> Any:
    # FAISS and torch each bring an OpenMP runtime, and the two crash in one process on macOS.
    if sys.platform == "darwin":
        return None
    import faiss

    width = sample.shape[1]
    if exact:
        return faiss.IndexFlatIP(width)
    # A bit for each channel, set above its median, picks a shortlist that is then ranked exactly.
    bits = faiss.IndexLSH(width, width, False, True)
    index = faiss.IndexRefine(bits, faiss.IndexScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16))
    index.train(sample[:: len(sample) // EXACT_UP_TO])
    return index
