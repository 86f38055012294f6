from collections import Counter

import pytest

from changeboard.store import examples, pairs, regions, summary, votes
from changeboard.types.regions import Direction, Source, State
from changeboard.types.votes import Answer
from tests.support.building import proposal, propose, state_of, vote


def current_ids(workspace):
    return [region.id for region in regions.current(workspace.db)]


def test_the_same_footprint_keeps_its_id_even_after_an_absence(workspace, pair):
    [first] = propose(workspace, pair, proposal(0, 0))
    vote(workspace, first, Answer.REJECT)
    assert propose(workspace, pair) == current_ids(workspace) == []
    assert propose(workspace, pair, proposal(0, 0)) == [first]
    assert state_of(workspace, first) is State.REJECTED


def test_parts_inherit_and_follow_an_undo(workspace, pair):
    [row] = propose(workspace, pair, proposal(0, 0, 60, 20))
    cast = vote(workspace, row)
    left, right, elsewhere = propose(workspace, pair, proposal(0, 0), proposal(30, 0), proposal(55, 0))
    assert current_ids(workspace) == [left, right, elsewhere]
    assert [regions.get(workspace.db, part).inherited for part in (left, right, elsewhere)] == [
        True,
        True,
        False,
    ]
    assert len(votes.on_region(workspace.db, row)) == 1
    vote(workspace, row, Answer.UNDO, undoes=cast.event_id)
    assert state_of(workspace, left) is State.PROPOSED


def test_a_vote_that_arrives_after_a_rerun_reaches_the_successor_whose_own_vote_wins(workspace, pair):
    [old] = propose(workspace, pair, proposal(0, 0))
    [new] = propose(workspace, pair, proposal(1, 1))
    vote(workspace, old, Answer.REJECT)
    assert state_of(workspace, new) is State.REJECTED
    vote(workspace, new)
    assert state_of(workspace, new) is State.ACCEPTED


def test_another_claim_on_the_same_ground_inherits_nothing(workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)), Answer.REJECT)
    others = propose(
        workspace, pair, proposal(0, 0, class_name="tree"), proposal(0, 0, direction=Direction.DISAPPEARED)
    )
    assert [state_of(workspace, region_id) for region_id in others] == [State.PROPOSED] * 2


def test_an_accepted_change_outlives_a_rerun_that_misses_most_of_it(workspace, pair):
    [accepted] = propose(workspace, pair, proposal(0, 0, 100, 20))
    vote(workspace, accepted)
    for proposals in ([], [proposal(0, 0)]):
        propose(workspace, pair, *proposals)
        assert current_ids(workspace) == [accepted]


def test_an_inherited_acceptance_outlives_it_too(workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)))
    [heir] = propose(workspace, pair, proposal(1, 0))
    propose(workspace, pair)
    assert current_ids(workspace) == [heir]
    assert state_of(workspace, heir) is State.ACCEPTED


@pytest.mark.parametrize("back_at", [0, 1])
@pytest.mark.parametrize("source", list(Source))
def test_a_later_correction_holds_whichever_outline_comes_back(workspace, pair, back_at, source):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)), source=source)
    [heir] = propose(workspace, pair, proposal(4, 0))
    correction = vote(workspace, heir, Answer.REJECT)
    [back] = propose(workspace, pair, proposal(back_at, 0))
    assert (current_ids(workspace), state_of(workspace, back)) == ([back], State.REJECTED)
    assert [region.id for region in examples.decided(workspace.db)] == [heir]
    vote(workspace, heir, Answer.UNDO, undoes=correction.event_id)
    assert state_of(workspace, back) is State.ACCEPTED


def test_a_simulation_does_not_overrule_a_person_on_an_earlier_outline(workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)), Answer.REJECT)
    [heir] = propose(workspace, pair, proposal(1, 0))
    vote(workspace, heir, source=Source.SIMULATED)
    assert state_of(workspace, heir) is State.REJECTED


def test_accepting_a_card_that_a_run_has_dropped_brings_it_back(workspace, pair):
    [dropped] = propose(workspace, pair, proposal(0, 0))
    propose(workspace, pair)
    vote(workspace, dropped)
    assert current_ids(workspace) == [dropped]


def test_one_accepted_change_stays_one_region(workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)), class_name="road")
    _, road = propose(workspace, pair, proposal(1, 0), proposal(0, 1, class_name="road"))
    assert current_ids(workspace) == [road]
    propose(workspace, pair, proposal(0, 0, class_name="road", direction=Direction.MODIFIED))
    assert current_ids(workspace) == [road]


def test_a_wrong_outline_stays_wrong_until_it_really_changes(workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(0, 0)), wrong_outline=True)
    for new, still_wrong in ((proposal(1, 0), True), (proposal(0, 0, 12, 20), False)):
        assert regions.get(workspace.db, *propose(workspace, pair, new)).wrong_outline is still_wrong


@pytest.mark.parametrize(
    ("answer", "state"), [(Answer.ACCEPT, State.ACCEPTED), (Answer.REJECT, State.PROPOSED)]
)
def test_a_much_looser_outline_inherits_only_an_acceptance(workspace, pair, answer, state):
    vote(workspace, *propose(workspace, pair, proposal(5, 5)), answer)
    assert state_of(workspace, *propose(workspace, pair, proposal(0, 0, 32, 32))) is state


def test_the_kept_counts_follow_votes_heirs_and_removals(workspace, pair):
    def agree():
        return summary.state_counts(workspace.db) == Counter(
            region.state for region in regions.current(workspace.db)
        )

    first, second = propose(workspace, pair, proposal(10, 10), proposal(60, 60))
    given = vote(workspace, first)
    assert agree()
    propose(workspace, pair, proposal(11, 11), proposal(100, 100))
    vote(workspace, second, Answer.REJECT)
    assert agree() and summary.state_counts(workspace.db)[State.ACCEPTED] == 1
    vote(workspace, first, Answer.UNDO, undoes=given.event_id)
    assert agree() and not summary.state_counts(workspace.db)[State.ACCEPTED]
    pairs.set_removed(workspace.db, pair.id)
    assert summary.buckets(workspace.db) == []
