import json

import pytest

from tests.support.building import configure, noise, save
from tests.support.gemini_server import GeminiServer, answer


@pytest.mark.parametrize("finish", ["SAFETY", "MAX_TOKENS"])
def test_evaluate_keeps_no_reply_that_was_cut_off(workspace, tmp_path, cli, monkeypatch, finish):
    save(tmp_path / "set" / "test" / "a.png", noise(64))
    (tmp_path / "set" / "test" / "metadata.csv").write_text(
        "before_file_name,after_file_name,text\na.png,a.png,**Question:** Built?\\n\\n**Answer:** Yes\n"
    )
    configure(workspace, "[gemini]\nretries = 0")
    server, replies = GeminiServer(), iter([answer("No", finish), answer("Yes")])
    server.respond = lambda request: next(replies)
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
    monkeypatch.setenv("GEMINI_API_KEY", "a key for this test")
    command = ("evaluate", tmp_path / "set", "--model", "gemini", "--json", "-w", workspace.root)
    try:
        first, second = json.loads(cli(*command).out), json.loads(cli(*command).out)
    finally:
        server.shutdown()
    assert any(finish in note for note in first["notes"])
    assert second["yes_no"]["accuracy"] == 1
