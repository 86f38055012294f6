"""Spread windows over a Ray cluster. Actors keep the models loaded."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from changeboard.detect.encoding import DescribedDetection
from changeboard.errors import ChangeboardError, ImageryError, needing_extra
from changeboard.models.memory import OutOfGpuMemoryError, OutOfMemoryError

Key = TypeVar("Key", bound=tuple[object, ...])
Work = TypeVar("Work")
Finder = Callable[[Work], DescribedDetection]
_CPUS_EACH, _ATTEMPTS, _PATIENCE_SECONDS = 4, 3, 300


class _Worker:
    def __init__(self, finder: Finder[Any]) -> None:
        self._finder = finder

    def find(self, work: object) -> DescribedDetection | None:
        with suppress(ImageryError, OutOfMemoryError):
            return self._finder(work) if work else None
        return None


def spread(
    address: str, finder: Finder[Work], todo: Mapping[Key, Callable[[], Work]]
) -> Iterator[tuple[Key, DescribedDetection | None]]:
    """Each window as it finishes. One whose worker fails goes to another; None leaves it to this machine."""
    if not todo:
        return
    ray = _connected(address)
    count, needs = _actors_for([node["Resources"] for node in ray.nodes() if node["Alive"]])
    actor_class = ray.remote(**needs)(_Worker)
    waiting, attempts, actors = deque(todo), Counter[Key](), []
    calls: dict[Any, tuple[Any, Key | None]] = {}

    def start_actor() -> None:
        # It gets a window only once it runs: there may be no room for it while a node is down.
        actors.append(actor := actor_class.options(scheduling_strategy="SPREAD").remote(finder))
        calls[actor.__ray_ready__.remote()] = actor, None

    try:
        idle: list[Any] = []
        for _ in range(min(count, len(todo))):
            start_actor()
        while waiting or any(key for _, key in calls.values()):
            while idle and waiting:
                actor, key, work = idle.pop(), waiting.popleft(), None
                attempts[key] += 1
                with suppress(ImageryError):
                    work = todo[key]()
                calls[actor.find.remote(work)] = actor, key
            busy = any(key for _, key in calls.values())
            finished, _ = ray.wait(list(calls), timeout=None if busy else _PATIENCE_SECONDS)
            if not finished:
                raise ChangeboardError(
                    "The Ray cluster has no room for a worker. Free or add a node, and run again."
                )
            actor, done = calls.pop(finished[0])
            try:
                detection = ray.get(finished[0])
            except ray.exceptions.RayError as error:
                # A wrong model or setting would fail everywhere. Anything else may be this worker's own fault.
                cause = getattr(error, "cause", None)
                if isinstance(cause, ChangeboardError) and not isinstance(cause, OutOfGpuMemoryError):
                    raise cause from None
                if len(actors) >= count + _ATTEMPTS * len(todo):
                    raise ChangeboardError(
                        "Ray's workers keep dying. Check that each node has this Changeboard and 4 GB a worker."
                    ) from error
                ray.kill(actor)
                start_actor()
                if done and attempts[done] < _ATTEMPTS:
                    waiting.appendleft(done)
                    continue
                detection = None
            else:
                idle.append(actor)
            if done:
                yield done, detection
        # Unlike being killed, this lets them delete their caches.
        ray.wait([actor.__ray_terminate__.remote() for actor in idle], num_returns=len(idle), timeout=30)
    finally:
        ray.shutdown()


def _connected(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needing_extra("ray", "Running on a cluster"):
        import ray
    if address == "local":  # Ray would start a cluster of its own
        raise ChangeboardError("--ray needs a running cluster. Give its address, or auto.")
    try:
        ray.init(address=address, log_to_driver=False, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ChangeboardError(_why_not_joined(address, error)) from error
    return ray


def _why_not_joined(address: str, error: Exception) -> str:
    """Ray raises one ConnectionError whatever went wrong, with the reason as its cause."""
    said = " ".join(f"{error} {error.__cause__}".split())
    if len(versions := re.findall(r"Ray: (\S+) Python: (\S+)", said)) >= 2:
        theirs, ours = (f"Ray {ray} on Python {python}" for ray, python in versions[:2])
        return f"The cluster at {address} runs {theirs}, and this is {ours}. Install the same on both."
    if "No node info found" in said:
        return (
            f"This machine is not a node of the cluster at {address}. "
            f"Join it with `ray start --address {address} --num-cpus 0 --num-gpus 0`, and run again."
        )
    return f"No Ray cluster answers at {address}. Start one with `ray start --head`."


def _actors_for(nodes: Sequence[dict[str, float]]) -> tuple[int, dict[str, int]]:
    """How many, and what each asks for: a GPU if there are any, otherwise a few cores."""
    if gpus := int(sum(node.get("GPU", 0) for node in nodes)):
        return gpus, {"num_gpus": 1, "num_cpus": 1}
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    each = min(_CPUS_EACH, *cores)
    return sum(found // each for found in cores), {"num_cpus": each}
