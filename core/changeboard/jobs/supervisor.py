"""Start the worker with the app, start it again if it dies, and stop it with the app."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from changeboard.store import jobs
from changeboard.workspace import Workspace

_CHECK_SECONDS, _NICER_BY = 2, 10


@contextmanager
def worker_running(workspace: Workspace) -> Iterator[None]:
    stopping = threading.Event()

    def start() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "changeboard.jobs.worker", str(workspace.root)]
        worker = subprocess.Popen(command, stdin=subprocess.PIPE)
        if sys.platform != "win32":  # pages and key presses come first, also while it starts
            os.setpriority(os.PRIO_PROCESS, worker.pid, os.nice(0) + _NICER_BY)
        return worker

    def watch() -> None:
        while not stopping.is_set():
            with start() as worker:
                while not stopping.wait(_CHECK_SECONDS) and worker.poll() is None:
                    pass
                if stopping.is_set():
                    worker.terminate()
                else:
                    # Running the job again could kill the next worker in the same way.
                    jobs.fail_running(
                        workspace.db, "The worker stopped, perhaps out of memory. Start the job again."
                    )

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
