"""Votes that waited in a browser during an upgrade arrive.

The entries are the localStorage of release 1's Review page, on its stored workspace with the server out of reach:
R, a correction with C, W and then Z, and A in the open audit.
"""

import sqlite3
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.releases.recording import PASSWORD
from tests.support.chromium import launch
from tests.support.serving import served

pytestmark = pytest.mark.browser

SIGNED_IN = {
    "changeboard.outbox.1466385926546893334.c9b8733dec1d639d696149a58c2f86bf": (
        '{"region_id":31,"annotator":"second","answer":"undo","undoes":"603ef90881980854feb0dbdcac074642",'
        '"event_id":"c9b8733dec1d639d696149a58c2f86bf","order":4}'
    ),
    "changeboard.outbox.1466385926546893334.603ef90881980854feb0dbdcac074642": (
        '{"region_id":31,"annotator":"second","answer":"accept","class_name":"tree",'
        '"direction":"disappeared","wrong_outline":true,"overrules":false,"milliseconds":283,'
        '"shown":{"mode":"assisted","claim":["tree","disappeared"],"screen":"passed","judge":["undecided",'
        '[["A tree disappeared",null],[null,null],["A tree appeared",null],["A road appeared",null],'
        '["Water disappeared",null]]],"neighbours":[65,66,62,64,68]},'
        '"event_id":"603ef90881980854feb0dbdcac074642","order":3}'
    ),
    "changeboard.outbox.1466385926546893334.122868643df00426d6ae36842de7c22b": (
        '{"region_id":148,"annotator":"second","answer":"accept","class_name":"building",'
        '"direction":"appeared","audit_id":2,"overrules":false,"milliseconds":474,"shown":{"mode":"blind",'
        '"claim":["building","appeared"],"neighbours":[]},"event_id":"122868643df00426d6ae36842de7c22b",'
        '"order":5}'
    ),
    "changeboard.outbox.1466385926546893334.22f1df997b42251a97f5899ccffc999f": (
        '{"region_id":30,"annotator":"second","answer":"accept","class_name":"building",'
        '"direction":"appeared","overrules":false,"milliseconds":486,"shown":{"mode":"assisted",'
        '"claim":["tree","disappeared"],"screen":"ambiguous","judge":["undecided",[["A tree disappeared",'
        'null],[null,null],["A tree appeared",null],["A road appeared",null],["Water disappeared",null]]],'
        '"neighbours":[61,63,62,70,68]},"event_id":"22f1df997b42251a97f5899ccffc999f","order":2}'
    ),
    "changeboard.outbox.1466385926546893334.7b3363ba4c2803b3bfe42b79191bc8e2": (
        '{"region_id":29,"annotator":"second","answer":"reject","overrules":false,"milliseconds":1100,'
        '"shown":{"mode":"assisted","claim":["tree","disappeared"],"screen":"passed","judge":["undecided",'
        '[["A tree disappeared",null],[null,null],["A tree appeared",null],["A road appeared",null],'
        '["A building appeared",null]]],"neighbours":[61,63,62,68,70]},'
        '"event_id":"7b3363ba4c2803b3bfe42b79191bc8e2","order":1}'
    ),
}
WITHOUT_ACCOUNTS = {
    "changeboard.annotator": "Émile",
    "changeboard.outbox.1466385926546893334.477224387537014226cd3e749cef772d": (
        '{"region_id":30,"annotator":"Émile","answer":"accept","class_name":"building",'
        '"direction":"appeared","overrules":false,"milliseconds":458,"shown":{"mode":"assisted",'
        '"claim":["tree","disappeared"],"screen":"ambiguous","judge":["undecided",[["A tree disappeared",'
        'null],[null,null],["A tree appeared",null],["A road appeared",null],["Water disappeared",null]]],'
        '"neighbours":[61,63,62,70,68]},"event_id":"477224387537014226cd3e749cef772d","order":2}'
    ),
    "changeboard.outbox.1466385926546893334.c8fc4c38caccce033f718977d1b0eb74": (
        '{"region_id":31,"annotator":"Émile","answer":"undo","undoes":"65c197bad03b5e361cd3639409945910",'
        '"event_id":"c8fc4c38caccce033f718977d1b0eb74","order":4}'
    ),
    "changeboard.outbox.1466385926546893334.51fe7dc4d88c2fe93f8ab365a3150104": (
        '{"region_id":148,"annotator":"Émile","answer":"accept","class_name":"building",'
        '"direction":"appeared","audit_id":2,"overrules":false,"milliseconds":404,"shown":{"mode":"blind",'
        '"claim":["building","appeared"],"neighbours":[]},"event_id":"51fe7dc4d88c2fe93f8ab365a3150104",'
        '"order":5}'
    ),
    "changeboard.outbox.1466385926546893334.e7b3b22dc8d2658b54e15e3877b9a69e": (
        '{"region_id":29,"annotator":"Émile","answer":"reject","overrules":false,"milliseconds":2577,'
        '"shown":{"mode":"assisted","claim":["tree","disappeared"],"screen":"passed","judge":["undecided",'
        '[["A tree disappeared",null],[null,null],["A tree appeared",null],["A road appeared",null],'
        '["A building appeared",null]]],"neighbours":[61,63,62,68,70]},'
        '"event_id":"e7b3b22dc8d2658b54e15e3877b9a69e","order":1}'
    ),
    "changeboard.outbox.1466385926546893334.65c197bad03b5e361cd3639409945910": (
        '{"region_id":31,"annotator":"Émile","answer":"accept","class_name":"tree",'
        '"direction":"disappeared","wrong_outline":true,"overrules":false,"milliseconds":269,'
        '"shown":{"mode":"assisted","claim":["tree","disappeared"],"screen":"passed","judge":["undecided",'
        '[["A tree disappeared",null],[null,null],["A tree appeared",null],["A road appeared",null],'
        '["Water disappeared",null]]],"neighbours":[65,66,62,64,68]},'
        '"event_id":"65c197bad03b5e361cd3639409945910","order":3}'
    ),
}
# Region, answer, class, direction, wrong outline, audit, and the answer that it undoes.
ARRIVED = [
    (29, "reject", None, None, 0, None, None),
    (30, "accept", "building", "appeared", 0, None, None),
    (31, "accept", "tree", "disappeared", 1, None, None),
    (31, "undo", None, None, 0, None, "accept"),
    (148, "accept", "building", "appeared", 0, 2, None),
]


