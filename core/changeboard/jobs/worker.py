"""The worker process: takes jobs from the table, and keeps the models loaded between them."""

import logging
import os
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from changeboard.checkmate.predictions import Inquiry
from changeboard.errors import ChangeboardError, explained_fault
from changeboard.jobs import datasets
from changeboard.jobs.imports import import_job
from changeboard.jobs.tasks import Tasks
from changeboard.store import jobs, votes
from changeboard.store.jobs import Job
from changeboard.workspace import Workspace

_POLL_SECONDS, _PAUSE_SECONDS, _LONGEST_WAIT, _GRACE_SECONDS = 0.3, 1, 15, 2
_logger = logging.getLogger(__name__)


def work_once(workspace: Workspace, tasks: Tasks) -> bool:
    """Do the oldest queued job; whether there was one."""
    job = jobs.claim(workspace.db)
    if job is None:
        return False
    try:
        workspace.reload()
        with _stoppable(workspace, job):
            jobs.finish(workspace.db, job, _perform(workspace, tasks, job))
    except ChangeboardError as error:
        jobs.finish(workspace.db, job, str(error), failed=True)
    except (OSError, sqlite3.OperationalError) as error:
        jobs.finish(workspace.db, job, explained_fault(error), failed=True)
    except Exception as error:
        _logger.exception("The %s job failed", job.kind)
        jobs.finish(
            workspace.db, job, f"{type(error).__name__}: {error}. See the server's output.", failed=True
        )
    return True


def _perform(workspace: Workspace, tasks: Tasks, job: Job) -> str:
    def progress(message: str, done: int, total: int) -> None:
        if jobs.is_cancelled(workspace.db, job.id):
            raise ChangeboardError("Cancelled.")
        jobs.report(workspace.db, job.id, message, done, total)

    if job.kind == "refresh":
        tasks.refresh(progress)
        return ""
    if job.kind == "predict":
        tasks.predict(Inquiry(**job.arguments))
        return ""
    if job.kind == "import":
        return import_job(workspace, progress, **job.arguments)
    if job.kind == "questions":
        return datasets.make_questions(workspace, progress, **job.arguments)
    if job.kind == "export":
        report = datasets.export_for_download(workspace, progress, **job.arguments)
        return " ".join([f"Wrote {report.count:,} {report.unit}.", *report.notes])
    lessons = tasks.learn(progress) if job.kind == "learn" else []
    ran = tasks.run(progress)
    return "\n".join([*(lesson.summary for lesson in lessons), ran.summary, *ran.problems[:5]])


@contextmanager
def _stoppable(workspace: Workspace, job: Job) -> Iterator[None]:
    """A model cannot be interrupted, so a cancelled job that does not stop ends the process; another is started."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_GRACE_SECONDS):
            if jobs.is_cancelled(workspace.db, job.id) and not finished.wait(_GRACE_SECONDS):
                os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _wait_for_a_pause(workspace: Workspace) -> None:
    """Every vote asks for a refit. While they come thick and fast, the processor is left to the browser."""
    started = time.monotonic()
    time.sleep(_POLL_SECONDS)
    while votes.cast_within(workspace.db, _PAUSE_SECONDS) and time.monotonic() - started < _LONGEST_WAIT:
        time.sleep(_POLL_SECONDS)


def _exit_with_server() -> None:
    # The server holds our standard input open, so it closes even when the server is killed.
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def main(root: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_server, daemon=True).start()
    workspace = Workspace(root)
    with FileLock(workspace.root / "worker.lock"):
        jobs.requeue_interrupted(workspace.db)
        tasks = Tasks(workspace)
        while True:
            _wait_for_a_pause(workspace)
            work_once(workspace, tasks)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
