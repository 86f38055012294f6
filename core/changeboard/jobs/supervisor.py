"""Start the worker with the app, start it again if it dies, and stop it with the app."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from changeboard.errors import ChangeboardError
from changeboard.jobs.failures import explain_failure
from changeboard.jobs.resident import Resident
from changeboard.project.service import Service
from changeboard.store import jobs

_RETRY_SECONDS, _NICER_BY, _LEAST_FREE_BYTES = 2, 10, 1_000_000
_STOPPED = "The worker stopped, perhaps out of memory. Start the job again."


class Supervisor(Service):
    @contextmanager
    def running(self, resident: Resident) -> Iterator[None]:
        stopping = threading.Event()
        watcher = threading.Thread(target=self._supervise, args=(stopping,), daemon=True)
        watcher.start()
        try:
            with resident.running():
                yield
        finally:
            stopping.set()
            watcher.join()

    def fault(self) -> str:
        """What keeps a served workspace from storing work; empty if nothing does."""
        try:
            if shutil.disk_usage(self._project.path).free < _LEAST_FREE_BYTES:
                return "The workspace's disk is full, so nothing can be saved. Free some space."
        except OSError as error:
            return explain_failure(error)
        return jobs.worker_fault(self._db)

    def _supervise(self, stopping: threading.Event) -> None:
        died = False
        while not stopping.wait(_RETRY_SECONDS * died):
            try:
                if died:  # running its job again could kill the next worker in the same way
                    jobs.fail_running(self._db, _STOPPED)
                if self._run_worker(stopping) != 0:
                    jobs.set_worker_fault(self._db, _STOPPED)
            except (ChangeboardError, OSError, sqlite3.Error) as error:
                jobs.set_worker_fault(self._db, explain_failure(error))
            died = True

    def _run_worker(self, stopping: threading.Event) -> int:
        """Until it ends or the app does; returns its exit code."""
        command = [sys.executable, "-P", "-m", "changeboard.jobs.worker", str(self._project.path)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as worker:

            def listen() -> None:
                for line in worker.stdout or ():
                    jobs.set_worker_fault(self._db, line.decode(errors="replace").strip())

            if sys.platform != "win32":  # pages and the resident process come first, also while it starts
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, worker.pid, os.nice(0) + _NICER_BY)
            listener = threading.Thread(target=listen, daemon=True)
            listener.start()
            while listener.is_alive() and not stopping.wait(_RETRY_SECONDS / 4):
                pass
            if stopping.is_set():
                worker.terminate()
            listener.join()
        return worker.returncode
