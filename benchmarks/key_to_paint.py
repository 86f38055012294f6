"""The time from a key press in Review to the next region's images being painted, in Chromium.

It votes in a copy of the workspace, with the worker refitting the judge meanwhile.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

# A task queued from the animation frame runs once that frame is painted.
STOPWATCH = """(root) => {
  window.times = [];
  let pressed = null;
  window.onPress = (event) => (pressed ??= event.timeStamp);
  new MutationObserver(() => {
    if (!root.dataset.region || pressed === null) return;
    const started = pressed;
    pressed = null;
    requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - started)));
  }).observe(root, { attributeFilter: ["data-region"] });
}"""


def measure(url: str, presses: int, pause_ms: int) -> list[float]:
    with sync_playwright() as playwright:
        path = os.environ.get("CHANGEBOARD_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script("localStorage.setItem('changeboard.annotator', 'benchmark')")
        page.add_init_script("addEventListener('keydown', (event) => window.onPress(event), true)")
        page.goto(f"{url}/review")
        page.locator(".root[data-region]:not([data-region=''])").evaluate(STOPWATCH)
        page.wait_for_timeout(2000)
        for number in range(presses):
            page.keyboard.press("aar"[number % 3])
            page.wait_for_timeout(pause_ms)
        return list(page.evaluate("times"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="a workspace with regions to review")
    parser.add_argument("--presses", type=int, default=150)
    parser.add_argument("--pause-ms", type=int, default=300)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(
            arguments.workspace, Path(folder, "copy"), ignore=shutil.ignore_patterns("cache")
        )
        command = [sys.executable, "-m", "changeboard", "serve", "-w", str(copy), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = next(word for word in server.stdout.readline().split() if word.startswith("http"))
                times = measure(url, arguments.presses, arguments.pause_ms)
            finally:
                server.terminate()
    median, p95 = np.percentile(times, [50, 95])
    print(f"{len(times)} of {arguments.presses} presses: median {median:.0f} ms, p95 {p95:.0f} ms")


if __name__ == "__main__":
    main()
