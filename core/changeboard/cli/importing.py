"""import."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from changeboard.cli.common import (
    JsonOption,
    WorkspaceOption,
    open_or_create,
    print_json,
    print_table,
    say,
    showing_progress,
    warn,
)
from changeboard.ingest.pairing import Pairing

commands = typer.Typer()


@commands.command("import")
def import_(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A folder, a zip, a CSV or xlsx manifest, or a before image.")],
    after: Annotated[Path | None, typer.Argument(help="The after image, if PATH is an image.")] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="The split of these pairs, in place of their folder's.")
    ] = None,
    bands: Annotated[
        str, typer.Option(metavar="R,G,B", help="The bands to show, as in 3,2,1 or B08,B04,B03.")
    ] = "",
    pixel_size: Annotated[
        float | None,
        typer.Option(min=0.001, max=1e4, metavar="METRES", help="For images without coordinates."),
    ] = None,
    align: Annotated[
        bool | None,
        typer.Option(help="Correct a shift between the dates from 3 px, or none. Default: from 12 px."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the pairs, and import none.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add image pairs, making the workspace if need be. Files that cannot come in are named."""
    from changeboard.ingest.scanning import checked, scan, unzipped
    from changeboard.project.pairs.importing import import_pairs
    from changeboard.types.pairs import ImportOptions

    options, within = ImportOptions.of(bands, align, pixel_size), None
    with tempfile.TemporaryDirectory() as scratch:
        if path.suffix.lower() == ".zip" and path.is_file():
            path = within = unzipped(
                path, Path(scratch) if dry_run else open_or_create(context, workspace).imagery
            )
        pairing = scan(path, split, after=after, within=within)
        if dry_run:
            _list(checked(pairing, options), as_json)
            return
    with showing_progress() as progress:
        report = import_pairs(open_or_create(context, workspace), pairing, options, progress=progress)
    if as_json:
        print_json(asdict(report))
    else:
        for line in (*report.notes, *report.problems):
            warn(line)
        say(report.summary)
    if not report.added and not report.already_there:
        raise typer.Exit(1)


def _list(pairing: Pairing, as_json: bool) -> None:
    rows = [files.described() for files in pairing.pairs]
    if as_json:
        print_json({"pairs": rows, "problems": pairing.problems})
        return
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    for problem in pairing.problems:
        warn(problem)
