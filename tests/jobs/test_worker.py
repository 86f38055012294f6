import json
import subprocess
import sys

import pytest
from filelock import FileLock, Timeout

from changeboard.errors import ForbiddenError
from changeboard.jobs.worker import work_once
from changeboard.project.job_queue import JobQueue
from changeboard.project.runs import judging
from changeboard.project.runs.pipeline import Pipeline
from changeboard.store import jobs, pairs, regions
from changeboard.types.actors import Actor, Role
from changeboard.types.jobs import ExportJob, ImportJob, LearnJob, QuestionsJob, RefreshJob, RunJob
from changeboard.types.regions import State
from tests.support.building import add_region, configure, judge_by_gallery, state_of, teach, vote
from tests.support.forking import forked_server
from tests.support.plugins import use_cheap_models
from tests.support.serving import eventually, served


def worker_alive(workspace):
    try:
        with FileLock(workspace.root / "worker.lock", blocking=False):
            return False
    except Timeout:
        return True


def test_like_jobs_coalesce_and_a_failure_keeps_its_reason(workspace, project):
    use_cheap_models(project)
    for job in (RefreshJob(), RefreshJob(), LearnJob()):
        JobQueue(project).submit(job)
    assert [work_once(project) for _ in range(3)] == [True, True, False]
    learn, refresh = jobs.latest(workspace.db)
    assert (refresh.state, learn.state) == ("done", "failed")
    assert "Review more regions first" in learn.message


def stored(workspace, kind, /, **arguments):
    workspace.db.insert("jobs", kind=kind, arguments=json.dumps(arguments), state="queued", created_at=0)
    return jobs.latest(workspace.db)[0]


def test_jobs_are_read_as_release_1_queued_them(workspace):
    upload = {
        "folder": "a",
        "within": None,
        "dates": [],
        "split": None,
        "bands": "",
        "align": None,
        "metres": 0.5,
    }
    assert stored(workspace, "import", **upload, then_run=True).parse() == ImportJob(**upload, then_run=True)
    export = {"kind": "coco", "name": "a", "snapshot": None}
    assert stored(workspace, "export", **export).parse() == ExportJob(**export)
    assert stored(workspace, "questions").parse() == QuestionsJob()
    assert stored(workspace, "questions", reword="local").parse() == QuestionsJob(reword="local")


@pytest.mark.parametrize("kind", ["sweep", "export"])
def test_a_job_of_an_unknown_kind_or_shape_fails_and_runs_nothing(workspace, project, pair, kind):
    stored(workspace, kind)
    assert work_once(project)
    [job] = JobQueue(project).latest()
    assert job.state == "failed" and "Another version" in job.message
    assert regions.current(workspace.db) == [] and not pairs.get(workspace.db, pair.id).proposal_key


def test_a_job_is_running_only_while_there_is_a_worker(workspace, project):
    JobQueue(project).submit(RunJob())
    with FileLock(workspace.root / "worker.lock"):
        jobs.claim(workspace.db)
        assert JobQueue(project).latest()[0].state == "running"
    assert JobQueue(project).latest()[0].state == "queued"


def test_only_who_may_start_a_job_may_cancel_it(project):
    for job in (RunJob(), QuestionsJob()):
        JobQueue(project).submit(job)
    reviewer = JobQueue(project.acting_as(Actor("first", Role.REVIEWER)))
    questions, run = reviewer.latest()
    reviewer.cancel(questions)
    with pytest.raises(ForbiddenError):
        reviewer.cancel(run)
    assert [job.cancelled for job in reviewer.latest()] == [True, False]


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


def test_run_and_status_work_from_a_terminal_while_serving(workspace, pair, cli):
    with forked_server(use_cheap_models(workspace).root, worker=True):
        eventually(lambda: worker_alive(workspace))
        report, status = (
            json.loads(cli(name, "-w", workspace.root, "--json").out) for name in ("run", "status")
        )
    assert report["processed"] == status["processed_pairs"] == 1


def test_a_job_tells_its_time_left_and_stops_when_cancelled(workspace, project, monkeypatch):
    clock, seen = [1000.0], []
    monkeypatch.setattr(jobs.time, "time", lambda: clock[0])

    def run(self, progress):
        for done in range(10):
            progress("a pair", done, 10)
            seen.append((job := jobs.latest(workspace.db)[0]).seconds_left)
            clock[0] += 30
            if done == 2:
                jobs.cancel(workspace.db, job.id)

    monkeypatch.setattr(Pipeline, "run", run)
    jobs.enqueue(workspace.db, RunJob())
    work_once(project)
    assert seen == [None, 270, 240]
    assert jobs.latest(workspace.db)[0].message.startswith("Cancelled")


def test_a_long_rejudging_lets_other_jobs_in_and_reaches_every_region(workspace, project, pair, monkeypatch):
    monkeypatch.setattr(judging, "SLICE", 2)
    teach(workspace, pair)
    waiting = [add_region(workspace, pair, place) for place in range(50, 55)]
    judged = []
    jobs.enqueue(workspace.db, RefreshJob())
    while work_once(project):
        judged.append(sum(bool(regions.get(workspace.db, found).judged) for found in waiting))
        if len(judged) == 1:
            vote(workspace, add_region(workspace, pair, 60))
    assert judged == [2, 4, 5, 5]
    assert judge_by_gallery(workspace) == 0


def test_regions_that_await_another_backbone_do_not_keep_the_worker_busy(
    workspace, project, pair, monkeypatch
):
    monkeypatch.setattr(judging, "SLICE", 1)
    add_region(workspace, pair, 0)
    configure(workspace, '[models]\ndetail = "full"')
    jobs.enqueue(workspace.db, RefreshJob())
    assert [work_once(project) for _ in range(2)] == [True, False]


def test_the_worker_does_not_read_its_standard_input_and_keeps_a_backup(workspace):
    """On Windows, a thread that is blocked on it hangs the loading of native libraries."""
    jobs.enqueue(workspace.db, RefreshJob())
    command = [sys.executable, "-m", "changeboard.jobs.worker", workspace.root]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as worker:
        eventually(lambda: worker.poll() is not None or list(workspace.root.glob("backups/auto-*.db")))
        assert (worker.poll(), jobs.latest(workspace.db)[0].state) == (None, "done")
