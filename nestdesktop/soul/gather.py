"""Gathers, by queries alone, who the companion is and how things stand."""

from collections.abc import Callable

from nestdesktop.base.clock import Clock
from nestdesktop.base.resources import prompt
from nestdesktop.base.settings import Settings
from nestdesktop.base.text import day_text, one_line
from nestdesktop.eq.identity import Core, Identity


class Soul:
    def __init__(self, identity: Identity, settings: Callable[[], Settings], clock: Clock) -> None:
        self._identity = identity
        self._settings = settings
        self._clock = clock

    def head(self) -> str:
        """The start of every prompt. Any change to it makes the model read everything again."""
        settings = self._settings()
        return prompt(
            "head",
            companion=settings.companion_name,
            carrier=settings.carrier_name,
            cores="\n".join(self._line(core) for core in self._identity.cores()),
        )

    def state(self) -> tuple[str, ...]:
        """One line for each thing that changes; the prompt repeats a line only when it has."""
        now = self._clock().astimezone()
        return (f"Today is {now:%A} {day_text(now)}.",)

    def _line(self, core: Core) -> str:
        if core.id is None:
            return f"- {core.content}"
        # The carrier writes these as "I", which the model would otherwise take for itself.
        return f'- {self._settings().carrier_name} says: "{one_line(core.content)}"'
