"""Find Chromium for the browser tests; run as a module, install it if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Chromium draws an address bar for each page, even headless, which takes as long as the page itself.
_ADDRESS_BAR = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,PreloadTopChromeWebUI"
)
# This switch replaces Playwright's own, so it repeats those of Playwright's features that bear on the tests.
_AS_PLAYWRIGHT = (
    "DestroyProfileOnBrowserClose,HttpsUpgrades,MediaRouter,OptimizationHints,PaintHolding,Translate"
)
_LEAN = f"--disable-features={_ADDRESS_BAR},{_AS_PLAYWRIGHT}"


def system_chromium():
    """None leaves Playwright to use its own build."""
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("CHANGEBOARD_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=system_chromium(), args=[*QUIET, _LEAN])


def install():
    with sync_playwright() as playwright:
        if system_chromium() or Path(playwright.chromium.executable_path).exists():
            return
    if Path("/etc/debian_version").exists() and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=True)
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        if subprocess.run(["apt-get", "install", "-y", "-qq", "chromium"], env=environment).returncode == 0:
            return
    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)


if __name__ == "__main__":
    install()
