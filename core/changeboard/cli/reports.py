"""status and score."""

from dataclasses import asdict

import typer

from changeboard.cli.common import (
    ClassOption,
    JsonOption,
    SplitOption,
    WorkspaceOption,
    open_project,
    print_json,
    print_table,
    say,
    warn,
)

commands = typer.Typer()
_FIGURES = {
    "pixel_f1": "pixel F1",
    "true_regions": "true regions",
    "objects_found": "objects found",
    "found_alone": "found alone",
}


@commands.command()
def status(context: typer.Context, workspace: WorkspaceOption = None, as_json: JsonOption = False) -> None:
    """Show the pairs, regions, votes and jobs, and what to do next."""
    from changeboard.project.job_queue import JobQueue
    from changeboard.project.status import ADVICE, Status, missing_file_warnings
    from changeboard.types.regions import ACCEPTED, WAITING

    status = Status(project := open_project(context, workspace))
    found, missing, changed = status.report(), status.missing_files(), status.changed_files()
    warnings = status.warnings(found)
    active = [job for job in JobQueue(project).latest() if job.active and not job.quiet]
    if as_json:
        files = {"missing_files": missing, "changed_files": changed}
        print_json({**asdict(found), **files, "warnings": warnings, "jobs": list(map(asdict, active))})
        return
    say(
        f"Pairs: {found.pairs} ({found.processed_pairs} processed, "
        f"{found.held_out_pairs} held out, {found.synthetic_pairs} synthetic)"
    )
    votes = (f"{count} {source}" for source, count in found.votes.items() if count or source != "script")
    say(f"Votes: {', '.join(votes)}")
    rows = [
        (
            each.name,
            sum(each.states.values()),
            sum(each.states[state] for state in WAITING),
            sum(each.states[state] for state in ACCEPTED),
            f"needs {each.judge_needs}" if each.judge_needs else "at work",
        )
        for each in found.classes
    ]
    print_table(("class", "regions", "waiting", "accepted", "judge"), rows)
    for name, error in found.failed_pairs.items():
        warn(f"{name} failed: {error}")
    for line in (*changed.values(), *warnings, *missing_file_warnings(missing.values())):
        warn(line)
    for job in active:
        say(f"Job {job.kind}: {job.state} {job.message}")
    say(f"Next: {ADVICE[found.next_step]}")


@commands.command()
def score(
    context: typer.Context,
    split: SplitOption = None,
    class_name: ClassOption = "building",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hold the proposed and the accepted regions against the reference masks."""
    from changeboard.project.runs.scoring import Scoring

    scoring = Scoring(open_project(context, workspace))
    tallies = scoring.score(class_name, split)
    if taught := scoring.pairs_that_taught(class_name, split):
        warn(f"{taught} of these pairs taught the head in use, which flatters the figures.")
    figures = {stage: tally.figures() for stage, tally in tallies.items()}
    if as_json:
        print_json({"class": class_name, "split": split, **figures})
        return
    say(f"{class_name}: {tallies['proposed'].objects} objects in {tallies['proposed'].pairs} processed pairs")
    rows = [
        (
            stage,
            found["regions"],
            *("-" if found[name] is None else f"{found[name]:.3f}" for name in _FIGURES),
        )
        for stage, found in figures.items()
    ]
    print_table(("stage", "regions", *_FIGURES.values()), rows)