def send(url, entries, account):
    with sync_playwright() as playwright:
        page = launch(playwright).new_page()
        page.set_default_timeout(90_000)
        page.goto(f"{url}/_stcore/health")
        page.evaluate(
            "entries => Object.entries(entries).forEach(entry => localStorage.setItem(...entry))", entries
        )
        page.goto(f"{url}/review")
        if account:
            page.get_by_label("Name").fill(account)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
        page.get_by_text("All saved").wait_for()


@pytest.mark.parametrize(
    ("entries", "name"),
    [(SIGNED_IN, "second"), (WITHOUT_ACCOUNTS, "Émile")],
    ids=["signed in", "no accounts"],
)
def test_the_votes_in_release_1s_outbox_are_stored(tmp_path, entries, name):
    with tarfile.open(Path(__file__).parent / "1" / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    root, account = tmp_path / "workspace", name if entries is SIGNED_IN else None
    with closing(sqlite3.connect(root / "changeboard.db")) as db, db:
        [(last,)] = db.execute("SELECT max(id) FROM votes")
        db.execute("UPDATE counters SET value = 1466385926546893334 WHERE name = 'identity'")
        if not account:
            db.execute("DELETE FROM accounts")
    # In a thread, since the other browser tests' Playwright may be running in this one.
    with served(root) as server, ThreadPoolExecutor() as thread:
        thread.submit(send, server.url, entries, account).result()
    with closing(sqlite3.connect(root / "changeboard.db")) as db:
        stored = db.execute(
            """SELECT name, region_id, answer, class_name, direction, wrong_outline, audit_id,
                   (SELECT answer FROM votes WHERE event_id = v.undoes)
               FROM votes v JOIN annotators a ON a.id = annotator_id WHERE v.id > ? ORDER BY v.id""",
            (last,),
        ).fetchall()
    assert stored == [(name, *vote) for vote in ARRIVED]
