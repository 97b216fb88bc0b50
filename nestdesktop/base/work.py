"""Progress and cancellation of long work."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from nestdesktop.base.errors import Cancelled


class Cancel:
    """Set by any thread to stop a piece of work."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._callbacks: list[Callable[[], None]] = []

    @property
    def requested(self) -> bool:
        return self._event.is_set()

    def request(self) -> None:
        self._event.set()
        for callback in tuple(self._callbacks):
            callback()

    def check(self) -> None:
        if self.requested:
            raise Cancelled

    def on_request(self, callback: Callable[[], None]) -> None:
        """For work that blocks and so cannot poll. The callback may run more than once."""
        self._callbacks.append(callback)
        if self.requested:
            callback()


@dataclass(frozen=True)
class Progress:
    label: str
    done: int = 0
    total: int = 0
    bytes_per_second: float | None = None

    @property
    def detail(self) -> str:
        """Size, speed and time left for a transfer; otherwise a percentage."""
        if self.bytes_per_second is None:
            return f"{self.done / self.total:.0%}" if self.total else ""
        parts = [f"{size_text(self.done)} of {size_text(self.total)}"]
        if self.bytes_per_second > 0:
            left = duration_text(max(0, self.total - self.done) / self.bytes_per_second)
            parts += [f"{size_text(self.bytes_per_second)}/s", f"{left} left"]
        return " · ".join(parts)


Report = Callable[[Progress], None]


def size_text(size: float) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def duration_text(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 90 else f"{max(1, seconds):.0f} s"
