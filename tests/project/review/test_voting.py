import pytest

from changeboard.errors import RefusedError
from changeboard.project.review.voting import cast
from changeboard.store import regions, votes
from changeboard.types.regions import Direction, Source, State
from changeboard.types.votes import Answer
from tests.support.building import add_region, state_of, vote


@pytest.fixture
def region_id(workspace, pair):
    return add_region(workspace, pair, 0)


def test_a_resent_vote_is_stored_once(workspace, region_id):
    cast(workspace, vote(workspace, region_id))
    assert len(votes.on_region(workspace.db, region_id)) == 1


def test_undo_is_a_new_entry_that_brings_back_the_vote_before(workspace, region_id):
    first, second = vote(workspace, region_id), vote(workspace, region_id, Answer.REJECT)
    vote(workspace, region_id, Answer.UNDO, undoes=second.event_id)
    assert state_of(workspace, region_id) is State.ACCEPTED
    vote(workspace, region_id, Answer.UNDO, undoes=first.event_id)
    assert state_of(workspace, region_id) is State.AMBIGUOUS
    assert len(votes.on_region(workspace.db, region_id)) == 4


@pytest.mark.parametrize(
    ("answers", "state"),
    [
        ("accept accept reject", State.ACCEPTED),
        ("accept reject", State.UNSURE),
        ("unsure reject", State.REJECTED),
        ("bad_imagery", State.BAD_IMAGERY),
    ],
)
def test_the_majority_decides(workspace, region_id, answers, state):
    for number, answer in enumerate(answers.split()):
        vote(workspace, region_id, Answer(answer), f"annotator {number}")
    assert state_of(workspace, region_id) is state


def test_a_person_outranks_a_simulation_and_a_correction_outranks_earlier_votes(workspace, region_id):
    vote(workspace, region_id, Answer.REJECT)
    vote(workspace, region_id, source=Source.SIMULATED)
    assert state_of(workspace, region_id) is State.REJECTED
    vote(
        workspace,
        region_id,
        annotator="second",
        class_name="tree",
        direction=Direction.DISAPPEARED,
        overrules=True,
    )
    region = regions.get(workspace.db, region_id)
    assert (region.state, region.final_class, region.final_direction) == (
        State.ACCEPTED,
        "tree",
        "disappeared",
    )
    assert region.class_name == "building"


@pytest.mark.parametrize(
    "details",
    [
        {"class_name": "grass"},
        {"annotator": " "},
        {"answer": Answer.REJECT, "wrong_outline": True},
        {"answer": Answer.UNDO},
        {"answer": Answer.UNDO, "undoes": "unknown"},
    ],
)
def test_an_invalid_vote_is_refused(workspace, region_id, details):
    with pytest.raises(RefusedError):
        vote(workspace, region_id, **details)
    assert votes.on_region(workspace.db, region_id) == []


def test_nobody_undoes_a_colleagues_vote(workspace, region_id):
    with pytest.raises(RefusedError, match="your own"):
        vote(workspace, region_id, Answer.UNDO, "second", undoes=vote(workspace, region_id).event_id)
