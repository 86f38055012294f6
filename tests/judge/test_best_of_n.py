import pytest

from changeboard.judge.best_of_n import Assessment, Hypothesis, rule
from changeboard.project.review.queue import ReviewQueue
from changeboard.project.runs.pipeline import Pipeline
from changeboard.settings import JudgeSettings
from changeboard.store import evidence, regions, shortlist
from changeboard.types.regions import Direction, Stage, State
from changeboard.types.votes import Answer
from tests.support.building import (
    GROUND,
    ROOF,
    SHADE,
    add_pair,
    add_region,
    configure,
    judge_by_gallery,
    state_of,
    teach,
    vote,
)

READINGS = [
    Hypothesis("building", Direction.APPEARED),
    Hypothesis("building", Direction.APPEARED, real=False),
    Hypothesis("road", Direction.APPEARED),
]


def judgement(workspace, region_id):
    return evidence.latest(workspace.db, region_id, "judge").payload


@pytest.mark.parametrize(
    ("scores", "outcome", "winner"),
    [
        ([4.5, 1.5, 2], "accepted", 0),
        ([2, 1.5, 4.5], "accepted", 2),
        ([1.5, 4.5, None], "rejected", 1),
        ([3.9, 2.1, 1], "undecided", 0),
        ([4.5, 1.5, 4.3], "undecided", 0),
        ([None, None, 5], "accepted", 2),
        ([None, None, 3], "undecided", None),
        ([None, 5, None], "undecided", None),
        ([1.5], "rejected", None),
        ([4.5], "accepted", 0),
    ],
)
def test_the_best_hypothesis_must_win_clearly(scores, outcome, winner):
    ruling = rule(
        READINGS[: len(scores)], [Assessment(score, "") for score in scores], JudgeSettings(threshold=4)
    )
    assert (ruling.outcome, ruling.winner) == (outcome, None if winner is None else READINGS[winner])


def test_a_taught_judge_accepts_rejects_and_corrects_the_direction(workspace, pair):
    teach(workspace, pair)
    looks = [(GROUND, ROOF), (GROUND, SHADE), (ROOF, ROOF), (ROOF, GROUND)]
    ids = [add_region(workspace, pair, 50 + place, look) for place, look in enumerate(looks)]
    judge_by_gallery(workspace)
    accepted, rejected = State.MACHINE_ACCEPTED, State.MACHINE_REJECTED
    new_roof, shadow, old_roof, demolition = (state_of(workspace, region_id) for region_id in ids)
    assert (new_roof, shadow, demolition) == (accepted, rejected, accepted)
    assert old_roof is not accepted
    assert regions.get(workspace.db, ids[3]).final_direction is Direction.DISAPPEARED

    hypotheses = judgement(workspace, ids[0])["hypotheses"]
    assert [(h["class_name"], h["direction"], h["real"]) for h in hypotheses] == [
        ("building", "appeared", True),
        ("building", "appeared", False),
        ("building", "disappeared", True),
        ("tree", "disappeared", True),
        ("road", "appeared", True),
    ]
    assert [accepted for _, accepted, _ in hypotheses[0]["examples"]] == [True] * 5
    assert [accepted for _, accepted, _ in hypotheses[1]["examples"]] == [False] * 5
    assert hypotheses[3]["examples"] == [] and hypotheses[3]["score"] is None


def test_with_one_kind_of_verdict_it_abstains_and_says_what_it_needs(workspace, pair):
    for place in range(12):
        vote(workspace, add_region(workspace, pair, place))
    waiting = add_region(workspace, pair, 50, screen=State.PASSED)
    judge_by_gallery(workspace)
    assert state_of(workspace, waiting) is State.PASSED
    assert "8 more rejected building examples" in judgement(workspace, waiting)["reason"]


def test_verdicts_that_make_no_sense_accept_nothing(workspace, pair):
    for place in range(30):
        vote(workspace, add_region(workspace, pair, place), Answer.ACCEPT if place % 2 else Answer.REJECT)
    waiting = [add_region(workspace, pair, place) for place in range(50, 70)]
    judge_by_gallery(workspace)
    assert {state_of(workspace, region_id) for region_id in waiting} == {State.AMBIGUOUS}


def test_it_judges_again_only_after_the_gallery_changes_and_held_out_verdicts_teach_nothing(workspace, pair):
    waiting = add_region(workspace, pair, 50)
    teach(workspace, add_pair(workspace, "exam", "test"))
    assert (judge_by_gallery(workspace), judge_by_gallery(workspace)) == (1, 0)
    assert state_of(workspace, waiting) is State.AMBIGUOUS
    configure(workspace, "[gallery]\nteach_from_held_out = true")
    judge_by_gallery(workspace)
    assert state_of(workspace, waiting) is State.MACHINE_ACCEPTED


