"""`team.share` is the share, among the regions that have a vote, of those that a colleague is asked about too."""

import pytest

from changeboard.project.review.voting import new_event_id
from tests.support.building import add_region, configure
from tests.support.team import Person, add_accounts


@pytest.fixture
def many(workspace, pair):
    """Copies of one region, which the queue has no other reason to tell apart."""
    add_region(workspace, pair, 0)
    workspace.db.execute(
        """WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
           INSERT INTO regions
           SELECT i, pair_id, i, class_name, direction, origin, x, y, width, height, cells, 0, mask FROM n, regions"""
    )
    workspace.db.execute(
        "INSERT INTO standings (region_id, screen) SELECT id, 'ambiguous' FROM regions WHERE id > 1"
    )
    add_accounts(workspace)


def vote_on_96(person):
    for _ in range(8):
        events = [
            {"event_id": new_event_id(), "region_id": found, "annotator": person.name, "answer": "accept"}
            for found in person.cards(count=12)
        ]
        assert person.post("votes", events=events)["results"] == [{"stored": True}] * 12


def lacking_votes(person):
    last = person.post("queue", count=1)["progress"]["text"].split(" · ")[-1]
    return int(last.split()[0]) if last.endswith("lack votes") else 0


@pytest.mark.parametrize("name", ["first", "second"])
@pytest.mark.parametrize("judged", [False, True], ids=["undecided", "with checks of the judge"])
def test_the_share_holds_at_every_point_of_the_work(workspace, many, name, judged):
    if judged:
        workspace.db.execute("UPDATE standings SET judged = 'accepted' WHERE region_id > 3000")
    configure(workspace, "[team]\nvotes = 2\nshare = 0.2")
    person = Person(workspace, name)
    for rounds in (1, 2):
        vote_on_96(person)
        assert lacking_votes(person) == pytest.approx(19 * rounds, abs=9 * rounds**0.5)


def test_a_share_that_is_set_later_holds_for_the_work_so_far(workspace, many):
    vote_on_96(person := Person(workspace, "first"))
    configure(workspace, "[team]\nvotes = 2\nshare = 0.2")
    assert lacking_votes(person) == pytest.approx(19, abs=9)


def test_the_queue_stays_full_where_the_waiting_regions_are_neighbours_in_its_order(workspace, many):
    workspace.db.execute(
        "UPDATE standings SET screen = 'discarded' WHERE region_id IN (SELECT region_id FROM live WHERE rank < 0.85)"
    )
    assert len(set(Person(workspace, "first").cards(count=50))) == 50
