"""The time from a drawn box to its outline while a run is at work, and the memory of the two processes. Linux only.

It serves DATA, a folder in LEVIR-CD's layout, and starts a run. On each pair that the run finishes, it does what
the Scenes page does: it has the pair prepared, and after a pause draws boxes around labelled buildings.
"""

import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import requests
from PIL import Image

from benchmarks.browser import served
from benchmarks.common import parser, row
from changeboard.imagery.components import components
from changeboard.project.api import Project
from changeboard.project.job_queue import JobQueue
from changeboard.project.pairs.service import Pairs
from changeboard.store import pairs
from changeboard.types.geometry import Box
from changeboard.types.jobs import RunJob
from changeboard.types.pairs import Pair
from changeboard.web.site import Site

_BOXES_A_PAIR = 4


def is_running(project: Project) -> bool:
    return any(job.active and job.kind == RunJob.label for job in JobQueue(project).latest())


def finished_pairs(project: Project) -> Iterator[Pair]:
    """Each time, the newest that was not given yet."""
    given = set()
    while is_running(project):
        if done := [p for p in pairs.scenes(project._workspace.db) if p.proposal_key and p.id not in given]:
            given.add(done[-1].id)
            yield done[-1]
        time.sleep(0.5)


def buildings(pair: Pair) -> list[Box]:
    label = np.asarray(Image.open(pair.before.parents[1] / "label" / pair.before.name).convert("L"))
    found = components(label > 0, min_area=200)
    return [part.box.padded(4) for part in found[:: len(found) // _BOXES_A_PAIR + 1]]


def post(url: str, path: str, **body: object) -> None:
    requests.post(f"{url}/api/edits/{path}", json=body).raise_for_status()


def seconds_to_outline(url: str, identity: str, pair: Pair, box: Box) -> float:
    started, claim = time.monotonic(), {"class_name": "building", "direction": "appeared"}
    corners = [(box.x, box.y), (box.right, box.bottom)]
    post(url, "box", workspace=identity, pair_id=pair.id, corners=corners, annotator="benchmark", **claim)
    post(url, "finish", pair_id=pair.id)
    while requests.get(f"{url}/api/scenes/{pair.id}").json()["fitting"]:
        time.sleep(0.1)
    return time.monotonic() - started


def peak_gb(root: Path) -> dict[str, float]:
    """Each process's greatest resident set, so their sum counts shared libraries twice."""
    peaks = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            command, status = (
                (process / "cmdline").read_text(errors="replace"),
                (process / "status").read_text(),
            )
        except OSError:
            continue
        if name := re.search(rf"changeboard\.jobs\.(\w+)\0{re.escape(str(root))}\0", command):
            peaks[name[1]] = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    return {**peaks, "together": sum(peaks.values())}


def main() -> None:
    described = parser(__doc__)
    described.add_argument("--boxes", type=int, default=20)
    described.add_argument(
        "--pause", type=float, default=5, help="seconds from opening a pair to its first box"
    )
    arguments = described.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    project = Project.open(tempfile.mkdtemp(dir=arguments.work), create=True)
    Pairs(project).add(arguments.data)
    JobQueue(project).submit(RunJob())
    identity, times = Site(project).identity, list[float]()
    with served(project.path) as url:
        for pair in finished_pairs(project):
            post(url, "prepare", pair_id=pair.id)
            time.sleep(arguments.pause)
            measured = [seconds_to_outline(url, identity, pair, box) for box in buildings(pair)]
            if is_running(project):
                times += measured
                print(pair.name, *(f"{seconds:.2f}" for seconds in measured), flush=True)
            if len(times) > arguments.boxes:
                break
        row("peak memory, GB", peak_gb(project.path))
    if len(times) < 2:
        raise SystemExit("The run ended before two boxes were drawn. Give a folder with more pairs.")
    row("the first box, with models to load, s", {"time": times[0]})
    row(f"{len(times) - 1} later boxes, s", {"median": float(np.median(times[1:])), "worst": max(times[1:])})


if __name__ == "__main__":
    main()
