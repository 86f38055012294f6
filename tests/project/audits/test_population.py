import json

from changeboard.project.audits.audits import Audits
from changeboard.store import audits
from changeboard.types.regions import Source
from changeboard.types.votes import Answer
from tests.support.building import add_pair, add_region, proposal, propose, vote
from tests.support.team import add_accounts, judged_project


def test_everything_shipped_that_no_person_saw_is_in_the_population(workspace, project, cli):
    accepted, *_ = judged_project(workspace)
    [seen] = propose(workspace, pair := add_pair(workspace, "rerun"), proposal(200, 200))
    vote(workspace, seen)
    [heir] = propose(workspace, pair, proposal(202, 202))
    vote(workspace, simulated := add_region(workspace, pair, 0), source=Source.SIMULATED)
    assert "There are 10 machine-accepted" in cli("audit", "plan", "-w", workspace.root).out
    audit = Audits(project).start("v1")
    items = audits.items(workspace.db, audit.id)
    assert {item.region_id for item in items if item.stratum == "accepted"} == {*accepted, heir, simulated}
    for item in items:
        answer = Answer.REJECT if item.region_id == heir else Answer.ACCEPT
        vote(workspace, item.region_id, answer, "second", audit_id=audit.id)
    result = json.loads(cli("audit", "close", "v1", "--json", "-w", workspace.root).out)["result"]
    assert (result["population"], result["right"]) == (10, 9)


def test_an_audit_cannot_need_more_people_than_there_are(workspace, cli):
    judged_project(workspace)
    add_accounts(workspace)
    cli("users", "exclude", "second", "-w", workspace.root)
    assert "would need 4 people" in cli("audit", "start", "v1", "--votes", 4, "-w", workspace.root).err
    assert cli("audit", "start", "v1", "--votes", 3, "-w", workspace.root).code == 0


def test_the_list_rounds_a_lower_bound_down_and_each_name_means_its_own_audit(workspace, project, cli):
    wrong = judged_project(workspace, accepted=3)[0][0]
    Audits(project).start("Été")
    Audits(project).abandon("Été")
    audit = Audits(project).start("été")
    assert "abandoned already" in cli("audit", "abandon", "Été", "-w", workspace.root).err
    for item in audits.items(workspace.db, audit.id):
        vote(
            workspace,
            item.region_id,
            Answer.REJECT if item.region_id == wrong else Answer.ACCEPT,
            audit_id=audit.id,
        )
    Audits(project).close("été")
    assert "66.66%" in cli("audit", "list", "-w", workspace.root).out
