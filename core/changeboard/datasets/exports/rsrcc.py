"""Questions in the layout of the published RSRCC dataset, with their fields and a card beside them."""

import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from changeboard.datasets.exports.card import card
from changeboard.datasets.exports.targets import ExportReport, imported_files, left_out, refuse_leaks
from changeboard.datasets.questions.layout import FIELDS_FILE, as_text
from changeboard.datasets.questions.windows import window_id
from changeboard.errors import ChangeboardError
from changeboard.outputs import Kind, files_under, new_folder
from changeboard.progress import Progress, silent
from changeboard.project.datasets import making
from changeboard.project.datasets.contents import Contents
from changeboard.types.pairs import DATES, SPLITS, Pair
from changeboard.types.questions import Question

FORMAT = 1
_WINDOWS_A_FOLDER = 1000
_OWN_FILES = re.compile(
    r"README\.md|questions\.parquet|\w+/(metadata\.csv|images/\d+/\w{16}_(before|after)\.png)"
)
_COLUMNS = ("before_file_name", "after_file_name", "text")
_FIELDS = pa.schema(
    [
        *(
            (name, pa.string())
            for name in ("id", "split", "type", "question", "answer", "class", "direction", "place")
        ),
        *((name, pa.list_(pa.string())) for name in ("options", "cells")),
        *((name, pa.int64()) for name in ("row", "x", "y", "width", "height")),
        ("region_ids", pa.list_(pa.int64())),
        *((name, pa.string()) for name in ("pair", "basis", "writer", "review", *_COLUMNS)),
    ],
    metadata={"changeboard_format": str(FORMAT)},
)


def _is_earlier_export(folder: Path) -> bool:
    names = (path.relative_to(folder).as_posix() for path in files_under(folder))
    if foreign := next((name for name in names if not _OWN_FILES.fullmatch(name)), None):
        raise ChangeboardError(
            f"{folder} holds {foreign}, which is not an earlier export's. Choose another folder."
        )
    return b"changeboard_format" in pq.read_schema(folder / FIELDS_FILE).metadata


def export_rsrcc(
    contents: Contents, folder: Path, *, overwrite: bool, progress: Progress = silent
) -> ExportReport:
    refuse_leaks(contents)
    workspace, kind = contents.workspace, Kind("an earlier RSRCC export", _is_earlier_export)
    with new_folder(folder, kind, imported_files(workspace), overwrite=overwrite) as partial:
        asked = (
            making.of_snapshot(contents, progress) if contents.snapshot else making.make(workspace, progress)
        )
        if not asked:
            raise ChangeboardError(making.why_none(workspace))
        pair_of = {pair.id: pair for pair in contents.pairs}
        rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        written: dict[str, dict[str, list[str]]] = defaultdict(dict)
        # By window, so that each image is read once; within it by id, which says nothing of the answer.
        for done, question in enumerate(
            sorted(asked, key=lambda q: (q.pair_id, q.window.y, q.window.x, q.id))
        ):
            pair, split = pair_of[question.pair_id], question.split
            if (name := window_id(pair, question.window)) not in written[split]:
                progress("Writing images", done, len(asked))
                shelf = f"images/{len(written[split]) // _WINDOWS_A_FOLDER:03}"
                (partial / split / shelf).mkdir(parents=True, exist_ok=True)
                written[split][name] = [f"{shelf}/{name}_{date}.png" for date in DATES]
                for date, file_name in zip(DATES, written[split][name], strict=True):
                    image = workspace.image(pair, date).read(question.window)
                    Image.fromarray(image.pixels).save(partial / split / file_name, compress_level=3)
            rows[split].append(_row(question, pair, written[split][name], len(rows[split])))
        for split, found in rows.items():
            with (partial / split / "metadata.csv").open("w", encoding="utf-8", newline="") as stream:
                writer = csv.DictWriter(stream, _COLUMNS, extrasaction="ignore")
                writer.writeheader()
                writer.writerows(found)
        everything = [row for split in SPLITS for row in rows.get(split, ())]
        pq.write_table(pa.Table.from_pylist(everything, _FIELDS), partial / FIELDS_FILE)
        (partial / "README.md").write_text(card(contents, asked), encoding="utf-8")
    notes = left_out(contents)
    if empty := [split for split in SPLITS if split not in rows]:
        notes.append(
            f"There are no questions in {' or '.join(empty)}. To fill a split, import pairs with --split."
        )
    if not workspace.settings.dataset.imagery_licence:
        notes.append(
            "The card names no licence for the imagery. Before you publish, give it in the app's export form "
            "or as dataset.imagery_licence, and export again."
        )
    return ExportReport(len(asked), "questions", notes)


def _row(question: Question, pair: Pair, files: list[str], row: int) -> dict[str, Any]:
    text = as_text(question.text, question.options, question.answer)
    return {
        **vars(question),
        **vars(question.window),
        **dict(zip(_COLUMNS, (*files, text), strict=True)),
        "question": question.text,
        "class": question.class_name,
        "pair": pair.name,
        "row": row,
    }
