import urllib.request

import pytest

from tests.support.serving import served


@pytest.mark.parametrize(
    ("variables", "text"),
    [
        ({"STREAMLIT_SERVER_BASE_URL_PATH": "theirs"}, ""),
        ({}, '[server]\nbaseUrlPath = "theirs"'),
        ({}, '[global]\ndevelopmentMode = true\n[server]\nport = 9000\n[theme]\nbase = "gone.toml"'),
    ],
    ids=["variable", "file", "invalid file"],
)
def test_the_users_own_streamlit_settings_do_not_apply(workspace, tmp_path, monkeypatch, variables, text):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "config.toml").write_text(text)
    monkeypatch.chdir(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with served(workspace.root) as server:
        assert urllib.request.urlopen(f"{server.url}/_stcore/health").read() == b"ok"
        assert b"<html" in urllib.request.urlopen(server.url).read()
