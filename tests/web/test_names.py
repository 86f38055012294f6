import json

import pytest

from changeboard.errors import AccountError
from changeboard.project.review.accounts import Accounts
from changeboard.types.actors import Role
from tests.support.building import add_region, configure, state_of
from tests.support.team import PASSWORD, Person, add_accounts


def listed(cli, workspace):
    users = json.loads(cli("users", "list", "--json", "-w", workspace.root).out)
    return {user["name"]: user["excluded"] for user in users}


def without_account(workspace, name):
    person = Person(workspace, None)
    person.name, person.client.headers["X-Annotator"] = (
        name,
        name.replace("É", "%C3%89").replace("é", "%C3%A9"),
    )
    return person


@pytest.fixture
def namesakes(workspace):
    """Two accounts, as release 1 allowed them."""
    add_accounts(workspace)
    for name in ("Émile", "émile"):
        workspace.db.execute(
            "INSERT INTO accounts SELECT ?, role, password_hash FROM accounts WHERE name = 'first'", (name,)
        )
    return Person(workspace, "Émile"), Person(workspace, "émile")


@pytest.mark.parametrize(("name", "variant"), [("Émile", "émile"), ("ИВАН", "иван"), ("first", "FIRST")])
def test_letter_case_makes_no_other_account_in_any_script(workspace, project, cli, name, variant):
    Accounts(project).add(name, Role.ADMIN, PASSWORD)
    with pytest.raises(AccountError, match=f"named {name} already"):
        Accounts(project).add(variant, Role.ANNOTATOR, PASSWORD)
    assert Person(workspace, None).sign_in(variant, PASSWORD).status_code == 303
    assert cli("users", "exclude", variant, "-w", workspace.root).code == 0
    assert listed(cli, workspace) == {name: True}


def test_letter_case_gives_no_second_vote_and_an_account_takes_the_votes_over(workspace, project, pair, cli):
    made = [add_region(workspace, pair, place) for place in range(2)]
    upper, lower = (without_account(workspace, name) for name in ("Émile", "émile"))
    assert sorted(upper.cards()) == sorted(lower.cards()) == made
    upper.vote(made[0])
    second_thought = lower.vote(made[0], "reject")
    assert state_of(workspace, made[0]) == "rejected"
    assert upper.vote(made[0], "undo", undoes=second_thought["event_id"])["stored"]
    Accounts(project).add("éMILE", Role.ADMIN, PASSWORD)
    assert listed(cli, workspace) == {"éMILE": False}
    assert Person(workspace, "éMILE").vote(made[1], annotator="Émile")["stored"]


def test_two_accounts_that_differ_in_case_alone_keep_their_own_votes(workspace, pair, namesakes, cli):
    upper, lower = namesakes
    configure(workspace, "[team]\nvotes = 2")
    region_id = add_region(workspace, pair, 0)
    accepted = upper.vote(region_id)
    assert lower.cards() == [region_id]
    assert "your own" in lower.vote(region_id, "undo", undoes=accepted["event_id"])["error"]
    assert not lower.vote(region_id, annotator="Émile")["stored"]
    lower.vote(region_id, "reject")
    assert state_of(workspace, region_id) == "unsure"
    assert cli("users", "exclude", "émile", "-w", workspace.root).code == 0
    assert cli("users", "remove", "émile", "-w", workspace.root).code == 0
    assert state_of(workspace, region_id) == "accepted" and upper.cards() == []
    assert {name for name, excluded in listed(cli, workspace).items() if excluded} == {"émile"}


def test_failed_sign_ins_block_one_person_in_every_spelling_and_no_other(workspace, namesakes):
    stranger = Person(workspace, None)
    for _ in range(5):
        stranger.sign_in("émile", "wrong")
    assert [stranger.sign_in(name, PASSWORD).status_code for name in ("éMILE", "Émile")] == [429, 303]
