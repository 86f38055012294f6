import csv
import json

from changeboard.project.audits.audits import Audits
from changeboard.store import audits
from changeboard.types.votes import Answer
from tests.support.building import vote
from tests.support.team import judged_project

NAMES = ("one@example.org", "two@example.org")


def test_what_is_published_names_nobody_and_calls_each_person_the_same(workspace, project, cli, tmp_path):
    judged_project(workspace)
    audit = Audits(project).start("v1", votes=2)
    for item in audits.items(workspace.db, audit.id):
        for name in (*NAMES, NAMES[0]):
            vote(workspace, item.region_id, Answer.ACCEPT, name, audit_id=audit.id)
    Audits(project).close("v1")
    options = ("-w", workspace.root)
    cli("audit", "report", "v1", report := tmp_path / "report.html", *options)
    cli("export", "votes", votes := tmp_path / "votes.csv", *options)
    cli("export", "votes", tmp_path / "votes.parquet", *options)
    for path in (report, votes, tmp_path / "votes.parquet"):
        assert b"example.org" not in path.read_bytes()
    called = {
        user["name"]: user["pseudonym"] for user in json.loads(cli("users", "list", "--json", *options).out)
    }
    rows = list(csv.DictReader(votes.read_text("utf-8-sig").splitlines()))
    assert [row["annotator"] for row in rows[-2:]] == [called[NAMES[1]], called[NAMES[0]]]
    assert report.read_text("utf-8").count(f"<td>{called[NAMES[1]]}</td>") == len(
        audits.items(workspace.db, audit.id)
    )
