"""People, overlap and guidelines."""

from typing import Any

import streamlit as st

from changeboard.files import replacing
from changeboard.project.review import accounts
from changeboard.project.review.voting import set_excluded
from changeboard.resources import GUIDELINES_FILE, SETTINGS_FILE
from changeboard.settings import update_settings
from changeboard.stats.figures import Figure, Table
from changeboard.store import accounts as stored_accounts
from changeboard.store import people
from changeboard.types.actors import Role
from changeboard.web.agreement import show_tables
from changeboard.web.forms import Form
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed

_PASSWORD = f"At least {accounts.MIN_PASSWORD} characters."
_VOTES, _SHARE, _GOLD = "Votes a region needs", "For this percentage of regions", "Percentage of gold cards"
_GUIDELINES = "Labelling guidelines"


def people_tab(site: Site) -> None:
    db = site.workspace.db
    roles, voters = (
        {account.name or "": account.role for account in stored_accounts.every(db)},
        people.annotators(db),
    )
    if not roles:
        st.info(
            "There are no accounts, so this app serves this machine alone. Add an admin, and everyone signs in."
        )
    if names := sorted({*roles, *voters}):
        said = {None: "none yet", False: "count", True: "excluded"}
        rows = [
            [Figure(name), Figure(roles.get(name, "no account")), Figure(said[voters.get(name)])]
            for name in names
        ]
        show_tables(site, "people", [Table("People", ["Name", "Role", "Votes"], rows)])
    adding, changing = st.columns(2, gap="medium")
    with adding, st.form("add"):
        st.markdown("**Add an account**")
        name, role = st.text_input("Name"), st.selectbox("Role", list(Role) if roles else [Role.ADMIN])
        password = st.text_input(
            "Password", type="password", autocomplete="new-password", placeholder=_PASSWORD
        )
        if st.form_submit_button("Add", type="primary"):
            attempt(lambda: accounts.add(db, name, role, password), "The account is added.")
    if names:
        with changing, st.container(border=True):
            st.markdown("**Change a person**")
            chosen = st.selectbox("Person", names, key="person")
            _change(site, chosen, roles.get(chosen), voters.get(chosen))


def _change(site: Site, name: str, role: Role | None, excluded: bool | None) -> None:
    db = site.workspace.db
    if role:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            wanted = st.selectbox(
                "New role", list(Role), list(Role).index(role), key=f"role of {name} {role}"
            )
            if st.button("Set the role", disabled=wanted == role, key=f"set role of {name} {role}"):
                attempt(lambda: accounts.set_role(db, name, wanted or role), "The role is set.")
        with (
            st.form(f"password of {name}", True, border=False),
            st.container(horizontal=True, vertical_alignment="bottom"),
        ):
            password = st.text_input(
                "New password", type="password", autocomplete="new-password", placeholder=_PASSWORD
            )
            if st.form_submit_button("Set the password"):
                attempt(
                    lambda: accounts.set_password(db, name, password),
                    "The password is set, and they are signed out.",
                )
    with st.container(horizontal=True):
        if excluded and st.button("Restore their votes", key=f"restore {name}"):
            attempt(lambda: set_excluded(site.workspace, name, False), "The verdicts are counted anew.")
        if excluded is False:
            confirmed(
                "Exclude their votes",
                f"Set aside every vote of {name}, past and future? Their regions go back to the queue.",
                name,
                lambda: set_excluded(site.workspace, name, True),
                "The verdicts are counted anew.",
            )
        if role:
            confirmed(
                "Remove the account",
                f"Remove the account of {name}? Their votes stay.",
                name,
                lambda: accounts.remove(db, name),
                "The account is removed.",
            )


def reviewing_tab(site: Site) -> None:
    workspace = site.workspace

    def read() -> dict[str, Any]:
        team = workspace.settings.team
        return {
            _VOTES: team.votes,
            _SHARE: round(100.0 * team.share, 10),
            _GOLD: round(100.0 * team.gold_share, 10),
            _GUIDELINES: workspace.guidelines,
        }

    def write(changed: dict[str, Any]) -> None:
        team = {
            key: changed[field] / 100
            for key, field in (("share", _SHARE), ("gold_share", _GOLD))
            if field in changed
        }
        if _VOTES in changed:
            team["votes"] = changed[_VOTES]
        if team:
            update_settings(workspace.root / SETTINGS_FILE, "team", **team)
        if _GUIDELINES in changed:
            with replacing(workspace.root / GUIDELINES_FILE) as partial:
                partial.write_text(changed[_GUIDELINES], encoding="utf-8")

    form = Form(site, "reviewing", read)
    typed: dict[str, Any] = {}
    with st.form("reviewing form"):
        with st.container(horizontal=True):
            for field, least, most, step, hint in (
                (_VOTES, 1, 20, 1, "If you raise it, decided regions are asked again."),
                (_SHARE, 0.0, 100.0, 5.0, "Of the regions that get a vote at all. The others need one."),
                (_GOLD, 0.0, 50.0, 1.0, "Mark gold in the Gallery."),
            ):
                typed[field] = st.number_input(
                    field, least, most, form.shown[field], step, key=form.key(field), help=hint
                )
        typed[_GUIDELINES] = st.text_area(
            f"{_GUIDELINES}, which G shows in Review", form.shown[_GUIDELINES], 260, key=form.key(_GUIDELINES)
        )
        if st.form_submit_button("Save", type="primary"):
            attempt(lambda: form.save(typed, write), "Saved.")
