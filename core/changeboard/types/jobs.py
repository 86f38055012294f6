"""A background job, as the pages see it."""

import time
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    arguments: dict[str, Any]
    state: str
    message: str
    done: int
    total: int
    step_started_at: float | None = None
    step_started_from: int = 0
    reported_at: float | None = None
    cancelled: bool = False

    @property
    def seconds_left(self) -> float | None:
        """Of the present step, at its pace so far."""
        steps = self.done - self.step_started_from
        if steps <= 0 or not self.step_started_at or not self.reported_at:
            return None
        pace = (self.reported_at - self.step_started_at) / steps
        return max(0.0, pace * (self.total - self.done) - (time.time() - self.reported_at))

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def quiet(self) -> bool:
        """A page started it by itself, so only its failure is news."""
        return self.kind in ("refresh", "predict")
