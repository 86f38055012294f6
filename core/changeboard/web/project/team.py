"""People, overlap and guidelines."""

import streamlit as st

from changeboard.audit.figures import Figure, Table
from changeboard.files import replacing
from changeboard.review import accounts
from changeboard.review.voting import set_excluded
from changeboard.settings import update_settings
from changeboard.store import accounts as stored_accounts
from changeboard.store import people
from changeboard.store.roles import Role
from changeboard.web.agreement import show_tables
from changeboard.web.site import Site
from changeboard.web.widgets import attempt
from changeboard.workspace import GUIDELINES_FILE, SETTINGS_FILE

_PASSWORD = f"At least {accounts.MIN_PASSWORD} characters."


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
            chosen = st.selectbox("Person", names)
            _change(site, chosen, roles.get(chosen), voters.get(chosen))


def _change(site: Site, name: str, role: Role | None, excluded: bool | None) -> None:
    db = site.workspace.db
    if role:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            wanted = st.selectbox("New role", list(Role), list(Role).index(role), key=f"role of {name}")
            if st.button("Set the role", disabled=wanted == role):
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
        if excluded is not None and st.button("Restore their votes" if excluded else "Exclude their votes"):
            attempt(
                lambda: set_excluded(site.workspace, name, not excluded), "The verdicts are counted anew."
            )
        if role and st.button("Remove the account", help="Their votes stay."):
            attempt(lambda: accounts.remove(db, name), "The account is removed.")


def reviewing_tab(site: Site) -> None:
    root, team = site.workspace.root, site.workspace.settings.team
    with st.form("reviewing"):
        with st.container(horizontal=True):
            votes = st.number_input(
                "Votes a region needs",
                1,
                20,
                team.votes,
                help="If you raise it, decided regions are asked again.",
            )
            share = st.number_input("For this percentage of regions", 0.0, 100.0, 100 * team.share, 5.0)
            gold = st.number_input(
                "Percentage of gold cards",
                0.0,
                50.0,
                100 * team.gold_share,
                1.0,
                help="Mark gold in the Gallery.",
            )
        guidelines = st.text_area(
            "Labelling guidelines, which G shows in Review", site.workspace.guidelines, 260
        )

        def save() -> None:
            update_settings(
                root / SETTINGS_FILE, "team", votes=votes, share=share / 100, gold_share=gold / 100
            )
            with replacing(root / GUIDELINES_FILE) as partial:
                partial.write_text(guidelines, encoding="utf-8")

        if st.form_submit_button("Save", type="primary"):
            attempt(save, "Saved.")
