"""Accounts, and a project that the judge has been through."""

from unittest.mock import patch

from argon2 import PasswordHasher, profiles
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from changeboard.project.api import Project
from changeboard.project.review.accounts import Accounts
from changeboard.project.review.voting import new_event_id
from changeboard.types.actors import Actor, Role
from changeboard.types.regions import State
from changeboard.web.gate import Gate
from changeboard.web.server import api_routes
from changeboard.web.site import Site
from tests.support.building import GROUND, SHADE, add_pair, add_region, judge_by_gallery, teach

PASSWORD = "correct horse battery"
ROLES = {"admin": Role.ADMIN, "reviewer": Role.REVIEWER, "first": Role.ANNOTATOR, "second": Role.ANNOTATOR}


def add_accounts(workspace):
    """Their hashes are cheap, and name their own cost, so signing in is quick too."""
    with patch(
        "changeboard.project.review.accounts._HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST)
    ):
        for name, role in ROLES.items():
            Accounts(Project(workspace)).add(name, role, PASSWORD)


def judged_project(workspace, accepted=8):
    """The ids of the machine-accepted, the machine-rejected and the discarded regions."""
    teach(workspace, add_pair(workspace, "taught"))
    pair = add_pair(workspace, "judged")
    with workspace.db.transaction():
        made = (
            [add_region(workspace, pair, place) for place in range(accepted)],
            [add_region(workspace, pair, 80 + place, (GROUND, SHADE)) for place in range(4)],
            [add_region(workspace, pair, 90 + place, screen=State.DISCARDED) for place in range(4)],
        )
    judge_by_gallery(workspace)
    return made


class Person:
    """Someone using the routes, as their browser would."""

    def __init__(self, workspace, name, site=None):
        self.name, self.site = name, site or Site(Project(workspace))
        app = Starlette(routes=api_routes(self.site), middleware=[Middleware(Gate, self.site)])
        self.client = TestClient(app, base_url="http://localhost:8501", follow_redirects=False)
        if name:
            assert self.sign_in(name, PASSWORD).status_code == 303

    def sign_in(self, name, password, then="/"):
        return self.client.post("/api/sign-in", data={"name": name, "password": password, "then": then})

    def get(self, path):
        return self.client.get(f"/api/{path}").json()

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", json={"workspace": self.site.identity, **body}).json()

    def cards(self, **request):
        return [card["id"] for card in self.post("queue", **request)["cards"]]

    def vote(self, region_id, answer="accept", **details):
        event = {
            "event_id": new_event_id(),
            "region_id": region_id,
            "annotator": self.name,
            "answer": answer,
            **details,
        }
        return {**event, **self.post("votes", events=[event])["results"][0]}


def as_person(project, name, role=Role.ANNOTATOR):
    return project.acting_as(Actor(name, role, signed_in=True))
