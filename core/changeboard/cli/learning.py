"""simulate and learn."""

from dataclasses import asdict
from typing import Annotated

import typer

from changeboard.cli.common import (
    ClassOption,
    JsonOption,
    SplitOption,
    WorkspaceOption,
    open_workspace,
    print_json,
    say,
    showing_progress,
)
from changeboard.cli.pipeline import finish_run
from changeboard.errors import ChangeboardError
from changeboard.progress import silent

commands = typer.Typer()


@commands.command()
def simulate(
    context: typer.Context,
    verdicts: Annotated[int, typer.Option(min=0, help="How many to give.")],
    split: SplitOption = None,
    class_name: ClassOption = "building",
    error_rate: Annotated[
        float, typer.Option(min=0, max=1, help="The share of answers that are turned wrong.")
    ] = 0.0,
    seed: int = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer the review queue from reference masks. The votes are marked as simulated."""
    from changeboard.project.review import simulation
    from changeboard.project.runs.tasks import Tasks
    from changeboard.types.votes import Answer

    opened = open_workspace(context, workspace)
    with showing_progress() as progress:
        given = simulation.simulate(
            opened,
            class_name=class_name,
            split=split,
            verdicts=verdicts,
            rejudge=lambda: Tasks(opened).refresh(silent),
            error_rate=error_rate,
            seed=seed,
            progress=progress,
        )
    if verdicts and not given:
        raise ChangeboardError(
            f"No {class_name} region of these pairs awaits a verdict. Run `changeboard run` first."
        )
    if as_json:
        print_json(
            {"verdicts": given.total(), "accepted": given[Answer.ACCEPT], "rejected": given[Answer.REJECT]}
        )
    else:
        ran_out = " The queue ran out." if given.total() < verdicts else ""
        say(f"Simulated verdicts: {given[Answer.ACCEPT]} accepted, {given[Answer.REJECT]} rejected.{ran_out}")


@commands.command()
def learn(
    context: typer.Context,
    from_masks: Annotated[
        bool, typer.Option("--from-masks", help="Learn from the reference masks of the pairs that teach.")
    ] = False,
    class_name: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="Only this class. For masks, building by default."),
    ] = None,
    rollback: Annotated[
        bool, typer.Option("--rollback", help="Drop the newest head, and propose as before it.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a light head to the verdicts, keep it if it is no worse on held-back ones, and propose again."""
    from changeboard.project.runs.learning import learn as fit
    from changeboard.project.runs.learning import roll_back
    from changeboard.project.runs.tasks import Tasks

    if rollback and from_masks:
        raise ChangeboardError("--rollback and --from-masks do not go together. Give one of them.")
    opened = open_workspace(context, workspace)
    tasks = Tasks(opened)
    with showing_progress() as progress:
        if rollback:
            lessons, notes = (
                [],
                [f"Rolled back the newest head of {roll_back(opened, class_name, progress)}."],
            )
        else:
            lessons = fit(opened, tasks.toolkit, progress, class_name=class_name, from_masks=from_masks)
            notes = [lesson.summary for lesson in lessons]
        for note in notes if not as_json else []:
            say(note)
        report = tasks.run(progress)
    if as_json:
        print_json({"lessons": [asdict(lesson) for lesson in lessons], "run": asdict(report)})
    finish_run(report, quiet=as_json)
