"""Start the worker with the app, start it again if it dies, and stop it with the app."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from changeboard.store import jobs
from changeboard.workspace import Workspace

_CHECK_SECONDS = 2


@contextmanager
def worker_running(workspace: Workspace) -> Iterator[None]:
    stopping = threading.Event()

    def start() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "changeboard.jobs.worker", str(workspace.root)]
        return subprocess.Popen(command, stdin=subprocess.PIPE)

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
