"""One evaluation, from a dataset folder to a stored report."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from changeboard.datasets.evaluation import answering
from changeboard.datasets.evaluation.items import EvaluationItem, read_items
from changeboard.datasets.evaluation.metrics import SCORED, UNREADABLE, WRONG, Outcome, figures
from changeboard.datasets.evaluation.replies import answer_in
from changeboard.datasets.evaluation.runs import Run
from changeboard.errors import ChangeboardError, ModelError
from changeboard.files import digest
from changeboard.models.language import WritingModel
from changeboard.progress import Progress, silent
from changeboard.project.workspace import Workspace
from changeboard.weights import identify

_FAILURES_KEPT = 2000


@dataclass(frozen=True)
class Evaluation:
    dataset: Path
    split: str = "test"
    predictions: Path | None = None
    model: str | None = None
    references: Path | None = None
    limit: int | None = None
    seed: int = 0
    cells: bool = False
    name: str | None = None


def evaluate(
    workspace: Workspace,
    trial: Evaluation,
    load_model: Callable[[str], WritingModel],
    load_bertscore: Callable[[], Callable[[str, list[str]], float]],
    progress: Progress = silent,
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    everything, notes = read_items(trial.dataset, trial.split)
    # A larger limit keeps the questions of a smaller one, so its replies are used again.
    items = random.Random(trial.seed).sample(everything, len(everything))[: trial.limit]
    references = answering.own_references(trial.references, everything) if trial.references else None
    source = trial.model or str(trial.predictions and trial.predictions.name)
    run = Run(workspace, trial.name or _default_name(trial))
    about = {
        "source": source,
        "file": trial.predictions and str(trial.predictions.resolve()),
        "dataset": str(trial.dataset.resolve()),
        "split": trial.split,
    }
    if (
        (earlier := run.report())
        and not overwrite
        and any(earlier.get(key) != value for key, value in about.items())
    ):
        raise ChangeboardError(f"The run {run.name} is of something else. Give a --name, or add --overwrite.")
    if trial.predictions:
        answers = answering.from_file(trial.predictions, everything)
    else:
        answers = answering.from_model(
            load_model(source), trial.dataset, items, run, progress, cells=trial.cells
        )
    outcomes = [_outcome(item, answers) for item in items]
    try:
        outcomes = _with_bertscore(outcomes, references, load_bertscore, progress)
    except ModelError as error:
        notes.append(f"Open answers are not scored. {error}")
    scorer, scored = (
        workspace.settings.dataset.bertscore_model,
        any(o.bertscore is not None for o in outcomes),
    )
    report = {
        "name": run.name,
        **about,
        "versions": sorted(answers.versions),
        "questions": len(items),
        "question_set": digest(sorted((item.question, item.files) for item in items))[:8],
        "bertscore_model": scorer,
        "bertscore_weights": identify(scorer, workspace.model_name(scorer)).label if scored else None,
        "references": trial.references.name if trial.references else "the dataset's",
        **figures(outcomes),
        "notes": [*notes, *answers.notes],
    }
    failed = [outcome for outcome in outcomes if outcome.kind in (WRONG, UNREADABLE)][:_FAILURES_KEPT]
    run.save(
        report, [{**asdict(found.item), "reply": found.reply, "outcome": found.kind} for found in failed]
    )
    return report


def _outcome(item: EvaluationItem, answers: answering.Answers) -> Outcome:
    reply, cells = answers.replies.get(item.id, (None, None))
    return Outcome(item, reply, None if reply is None else answer_in(reply, item), cells)


def _with_bertscore(
    outcomes: Sequence[Outcome],
    references: dict[str, list[str]] | None,
    load: Callable[[], Callable[[str, list[str]], float]],
    progress: Progress,
) -> list[Outcome]:
    scored = list(outcomes)
    wanted = [
        at
        for at, o in enumerate(outcomes)
        if o.kind == SCORED and (references is None or o.item.id in references)
    ]
    score = load() if wanted else None
    for done, at in enumerate(wanted):
        progress("Scoring open answers", done, len(wanted))
        item, said = outcomes[at].item, outcomes[at].read_as or ""
        if score:
            scored[at] = replace(
                outcomes[at], bertscore=score(said, references[item.id] if references else [item.answer])
            )
    return scored


def _default_name(trial: Evaluation) -> str:
    source = trial.predictions.stem if trial.predictions else Path(str(trial.model)).name
    return re.sub(r"[^\w.+-]+", "-", f"{source}-{trial.dataset.resolve().name}-{trial.split}").lstrip(".+-")[
        :80
    ]
