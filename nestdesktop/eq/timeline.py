"""Queries for browsing what is remembered."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import func
from sqlmodel import col, select

from nestdesktop.recall.candidates import known_speakers
from nestdesktop.recall.scope import Scope
from nestdesktop.store.database import Database
from nestdesktop.store.sql import among, rows
from nestdesktop.store.tables import Conversation, Feeling, Role


@dataclass(frozen=True)
class Memory:
    id: int
    text: str
    role: Role
    speaker: str
    time: datetime
    source: str
    emotion: str | None
    conversation_id: int | None
    pinned: bool
    heat: float


@dataclass(frozen=True)
class Facets:
    sources: list[str]
    speakers: list[str]
    emotions: list[str]


@dataclass(frozen=True)
class Totals:
    feelings: int
    conversations: int
    since: datetime | None


class Timeline:
    def __init__(self, database: Database) -> None:
        self._database = database

    def page(self, scope: Scope, limit: int, after: Memory | None = None) -> list[Memory]:
        """Newest first. Continuing from a row, not an offset, costs the same at any depth."""
        condition, parameters = scope.condition()
        if after:
            condition += " AND (f.created_at, f.id) < (?, ?)"
            parameters += [f"{after.time.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}", after.id]
        with self._database.read() as session:
            found = rows(
                session,
                "SELECT f.id FROM feelings f INDEXED BY ix_feelings_created_at "
                f"WHERE {condition} ORDER BY f.created_at DESC, f.id DESC LIMIT ?",
                *parameters,
                limit,
            )
        return self.by_id([feeling_id for (feeling_id,) in found])

    def by_id(self, feeling_ids: Sequence[int]) -> list[Memory]:
        with self._database.read() as session:
            found = {
                row.id: Memory(
                    id=row.id,
                    text=row.text,
                    role=Role(row.role),
                    speaker=row.speaker,
                    time=row.created_at,
                    source=row.source,
                    emotion=row.emotion,
                    conversation_id=row.conversation_id,
                    pinned=row.pinned,
                    heat=row.heat,
                )
                for row in session.exec(select(Feeling).where(among(Feeling.id, feeling_ids)))
            }
        return [found[feeling_id] for feeling_id in feeling_ids if feeling_id in found]

    def missing(self, feeling_ids: set[int]) -> set[int]:
        with self._database.read() as session:
            present = session.exec(select(Feeling.id).where(among(Feeling.id, feeling_ids)))
            return feeling_ids - set(present)

    def facets(self) -> Facets:
        with self._database.read() as session:
            pairs = rows(
                session, "SELECT DISTINCT source, emotion FROM feelings WHERE NOT machine_made"
            )
            return Facets(
                sources=sorted({source for source, _ in pairs}),
                speakers=[name for name in known_speakers(session) if name],
                emotions=sorted({emotion for _, emotion in pairs if emotion}),
            )

    def totals(self) -> Totals:
        with self._database.read() as session:
            return Totals(
                feelings=session.exec(select(func.count()).select_from(Feeling)).one(),
                conversations=session.exec(select(func.count()).select_from(Conversation)).one(),
                since=session.exec(select(func.min(col(Feeling.created_at)))).one(),
            )
