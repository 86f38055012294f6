"""DuckDB, for what is analysed rather than changed."""

import glob
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory database that never fetches an extension."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def literal(path: Path) -> str:
    """DuckDB reads a path as a pattern, and a folder may be named "maps [2018]"."""
    return glob.escape(str(path))
