"""DuckDB, for what is analysed rather than changed."""

import glob
from collections.abc import Sequence
from pathlib import Path

import duckdb


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory database that never fetches an extension."""
    return duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})


def select(
    db: duckdb.DuckDBPyConnection,
    path: Path,
    columns: str,
    where: str = "true",
    parameters: Sequence[object] = (),
) -> duckdb.DuckDBPyConnection:
    """Query one file. Left to itself, DuckDB takes a folder named "id=7" for a column."""
    query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false) WHERE {where}"
    return db.execute(query, [literal(path), *parameters])


def literal(path: Path) -> str:
    """DuckDB reads a path as a pattern, and a folder may be named "maps [2018]"."""
    return glob.escape(str(path))
