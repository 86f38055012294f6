"""Run as a script: a command that stops at the Nth audit event of a kind, by a signal or until its input closes."""

import itertools
import os
import signal
import subprocess
import sys

from changeboard.cli.main import main


def stopping_at(event, ending, nth, how, *command):
    """`ending` is that of the path that the event is about."""
    script = [sys.executable, "-m", "tests.support.killing", event, ending, nth, how, *command]
    return subprocess.Popen(list(map(str, script)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


if __name__ == "__main__":
    event, ending, nth, how, *command = sys.argv[1:]
    seen = itertools.count(1)

    def stop(name, arguments):
        writing = name != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if name == event and writing and str(arguments[0]).endswith(ending) and next(seen) == int(nth):
            if how != "wait":
                os.kill(os.getpid(), getattr(signal, how))
            print("waiting", flush=True)
            sys.stdin.read()

    sys.addaudithook(stop)
    main(command)
