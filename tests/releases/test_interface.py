import pytest
import tomlkit

from tests.releases import recording
from tests.releases.comparing import differences


def test_every_command_has_its_flags(expected, cli):
    assert "--pixel-size" in expected["flags"]["import"]
    assert differences(expected["flags"], recording.flags(cli)) == []


def test_every_setting_is_still_read(stored, expected, cli):
    (stored / "workspace" / "changeboard.toml").write_text(tomlkit.dumps(expected["settings"]))
    assert (result := cli("status", "-w", stored / "workspace")).code == 0, result.err


def test_exit_codes(stored, expected, cli, tmp_path):
    assert recording.exit_codes(cli, stored, tmp_path) == expected["exit_codes"]


def test_json_keys(stored, expected, cli, tmp_path):
    assert differences(expected["json_keys"], recording.json_keys(cli, stored, tmp_path)) == []


@pytest.mark.models
def test_json_keys_of_the_commands_that_run_models(stored, expected, cli):
    assert differences(expected["json_keys_with_models"], recording.json_keys_with_models(cli, stored)) == []
