import io

import numpy as np
import pytest
from PIL import Image
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from changeboard.store import votes
from changeboard.web.gate import Gate
from changeboard.web.server import api_routes
from changeboard.web.site import Site
from tests.support.building import GROUND, ROOF, add_region, judge_by_gallery, teach


@pytest.fixture
def site(project):
    return Site(project)


@pytest.fixture
def client(site):
    async def socket(websocket):
        await websocket.accept()
        await websocket.send_text("in")

    app = Starlette(
        routes=[*api_routes(site), WebSocketRoute("/socket", socket)], middleware=[Middleware(Gate, site)]
    )
    return TestClient(app, base_url="http://localhost:8501")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
    ],
)
def test_the_gate_checks_host_and_origin(client, headers, status):
    assert client.get("/api/gallery", headers=headers).status_code == status


def test_the_gate_covers_websockets(client):
    with client.websocket_connect("ws://localhost:8501/socket") as socket:
        assert socket.receive_text() == "in"
    with (
        pytest.raises(WebSocketDisconnect),
        client.websocket_connect("ws://localhost:8501/socket", headers={"Origin": "http://other.example"}),
    ):
        pass


def test_a_refused_event_does_not_jam_the_outbox_and_a_resend_is_harmless(client, site, workspace, pair):
    region_id = add_region(workspace, pair, 0)
    good = {
        "event_id": "a" * 32,
        "region_id": region_id,
        "annotator": "'; DROP TABLE votes; --",
        "answer": "accept",
    }
    events = [{**good, "event_id": "b" * 32, "region_id": 999}, {**good, "answer": "maybe"}, good, good]
    results = client.post("/api/votes", json={"workspace": site.identity, "events": events}).json()["results"]
    assert [result["stored"] for result in results] == [False, False, True, True]
    assert [vote.annotator for vote in votes.on_region(workspace.db, region_id)] == [good["annotator"]]


def test_votes_for_another_workspace_are_refused(client):
    response = client.post("/api/votes", json={"workspace": "other", "events": []})
    assert response.status_code == 400 and "Another workspace" in response.json()["error"]


def test_a_cards_images_are_lossless(client, workspace, pair):
    add_region(workspace, pair, 0)
    [card] = client.post("/api/queue", json={}).json()["cards"]
    assert card["claim"] == "A building appeared"
    served = np.asarray(Image.open(io.BytesIO(client.get(card["images"][1]).content)))
    np.testing.assert_array_equal(served, np.asarray(Image.open(pair.after)))
    corners = np.array(card["outline"][0])
    assert (corners.min(axis=0).tolist(), corners.max(axis=0).tolist()) == ([0, 0], [20, 20])


@pytest.mark.parametrize(
    "path",
    [
        "cards/9",
        f"cards/{2**70}",
        "pairs/9/after.png",
        "pairs/1/label.png",
        "pairs/1/after.png?x=999",
        "pairs/1/after_map.png",
        "scenes/x",
    ],
)
def test_a_bad_address_gets_a_reason(client, pair, path):
    response = client.get(f"/api/{path}")
    assert response.status_code == 400 and response.json()["error"].endswith(".")


@pytest.mark.parametrize(
    ("body", "kind"),
    [(b"{}", "text/plain"), (b"{", "application/json"), (b" " * 2_000_001, "application/json")],
    ids=["form", "broken", "huge"],
)
def test_a_bad_body_is_refused(client, body, kind):
    assert client.post("/api/queue", content=body, headers={"Content-Type": kind}).status_code == 400


def test_a_card_asks_about_the_regions_own_claim_when_the_judge_reads_it_otherwise(client, workspace, pair):
    teach(workspace, pair)
    region_id = add_region(workspace, pair, 50, (ROOF, GROUND))
    judge_by_gallery(workspace)
    card = client.get(f"/api/cards/{region_id}").json()["card"]
    assert (card["claim"], card["judged_claim"]) == ("A building appeared", "A building disappeared")
