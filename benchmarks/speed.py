"""A whole `changeboard run` on LEVIR-CD pairs, beside two plain backbone passes: time, memory and accuracy.

The baseline is 32 tiles a pair through SigLIP 2 at 224 px and DINOv2-small at 448 px, in float32, without loading.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import torch
import transformers
from transformers import AutoModel, SiglipVisionModel

from benchmarks.common import parser, row, score, workspace_of
from changeboard.resources import SETTINGS_FILE
from changeboard.settings import SIGLIP, ModelSettings, update_settings
from changeboard.store import pairs

TILES = 32
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@torch.inference_mode()
def baseline_seconds() -> float:
    """Each model at the better of two batch sizes, on half of a pair's tiles each."""
    total = 0.0
    for kind, name, size in ((SiglipVisionModel, SIGLIP, 224), (AutoModel, ModelSettings().backbone, 448)):
        model, tiles, times = kind.from_pretrained(name).eval(), torch.randn(TILES // 2, 3, size, size), []
        model(pixel_values=tiles[:1])
        for batch in (1, 8):
            started = time.perf_counter()
            for some in tiles.split(batch):
                model(pixel_values=some)
            times.append(time.perf_counter() - started)
        total += 2 * min(times)
    return total


def timed_run(root: Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of the command, from start to exit. Linux only."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "changeboard", "run", "-w", root], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The run failed.")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    described = parser(__doc__)
    described.add_argument("--details", nargs="+", choices=["fast", "full"], default=["fast", "full"])
    arguments = described.parse_args()
    for detail in arguments.details:
        shutil.rmtree(root := arguments.work / detail, ignore_errors=True)
        workspace = workspace_of(arguments.data, root)
        update_settings(root / SETTINGS_FILE, "models", detail=detail)
        # The host's speed drifts, so the baseline is taken on both sides.
        before, (seconds, gigabytes), after = baseline_seconds(), timed_run(root), baseline_seconds()
        each = seconds / len(pairs.scenes(workspace.db))
        print(
            f"{detail}: {each:.1f} s a pair, {gigabytes:.1f} GB; the baseline takes {before:.1f} and {after:.1f} s, "
            f"{(before + after) / 2 / each:.2f} times as long"
        )
        for split in sorted({pair.split for pair in pairs.scenes(workspace.db)}, key=str):
            row(f"  proposed buildings, {split}", score(workspace, split)["proposed"])


if __name__ == "__main__":
    main()
