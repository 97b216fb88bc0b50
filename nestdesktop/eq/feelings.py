"""The one pipeline: every input becomes a row of `feelings` here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import event
from sqlmodel import Session

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.settings import Settings
from nestdesktop.base.text import check_text
from nestdesktop.recall.indexer import index_feeling
from nestdesktop.store.tables import Citation, Feeling, Role


@dataclass(frozen=True)
class FeelingsChanged(Event):
    pass


def find_feeling(session: Session, feeling_id: int) -> Feeling:
    feeling = session.get(Feeling, feeling_id)
    if feeling is None:
        raise NestError(f"There is no memory with the id {feeling_id}.")
    return feeling


class Feelings:
    def __init__(self, settings: Callable[[], Settings], events: EventBus, clock: Clock) -> None:
        self._settings = settings
        self._events = events
        self._clock = clock

    def name_of(self, role: Role) -> str:
        settings = self._settings()
        return settings.carrier_name if role == Role.CARRIER else settings.companion_name

    def feel(
        self,
        session: Session,
        text: str,
        *,
        role: Role,
        source: str,
        speaker: str | None = None,
        at: datetime | None = None,
        cites: Iterable[int] = (),
        **columns: Any,
    ) -> Feeling:
        """Stores the text verbatim in the caller's transaction. Embedding follows the commit."""
        check_text(text)
        feeling = Feeling(
            text=text,
            role=role,
            source=source,
            speaker=speaker or self.name_of(role),
            created_at=at or self._clock(),
            **columns,
        )
        session.add(feeling)
        session.flush()
        session.add_all(Citation(feeling_id=feeling.id, cited_id=cited) for cited in set(cites))
        if not feeling.machine_made:
            index_feeling(session, feeling)
        self.announce_on_commit(session)
        return feeling

    def announce_on_commit(self, session: Session) -> None:
        if not session.info.get(FeelingsChanged):
            session.info[FeelingsChanged] = True
            event.listen(session, "after_commit", lambda _: self._events.publish(FeelingsChanged()))
