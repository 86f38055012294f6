"""Where a workspace stands, and what to do next."""

from collections import Counter
from dataclasses import dataclass

from changeboard.judge.gallery import Gallery
from changeboard.judge.readiness import shortfall
from changeboard.project.gallery.teaching import teaching
from changeboard.project.workspace import Workspace, changed_error
from changeboard.store import heads, pairs, summary
from changeboard.types.regions import ACCEPTED, WAITING, State

_VERDICTS_WORTH_LEARNING = 50


@dataclass(frozen=True)
class ClassStatus:
    name: str
    states: dict[str, int]
    accepted_examples: int
    rejected_examples: int
    judge_needs: str | None
    learned_from: str | None


@dataclass(frozen=True)
class Status:
    pairs: int
    processed_pairs: int
    synthetic_pairs: int
    held_out_pairs: int
    held_out_lifted: bool
    failed_pairs: dict[str, str]
    regions: int
    states: dict[str, int]
    funnel: dict[str, int]
    votes: dict[str, int]
    classes: list[ClassStatus]
    next_step: str
    """`import`, `run`, `review`, `learn` or `export`."""


ADVICE = {
    "import": "Import image pairs on the Project page, or with `changeboard import PATH`.",
    "run": "Find the changes, with Run in the app or `changeboard run`.",
    "review": "Review the regions that wait for a person. Each verdict teaches the judge.",
    "learn": "There are enough verdicts to improve the proposals, with Learn in the app or `changeboard learn`.",
    "export": "Nothing waits. Make questions and export them, on the Dataset page or with `changeboard export`.",
}


def status_of(workspace: Workspace, gallery: Gallery) -> Status:
    scenes, buckets = pairs.progress(workspace.db), summary.buckets(workspace.db)
    states = summary.state_counts(workspace.db)
    names = dict.fromkeys([*workspace.taxonomy.target_names, *(bucket.class_name for bucket in buckets)])
    classes = [_class_status(workspace, gallery, name, buckets) for name in names]
    screened = [b for b in buckets if b.state in ACCEPTED or b.screen in WAITING]
    taught = teaching(workspace)

    if not scenes:
        next_step = "import"
    elif states[State.PROPOSED] or any(not pair["proposal_key"] and not pair["error"] for pair in scenes):
        next_step = "run"
    elif any(_worth_learning(workspace, found) for found in classes):
        next_step = "learn"
    else:
        next_step = "review" if any(states[state] for state in WAITING) else "export"
    return Status(
        pairs=len(scenes),
        processed_pairs=sum(bool(pair["proposal_key"]) for pair in scenes),
        synthetic_pairs=sum(pair["synthetic"] for pair in scenes),
        held_out_pairs=sum(pair["id"] in taught.held_out for pair in scenes),
        held_out_lifted=taught.lifted,
        failed_pairs={pair["name"]: pair["error"] for pair in scenes if pair["error"]},
        regions=states.total(),
        states={state.value: states[state] for state in State},
        funnel={
            "pairs": len(scenes),
            "proposed": states.total(),
            "through_screen": sum(bucket.count for bucket in screened),
            "not_rejected": sum(b.count for b in screened if b.state in (*ACCEPTED, *WAITING, State.UNSURE)),
            "accepted": sum(states[state] for state in ACCEPTED),
        },
        votes=summary.vote_counts(workspace.db),
        classes=classes,
        next_step=next_step,
    )


def _class_status(
    workspace: Workspace, gallery: Gallery, name: str, buckets: list[summary.Bucket]
) -> ClassStatus:
    states: Counter[State] = Counter()
    for bucket in buckets:
        if bucket.class_name == name:
            states[bucket.state] += bucket.count
    judge = workspace.settings.judge
    head = heads.in_use(workspace.db, workspace.settings.models.features).get(name)
    return ClassStatus(
        name=name,
        states={state.value: states[state] for state in State},
        accepted_examples=gallery.count(name, accepted=True),
        rejected_examples=gallery.count(name, accepted=False),
        judge_needs=shortfall(gallery, name, judge.min_examples) if judge.kind == "gallery" else None,
        learned_from=head.taught_by if head else None,
    )


def _worth_learning(workspace: Workspace, found: ClassStatus) -> bool:
    """The class has many verdicts, and twice as many as when `learn` last tried it."""
    tried = [head.report["verdicts"] for head in heads.history(workspace.db) if head.class_name == found.name]
    verdicts = found.accepted_examples + found.rejected_examples
    return not found.judge_needs and verdicts >= max(
        [_VERDICTS_WORTH_LEARNING, *(2 * count for count in tried)]
    )


def warnings_of(workspace: Workspace, status: Status) -> list[str]:
    """What would surprise later, each with its remedy."""
    found = [
        f"{each.name} is no longer a class, and has {count:,} regions. If it was renamed, "
        f'give the class of the new name `formerly = "{each.name}"` in the taxonomy.'
        for each in status.classes
        if each.name not in workspace.taxonomy.names and (count := sum(each.states.values()))
    ]
    if status.pairs and status.held_out_pairs == status.pairs:
        found.append(
            "Every pair is held out, so no verdict teaches. Import train pairs, or set gallery.teach_from_held_out."
        )
    return found


def changed_files(workspace: Workspace) -> dict[str, str]:
    """For each pair with an image other than the one that was imported, what to do."""
    return {pair.name: str(changed_error(pair)) for pair in workspace.changed(pairs.scenes(workspace.db))}


def missing_files(workspace: Workspace) -> dict[str, str]:
    """For each pair that has lost a file, one such file."""
    return {pair.name: str(lost[0]) for pair in pairs.scenes(workspace.db) if (lost := pair.missing)}
