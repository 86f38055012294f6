"""The time and recall of the search in a gallery of 100,000 real embeddings of one class, beside an exact search.

They are the features of random boxes in the pairs of a workspace that has been run. Queries come from other pairs.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from changeboard.judge.example import all_oriented
from changeboard.judge.vectors import VectorIndex
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import pairs
from changeboard.types.geometry import Floats
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Direction

GALLERY, QUERIES, K = 100_000, 200, 5


def embeddings(workspace: Workspace, scenes: list[Pair], count: int) -> Floats:
    backbone, random, found = Models(workspace).networks.backbone, np.random.default_rng(0), []
    for pair in scenes:
        cells = np.stack(
            [backbone.features(workspace.image(pair, date).read(), pair.bounds) for date in DATES]
        )
        for _ in range(count // len(scenes) + 1):
            (y, x), (height, width) = (
                random.integers(0, min(cells.shape[1:3]) - 6, 2),
                random.integers(2, 7, 2),
            )
            found.append(cells[:, y : y + height, x : x + width].mean(axis=(1, 2)))
    return all_oriented(found[:count], [Direction.APPEARED] * count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    workspace = Workspace(parser.parse_args().workspace)
    scenes = pairs.scenes(workspace.db)
    vectors, queries = embeddings(workspace, scenes[3:], GALLERY), embeddings(workspace, scenes[:3], QUERIES)
    # As in a gallery that grew: the first few scenes alone set the bits' thresholds.
    index = VectorIndex(vectors[:8000])
    index.add(vectors[8000:])
    threadpool_limits(1)  # as in the server
    recalls, times, exact_times = [], [], []
    for query in queries:
        started = time.perf_counter()
        found = {row for row, _ in index.search(query, K)}
        searched = time.perf_counter()
        nearest = np.argpartition(-(vectors @ query), K)[:K]
        exact_times.append(time.perf_counter() - searched)
        times.append(searched - started)
        recalls.append(len(found.intersection(nearest.tolist())) / K)
    fast, exact = (1000 * np.percentile(found_in, 95) for found_in in (times, exact_times))
    print(
        f"recall at {K}: {np.mean(recalls):.3f}; p95 {fast:.1f} ms, against {exact:.1f} ms for an exact search"
    )


if __name__ == "__main__":
    main()
