"""export."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from changeboard.cli.common import (
    JsonOption,
    NamesOption,
    OverwriteOption,
    WorkspaceOption,
    open_project,
    print_json,
    say,
    warn,
)
from changeboard.progress import showing_progress

commands = typer.Typer(no_args_is_help=True, help="Write results to files.")
SnapshotOption = Annotated[str | None, typer.Option(metavar="NAME", help="The project as an audit froze it.")]
PixelsOption = Annotated[bool, typer.Option("--pixels", help="Pixel coordinates, for pairs without a map's.")]
FileArgument = Annotated[Path, typer.Argument(help="The file to write.")]


class MaskStage(StrEnum):
    PROPOSED = "proposed"
    ACCEPTED = "accepted"


@commands.command()
def masks(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="The folder for the PNGs.")],
    class_name: Annotated[str, typer.Option("--class", metavar="NAME")] = "building",
    stage: Annotated[
        MaskStage | None,
        typer.Option(help="Every current region, or those that are accepted; all else is 0, decided or not."),
    ] = None,
    unknown: Annotated[
        int | None,
        typer.Option(
            min=1, max=254, metavar="VALUE", help="Write undecided pixels as this, tagged as nodata."
        ),
    ] = None,
    snapshot: SnapshotOption = None,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """One 0/255 PNG for every pair, named after it. It is refused while any pixel is undecided."""
    options = {"class_name": class_name, "stage": stage, "unknown": unknown}
    _export(context, workspace, out, False, overwrite=overwrite, snapshot=snapshot, **options)


@commands.command()
def rsrcc(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="The folder to write.")],
    snapshot: SnapshotOption = None,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """The questions and their images in RSRCC's layout, with their fields and a dataset card."""
    _export(context, workspace, out, as_json, overwrite=overwrite, snapshot=snapshot)


@commands.command(
    "geopackage", help="The accepted regions in their pairs' CRS, or in EPSG:4326 if those differ."
)
@commands.command("geojson", help="The accepted regions in longitude and latitude, with their areas.")
def outlines(
    context: typer.Context,
    out: FileArgument,
    pixels: PixelsOption = False,
    snapshot: SnapshotOption = None,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    _export(context, workspace, out, as_json, overwrite=overwrite, snapshot=snapshot, pixels=pixels)


@commands.command()
def coco(
    context: typer.Context,
    out: FileArgument,
    snapshot: SnapshotOption = None,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """The accepted regions as COCO instances."""
    _export(context, workspace, out, as_json, overwrite=overwrite, snapshot=snapshot)


@commands.command()
def votes(
    context: typer.Context,
    out: Annotated[Path, typer.Argument(help="A .csv or .parquet file.")],
    names: NamesOption = False,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """The vote log, with pseudonyms."""
    _export(context, workspace, out, as_json, overwrite=overwrite, names=names)


def _export(context: typer.Context, workspace: Path | None, out: Path, as_json: bool, **options: Any) -> None:
    from changeboard.project.datasets.exports import Exports

    kind = str(context.command.name)
    with showing_progress() as progress:
        report = Exports(open_project(context, workspace)).write(kind, out, progress=progress, **options)
    if as_json:
        print_json(asdict(report))
        return
    for note in report.notes:
        warn(note)
    say(f"Wrote {report.count:,} {report.unit} to {out}.")
