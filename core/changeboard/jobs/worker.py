"""The worker process: takes jobs from the table, and keeps the models loaded between them."""

import logging
import os
import signal
import sqlite3
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from changeboard.errors import ChangeboardError, explained_fault
from changeboard.jobs.imports import import_job
from changeboard.landcover.checkmate.predictions import PredictionRequest
from changeboard.project.backup import keep_automatic
from changeboard.project.datasets import running
from changeboard.project.runs.tasks import Tasks
from changeboard.project.workspace import Workspace
from changeboard.store import jobs, votes
from changeboard.types.jobs import Job

_POLL_SECONDS, _PAUSE_SECONDS, _LONGEST_WAIT, _GRACE_SECONDS = 0.3, 1, 15, 2
_RETRY_SECONDS, _BACKUP_RETRY_SECONDS = 1, 60
_logger = logging.getLogger(__name__)
_Result = TypeVar("_Result")
Tell = Callable[[str], None]
"""Takes what holds the worker up, and an empty text once nothing does."""


def work_once(workspace: Workspace, tasks: Tasks, tell: Tell = lambda fault: None) -> bool:
    """Do the oldest queued job; whether there was one."""
    job = _retried(lambda: jobs.claim(workspace.db), tell)
    if job is None:
        return False
    try:
        workspace.reload()
        with _stoppable(workspace, job):
            message, failed = _perform(workspace, tasks, job), False
    except Exception as error:
        message, failed = _cause(error), True
    _retried(lambda: jobs.finish(workspace.db, job, message, failed=failed), tell)
    return True


def _retried(step: Callable[[], _Result], tell: Tell) -> _Result:
    """The worker's own steps wait out a full disk or a busy database."""
    while True:
        try:
            result = step()
        except (ChangeboardError, OSError, sqlite3.Error) as error:
            tell(_cause(error))
            time.sleep(_RETRY_SECONDS)
        else:
            tell("")
            return result


def _cause(error: Exception) -> str:
    if isinstance(error, ChangeboardError):
        return str(error)
    if isinstance(error, OSError | sqlite3.OperationalError):
        return explained_fault(error)
    _logger.error("The worker met an unexpected error", exc_info=error)
    return f"{type(error).__name__}: {error}. See the server's output."


def _perform(workspace: Workspace, tasks: Tasks, job: Job) -> str:
    def progress(message: str, done: int, total: int) -> None:
        if jobs.is_cancelled(workspace.db, job.id):
            raise ChangeboardError("Cancelled.")
        jobs.report(workspace.db, job.id, message, done, total)

    if job.kind == "refresh":
        tasks.refresh(progress)
        return ""
    if job.kind == "predict":
        tasks.predict(PredictionRequest(**job.arguments))
        return ""
    if job.kind == "import":
        return import_job(workspace, progress, **job.arguments)
    if job.kind == "questions":
        return running.make_questions(workspace, progress, **job.arguments)
    if job.kind == "export":
        report = running.export_for_download(workspace, progress, **job.arguments)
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
            with suppress(ChangeboardError, sqlite3.Error):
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


class _Heartbeat:
    """Writes the worker's fault, or an empty line, to the server every second, and exits once nobody reads it.

    Waiting for standard input to close would do, but on Windows a blocked read hangs the loading of native libraries.
    """

    def __init__(self) -> None:
        self._pipe, self._fault, self._lock = os.dup(1), "", threading.Lock()
        os.dup2(2, 1)  # what libraries print is not for the pipe
        threading.Thread(target=self._beat, daemon=True).start()

    def tell(self, fault: str) -> None:
        if fault != self._fault:
            self._fault = fault
            self._send()
            _logger.warning(f"Jobs are held up: {fault}" if fault else "Jobs are running again.")

    def _beat(self) -> None:
        while True:
            self._send()
            time.sleep(_RETRY_SECONDS)

    def _send(self) -> None:
        try:
            with self._lock:
                os.write(self._pipe, f"{' '.join(self._fault.split())}\n".encode(errors="replace"))
        except OSError:
            os._exit(0)


def main(root: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tell = _Heartbeat().tell
    # Each job reads the settings again, and fails by itself if they are invalid.
    workspace = _retried(lambda: Workspace(root, despite_settings=True), tell)
    with _retried(FileLock(workspace.root / "worker.lock").acquire, tell):
        _retried(lambda: jobs.requeue_interrupted(workspace.db), tell)
        tasks, back_up_from = Tasks(workspace), 0.0
        while True:
            _retried(lambda: _wait_for_a_pause(workspace), tell)
            work_once(workspace, tasks, tell)
            try:
                if time.monotonic() >= back_up_from:
                    keep_automatic(workspace)
            except Exception as error:
                back_up_from = time.monotonic() + _BACKUP_RETRY_SECONDS
                _logger.warning("No automatic backup was made: %s", _cause(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
