"""The whole run: segment, propose, screen and judge every pair, skipping what is done."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from changeboard.detect.cluster import spread
from changeboard.detect.proposing import propose_all
from changeboard.errors import ImageryError
from changeboard.files import digest, file_digest, replacing, sweep
from changeboard.imagery.crops import is_whole_png
from changeboard.judge.language_judge import LanguageJudge, Usage
from changeboard.models.gemini import TOKENS_AN_IMAGE, Gemini
from changeboard.models.language import ScoringModel
from changeboard.models.memory import OutOfMemoryError, within_memory
from changeboard.progress import Progress, silent
from changeboard.project.gallery.loading import load_gallery
from changeboard.project.pairs.splits import fix_splits
from changeboard.project.runs.describing import Description, describe
from changeboard.project.runs.drawn import fit_boxes
from changeboard.project.runs.errands import Findings
from changeboard.project.runs.judging import Docket, Rejudging
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.store import evidence, heads, lineage, pairs, regions
from changeboard.types.pairs import DATES, Pair
from changeboard.types.regions import Proposal, Stage

_TEXT_TOKENS = 250
_WORDS_AND_LOOKS = {"colour", "noun", "plural", "built", "width"}


@dataclass
class RunReport:
    processed: int = 0
    skipped: int = 0
    problems: list[str] = field(default_factory=list)
    estimate: str | None = None
    usage: Usage | None = None

    @property
    def summary(self) -> str:
        failed = f", {len(self.problems)} failed" if self.problems else ""
        text = f"Pairs: {self.processed} processed, {self.skipped} done already{failed}."
        if usage := self.usage:
            text += (
                f" Judge: {usage.requests} requests, {usage.cached} from the cache,"
                f" {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out."
            )
            if usage.unanswered:
                text += f" {usage.unanswered} got no answer ({usage.last_failure}); the next run asks again."
        return text


def run(
    workspace: Workspace,
    toolkit: Models,
    progress: Progress = silent,
    *,
    estimate_only: bool = False,
    only: Sequence[Pair] | None = None,
    ray_address: str | None = None,
) -> RunReport:
    """With `estimate_only`, a language model's work is counted and not begun."""
    # Made first, so that a missing key shows before the slow part.
    model = _scoring_model(workspace, toolkit)
    with workspace.pipeline_lock(lambda: progress("Waiting for another run to finish", 0, 0)):
        sweep(workspace.root)
        fix_splits(workspace, progress)
        chosen = pairs.every(workspace.db) if only is None else only
        rejudging = Rejudging(workspace)
        report = _run_pairs(workspace, toolkit, chosen, progress, ray_address, rejudging)
        if model is None:
            rejudging.everything(progress)
            return report
        judge = LanguageJudge(workspace, model)
        docket = Docket(workspace, judge, load_gallery(workspace), judge.instructions)
        due = docket.awaiting()
        trials = docket.trials(regions.with_ids(workspace.db, due))
        report.estimate = _estimate(workspace, *judge.estimate([trial for _, trial in trials]))
        if not estimate_only:
            progress(report.estimate, 0, 0)
            docket.hear(due, progress, batch=model.concurrency)
            report.usage = judge.usage
    return report


def _scoring_model(workspace: Workspace, toolkit: Models) -> ScoringModel | None:
    kind = workspace.settings.judge.kind
    if kind == "gemini":
        return Gemini(workspace.settings.gemini)
    return toolkit.local_model if kind == "local" else None


def _estimate(workspace: Workspace, requests: int, images: int) -> str:
    text = f"The judge has {requests:,} requests to make, with {images:,} images."
    if workspace.settings.judge.kind == "gemini" and requests:
        least, most = (images * tokens + requests * _TEXT_TOKENS for tokens in TOKENS_AN_IMAGE)
        cap = workspace.settings.gemini.max_requests
        text += f" That is about {least:,} to {most:,} input tokens; the cap is {cap:,} requests."
    return text


