"""50 annotators give 10,000 votes on loopback, while `run` writes and the server is killed three times.

It passes if no acknowledged vote is lost or doubled, and no region is dealt to more people than its overlap.
"""

import argparse
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import requests
from PIL import Image

from changeboard.project.api import Project
from changeboard.project.pairs.service import Pairs
from changeboard.project.review.accounts import Accounts
from changeboard.project.review.voting import new_event_id
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, pairs, regions, summary
from changeboard.types.actors import Role
from changeboard.types.geometry import Box, Footprint
from changeboard.types.regions import Direction, Origin, Proposal, Stage, State

ANNOTATORS, VOTES_EACH, OVERLAP, KILLS = 50, 200, 3, 3
# More places than votes, since nobody can take a second place on one region.
REGIONS = ANNOTATORS * VOTES_EACH // OVERLAP + 300
COMMAND = [sys.executable, "-m", "changeboard"]
_PASSWORD = "only for this load test"
_RUN_PAIRS, _DEADLINE_SECONDS = 400, 1500


def prepare(work: Path) -> Workspace:
    """Regions to vote on, and apart from them many small pairs with class maps for `run` to work through."""
    project = Project.open(work / "workspace", create=True)
    project.configure(team={"votes": OVERLAP, "lease_minutes": 60}, segmenter={"kind": "class_maps"})
    workspace = project._workspace
    (workspace.root / "taxonomy.toml").write_text(
        '[[class]]\nname = "building"\n[[class]]\nname = "shed"\nmap_values = [1]\n', encoding="utf-8"
    )
    noise, db = np.random.default_rng(0), workspace.db
    empty = np.zeros((64, 64), dtype=np.uint8)
    shed = np.pad(np.ones((20, 20), dtype=np.uint8), 22)
    for number in range(_RUN_PAIRS):
        images = noise.integers(255, size=(2, 64, 64, 3), dtype=np.uint8)
        for part, pixels in zip(("A", "B", "A_map", "B_map"), (*images, empty, shed), strict=True):
            (work / "pairs" / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(work / "pairs" / part / f"{number:03}.png")
    Pairs(Project(workspace)).add(work / "pairs")
    # `run` would replace the regions of a pair that it reached, and it reaches these last.
    voted_on = pairs.scenes(db)[-_RUN_PAIRS // 4 :]
    scores = dict.fromkeys(("before", "after"), {"building": 0.5})  # noqa: RUF024
    screened = {"outcome": "ambiguous", "reason": "", "scores": scores}
    with db.transaction():
        for number in range(REGIONS):
            place, pair = divmod(number, len(voted_on))
            footprint = Footprint.filling(Box(place % 8 * 8, place // 8 * 8, 7, 7))
            made = regions.add(
                db, voted_on[pair], Proposal("building", Direction.APPEARED, footprint), Origin.MACHINE
            )
            evidence.record_screening(db, made, Stage("screen", "none", {}), State.AMBIGUOUS, screened)
    for number in range(ANNOTATORS):
        Accounts(Project(workspace)).add(
            f"load {number}", Role.ANNOTATOR if number else Role.ADMIN, _PASSWORD
        )
    return workspace


@dataclass
class Annotator:
    name: str
    url: str
    identity: str
    deadline: float
    session: requests.Session = field(default_factory=requests.Session)
    dealt: list[int] = field(default_factory=list)
    acknowledged: list[str] = field(default_factory=list)
    retries: int = 0

    def post(self, path: str, **content: Any) -> requests.Response:
        """Like the outbox, it sends the same thing again until it is answered."""
        while time.monotonic() < self.deadline:
            with suppress(requests.RequestException):
                reply = self.session.post(
                    f"{self.url}/api/{path}", timeout=120, allow_redirects=False, **content
                )
                if reply.ok:
                    return reply
            self.retries += 1
            time.sleep(1)
        raise TimeoutError(f"{self.name} got no answer to {path}")

    def work(self) -> None:
        while wanted := min(12, VOTES_EACH - len(self.acknowledged)):
            hand = self.post("queue", json={"class_name": "building", "count": wanted}).json()
            cards = hand["cards"]
            self.dealt += [card["id"] for card in cards]
            for start in range(0, len(cards), 4):
                events = [
                    {
                        "event_id": new_event_id(),
                        "region_id": card["id"],
                        "annotator": self.name,
                        "answer": random.choice(["accept"] * 9 + ["reject"]),
                    }
                    for card in cards[start : start + 4]
                ]
                results = self.post("votes", json={"workspace": self.identity, "events": events}).json()[
                    "results"
                ]
                self.acknowledged += [
                    e["event_id"] for e, result in zip(events, results, strict=True) if result["stored"]
                ]
            if not cards and not hand["held_by_colleagues"]:
                return
            time.sleep(0 if cards else 3)  # as the page does


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder outside the checkout")
    work = parser.parse_args().work / "team_load"
    shutil.rmtree(work, ignore_errors=True)
    workspace = prepare(work)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def serve() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*COMMAND, "serve", "-w", str(workspace.root), "--port", str(port)], stdout=subprocess.DEVNULL
        )

    started, identity = time.monotonic(), summary.identity(workspace.db)
    team = [
        Annotator(f"load {n}", f"http://127.0.0.1:{port}", identity, started + _DEADLINE_SECONDS)
        for n in range(ANNOTATORS)
    ]
    server, kills = serve(), 0
    run = subprocess.Popen(
        [*COMMAND, "run", "-w", str(workspace.root)],
        stderr=subprocess.DEVNULL,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
    )
    try:
        for annotator in team:
            annotator.post("sign-in", data={"name": annotator.name, "password": _PASSWORD})
        before = _processed(workspace)
        with ThreadPoolExecutor(ANNOTATORS) as pool:
            working = [pool.submit(annotator.work) for annotator in team]
            while not all(future.done() for future in working):
                time.sleep(0.05)
                if kills < KILLS and sum(len(a.acknowledged) for a in team) > (
                    kills + 1
                ) * ANNOTATORS * VOTES_EACH / (KILLS + 1):
                    server.send_signal(signal.SIGKILL)
                    server.wait()
                    server, kills = serve(), kills + 1
            for future in working:
                future.result()
        still_running = run.poll() is None
    finally:
        for process in (server, run):
            process.terminate()
            process.wait()
    print(f"{time.monotonic() - started:.0f} s and {kills} kills")
    print(f"Meanwhile `run` stored {_processed(workspace) - before} pairs; still running: {still_running}")
    report(workspace, team)


def report(workspace: Workspace, team: list[Annotator]) -> None:
    stored = workspace.db.rows("SELECT event_id, region_id, annotator_id FROM votes")
    acknowledged = {event_id for annotator in team for event_id in annotator.acknowledged}
    dealt = Counter(region_id for annotator in team for region_id in annotator.dealt)
    faults = {
        "lost": len(acknowledged - {row[0] for row in stored}),
        "doubled": len(stored) - len({(row[1], row[2]) for row in stored}),
        "dealt beyond the overlap": sum(count > OVERLAP for count in dealt.values()),
    }
    print(f"{len(acknowledged):,} votes acknowledged, {len(stored):,} stored; {faults}")
    print(f"{sum(annotator.retries for annotator in team):,} requests were sent again")
    sys.exit(any(faults.values()))


def _processed(workspace: Workspace) -> int:
    return sum(bool(pair.proposal_key) for pair in pairs.scenes(workspace.db))


if __name__ == "__main__":
    main()
