"""How long work tells its caller, a terminal, a notebook or the jobs table, where it is."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from rich import progress as bars
from rich.console import Console

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all."""


def silent(message: str, done: int, total: int) -> None:
    """Report nothing."""


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal or in a notebook; elsewhere a line for each new step. A step without a total is a notice."""
    console = Console(stderr=True)
    live = find_spec("ipywidgets") is not None if console.is_jupyter else console.is_terminal
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    bar = bars.Progress(
        *columns, console=console, transient=True, speed_estimate_period=600, disable=not live
    )
    task, last = bar.add_task("Starting", total=None), ""

    def report(message: str, done: int, total: int) -> None:
        nonlocal last
        if message != last and not (total and live):
            line = f"{message} ({done + 1} of {total})" if total else message
            print(printable(line), file=sys.stderr, flush=True)
        if total:
            bar.update(task, description=printable(message), completed=done, total=total)
        last = message

    with bar:
        yield report


def printable(text: str) -> str:
    """File and class names cannot send escape codes to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)
