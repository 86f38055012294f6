"""Simulated annotators and a simulated audit, so that the demo's Agreement page has something to show."""

import random
from dataclasses import replace

from changeboard.datasets.scoring import is_true
from changeboard.demo.builder import SEEDS, cover
from changeboard.demo.layout import AFTER, BEFORE, lay_out
from changeboard.project.audits import findings, sampling
from changeboard.project.review.voting import cast, new_event_id
from changeboard.project.workspace import Workspace
from changeboard.store import audits, pairs, regions, snapshots, summary
from changeboard.types.regions import Direction, Region, Source, State
from changeboard.types.votes import Answer, Vote

_ERROR_RATES = {"simulated A": 0.02, "simulated B": 0.05, "simulated C": 0.12}
_PLAN = sampling.Plan(target=0.8, size=20, others=2, votes_each=3, seed=0)


def add_simulated_team(workspace: Workspace) -> None:
    """They answer from the scenes' known changes, and each errs at a rate of its own. It happens once."""
    db, chance = workspace.db, random.Random(0)
    scenes = [pair for pair in pairs.scenes(db) if pair.synthetic]
    suburbs = {pair.id: lay_out(seed) for pair, seed in zip(scenes, SEEDS, strict=True)}

    def vote_on(region: Region, class_name: str, direction: Direction, audit_id: int | None = None) -> None:
        dates = BEFORE if direction is Direction.DISAPPEARED else AFTER
        true = is_true(region.footprint, cover(suburbs[region.pair_id], class_name, dates))
        for name, rate in _ERROR_RATES.items():
            vote = Vote(new_event_id(), region.id, name, Answer.REJECT, Source.SIMULATED, audit_id=audit_id)
            if true != (chance.random() < rate):
                vote = replace(vote, answer=Answer.ACCEPT, class_name=class_name, direction=direction)
            cast(workspace, vote)

    with db.transaction():
        only_synthetic = len(scenes) == len(pairs.scenes(db))
        if audits.every(db) or not only_synthetic or not summary.state_counts(db)[State.MACHINE_ACCEPTED]:
            return
        for pair in scenes[:3]:
            found = regions.current(db, pair_id=pair.id)
            for region in found if pair is scenes[0] else found[::4]:
                vote_on(region, region.class_name, region.direction)
        audit = sampling.start(workspace, "simulated", _PLAN, Source.SIMULATED)
        for item in audits.items(db, audit.id):
            [decision] = snapshots.decisions(db, audit.id, item.region_id)
            vote_on(regions.get(db, item.region_id), decision.class_name, decision.direction, audit.id)
        findings.end(workspace, audit.name)
