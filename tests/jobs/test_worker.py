import json
import subprocess
import sys

import pytest
from filelock import FileLock, Timeout

from changeboard.jobs.worker import work_once
from changeboard.project.runs import judging
from changeboard.project.runs.tasks import Tasks
from changeboard.store import jobs, regions
from changeboard.types.jobs import (
    LearnJob,
    RefreshJob,
    RunJob,
)
from changeboard.types.regions import State
from tests.support.building import add_region, configure, state_of, teach, vote
from tests.support.serving import COMMAND, eventually, served


def worker_alive(workspace):
    try:
        with FileLock(workspace.root / "worker.lock", blocking=False):
            return False
    except Timeout:
        return True


def test_like_jobs_coalesce_and_a_failure_keeps_its_reason(workspace):
    for kind in ("refresh", "refresh", "learn"):
        jobs.enqueue(workspace.db, {"run": RunJob(), "learn": LearnJob(), "refresh": RefreshJob()}[kind])
    assert [work_once(workspace, Tasks(workspace)) for _ in range(3)] == [True, True, False]
    learn, refresh = jobs.latest(workspace.db)
    assert (refresh.state, learn.state) == ("done", "failed")
    assert "Review more regions first" in learn.message


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_the_worker_resumes_interrupted_jobs_and_stops_with_the_server(workspace, pair, stop):
    teach(workspace, pair)
    waiting = add_region(workspace, pair, 50)
    jobs.enqueue(workspace.db, RefreshJob())
    jobs.claim(workspace.db)
    with served(workspace.root) as server:
        eventually(lambda: state_of(workspace, waiting) is State.MACHINE_ACCEPTED)
        assert worker_alive(workspace)
        getattr(server, stop)()
        eventually(lambda: not worker_alive(workspace))


@pytest.mark.models
def test_run_and_status_work_from_a_terminal_while_serving(demo):
    configure(demo, "[regions]\nmin_area = 75")
    with served(demo.root):
        report, status = (
            json.loads(subprocess.check_output([*COMMAND, name, "-w", demo.root, "--json"]))
            for name in ("run", "status")
        )
    assert report["processed"] == status["processed_pairs"] == 4


def test_a_job_tells_its_time_left_and_stops_when_cancelled(workspace, monkeypatch):
    clock, seen = [1000.0], []
    monkeypatch.setattr(jobs.time, "time", lambda: clock[0])

    def run(self, progress):
        for done in range(10):
            progress("a pair", done, 10)
            seen.append((job := jobs.latest(workspace.db)[0]).seconds_left)
            clock[0] += 30
            if done == 2:
                jobs.cancel(workspace.db, job.id)

    monkeypatch.setattr(Tasks, "run", run)
    jobs.enqueue(workspace.db, RunJob())
    work_once(workspace, Tasks(workspace))
    assert seen == [None, 270, 240]
    assert jobs.latest(workspace.db)[0].message.startswith("Cancelled")


def test_a_long_rejudging_lets_other_jobs_in_and_reaches_every_region(workspace, pair, monkeypatch):
    monkeypatch.setattr(judging, "SLICE", 2)
    teach(workspace, pair)
    waiting = [add_region(workspace, pair, place) for place in range(50, 55)]
    tasks, judged = Tasks(workspace), []
    jobs.enqueue(workspace.db, RefreshJob())
    while work_once(workspace, tasks):
        judged.append(sum(bool(regions.get(workspace.db, found).judged) for found in waiting))
        if len(judged) == 1:
            vote(workspace, add_region(workspace, pair, 60))
    assert judged == [2, 4, 5, 5]
    assert judging.judge_by_gallery(workspace) == 0


def test_regions_that_await_another_backbone_do_not_keep_the_worker_busy(workspace, pair, monkeypatch):
    monkeypatch.setattr(judging, "SLICE", 1)
    add_region(workspace, pair, 0)
    configure(workspace, '[models]\ndetail = "full"')
    jobs.enqueue(workspace.db, RefreshJob())
    assert [work_once(workspace, Tasks(workspace)) for _ in range(2)] == [True, False]


def test_the_worker_does_not_read_its_standard_input_and_keeps_a_backup(workspace):
    """On Windows, a thread that is blocked on it hangs the loading of native libraries."""
    jobs.enqueue(workspace.db, RefreshJob())
    command = [sys.executable, "-m", "changeboard.jobs.worker", workspace.root]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as worker:
        eventually(lambda: worker.poll() is not None or list(workspace.root.glob("backups/auto-*.db")))
        assert (worker.poll(), jobs.latest(workspace.db)[0].state) == (None, "done")
