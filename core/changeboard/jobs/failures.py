"""Why work failed, in one line for a page."""

import logging
import sqlite3

from changeboard.errors import ChangeboardError, Option, explained_fault


def explain_failure(error: Exception) -> str:
    if isinstance(error, ChangeboardError):
        return error.worded(Option.as_label)
    if isinstance(error, OSError | sqlite3.OperationalError):
        return explained_fault(error)
    logging.getLogger(__name__).error("Background work met an unexpected error", exc_info=error)
    return f"{type(error).__name__}: {error}. See the server's output."
