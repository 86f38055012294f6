"""audit and agreement."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from changeboard.cli.common import (
    JsonOption,
    NamesOption,
    OverwriteOption,
    WorkspaceOption,
    open_project,
    print_figures,
    print_json,
    say,
    warn,
)
from changeboard.errors import ChangeboardError

if TYPE_CHECKING:
    from changeboard.project.api import Project

commands = typer.Typer(no_args_is_help=True, help="Measure the machine's precision on a blind random sample.")
TargetOption = Annotated[float, typer.Option(min=0.5, max=0.999, help="The precision to show, such as 0.98.")]


@commands.command()
def plan(
    context: typer.Context,
    target: TargetOption = 0.95,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say how many reviews a target needs."""
    from changeboard.project.audits.results import AuditResults
    from changeboard.stats.bounds import reviews_needed
    from changeboard.stats.sampling import ALLOWANCES

    if as_json:
        print_json([{"wrong": wrong, "reviews": reviews_needed(target, wrong)} for wrong in ALLOWANCES])
    else:
        print_figures([AuditResults(open_project(context, workspace)).plan(target)])


@commands.command()
def start(
    context: typer.Context,
    name: str,
    target: TargetOption = 0.95,
    size: Annotated[
        int | None, typer.Option(min=1, help="Machine-accepted regions. Default: enough for two to be wrong.")
    ] = None,
    others: Annotated[
        int | None,
        typer.Option(min=1, help="Rejected, discarded and undecided ones, each. Default: a fifth."),
    ] = None,
    votes: Annotated[int, typer.Option(min=1, max=9, help="Blind votes on each region.")] = 1,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31, help="Default: a random one, which is recorded.")
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Take a snapshot of this name, and draw its sample."""
    from changeboard.project.audits.audits import Audits

    audits = Audits(open_project(context, workspace))
    audit = audits.start(name, target=target, size=size, others=others, votes=votes, seed=seed)
    say(f"{name} needs {audit.votes_needed:,} votes. In Review, choose Audit (blind).")


@commands.command("list")
def list_audits(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Show every audit, abandoned and failed ones too."""
    from changeboard.project.audits.results import AuditResults
    from changeboard.stats.findings import audit_table

    listed = AuditResults(open_project(context, workspace)).every()
    if as_json:
        print_json([audit.as_json() for audit in listed])
    else:
        print_figures([audit_table(listed)])


@commands.command()
def close(
    context: typer.Context, name: str, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Fix the result of an audit that has all its votes."""
    from changeboard.project.audits.audits import Audits

    audit = Audits(open_project(context, workspace)).close(name)
    if as_json:
        print_json(audit.as_json())
    else:
        for line in audit.statement:
            say(line)


@commands.command()
def abandon(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """End an audit without a result. It stays listed."""
    from changeboard.project.audits.audits import Audits

    say(f"{Audits(open_project(context, workspace)).abandon(name).name} is abandoned.")


@commands.command()
def report(
    context: typer.Context,
    name: str,
    file: Path,
    names: NamesOption = False,
    overwrite: OverwriteOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write a closed audit's result, method and votes as one HTML file."""
    from changeboard.project.audits.audits import Audits

    Audits(open_project(context, workspace)).report(name, file, names=names, overwrite=overwrite)
    say(f"Wrote {file}.")


def agreement(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(help="A table with the columns item, annotator and label.")
    ] = None,
    blind: Annotated[
        bool, typer.Option("--blind", help="The votes of audits, in place of the queue's.")
    ] = False,
    simulated: Annotated[
        bool, typer.Option("--simulated", help="Simulated votes, in place of people's.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Agreement in a table of ratings or, without one, among the workspace's people and with its machine."""
    if file is None:
        _print_agreement(open_project(context, workspace), blind=blind, simulated=simulated, as_json=as_json)
        return
    if blind or simulated:
        raise ChangeboardError(
            "--blind and --simulated choose among a workspace's votes. Leave them out for a file."
        )
    from changeboard.stats.between_people import AgreementReport
    from changeboard.stats.ratings import read_ratings

    ratings, notes = read_ratings(file)
    found = AgreementReport(
        ratings, "item" if all(rating.item == rating.cluster for rating in ratings) else "pair"
    )
    if as_json:
        print_json({**found.as_json(), "notes": notes})
        return
    for note in notes:
        warn(note)
    print_figures([found.headline(), found.kappa_matrix()])


def _print_agreement(project: "Project", *, blind: bool, simulated: bool, as_json: bool) -> None:
    from changeboard.project.audits.agreements import Agreements
    from changeboard.project.audits.results import AuditResults
    from changeboard.stats.with_machine import BIASED
    from changeboard.types.regions import Source

    agreements, results = Agreements(project), AuditResults(project)
    source = Source.SIMULATED if simulated else Source.HUMAN
    team, queued = agreements.team(source, blind=blind), agreements.machine(source)
    audit = next((found for found in results.every() if found.result and found.source is source), None)
    if as_json:
        latest = audit and {**audit.as_json(), **results.machine_agreement(audit).as_json()}
        print_json({**team.as_json(), "audit": latest, "queue_biased": queued.as_json()})
        return
    say(f"The {team.mode} votes of {'simulated annotators' if simulated else 'people'}")
    print_figures(team.tables())
    if audit:
        say(f"The machine, by the audit {audit.name}. {' '.join(audit.statement)}")
        print_figures(results.machine_agreement(audit).tables())
    if queued.cases:
        say(f"The machine, by queue votes. {BIASED}")
        print_figures(queued.tables())
