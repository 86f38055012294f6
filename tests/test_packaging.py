import os
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import pytest

from tests.support.serving import served

CHECKOUT = Path(__file__).parents[1]


def test_the_web_process_never_imports_torch():
    modules = ", ".join(f"changeboard.web.{name}" for name in ("server", "overview", "project.importing"))
    script = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.models
def test_the_wheel_alone_builds_and_serves_the_demo(demo, tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "-o", tmp_path, CHECKOUT], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.split("/")[0].split("-")[0] for name in wheel.namelist()} == {"changeboard"}
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", os.fspath(tmp_path / "site"))
    monkeypatch.chdir(tmp_path)
    script = "from changeboard.resources import APP_ROOT; print(APP_ROOT)"
    root = Path(subprocess.check_output([sys.executable, "-c", script], text=True).strip())
    assert root.is_relative_to(tmp_path / "site")
    assert (root / "app.py").exists() and (root / "pages" / "review.py").exists()
    subprocess.run([sys.executable, "-m", "changeboard", "demo", "--no-serve", "-w", demo.root], check=True)
    with served(demo.root) as server:
        assert b"class Deck" in urllib.request.urlopen(f"{server.url}/api/assets/deck.js").read()