def _run_pairs(
    workspace: Workspace,
    toolkit: Models,
    chosen: Sequence[Pair],
    progress: Progress,
    ray_address: str | None,
    rejudging: Rejudging,
) -> RunReport:
    """Each pair is stored as it finishes, so review can begin at once and an interrupted run resumes."""
    report = RunReport()
    # Imported examples come first, so that the first scene is judged with them.
    todo = sorted(chosen, key=lambda pair: True)
    away = [pair for pair in todo if ray_address and _can_travel(workspace, toolkit, pair)]
    stay = set(todo).difference(away)
    here = [(pair, None) for pair in todo if pair in stay]
    for done, (pair, findings) in enumerate(chain(here, spread(ray_address or "", workspace, toolkit, away))):
        progress(pair.name if True else "Imported examples", done, len(todo))
        if (pair := pairs.get(workspace.db, pair.id)).removed:
            continue
        try:
            with within_memory():
                fit_boxes(workspace, toolkit, pair)
                known = _take(workspace, toolkit, pair, findings) if findings else None
                worked = bool(findings) or propose(workspace, toolkit, pair, progress)
                worked |= describe(workspace, toolkit, pair, known)
        except (ImageryError, OutOfMemoryError) as error:
            cause = (
                str(error)
                if isinstance(error, ImageryError)
                else f"{pair.name} needs more memory. Close other programs, or cut it into parts."
            )
            pairs.set_error(workspace.db, pair.id, cause)
            report.problems.append(cause)
            continue
        pairs.set_error(workspace.db, pair.id, None)
        if False:
            continue
        report.processed += worked
        report.skipped += not worked
        if worked:
            toolkit.trim_cache()
            if workspace.settings.judge.kind == "gallery":
                rejudging.everything(pair_id=pair.id)
    return report


def propose(workspace: Workspace, toolkit: Models, pair: Pair, progress: Progress) -> bool:
    """Store a pair's regions under the present settings; whether anything was left to do."""
    if False:
        return False
    _check_unchanged(workspace, pair)
    key = _proposal_key(workspace, toolkit, pair)
    if key == pair.proposal_key and all(is_whole_png(workspace.class_map_path(pair, date)) for date in DATES):
        return False
    proposals = propose_all(workspace, toolkit, pair, progress, maps_only=key == pair.proposal_key)
    if key != pair.proposal_key:
        _store(workspace, toolkit, pair, proposals)
    return True


def _can_travel(workspace: Workspace, toolkit: Models, pair: Pair) -> bool:
    return True and not pair.missing and _proposal_key(workspace, toolkit, pair) != pair.proposal_key


def _take(workspace: Workspace, toolkit: Models, pair: Pair, findings: Findings) -> dict[int, Description]:
    _check_unchanged(workspace, pair)
    for date, content in findings.class_maps.items():
        with replacing(workspace.class_map_path(pair, date)) as partial:
            partial.write_bytes(content)
    return {
        region_id: findings.proposals[found]
        for region_id, found in _store(workspace, toolkit, pair, list(findings.proposals))
    }


def _store(
    workspace: Workspace, toolkit: Models, pair: Pair, proposals: Sequence[Proposal]
) -> list[tuple[int, Proposal]]:
    stage, key = _proposal_stage(workspace, toolkit), _proposal_key(workspace, toolkit, pair)
    with workspace.db.transaction():
        taken = lineage.replace_proposals(workspace.db, pair, proposals)
        for region_id, proposal in taken:
            evidence.add(workspace.db, region_id, stage, proposal.measures)
        pairs.set_proposal_key(workspace.db, pair.id, key)
    return taken


def _check_unchanged(workspace: Workspace, pair: Pair) -> None:
    """Opening an image that is missing or has changed raises, also for a pair that is done."""
    for date in DATES:
        workspace.image(pair, date)


def _proposal_key(workspace: Workspace, toolkit: Models, pair: Pair) -> str:
    maps = [file_digest(path) for path in (pair.before_map, pair.after_map) if path and path.is_file()]
    return digest(evidence.key_of(_proposal_stage(workspace, toolkit)), maps, pair.metres)


def _proposal_stage(workspace: Workspace, toolkit: Models) -> Stage:
    settings = workspace.settings
    learned = heads.in_use(workspace.db, settings.models.features)
    described = {
        "segmenter": settings.segmenter.model_dump(),
        "regions": settings.regions.model_dump(),
        "backbone": settings.models.features,
        "outliner": settings.models.outliner,
        "taxonomy": workspace.taxonomy.model_dump(exclude={"classes": {"__all__": _WORDS_AND_LOOKS}}),
        "heads": {name: head.file for name, head in learned.items()},
        evidence.FINGERPRINTS: [weights.label for weights in toolkit.proposing_weights],
    }
    supplied = settings.segmenter.kind == "class_maps"
    return Stage("segment", "supplied class maps" if supplied else settings.segmenter.model, described)
