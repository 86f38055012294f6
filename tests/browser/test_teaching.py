import pytest
from playwright.sync_api import expect

from changeboard.project.review.simulation import Simulation
from changeboard.project.runs.pipeline import Pipeline
from changeboard.store import regions, shortlist
from changeboard.types.regions import State
from tests.support.driving import give_name, on_screen, open_review, press, saved
from tests.support.forking import forked_server
from tests.support.ponds import pond_project

pytestmark = pytest.mark.browser


@pytest.fixture
def ponds(tmp_path):
    project = pond_project(tmp_path / "ponds", test=[])
    project.run(progress=False)
    return project


def test_accepting_a_change_of_no_class_asks_for_one_and_takes_a_new_name(page, ponds):
    Pipeline(ponds).refresh(cards=True)
    db = ponds._workspace.db
    unknown = shortlist.unanswered(db)[0].region_id
    with forked_server(ponds.path) as server:
        page.goto(f"{server.url}/review?region={unknown}")
        give_name(page)
        expect(page.locator(".heading h1")).to_have_text("A strong change of no known class")
        assert press(page, "a") == unknown
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text("Choose its class first.")
        page.get_by_label("New name").fill("<b>pond</b>")
        page.keyboard.press("Enter")
        expect(page.locator(".root")).not_to_have_attribute("data-region", str(unknown))
        saved(page)
    named = regions.get(db, unknown)
    assert (named.final_class, named.state, named.is_current) == ("<b>pond</b>", State.ACCEPTED, True)
    assert ponds.reload().taxonomy.target_names[-1] == "<b>pond</b>"


def test_the_overview_estimates_and_a_second_look_is_a_ruling(page, ponds):
    Simulation(ponds).answer_queue("water", "train", 60)
    db = ponds._workspace.db
    doubted = int(ponds.regions(state="accepted", class_name="water").index[0])
    shortlist.set_doubts(db, "water", {doubted: 0.9})
    with forked_server(ponds.path) as server:
        page.goto(server.url)
        expect(page.get_by_text("water: precision is estimated at")).to_contain_text("1 for a second look")
        expect(page.get_by_text("Next step")).to_be_visible()
        open_review(page, server.url)
        page.get_by_label("State").select_option("doubted")
        expect(page.locator(".root")).to_have_attribute("data-region", str(doubted))
        expect(page.get_by_text("the opposite of this one 90% likely")).to_be_visible()
        page.locator(".heading h1").click()
        assert on_screen(page) == press(page, "r")
        saved(page)
    assert regions.get(db, doubted).state is State.REJECTED and not shortlist.doubted(db, "water")
