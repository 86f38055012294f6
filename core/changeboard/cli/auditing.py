"""audit and agreement."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from changeboard.cli.common import (
    JsonOption,
    NamesOption,
    OverwriteOption,
    WorkspaceOption,
    open_workspace,
    print_figures,
    print_json,
    say,
    warn,
)
from changeboard.errors import ChangeboardError

if TYPE_CHECKING:
    from changeboard.store.database import Database
    from changeboard.types.audits import Audit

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
    from changeboard.project.audits.sampling import ALLOWANCES, planning_table
    from changeboard.stats.bounds import reviews_needed

    if as_json:
        print_json([{"wrong": wrong, "reviews": reviews_needed(target, wrong)} for wrong in ALLOWANCES])
    else:
        print_figures([planning_table(open_workspace(context, workspace), target)])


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
    from changeboard.project.audits import findings, sampling

    opened = open_workspace(context, workspace)
    audit = sampling.start(opened, name, sampling.Plan(target, size, others, votes, seed))
    say(f"{name} needs {findings.progress_of(opened.db, audit)[1]:,} votes. In Review, choose Audit (blind).")


@commands.command("list")
def list_audits(
    context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Show every audit, abandoned and failed ones too."""
    from changeboard.project.audits.report import audit_list
    from changeboard.store import audits

    db = open_workspace(context, workspace).db
    if as_json:
        print_json([_described(db, audit) for audit in audits.every(db)])
    else:
        print_figures([audit_list(db)])


@commands.command()
def close(
    context: typer.Context, name: str, workspace: WorkspaceOption = None, as_json: JsonOption = False
) -> None:
    """Fix the result of an audit that has all its votes."""
    from changeboard.project.audits import findings

    opened = open_workspace(context, workspace)
    described = _described(opened.db, findings.end(opened, name))
    if as_json:
        print_json(described)
    else:
        for line in described["statement"]:
            say(line)


@commands.command()
def abandon(context: typer.Context, name: str, workspace: WorkspaceOption = None) -> None:
    """End an audit without a result. It stays listed."""
    from changeboard.project.audits import findings

    say(f"{findings.end(open_workspace(context, workspace), name, abandon=True).name} is abandoned.")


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
    from changeboard.project.audits.findings import find_audit
    from changeboard.project.audits.report import write_report

    db = open_workspace(context, workspace).db
    write_report(db, find_audit(db, name), file, overwrite=overwrite, names=names)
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
        _of_workspace(
            open_workspace(context, workspace).db, blind=blind, simulated=simulated, as_json=as_json
        )
        return
    if blind or simulated:
        raise ChangeboardError(
            "--blind and --simulated choose among a workspace's votes. Leave them out for a file."
        )
    from changeboard.stats.between_people import Panel
    from changeboard.stats.ratings import ratings_in

    ratings, notes = ratings_in(file)
    panel = Panel(ratings, "item" if all(rating.item == rating.cluster for rating in ratings) else "pair")
    if as_json:
        print_json({**panel.as_json(), "notes": notes})
        return
    for note in notes:
        warn(note)
    print_figures([panel.headline(), panel.kappa_matrix()])


def _of_workspace(db: "Database", *, blind: bool, simulated: bool, as_json: bool) -> None:
    from changeboard.stats.between_people import TeamPanel
    from changeboard.stats.with_machine import BIASED, Comparison, audit_cases, queue_cases
    from changeboard.store import audits, people
    from changeboard.types.audits import CLOSED
    from changeboard.types.regions import Source

    source = Source.SIMULATED if simulated else Source.HUMAN
    panel = TeamPanel(db, people.opinions(db), source, "blind" if blind else "assisted")
    audit = next(
        (found for found in audits.every(db) if found.state == CLOSED and found.source is source), None
    )
    audited, queued = audit and Comparison(audit_cases(db, audit)), Comparison(queue_cases(db, source))
    if as_json:
        latest = {**_described(db, audit), **audited.as_json()} if audit and audited else None
        print_json({**panel.as_json(), "audit": latest, "queue_biased": queued.as_json()})
        return
    say(f"The {panel.mode} votes of {'simulated annotators' if simulated else 'people'}")
    print_figures(panel.tables())
    if audit and audited:
        say(f"The machine, by the audit {audit.name}. {' '.join(_described(db, audit)['statement'])}")
        print_figures(audited.tables())
    if queued.cases:
        say(f"The machine, by queue votes. {BIASED}")
        print_figures(queued.tables())


def _described(db: "Database", audit: "Audit") -> dict[str, Any]:
    from changeboard.project.audits import findings
    from changeboard.store import audits
    from changeboard.types.audits import CLOSED

    given, needed = findings.progress_of(db, audit)
    result = findings.result_of(audits.items(db, audit.id)) if audit.state == CLOSED else None
    return {
        **asdict(audit),
        "state": findings.status_of(db, audit),
        "votes": given,
        "votes_needed": needed,
        "result": result and asdict(result),
        "statement": result and findings.statement(audit, result),
    }
