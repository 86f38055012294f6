"""The learning loop on LEVIR-CD: taught on train by simulated verdicts, measured on test.

The data folder holds train/ and test/, each with A/, B/ and label/. A first run takes one to two hours on two cores.
"""

from benchmarks import ablation, robustness
from benchmarks.common import (
    accepted_in_test,
    fork,
    give_verdicts,
    mean_of,
    parser,
    row,
    run,
    score,
    workspace_of,
)
from changeboard import Project
from changeboard.datasets.scoring import Tally
from changeboard.project.runs.learning import Learning
from changeboard.project.workspace import Workspace
from changeboard.store import pairs

SEEDS = (0, 1, 2)
VERDICTS = 200
QUEUES = {"active": (True, 0.0), "random": (False, 0.0), "active, 10% wrong": (True, 0.1)}
PARTS = ("loop", "masks", "robustness", "ablation", "curve", "segmenters")


def teach(workspace: Workspace, seed: int, *, from_masks: bool = False) -> None:
    [learned] = Learning(Project(workspace)).learn(class_name="building", from_masks=from_masks, seed=seed)
    print(f"  {learned.summary}")
    run(workspace, pairs.scenes(workspace.db, "test"))


def loop(base: Workspace) -> None:
    tallies = []
    for seed in SEEDS:
        workspace = fork(base, f"taught_{seed}")
        give_verdicts(workspace, VERDICTS, seed)
        teach(workspace, seed)
        tallies.append(score(workspace, "test"))
        row(f"  accepted, seed {seed}", tallies[-1]["accepted"])
    for stage in ("proposed", "accepted"):
        row(f"{VERDICTS} verdicts and learn: {stage}", mean_of([found[stage] for found in tallies]))


def masks(base: Workspace) -> None:
    workspace = fork(base, "masks")
    teach(workspace, 0, from_masks=True)
    row("taught from the train masks: proposed", score(workspace, "test")["proposed"])


def curve(base: Workspace) -> None:
    """The judge alone, on the untrained segmenter's proposals."""
    row("0 verdicts", accepted_in_test(base))
    for label, (active, error_rate) in QUEUES.items():
        tallies: dict[int, list[Tally]] = {25: [], 50: [], 100: [], 200: []}
        for seed in SEEDS:
            workspace, given = fork(base, "curve"), 0
            for count, found in tallies.items():
                give_verdicts(
                    workspace, count - given, 1000 * seed + count, active=active, error_rate=error_rate
                )
                found.append(accepted_in_test(workspace))
                given = count
        for count, found in tallies.items():
            row(f"{count} verdicts, {label}", mean_of(found))


def main() -> None:
    described = parser(__doc__)
    described.add_argument(
        "--parts", nargs="+", choices=PARTS, default=PARTS, help="later parts use what loop and masks leave"
    )
    arguments = described.parse_args()
    base = workspace_of(arguments.data, arguments.work / "base")
    run(base)

    def taught() -> list[Workspace]:
        return [Workspace(arguments.work / f"taught_{seed}") for seed in SEEDS]

    parts = {
        "loop": lambda: loop(base),
        "masks": lambda: masks(base),
        "robustness": lambda: robustness.report(taught()),
        "ablation": lambda: ablation.report(base, SEEDS, VERDICTS),
        "curve": lambda: curve(base),
        "segmenters": lambda: ablation.compare_segmenters(base, Workspace(arguments.work / "masks")),
    }
    for name in arguments.parts:
        print(f"== {name}", flush=True)
        parts[name]()


if __name__ == "__main__":
    main()
