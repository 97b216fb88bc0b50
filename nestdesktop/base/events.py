"""Typed notices from the core to whoever is watching."""

import logging
from collections.abc import Callable

log = logging.getLogger(__name__)


class Event:
    """Each package declares its own events, as frozen dataclasses."""


class EventBus:
    """Listeners run on the publisher's thread, so they must return quickly."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[Event], None]] = []

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self._listeners.append(listener)

    def unsubscribe(self, listener: Callable[[Event], None]) -> None:
        self._listeners.remove(listener)

    def publish(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception:
                # The change has already happened; a broken listener must not make it look failed.
                log.exception("A listener failed on %s", type(event).__name__)
