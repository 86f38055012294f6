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
    """Query one file. Left to itself, DuckDB takes a folder "id=7" for a column, and "maps [2018]" for a pattern."""
    query = f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false) WHERE {where}"
    return db.execute(query, [glob.escape(str(path)), *parameters])
