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
from changeboard.datasets.evaluation.runs import EvaluationRun
from changeboard.errors import ChangeboardError, ModelError
from changeboard.files import digest
from changeboard.models.language import WritingModel
from changeboard.progress import Progress, silent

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
    evaluation: Evaluation,
    runs: Path,
    load_model: Callable[[str], WritingModel],
    load_bertscore: Callable[[], Callable[[str, list[str]], float]],
    bertscore_model: str,
    bertscore_weights: Callable[[], str],
    progress: Progress = silent,
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score the predictions or the model, keep the run in a folder under `runs`, and return its report.

    Models are loaded only if they are needed. Replies that the folder holds already are not asked for again.
    """
    everything, notes = read_items(evaluation.dataset, evaluation.split)
    # A larger limit keeps the questions of a smaller one, so its replies are used again.
    items = random.Random(evaluation.seed).sample(everything, len(everything))[: evaluation.limit]
    references = (
        answering.own_references(evaluation.references, everything) if evaluation.references else None
    )
    source = evaluation.model or str(evaluation.predictions and evaluation.predictions.name)
    run = EvaluationRun(runs, evaluation.name or _default_name(evaluation))
    about = {
        "source": source,
        "file": evaluation.predictions and str(evaluation.predictions.resolve()),
        "dataset": str(evaluation.dataset.resolve()),
        "split": evaluation.split,
    }
    if (
        (earlier := run.report())
        and not overwrite
        and any(earlier.get(key) != value for key, value in about.items())
    ):
        raise ChangeboardError(f"The run {run.name} is of something else. Give a --name, or add --overwrite.")
    if evaluation.predictions:
        answers = answering.from_file(evaluation.predictions, everything)
    else:
        answers = answering.from_model(
            load_model(source), evaluation.dataset, items, run, progress, cells=evaluation.cells
        )
    outcomes = [_outcome(item, answers) for item in items]
    try:
        outcomes = _with_bertscore(outcomes, references, load_bertscore, progress)
    except ModelError as error:
        notes.append(f"Open answers are not scored. {error}")
    scored = any(outcome.bertscore is not None for outcome in outcomes)
    report = {
        "name": run.name,
        **about,
        "versions": sorted(answers.versions),
        "questions": len(items),
        "question_set": digest(sorted((item.question, item.files) for item in items))[:8],
        "bertscore_model": bertscore_model,
        "bertscore_weights": bertscore_weights() if scored else None,
        "references": evaluation.references.name if evaluation.references else "the dataset's",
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
    if not wanted:
        return scored
    score = load()
    for done, at in enumerate(wanted):
        progress("Scoring open answers", done, len(wanted))
        item, said = outcomes[at].item, outcomes[at].read_as or ""
        value = score(said, references[item.id] if references else [item.answer])
        scored[at] = replace(outcomes[at], bertscore=value)
    return scored


def _default_name(evaluation: Evaluation) -> str:
    source = evaluation.predictions.stem if evaluation.predictions else Path(str(evaluation.model)).name
    name = re.sub(r"[^\w.+-]+", "-", f"{source}-{evaluation.dataset.resolve().name}-{evaluation.split}")
    return name.lstrip(".+-")[:80]