def test_passed_regions_can_skip_the_judge(workspace, pair):
    configure(workspace, "[judge]\njudge_passed = false")
    ids = [
        add_region(workspace, pair, place, screen=screen)
        for place, screen in enumerate((State.PASSED, State.AMBIGUOUS, State.DISCARDED))
    ]
    judge_by_gallery(workspace)
    assert [state_of(workspace, region_id) for region_id in ids] == [
        State.MACHINE_ACCEPTED,
        State.AMBIGUOUS,
        State.DISCARDED,
    ]


def test_it_gives_scores_from_the_first_verdict_and_decides_nothing_by_them(workspace, pair):
    vote(workspace, add_region(workspace, pair, 0))
    like, unlike = (
        add_region(workspace, pair, 50 + at, (GROUND, look)) for at, look in enumerate((ROOF, GROUND))
    )
    judge_by_gallery(workspace)
    first, second = (judgement(workspace, found)["hypotheses"][0]["score"] for found in (like, unlike))
    assert first > second + 0.5 and {state_of(workspace, found) for found in (like, unlike)} == {
        State.AMBIGUOUS
    }


def test_a_few_wrong_verdicts_do_not_silence_it_and_are_offered_for_a_second_look(workspace, pair, project):
    teach(workspace, pair, each=20)
    wrong = [
        add_region(workspace, pair, 60 + at, (GROUND, look))
        for at, look in enumerate((ROOF, ROOF, SHADE, SHADE))
    ]
    for region_id, answer in zip(wrong, (Answer.REJECT,) * 2 + (Answer.ACCEPT,) * 2, strict=True):
        vote(workspace, region_id, answer)
    roof, shadow = (
        add_region(workspace, pair, 80 + at, (GROUND, look)) for at, look in enumerate((ROOF, SHADE))
    )
    Pipeline(project).refresh(cards=True)
    assert (state_of(workspace, roof), state_of(workspace, shadow)) == (
        State.MACHINE_ACCEPTED,
        State.MACHINE_REJECTED,
    )
    assert sorted(ReviewQueue(project).doubted()) == wrong
    assert shortlist.expected_precision(workspace.db, "building") < 0.94
    vote(workspace, wrong[0], annotator="reviewer", overrules=True)
    assert shortlist.unconfirmed(workspace.db, wrong) == wrong[1:]
    assert sorted(ReviewQueue(project).doubted()) == wrong[1:]


@pytest.mark.parametrize(("n", "accepted"), [(1, False), (9, True)])
def test_best_of_n_gives_a_roof_that_was_proposed_as_a_road_to_its_class_once(workspace, pair, n, accepted):
    configure(workspace, f"[judge]\nn = {n}")
    teach(workspace, pair)
    alone, doubled = (add_region(workspace, pair, place, class_name="road") for place in (50, 60))
    add_region(workspace, pair, 60)
    judge_by_gallery(workspace)
    assert (regions.get(workspace.db, alone).final_class == "building") == accepted
    assert state_of(workspace, doubled) is not State.MACHINE_ACCEPTED


def test_retrieval_brings_a_taught_class_that_the_encoder_does_not_see_among_the_hypotheses(workspace, pair):
    for place in range(24):
        looks, answer = ((GROUND, SHADE), Answer.ACCEPT) if place % 2 else ((GROUND, ROOF), Answer.REJECT)
        vote(workspace, add_region(workspace, pair, place, looks, class_name="water"), answer)
    flood = add_region(workspace, pair, 50, (GROUND, SHADE))
    judge_by_gallery(workspace)
    found = regions.get(workspace.db, flood)
    assert (found.state, found.final_class) == (State.MACHINE_ACCEPTED, "water")
    configure(workspace, '[judge]\nretrieval = "none"')
    judge_by_gallery(workspace)
    assert state_of(workspace, flood) is State.AMBIGUOUS


def test_where_the_learner_cannot_tell_the_detectors_confidence_decides(workspace, pair):
    teach(workspace, pair)
    unfamiliar = (GROUND, (ROOF + SHADE) / 2)
    sure, unsure = (add_region(workspace, pair, place, unfamiliar) for place in (50, 51))
    for region_id, confidence in ((sure, 0.97), (unsure, 0.35)):
        evidence.add(workspace.db, region_id, Stage("segment", "test", {}), {"confidence": confidence})
    judge_by_gallery(workspace)
    assert state_of(workspace, sure) is State.MACHINE_ACCEPTED
    assert state_of(workspace, unsure) is State.AMBIGUOUS
