"""Building proposals with the default settings on a folder of LEVIR-CD pairs, and the seconds a pair.

The time is that of a whole first run, model loading included, only if the work folder is new.
"""

import time

from benchmarks.common import parser, row, workspace_of
from changeboard.change.pipeline import run
from changeboard.change.scoring import score
from changeboard.change.toolkit import Toolkit


def main() -> None:
    arguments = parser(__doc__).parse_args()
    workspace = workspace_of(arguments.data, arguments.work)
    started = time.perf_counter()
    toolkit = Toolkit(workspace)
    report = run(workspace, toolkit)
    seconds = time.perf_counter() - started
    row("proposed buildings", score(workspace, "building", None)["proposed"])
    if report.processed:
        print(f"{seconds / report.processed:.1f} s a pair over {report.processed} pairs, {toolkit.runtime}")


if __name__ == "__main__":
    main()
