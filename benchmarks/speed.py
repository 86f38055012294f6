"""Whole runs on new pairs, from start to exit, beside those of an earlier release: untrained, and with a student."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.common import parser
from changeboard.resources import SETTINGS_FILE
from changeboard.settings import update_settings


def timed(checkout: Path, root: Path, *arguments: str | Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of a command of that checkout. Linux only."""
    started, environment = time.perf_counter(), os.environ | {"PYTHONPATH": str(checkout / "core")}
    command = [sys.executable, "-m", "changeboard", *arguments, "-w", root]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment).pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    described = parser(__doc__)
    described.add_argument(
        "--earlier", type=Path, required=True, help="a checkout of the release to compare with"
    )
    described.add_argument("--student", type=Path, help="a file from `changeboard student export`")
    described.add_argument(
        "--precisions", nargs="+", choices=["auto", "float32"], default=["auto", "float32"]
    )
    arguments, here = described.parse_args(), Path(__file__).parents[1]
    contenders = {"earlier release": arguments.earlier, "untrained": here}
    contenders |= {"student": here} if arguments.student else {}
    for precision in arguments.precisions:
        times = []
        for label, checkout in contenders.items():
            shutil.rmtree(root := arguments.work / "speed", ignore_errors=True)
            timed(checkout, root, "import", arguments.data)
            update_settings(root / SETTINGS_FILE, "models", precision=precision)
            if label == "student":
                timed(checkout, root, "student", "import", arguments.student)
            seconds, gigabytes = timed(checkout, root, "run")
            times.append(seconds)
            print(
                f"{precision}, {label}: {seconds:.1f} s, {gigabytes:.1f} GB, {times[0] / seconds:.2f} times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
