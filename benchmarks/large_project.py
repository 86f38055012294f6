"""Time the queue, a vote, the neighbours and the Overview's figures in a project of many generated regions.

It calls what the routes call, without HTTP. A fifth as many votes as regions are in the log, half of them verdicts.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from changeboard.gallery.index import load_gallery
from changeboard.imagery.geometry import Box, Footprint
from changeboard.review.dealing import deal
from changeboard.review.voting import cast, new_event_id
from changeboard.status import status_of
from changeboard.store.records import Answer, Vote
from changeboard.store.roles import Actor, Role
from changeboard.workspace import Workspace

_EACH_PAIR, _WIDTH, _LOOKS = 100, 384, 2000
_NUMBERS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"


def fill(workspace: Workspace, count: int) -> None:
    db, names, random = workspace.db, workspace.taxonomy.target_names, np.random.default_rng(0)
    mask, looks = Footprint.filling(Box(0, 0, 30, 30)).pack(), random.normal(size=(_LOOKS, 2 * _WIDTH))
    with db.transaction():
        db.execute(
            f"""{_NUMBERS} INSERT INTO pairs (id, name, source_name, fingerprint, width, height,
                before_path, after_path, proposal_key, imported_at)
                SELECT i, i, i, i, 1024, 1024, 'a.png', 'b.png', 'made', 0 FROM n""",
            (count // _EACH_PAIR,),
        )
        db.execute(
            f"""{_NUMBERS} INSERT INTO regions SELECT i, (i - 1) / {_EACH_PAIR} + 1, i, ? ->> (i % 7 % {len(names)}),
                'appeared', 'machine', i % 10 * 100, i / 10 % 10 * 100, 30, 30, 'a1', 0, ? FROM n""",
            (count, str(names).replace("'", '"'), mask),
        )
        db.execute(
            "INSERT INTO standings (region_id, screen) SELECT id, iif(id % 3, 'ambiguous', 'passed') FROM regions"
        )
        for region_id in range(1, count + 1):
            vector = (looks[region_id % _LOOKS] + random.standard_normal(2 * _WIDTH, np.float32)).astype(
                "<f2"
            )
            db.execute(
                "INSERT INTO embeddings VALUES (?, ?, ?)",
                (region_id, workspace.settings.models.backbone, vector.tobytes()),
            )
        db.execute(
            "INSERT INTO annotators (id, name, source) VALUES (1, 'one', 'simulated'), (2, 'two', 'simulated')"
        )
        db.execute(
            """INSERT INTO votes (event_id, region_id, annotator_id, answer, wrong_outline, overrules, shown,
                   created_at)
               SELECT r.id || a.name, r.id, a.id, iif(r.id % 30, 'accept', 'reject'), 0, 0, '{}', 0
               FROM regions r, annotators a WHERE r.id % 10 = 0"""
        )
        db.execute(
            """INSERT INTO verdicts (region_id, outcome, class_name, direction, wrong_outline, source, last_vote)
               SELECT r.id, answer || 'ed', r.class_name, r.direction, 0, 'simulated', max(v.id)
               FROM votes v JOIN regions r ON r.id = region_id GROUP BY r.id"""
        )


def timed(label: str, action: Callable[[int], object], repeats: int) -> None:
    times = []
    for number in range(repeats):
        started = time.perf_counter()
        action(number)
        times.append(1000 * (time.perf_counter() - started))
    print(f"  {label}: median {np.median(times):,.0f} ms, p95 {np.percentile(times, 95):,.0f} ms", flush=True)


def measure(workspace: Workspace) -> None:
    started, gallery, actor = time.perf_counter(), load_gallery(workspace), Actor("benchmark", Role.ADMIN)
    print(f"  a gallery of {len(gallery.examples):,} loads in {time.perf_counter() - started:.1f} s")
    deal(workspace, gallery, actor, count=12)
    timed("next batch", lambda _: deal(workspace, gallery, actor, count=12), 20)
    timed(
        "vote",
        lambda at: cast(workspace, Vote(new_event_id(), 970 * at + 1, "benchmark", Answer.ACCEPT)),
        100,
    )
    timed(
        "neighbours", lambda at: gallery.nearest(gallery.examples[at].vector, k=5, class_name="building"), 100
    )
    timed("the gallery after a vote", lambda _: load_gallery(workspace, gallery), 3)
    timed("the Overview's figures", lambda _: status_of(workspace, gallery), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the checkout")
    parser.add_argument("--regions", type=int, nargs="+", default=[100_000, 1_000_000])
    given = parser.parse_args()
    for count in given.regions:
        shutil.rmtree(root := given.work / "large_project", ignore_errors=True)
        fill(workspace := Workspace.create(root), count)
        print(f"{count:,} regions")
        measure(workspace)


if __name__ == "__main__":
    main()
