import hashlib
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from changeboard.errors import ChangeboardError
from changeboard.ingest.download import Download, fetch


@pytest.fixture
def mirror():
    servers = []

    def start(folder):
        servers.append(
            ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
        )
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()


def test_only_files_that_match_their_checksum_are_kept(tmp_path, mirror):
    (tmp_path / "good").write_bytes(b"good")
    (tmp_path / "bad").write_bytes(b"tampered")
    checksum = hashlib.sha256(b"good").hexdigest()
    with pytest.raises(ChangeboardError, match="bad does not match its checksum"):
        fetch(Download("", "", mirror(tmp_path), {"good": checksum, "bad": checksum}), tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["good"]


def test_a_missing_file_gives_the_remedy_after_the_licence(tmp_path, mirror, cli):
    result = cli("download", "levir-sample", "--to", tmp_path / "out", "--from", mirror(tmp_path))
    assert result.code == 1
    assert "academic use only" in result.out
    assert "run this again to resume" in result.err


def test_without_its_libraries_it_names_the_extra(tmp_path, mirror, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pooch", None)
    result = cli("download", "levir-sample", "--to", tmp_path / "out", "--from", mirror(tmp_path))
    assert result.code == 1 and 'pip install ".[downloads]"' in result.err


def test_the_real_sample_downloads_and_imports(tmp_path, mirror, cli, real_data):
    assert (
        cli(
            "download", "levir-sample", "--to", tmp_path / "out", "--from", mirror(real_data / "levir-sample")
        ).code
        == 0
    )
    assert "10 added" in cli("import", tmp_path / "out", "-w", tmp_path / "w").out
