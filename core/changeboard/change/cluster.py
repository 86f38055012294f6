"""Spread pairs over a Ray cluster. Actors keep the models loaded, and only this process writes to the workspace."""

import os
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from changeboard.change.errands import Briefing, Errand, Findings, Outpost
from changeboard.errors import ChangeboardError
from changeboard.store.records import Pair
from changeboard.workspace import Workspace

_CPUS_EACH, _ATTEMPTS, _PATIENCE_SECONDS = 4, 3, 300


def spread(
    address: str, workspace: Workspace, todo: Sequence[Pair]
) -> Iterator[tuple[Pair, Findings | None]]:
    """Each pair as it finishes. One whose worker dies goes to another; None leaves a pair to this machine."""
    if not todo:
        return
    ray = _connected(address)
    count, needs = _actors_for([node["Resources"] for node in ray.nodes() if node["Alive"]])
    actor_class, briefing = ray.remote(**needs)(Outpost), Briefing.of(workspace)
    waiting, attempts, actors = deque(todo), Counter[int](), []
    calls: dict[Any, tuple[Any, Pair | None]] = {}

    def hire() -> None:
        # It gets a pair only once it runs: there may be no room for it while a node is down.
        actors.append(actor := actor_class.options(scheduling_strategy="SPREAD").remote(briefing))
        calls[actor.__ray_ready__.remote()] = actor, None

    try:
        idle: list[Any] = []
        for _ in range(min(count, len(todo))):
            hire()
        while waiting or any(pair for _, pair in calls.values()):
            while idle and waiting:
                actor, pair = idle.pop(), waiting.popleft()
                attempts[pair.id] += 1
                calls[actor.do.remote(Errand.of(pair))] = actor, pair
            busy = any(pair for _, pair in calls.values())
            finished, _ = ray.wait(list(calls), timeout=None if busy else _PATIENCE_SECONDS)
            if not finished:
                raise ChangeboardError(
                    "The Ray cluster has no room for a worker. Free or add a node, and run again."
                )
            actor, done = calls.pop(finished[0])
            try:
                findings = ray.get(finished[0])
            except ChangeboardError as error:
                raise getattr(error, "cause", error) from None
            except (
                ray.exceptions.RayActorError,
                ray.exceptions.OutOfMemoryError,
                ray.exceptions.ObjectLostError,
            ) as error:
                if len(actors) >= count + _ATTEMPTS * len(todo):
                    raise ChangeboardError(
                        "Ray's workers keep dying. Check that each node has this Changeboard and 4 GB a worker."
                    ) from error
                ray.kill(actor)
                hire()
                if done and attempts[done.id] < _ATTEMPTS:
                    waiting.appendleft(done)
                    continue
                findings = None
            else:
                idle.append(actor)
            if done:
                yield done, findings
        with suppress(ray.exceptions.RayError):
            ray.get([actor.close.remote() for actor in idle], timeout=30)
    finally:
        ray.shutdown()


def _connected(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise ChangeboardError(
            'Ray is not installed. On every node, run `pip install ".[ray]"` in a clone.'
        ) from None
    if address == "local":  # Ray would start a cluster of its own
        raise ChangeboardError("--ray needs a running cluster. Give its address, or auto.")
    try:
        ray.init(address=address, log_to_driver=False, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise ChangeboardError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head`."
        ) from error
    return ray


def _actors_for(nodes: Sequence[dict[str, float]]) -> tuple[int, dict[str, int]]:
    """How many, and what each asks for: a GPU if there are any, otherwise a few cores."""
    if gpus := int(sum(node.get("GPU", 0) for node in nodes)):
        return gpus, {"num_gpus": 1, "num_cpus": 1}
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    each = min(_CPUS_EACH, *cores)
    return sum(found // each for found in cores), {"num_cpus": each}
