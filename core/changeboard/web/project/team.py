"""People, overlap and guidelines."""

from functools import partial
from typing import Any

import streamlit as st

from changeboard.project.configuration import Configuration
from changeboard.project.review.accounts import MIN_PASSWORD, Accounts, Member
from changeboard.stats.figures import Figure, Table
from changeboard.types.actors import Role
from changeboard.web.agreement import show_tables
from changeboard.web.forms import Form
from changeboard.web.site import Site
from changeboard.web.widgets import attempt, confirmed

_VOTES, _SHARE, _GOLD = "Votes a region needs", "For this percentage of regions", "Percentage of gold cards"
_GUIDELINES = "Labelling guidelines"
_HINT = f"At least {MIN_PASSWORD} characters."
_password_field = partial(st.text_input, type="password", autocomplete="new-password", placeholder=_HINT)
_row = partial(st.container, horizontal=True, vertical_alignment="bottom")


def people_tab(site: Site) -> None:
    accounts = Accounts(site.project)
    members = {member.name: member for member in accounts.members()}
    if not (any_account := any(member.role for member in members.values())):
        st.info(
            "There are no accounts, so this app serves this machine alone. Add an admin, and everyone signs in."
        )
    if members:
        said = {None: "none yet", False: "count", True: "excluded"}
        rows = [(m.name, m.role or "no account", said[m.excluded]) for m in members.values()]
        figures = [list(map(Figure, row)) for row in rows]
        show_tables(site, "people", [Table("People", ["Name", "Role", "Votes"], figures)])
    adding, changing = st.columns(2, gap="medium")
    with adding, st.form("add"):
        st.markdown("**Add an account**")
        name, role = st.text_input("Name"), st.selectbox("Role", list(Role) if any_account else [Role.ADMIN])
        password = _password_field("Password")
        if st.form_submit_button("Add", type="primary"):
            attempt(lambda: accounts.add(name, role, password), "The account is added.")
    if members:
        with changing, st.container(border=True):
            st.markdown("**Change a person**")
            _change(accounts, members[st.selectbox("Person", list(members), key="person")])


def _change(accounts: Accounts, member: Member) -> None:
    name, role, excluded, _ = member
    if role:
        with _row():
            roles = list(Role)
            wanted = st.selectbox("New role", roles, roles.index(role), key=f"role of {name} {role}")
            if st.button("Set the role", disabled=wanted == role, key=f"set role of {name} {role}"):
                attempt(lambda: accounts.set_role(name, wanted or role), "The role is set.")
        with st.form(f"password of {name}", True, border=False), _row():
            password, done = _password_field("New password"), "The password is set, and they are signed out."
            if st.form_submit_button("Set the password"):
                attempt(lambda: accounts.set_password(name, password), done)
    with st.container(horizontal=True):
        done = "The verdicts are counted anew."
        if excluded and st.button("Restore their votes", key=f"restore {name}"):
            attempt(lambda: accounts.set_excluded(name, False), done)
        if excluded is False:
            ask = f"Set aside every vote of {name}, past and future? Their regions go back to the queue."
            confirmed("Exclude their votes", ask, name, lambda: accounts.set_excluded(name, True), done)
        if role:
            ask, done = f"Remove the account of {name}? Their votes stay.", "The account is removed."
            confirmed("Remove the account", ask, name, lambda: accounts.remove(name), done)


def reviewing_tab(site: Site) -> None:
    configuration = Configuration(site.project)

    def read() -> dict[str, Any]:
        team = site.project.settings.team
        return {
            _VOTES: team.votes,
            _SHARE: round(100.0 * team.share, 10),
            _GOLD: round(100.0 * team.gold_share, 10),
            _GUIDELINES: configuration.guidelines(),
        }

    def write(changed: dict[str, Any]) -> None:
        keys = {_VOTES: "votes", _SHARE: "share", _GOLD: "gold_share"}
        if team := {keys[f]: v if f == _VOTES else v / 100 for f, v in changed.items() if f in keys}:
            configuration.update(team=team)
        if _GUIDELINES in changed:
            configuration.set_guidelines(changed[_GUIDELINES])

    form = Form(site, "reviewing", read)
    typed: dict[str, Any] = {}
    with st.form("reviewing form"):
        with st.container(horizontal=True):
            for field, least, most, step, hint in (
                (_VOTES, 1, 20, 1, "If you raise it, decided regions are asked again."),
                (_SHARE, 0.0, 100.0, 5.0, "Of the regions that get a vote at all. The others need one."),
                (_GOLD, 0.0, 50.0, 1.0, "Mark gold in the Gallery."),
            ):
                shown, key = form.shown[field], form.key(field)
                typed[field] = st.number_input(field, least, most, shown, step, key=key, help=hint)
        label = f"{_GUIDELINES}, which G shows in Review"
        typed[_GUIDELINES] = st.text_area(label, form.shown[_GUIDELINES], 260, key=form.key(_GUIDELINES))
        if st.form_submit_button("Save", type="primary"):
            attempt(lambda: form.save(typed, write), "Saved.")
