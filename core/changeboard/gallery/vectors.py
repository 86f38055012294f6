"""Exact inner-product search."""

import sys
from typing import Any

import numpy as np

from changeboard.imagery.geometry import Floats


class VectorIndex:
    """Never changes once built, so threads can share it."""

    def __init__(self, vectors: Floats) -> None:
        self._vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        self._index: Any = None
        # FAISS and torch each bring an OpenMP runtime, and the two crash in one process on macOS.
        if sys.platform != "darwin":
            import faiss

            self._index = faiss.IndexFlatIP(self._vectors.shape[1])
            self._index.add(self._vectors)

    def search(self, query: Floats, k: int) -> list[tuple[int, float]]:
        """Up to k (row, inner product), best first."""
        k = min(k, len(self._vectors))
        if self._index is None:
            products = self._vectors @ query
            return [(int(row), float(products[row])) for row in np.argsort(-products)[:k]]
        products, rows = self._index.search(np.ascontiguousarray(query[None], dtype=np.float32), k)
        return [(int(row), float(product)) for row, product in zip(rows[0], products[0], strict=True)]
