"""The paper's ablation, on the untrained segmenter's proposals. Run through benchmarks.learning."""

from collections import defaultdict
from collections.abc import Sequence

from benchmarks.common import (
    accepted_in_test,
    adjust,
    described,
    fork,
    give_verdicts,
    mean_of,
    proposed_buildings,
    rejudge,
    row,
    score,
)
from changeboard.datasets.scoring import Tally, tally
from changeboard.detect.regions import BOTH_WAYS
from changeboard.detect.screening import screen
from changeboard.imagery.tiles import tile_grid
from changeboard.project.pairs.references import reference_of
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.runs.models import Models
from changeboard.project.workspace import Workspace
from changeboard.settings import ScreeningSettings
from changeboard.store import pairs, regions
from changeboard.types.geometry import Footprint
from changeboard.types.regions import WAITING, Source, State
from changeboard.types.votes import Answer, Vote

WINDOW = 128


def report(base: Workspace, seeds: Sequence[int], verdicts: int) -> None:
    row("segmentation only", score(base, "test")["proposed"])
    row(f"encoder only, {WINDOW} px grid", _encoder_only(base))
    row("both: not discarded", _screened(base, WAITING))
    row("both: passed", _screened(base, [State.PASSED]))
    tallies: dict[str, list[Tally]] = defaultdict(list)
    for seed in seeds:
        workspace = fork(base, "ablation")
        give_verdicts(workspace, verdicts, seed)
        for n in (1, 5):
            adjust(workspace, "judge", n=n)
            rejudge(workspace)
            tallies[f"with Best-of-N, N = {n}"].append(accepted_in_test(workspace))
        _add_other_classes(workspace)
        for retrieval in ("class", "all", "none"):
            adjust(workspace, "judge", retrieval=retrieval)
            rejudge(workspace)
            tallies[f"mixed gallery, retrieval = {retrieval}"].append(accepted_in_test(workspace))
    for label, found in tallies.items():
        row(label, mean_of(found))


def _encoder_only(base: Workspace) -> Tally:
    base = fork(base, "encoder_only")
    base.settings = base.settings.model_copy(update={"screening": ScreeningSettings(reuse_patches=False)})
    encoder, total, settings = Models(base).encoder(), Tally(), base.settings.effective_screening
    for pair in pairs.scenes(base.db, "test"):
        windows = tile_grid(pair.bounds, size=WINDOW, overlap=0)
        # A crop doubles a box for context, so the middle of a window makes the encoder see the window itself.
        middles = [Footprint.filling(window.padded(-WINDOW // 4)) for window in windows]
        scored = [found.scores or {} for found in described(base, encoder, pair, middles)]
        passed = [
            Footprint.filling(window)
            for window, scores in zip(windows, scored, strict=True)
            if any(screen(scores, "building", way, settings).outcome is State.PASSED for way in BOTH_WAYS)
        ]
        total += tally(passed, reference_of(pair))
    return total


def _screened(base: Workspace, outcomes: Sequence[State]) -> Tally:
    total = Tally()
    for pair in pairs.scenes(base.db, "test"):
        kept = [r.footprint for r in proposed_buildings(base, pair) if r.screen in outcomes]
        total += tally(kept, reference_of(pair))
    return total


def _add_other_classes(workspace: Workspace) -> None:
    """The masks label buildings alone, so the screen's word stands in for verdicts on the other classes.

    Without them, the whole gallery and the building class would be the same thing.
    """
    for pair in pairs.scenes(workspace.db, "train"):
        for region in regions.current(workspace.db, pair_id=pair.id):
            if region.class_name != "building":
                answer = Answer.REJECT if region.screen is State.DISCARDED else Answer.ACCEPT
                cast(workspace, Vote(new_event_id(), region.id, "the screen", answer, Source.SIMULATED))
