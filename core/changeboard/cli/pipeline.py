"""run."""

from dataclasses import asdict
from typing import Annotated

import typer

from changeboard import project as services
from changeboard.cli.common import Commands, JsonOption, open_project, print_json, say, warn
from changeboard.progress import showing_progress

commands = Commands()


@commands.command()
def run(
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Count a language-model judge's requests, and send none.")
    ] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the pairs over this Ray cluster.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Find, screen and judge the changes. It skips what is done, so it also resumes."""

    pipeline = services.Pipeline(open_project())
    with showing_progress() as progress:
        report = pipeline.run(progress, estimate_only=estimate, ray=ray)
    if as_json:
        print_json(asdict(report))
    elif estimate:
        say(report.estimate or "The gallery judge sends no requests.")
    finish_run(report, quiet=as_json)


def finish_run(report: "services.RunReport", *, quiet: bool) -> None:
    if not quiet:
        warn(*report.problems)
        say(report.summary)
    if report.problems:
        raise typer.Exit(1)
