"""Identity cores: the facts about the companion that nothing may contradict."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import col, select

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.settings import Settings
from nestdesktop.base.text import check_text
from nestdesktop.store.database import Database
from nestdesktop.store.tables import IdentityCore

NAMES = "names"
DEFAULT_WEIGHT = 0.7


@dataclass(frozen=True)
class Core:
    id: int | None  # None for the names, which are kept as settings.
    section: str
    content: str
    weight: float


class Identity:
    def __init__(self, database: Database, settings: Callable[[], Settings], clock: Clock) -> None:
        self._database = database
        self._settings = settings
        self._clock = clock

    def cores(self) -> list[Core]:
        """The names, then the rest by weight."""
        settings = self._settings()
        names = (
            f"Your name is {settings.companion_name}. The user's name is {settings.carrier_name}."
        )
        order = (col(IdentityCore.weight).desc(), col(IdentityCore.id))
        with self._database.read() as session:
            stored = session.exec(select(IdentityCore).order_by(*order))
            return [Core(None, NAMES, names, 1.0)] + [
                Core(core.id, core.section, core.content, core.weight) for core in stored
            ]

    def add(self, section: str, content: str, weight: float, connections: str | None) -> Core:
        check_text(content)
        same = select(IdentityCore).filter_by(section=section, content=content)
        with self._database.write() as session:
            core = session.exec(same).first() or IdentityCore(
                section=section, content=content, weight=weight, created_at=self._clock()
            )
            core.weight, core.connections = weight, connections
            session.add(core)
        return Core(core.id, section, content, weight)

    def rewrite(self, core_id: int, content: str) -> None:
        check_text(content)
        with self._database.write() as session:
            core = session.get(IdentityCore, core_id)
            if core is None:
                raise NestError(f"There is no identity core with the id {core_id}.")
            core.content = content

    def remove(self, core_ids: list[int]) -> None:
        with self._database.write() as session:
            for core_id in core_ids:
                if core := session.get(IdentityCore, core_id):
                    session.delete(core)
