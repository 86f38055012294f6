import pytest
from playwright.sync_api import expect

from tests.support.building import proposal, propose, vote
from tests.support.forking import forked_server

pytestmark = pytest.mark.browser


def test_the_overview_opens_with_what_changed_and_gives_the_report(page, workspace, pair):
    vote(workspace, *propose(workspace, pair, proposal(20, 20, 80, 80)))
    with forked_server(workspace.root) as server:
        page.goto(server.url)
        expect(page.get_by_text("Accepted: 1 by people.")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Printable report").click()
        assert "1,600 m²" in download.value.path().read_text("utf-8")
