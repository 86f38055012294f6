"""How long work tells its caller, a terminal or the jobs table, where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all."""


def silent(message: str, done: int, total: int) -> None:
    """Report nothing."""
