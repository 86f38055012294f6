"""The one reader for users' tables: CSV however it was saved, Excel and Parquet."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from changeboard.errors import NoHeaderError, TableError
from changeboard.textfiles import read_text

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_MOST_BYTES = 500_000_000

_Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The named columns as trimmed text. The header is the first row that has the required ones."""
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise TableError(
            f"{path} is not a file of up to {_MOST_BYTES // 10**6} MB. Name a CSV, xlsx or Parquet table."
        )
    tables = [lines[at:] for lines in _readings(path) if (at := _header_at(lines, required)) is not None]
    if len(tables) > 1:
        raise TableError(
            f"{path} has {len(tables)} sheets with these columns. Join them into one, or keep only one."
        )
    if not tables:
        raise NoHeaderError(
            f"{path} has no header row with the columns {', '.join(required)}. Add one, and save it as CSV or xlsx."
        )
    return list(_rows(path, tables[0], required, (*required, *optional)))


def _header_at(lines: _Lines, required: Sequence[str]) -> int | None:
    return next(
        (at for at, (_, cells) in enumerate(lines[:_HEADER_WITHIN]) if _is_header(cells, required)), None
    )


def _is_header(cells: list[str], required: Sequence[str]) -> bool:
    return set(required) <= set(map(_column_name, cells))


def _rows(path: Path, lines: _Lines, required: Sequence[str], wanted: Sequence[str]) -> Iterator[Row]:
    header: list[str] = []
    for line, cells in lines:
        # Joined files repeat their header, perhaps in another order.
        if _is_header(cells, required):
            header = list(map(_column_name, cells))
            if twice := next((name for name in wanted if header.count(name) > 1), None):
                raise TableError(f"{path} has two columns named {twice}. Rename or remove one.")
        elif any(cells[len(header) :]):
            raise TableError(
                f"{path}, line {line}, has more cells than the header. Quote any text that holds the separator."
            )
        elif any(cells):
            named = dict(zip(header, cells, strict=False))
            yield Row(line, {name: named.get(name, "") for name in wanted if name in header})


def _readings(path: Path) -> Iterator[_Lines]:
    """The file as each of its sheets, or as cut at each separator."""
    with path.open("rb") as stream:
        start = stream.read(4)
    if start == b"PK\x03\x04":
        yield from _sheets(path)
    elif start == b"PAR1":
        yield _parquet(path)
    else:
        text = read_text(path).rstrip("\x1a")
        for delimiter in _DELIMITERS:
            if delimiter in text:
                yield from _cut(path, text, delimiter)


def _cut(path: Path, text: str, delimiter: str) -> Iterator[_Lines]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines: _Lines = []
    try:
        for cells in reader:
            lines.append((reader.line_num, [_text(cell) for cell in cells]))
    except csv.Error as error:
        raise TableError(
            f"{path} has an unclosed quote after line {len(lines)}. Close or remove it."
        ) from error
    for (before, _), (_, cells) in pairwise(lines):
        # A stray quote swallows the rows after it, up to the next quote or the end.
        inner = [line for cell in cells for line in cell.split("\n")[1:]]
        if len(cells) > 1 and any(line.count(delimiter) >= len(cells) - 1 for line in inner):
            raise TableError(f"{path} has an unclosed quote on line {before + 1}. Close or remove it.")
    yield lines


def _sheets(path: Path) -> list[_Lines]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        return [
            [
                (line, [_text(cell) for cell in cells])
                for line, cells in enumerate(sheet.iter_rows(values_only=True), 1)
            ]
            for sheet in book.worksheets
        ]
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, ValueError, SyntaxError) as error:
        raise TableError(f"{path} is damaged or no Excel workbook. Save it again as xlsx or CSV.") from error


def _parquet(path: Path) -> _Lines:
    import duckdb

    from changeboard.parquet import connect, select

    try:
        with connect() as db:
            found = select(db, path, "COLUMNS(*)::VARCHAR")
            rows = [tuple(column[0] for column in found.description), *found.fetchall()]
    except duckdb.Error as error:
        raise TableError(f"{path} is a damaged Parquet file. Write it again.") from error
    return [(line, [_text(cell) for cell in cells]) for line, cells in enumerate(rows)]


def _text(cell: object) -> str:
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip().strip("\ufeff\u200b")


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", cell.casefold())
