import pytest
from playwright.sync_api import expect

from changeboard.project.api import Project
from changeboard.project.audits.audits import Audits
from changeboard.store import regions, votes
from tests.support.building import add_region, configure, state_of, vote
from tests.support.driving import click_again, give_name, on_screen, open_review, press, saved, sign_in
from tests.support.forking import forked_server
from tests.support.team import PASSWORD, Person, add_accounts, judged_project

pytestmark = pytest.mark.browser


def correct_to_tree(page):
    region_id = press(page, "c")
    page.locator("dialog").get_by_label("Class").select_option("tree")
    page.keyboard.press("Enter")
    expect(page.locator(".root")).not_to_have_attribute("data-region", str(region_id))
    return region_id


def back_to(page, region_id, key="ArrowLeft"):
    page.keyboard.press(key)
    expect(page.locator(".root")).to_have_attribute("data-region", str(region_id))


def last_vote(workspace, region_id):
    last = votes.on_region(workspace.db, region_id)[-1]
    return last.answer, last.class_name


@pytest.mark.parametrize("pile", ["queue", "audit"])
def test_a_correction_is_on_the_card_at_once_also_with_the_server_down(page, workspace, pile):
    judged_project(workspace)
    if pile == "audit":
        Audits(Project(workspace)).start("blind")
    with forked_server(workspace.root) as server:
        page.goto(f"{server.url}/review?{pile}")
        give_name(page)
        on_screen(page)
        page.wait_for_load_state("networkidle")
        for route in ("votes", "cards/*"):
            page.route(f"**/api/{route}", lambda route: route.abort())
        back_to(page, region_id := correct_to_tree(page), "z")
        assert "building" in page.locator("h1").inner_text()
        correct_to_tree(page)
        for key, back in (("w", "ArrowLeft"), ("r", "ArrowLeft"), ("a", "z"), ("a", "ArrowLeft")):
            back_to(page, region_id, back)
            assert "tree" in page.locator("h1").inner_text().lower()
            page.keyboard.press(key)
        page.unroute_all()
        saved(page)
    assert last_vote(workspace, region_id) == ("accept", "tree")


def test_rejecting_and_accepting_again_keeps_the_correction_in_review_and_the_gallery(page, workspace, pair):
    region_id = add_region(workspace, pair, 0)
    with forked_server(workspace.root) as server:
        open_review(page, server.url)
        correct_to_tree(page)
        for key in "ra":
            saved(page)
            page.goto(f"{server.url}/review?region={region_id}")
            press(page, key)
        saved(page)
        assert last_vote(workspace, region_id) == ("accept", "tree")
        page.goto(f"{server.url}/gallery")
        for label in ("Reject instead", "Accept instead"):
            page.get_by_role("button", name=label).press("Enter")
        expect(page.get_by_role("button", name="Reject instead")).to_be_visible()
    assert regions.get(workspace.db, region_id).final_class == "tree"


def test_undo_after_a_change_of_name_leaves_the_other_persons_vote(page, workspace, pair):
    for place in range(3):
        add_region(workspace, pair, place)
    with forked_server(workspace.root) as server:
        open_review(page, server.url)
        region_id = press(page, "a")
        for before, name, state in (("first", "second", "accepted"), ("second", "first", "ambiguous")):
            click_again(page.get_by_role("button", name=before))
            give_name(page, name)
            press(page, "z")
            saved(page)
            assert state_of(workspace, region_id) == state


def test_stepping_back_shows_ones_own_vote_on_shared_and_gold_cards_alike(page, workspace, pair):
    configure(workspace, "[team]\nvotes = 2\ngold_share = 0.5")
    gold, shared, _ = (add_region(workspace, pair, place) for place in range(3))
    add_accounts(workspace)
    vote(workspace, gold, annotator="reviewer"), vote(workspace, shared, annotator="second")
    Person(workspace, "reviewer").post("gallery/gold", region_id=gold, gold=True)
    with forked_server(workspace.root) as server:
        sign_in(page, "first", f"{server.url}/review")
        for expected in (gold, shared):
            assert press(page, "r") == expected
            saved(page)
            with page.expect_response(f"**/api/cards/{expected}?*"):
                back_to(page, expected)
            page.wait_for_timeout(200)
            assert page.locator(".heading .chip").all_inner_texts() == ["Your vote: Rejected"]
            expect(page.locator(".toast")).to_have_count(0)
            page.keyboard.press("s")


def test_on_a_settled_or_gold_region_an_annotator_is_told_and_a_reviewer_rules(new_page, workspace, pair):
    settled, gold = (add_region(workspace, pair, place) for place in range(2))
    add_accounts(workspace)
    vote(workspace, settled, annotator="admin", overrules=True), vote(workspace, gold, annotator="admin")
    Person(workspace, "admin").post("gallery/gold", region_id=gold, gold=True)
    with forked_server(workspace.root) as server:
        annotator, reviewer = (
            sign_in(new_page(), name, f"{server.url}/gallery") for name in ("first", "reviewer")
        )
        for region_id, word in ((settled, "settled"), (gold, "gold")):
            annotator.goto(f"{server.url}/review?region={region_id}")
            press(annotator, "r")
            expect(annotator.locator(".toast")).to_contain_text(f"does not count. This region is {word}")
            assert state_of(workspace, region_id) == "accepted"
            reviewer.goto(f"{server.url}/review?region={region_id}")
            expect(reviewer.locator(".heading")).to_contain_text(word, ignore_case=True)
            expect(reviewer.locator(".root aside")).to_contain_text("yours settles it")
            press(reviewer, "r")
            saved(reviewer)
            assert state_of(workspace, region_id) == "rejected"


def test_a_vote_is_kept_when_another_person_signs_in_from_another_tab(page, workspace, pair):
    region_id = add_region(workspace, pair, 0)
    add_accounts(workspace)
    with forked_server(workspace.root) as server:
        on_screen(sign_in(page, "first", f"{server.url}/review"))
        page.request.post(f"{server.url}/api/sign-in", form={"name": "second", "password": PASSWORD})
        press(page, "a")
        expect(page.locator(".toast")).to_contain_text("You are signed in as second")
        page.request.post(f"{server.url}/api/sign-in", form={"name": "first", "password": PASSWORD})
        saved(page)
    assert state_of(workspace, region_id) == "accepted"
