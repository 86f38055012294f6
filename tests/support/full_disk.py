"""A disk that fills up under a running server, on Linux."""

import os
import resource
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from changeboard.resources import DATA
from changeboard.store import jobs
from changeboard.types.jobs import QuestionsJob


def workers_of(server):
    tasks = Path(f"/proc/{server.pid}/task").glob("*/children")
    return [int(pid) for task in tasks for pid in task.read_text().split()]


def health(server):
    try:
        return urllib.request.urlopen(f"{server.url}/_stcore/health").status
    except urllib.error.HTTPError as error:
        return error.code


def limit_files(server, most_bytes):
    for pid in (server.pid, *workers_of(server)):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))


@contextmanager
def full_during_a_job(workspace, server, then=lambda: None):
    """The job waits for its grammar, which is a pipe, until no file can grow and `then` is done."""
    grammar = workspace.root / "grammars" / "changes.toml"
    grammar.parent.mkdir()
    os.mkfifo(grammar)
    jobs.enqueue(workspace.db, QuestionsJob())
    with grammar.open("wb", buffering=0) as pipe:
        limit_files(server, 1)
        pipe.write((DATA / "grammars" / "changes.toml").read_bytes())
        then()
    grammar.unlink()
    yield
    limit_files(server, resource.RLIM_INFINITY)
