"""Starts parts in order, and keeps track of how far it got."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from nestdesktop.base.errors import Cancelled, NestError, explain
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.work import Cancel


@dataclass(frozen=True)
class Step:
    part: str  # Its name in the architecture.
    title: str
    needs: tuple[str, ...]
    start: Callable[[], str]  # Starts the part, probes it, and says what it found.


class StepState(Enum):
    WAITING = auto()
    STARTING = auto()
    READY = auto()
    FAILED = auto()


@dataclass(frozen=True)
class StepStatus(Event):
    part: str
    title: str
    state: StepState
    detail: str


class Startup:
    def __init__(self, steps: Sequence[Step], events: EventBus) -> None:
        self._steps = {step.part: step for step in steps}
        self._events = events
        self._lock = threading.Lock()
        self._closing = Cancel()
        self.statuses = {step.part: self._waiting(step) for step in steps}

    def run(self, *, again: bool = False) -> None:
        """Starts whatever is not yet up, and raises at the first failure. Call again to retry."""
        with self._lock:
            pending = [
                step
                for step in self._steps.values()
                if again or self.statuses[step.part].state != StepState.READY
            ]
            for step in pending:
                self._publish(self._waiting(step))
            for step in pending:
                self._closing.check()
                self._set(step, StepState.STARTING, "Starting…")
                try:
                    self._set(step, StepState.READY, self._start(step))
                except Cancelled:
                    self._publish(self._waiting(step))
                    raise
                except Exception as error:
                    self._set(step, StepState.FAILED, message := explain(error))
                    raise NestError(message) from error

    def close(self) -> None:
        """Lets no further step begin."""
        self._closing.request()

    def wait(self) -> None:
        with self._lock:
            pass

    def _start(self, step: Step) -> str:
        while True:
            try:
                return step.start()
            except Cancelled:  # Forgetting, for one, stops whatever the model is doing.
                self._closing.check()

    def _waiting(self, step: Step) -> StepStatus:
        needs = " and ".join(self._steps[part].title for part in step.needs)
        detail = f"Waits for {needs}" if needs else "Goes first"
        return StepStatus(step.part, step.title, StepState.WAITING, detail)

    def _set(self, step: Step, state: StepState, detail: str) -> None:
        self._publish(replace(self.statuses[step.part], state=state, detail=detail))

    def _publish(self, status: StepStatus) -> None:
        self.statuses[status.part] = status
        self._events.publish(status)
