"""Run as a script: take a project through its commands, with seeded kills and full disks, and print what is left.

Each attempt is a fork of this process, which has imported everything and opened nothing.
"""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import sklearn.linear_model  # noqa: F401 (imported once, before the forks)

import changeboard.project.api  # noqa: F401
from changeboard.cli.main import main
from changeboard.project.workspace import Workspace
from changeboard.store.database import Database
from tests.support.building import vote
from tests.support.mapped import use_class_maps, without_encoders, write_pairs

COMMANDS = (
    ["import", "in"],
    ["run"],
    ["questions"],
    ["export", "rsrcc", "out", "--overwrite"],
    ["backup", "b.zip", "--overwrite"],
)
KILLS, FULL_DISKS = 4, 2
_WRITES = ("os.rename", "os.mkdir", "os.remove", "shutil.rmtree", "sql")


def forked(work):
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 99
    try:
        sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        work()
        code = 0
    except SystemExit as stopped:
        code = stopped.code
    finally:
        os._exit(code)


def attempt(command, kill_at=None, most_bytes=None):
    def work():
        writes, execute = itertools.count(), Database.execute

        def count(event, arguments):
            writing = event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
            if writing and next(writes) == kill_at:
                os.kill(os.getpid(), signal.SIGKILL)

        Database.execute = lambda *arguments: (sys.audit("sql"), execute(*arguments))[1]
        sys.addaudithook(count)
        if most_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        try:
            main(command)
        finally:
            if kill_at is most_bytes is None:
                Path("../writes").write_text(str(next(writes)))

    return forked(work)


def state():
    with closing(sqlite3.connect("workspace/changeboard.db")) as db:
        tables = (
            "PRAGMA integrity_check",
            "SELECT name, fingerprint FROM pairs",
            "SELECT key, state FROM region_view",
            "SELECT id FROM questions",
            "SELECT event_id FROM votes",
        )
        found = [sorted(db.execute(sql)) for sql in tables]
    exported = sorted((str(path), path.stat().st_size) for path in Path("out").rglob("*.*"))
    return [*found, exported, Path("b.zip").exists() and zipfile.ZipFile("b.zip").testzip()]


def accept_everything():
    workspace = Workspace(Path("workspace"))
    for region_id in range(1, 7):
        vote(workspace, region_id)


def reset(source, target):
    os.chdir(target.parent)
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    os.chdir(target)


if __name__ == "__main__":
    root, chance, results = Path(sys.argv[1]), random.Random(0), []
    without_encoders(setattr)
    (live := root / "live").mkdir()
    os.chdir(live)
    forked(lambda: (write_pairs(Path("in")), use_class_maps(Workspace.create(Path("workspace")))))
    for command in COMMANDS:
        if command == ["questions"]:
            forked(accept_everything)
        reset(live, root / "before")
        reset(root / "before", live)
        clean, expected, writes = attempt(command), state(), int((root / "writes").read_text())
        faults = [{"kill_at": at} for at in chance.sample(range(writes - 1), KILLS)]
        for fault in faults + [
            {"most_bytes": chance.randrange(2000, 40_000) * (1 + 2 * at)} for at in range(FULL_DISKS)
        ]:
            reset(root / "before", live)
            codes = [clean, attempt(command, **fault), attempt(command)]
            results.append({"command": command[0], **fault, "codes": codes, "same": state() == expected})
    print(json.dumps(results))
