"""The heartbeat: chores that run on APScheduler's thread for as long as the companion is up."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.toolkit.tool import Access, Outcome, tool

log = logging.getLogger(__name__)

BEAT_EVERY = timedelta(minutes=15)
# The scheduler only asks, this often, what is due by our clock; its own timers sleep through
# a suspend.
PULSE_SECONDS = 30

Chores = Mapping[str, Callable[[], object]]


@dataclass(frozen=True)
class Beat(Event):
    time: datetime


class Heartbeat:
    def __init__(
        self, clock: Clock, events: EventBus, *, each_beat: Chores, each_pulse: Chores
    ) -> None:
        self.last_beat: datetime | None = None
        self._clock = clock
        self._events = events
        self._each_beat = each_beat
        self._each_pulse = each_pulse
        self._pulsed = threading.Event()
        self._scheduler = BackgroundScheduler(timezone=UTC)

    def start(self) -> None:
        """Returns once the scheduler's thread has really run."""
        if not self._scheduler.running:
            self._scheduler.add_job(
                self.pulse,
                "interval",
                seconds=PULSE_SECONDS,
                next_run_time=datetime.now(UTC),
                misfire_grace_time=None,
                coalesce=True,
            )
            self._scheduler.start()
        if not self._pulsed.wait(30):
            raise NestError("The heartbeat did not start. Try again.")

    def pulse(self) -> None:
        now = self._clock()
        # A clock that was set back must not silence the heartbeat until it catches up.
        if self.last_beat is None or not self.last_beat <= now < self.last_beat + BEAT_EVERY:
            self.last_beat = now
            _do(self._each_beat)
            self._events.publish(Beat(now))
        _do(self._each_pulse)
        self._pulsed.set()

    def close(self) -> None:
        if self._scheduler.running:
            self._scheduler.shutdown()

    @tool("Check the heartbeat", Access.READ)
    def daemon_status(self) -> Outcome:
        """Say when the heartbeat last ran and when it runs next."""
        if self.last_beat is None:
            return Outcome("The heartbeat is not running.", {"last_beat": None, "next_beat": None})
        last, following = self.last_beat.astimezone(), (self.last_beat + BEAT_EVERY).astimezone()
        return Outcome(
            f"The last heartbeat was at {last:%H:%M}, and the next is at {following:%H:%M}.",
            {"last_beat": last, "next_beat": following},
        )


def _do(chores: Chores) -> None:
    for name, chore in chores.items():
        try:
            chore()
        except Exception:
            log.exception("The chore “%s” failed", name)
