import json

import pytest

from changeboard.models.head import ChangeHead
from changeboard.project.runs import learning
from changeboard.project.runs.models import Models
from changeboard.project.runs.scoring import score
from changeboard.store import heads, regions, summary
from changeboard.types.regions import WAITING, State

pytestmark = pytest.mark.models


def buildings(workspace, **filters):
    return regions.current(workspace.db, class_name="building", **filters)


def test_learning_from_verdicts_proposes_again_asks_nobody_twice_and_rolls_back(demo, cli):
    assert cli("simulate", "--verdicts", 30, "-w", demo.root).code == 0
    before, votes = buildings(demo), summary.vote_counts(demo.db)
    [lesson] = json.loads(cli("learn", "--class", "building", "--json", "-w", demo.root).out)["lessons"]
    assert lesson["kept"]
    assert {region.id for region in buildings(demo)} != {region.id for region in before}
    assert score(demo, "building", None)["proposed"].figures()["pixel_f1"] > 0.8
    assert summary.vote_counts(demo.db) == votes
    for region in buildings(demo, states=(*WAITING, State.MACHINE_ACCEPTED, State.MACHINE_REJECTED)):
        answered = [
            old.footprint for old in before if (old.state, old.pair_id) == (State.ACCEPTED, region.pair_id)
        ]
        assert region.footprint.share_in(answered) < 0.5

    assert cli("learn", "--rollback", "-w", demo.root).code == 0
    assert {region.id for region in before} <= {region.id for region in buildings(demo)}
    assert "nothing to roll back" in cli("learn", "--rollback", "-w", demo.root).err


def test_learning_from_masks_beats_the_segmenter(demo, cli):
    before = score(demo, "building", None)["proposed"].figures()["pixel_f1"]
    assert "the new head is kept" in cli("learn", "--from-masks", "-w", demo.root).out
    assert score(demo, "building", None)["proposed"].figures()["pixel_f1"] > max(before, 0.85)


def test_a_worse_head_is_not_kept(demo, monkeypatch):
    def untrained(exercises, **options):
        channels = exercises[0].seen.coarse[0, 0].float()
        return ChangeHead(channels * 0, channels * 0 + 1).eval()

    monkeypatch.setattr(learning, "train_head", untrained)
    [lesson] = learning.learn(demo, Models(demo), class_name="building")
    assert lesson.after < lesson.before and not lesson.kept
    assert heads.in_use(demo.db, demo.settings.models.features) == {}


def test_too_few_verdicts_say_how_many_are_needed(workspace, pair, cli):
    result = cli("learn", "-w", workspace.root)
    assert result.code == 1 and "0 of the 10 accepted regions" in result.err
