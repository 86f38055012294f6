import json

import pytest

from tests.support.building import add_region, configure, judge_by_gallery, proposal, propose, state_of
from tests.support.team import Person, add_accounts


@pytest.fixture
def team(workspace):
    add_accounts(workspace)
    return [Person(workspace, name) for name in ("first", "second", "reviewer")]


@pytest.fixture
def independent(workspace):
    query = "SELECT answer FROM live_votes WHERE name = ? AND NOT informed ORDER BY id"
    return lambda name: [row[0] for row in workspace.db.rows(query, (name,))]


def raw_agreement(cli, workspace):
    found = json.loads(cli("agreement", "--json", "-w", workspace.root).out)
    return found["overlapping_items"], {one["raw_agreement"] for one in found["by_annotator"].values()}


@pytest.mark.parametrize("needed", [2, 3])
@pytest.mark.parametrize("undoing", [True, False], ids=["after an undo", "on top"])
def test_a_second_thought_with_the_verdict_in_view_leaves_the_disagreement(
    workspace, pair, team, cli, needed, undoing
):
    first, second, _ = team
    configure(workspace, f"[team]\nvotes = {needed}")
    first.vote(region_id := add_region(workspace, pair, 0))
    rejected = second.vote(region_id, "reject")
    if undoing:
        second.vote(region_id, "undo", undoes=rejected["event_id"])
    second.vote(region_id)
    assert state_of(workspace, region_id) == "accepted"
    assert raw_agreement(cli, workspace) == (1, {0})


def test_a_second_thought_before_any_colleague_has_voted_is_independent(workspace, pair, team, cli):
    first, second, _ = team
    configure(workspace, "[team]\nvotes = 2")
    slip = first.vote(region_id := add_region(workspace, pair, 0), "reject")
    first.get(f"cards/{region_id}")
    first.vote(region_id, "undo", undoes=slip["event_id"])
    second.vote(region_id)
    first.get(f"cards/{region_id}")
    first.vote(region_id)
    assert raw_agreement(cli, workspace) == (1, {1})


def test_an_answer_that_was_taken_back_has_still_been_in_view(workspace, pair, team, independent):
    first, second, _ = team
    configure(workspace, "[team]\nvotes = 2")
    first.vote(region_id := add_region(workspace, pair, 0))
    second.vote(region_id, "undo", undoes=second.vote(region_id, "reject")["event_id"])
    first.vote(region_id, "reject")
    assert independent("first") == ["accept"]


LOOKS = {
    "nothing": lambda person, voted, other: person.post("queue/release"),
    "card": lambda person, voted, other: person.get(f"cards/{voted}"),
    "neighbours": lambda person, voted, other: person.get(f"cards/{other}"),
    "queue": lambda person, voted, other: person.cards(states=["accepted"]),
    "scenes": lambda person, voted, other: person.get("scenes/1"),
    "gallery": lambda person, voted, other: person.get("gallery"),
    "agreement": lambda person, voted, other: person.post("regions", region_ids=[voted]),
}


@pytest.mark.parametrize("where", LOOKS)
def test_a_verdict_seen_before_the_overlap_was_raised_spoils_the_vote(
    workspace, pair, team, independent, where
):
    first, _, reviewer = team
    voted, other = (add_region(workspace, pair, place) for place in range(2))
    first.vote(voted)
    judge_by_gallery(workspace)
    LOOKS[where](reviewer, voted, other)
    configure(workspace, "[team]\nvotes = 2")
    assert reviewer.cards()[0] == voted
    reviewer.vote(voted)
    assert independent("reviewer") == ["accept"] * (where == "nothing")


def test_looking_everywhere_spoils_no_vote_on_a_hidden_region(workspace, pair, team, independent):
    first, _, reviewer = team
    configure(workspace, "[team]\nvotes = 2")
    voted, other = (add_region(workspace, pair, place) for place in range(2))
    first.vote(voted)
    judge_by_gallery(workspace)
    for look in LOOKS.values():
        look(reviewer, voted, other)
    reviewer.vote(voted)
    assert independent("reviewer") == ["accept"]


def test_a_verdict_seen_before_an_exclusion_reopened_the_region_spoils_the_vote(
    workspace, pair, team, cli, independent
):
    first, second, reviewer = team
    configure(workspace, "[team]\nvotes = 2")
    first.vote(region_id := add_region(workspace, pair, 0))
    second.vote(region_id)
    reviewer.get("gallery")
    cli("users", "exclude", "second", "-w", workspace.root)
    reviewer.vote(region_id)
    assert independent("reviewer") == []


def test_a_verdict_seen_on_an_heir_spoils_the_vote_on_either_outline(workspace, pair, team, independent):
    first, second, _ = team
    first.vote(old := add_region(workspace, pair, 0))
    [new] = propose(workspace, pair, proposal(0, 0, 21))
    second.get("scenes/1")
    configure(workspace, "[team]\nvotes = 2")
    second.vote(old), second.vote(new)
    assert independent("second") == []
