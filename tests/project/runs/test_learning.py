import json

from changeboard import Project
from changeboard.models.head import ChangeHead
from changeboard.project.runs.learning import Learning
from changeboard.project.runs.scoring import Scoring
from changeboard.store import heads, regions, summary
from changeboard.train import head_trainer
from changeboard.types.regions import State
from tests.support.plugins import use_cheap_models


def buildings(workspace, **filters):
    return regions.current(workspace.db, class_name="building", **filters)


def test_learning_from_verdicts_proposes_again_asks_nobody_twice_and_rolls_back(real_demo, cli):
    assert cli("simulate", "--verdicts", 30, "-w", real_demo.root).code == 0
    before, votes = buildings(real_demo), summary.vote_counts(real_demo.db)
    [learned] = json.loads(cli("learn", "--class", "building", "--json", "-w", real_demo.root).out)["lessons"]
    assert learned["kept"]
    assert {region.id for region in buildings(real_demo)} != {region.id for region in before}
    assert Scoring(Project(real_demo)).score("building")["proposed"].figures()["pixel_f1"] > 0.8
    assert summary.vote_counts(real_demo.db) == votes
    accepted = [old for old in before if old.state is State.ACCEPTED]
    heirs = [
        new
        for new in buildings(real_demo)
        if new.id not in {old.id for old in before}
        and new.footprint.share_in([old.footprint for old in accepted if old.pair_id == new.pair_id]) >= 0.5
    ]
    assert len(heirs) > len(accepted) / 2 and {new.state for new in heirs} == {State.ACCEPTED}

    assert cli("learn", "--rollback", "-w", real_demo.root).code == 0
    assert {region.id for region in before} <= {region.id for region in buildings(real_demo)}
    assert "nothing to roll back" in cli("learn", "--rollback", "-w", real_demo.root).err


def test_learning_from_masks_beats_the_segmenter(real_demo, cli):
    before = Scoring(Project(real_demo)).score("building")["proposed"].figures()["pixel_f1"]
    assert "the new head is kept" in cli("learn", "--from-masks", "-w", real_demo.root).out
    assert Scoring(Project(real_demo)).score("building")["proposed"].figures()["pixel_f1"] > max(before, 0.85)


def test_a_worse_head_is_not_kept(real_demo, monkeypatch):
    def untrained(blocks, **options):
        channels = blocks[0].seen.coarse[0, 0].float()
        return ChangeHead(channels * 0, channels * 0 + 1).eval()

    monkeypatch.setattr(head_trainer, "train_head", untrained)
    [learned] = Learning(Project(real_demo)).learn(class_name="building")
    assert learned.after < learned.before and not learned.kept
    assert heads.in_use(real_demo.db, real_demo.settings.models.features) == {}


def test_too_few_verdicts_say_how_many_are_needed(workspace, pair, cli):
    result = cli("learn", "-w", use_cheap_models(workspace).root)
    assert result.code == 1 and "0 of the 10 accepted regions" in result.err
