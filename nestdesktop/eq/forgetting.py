"""Erases feelings, and with them every copy of their words in the companion's folder."""

import hashlib
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sqlmodel import Session, select

from nestdesktop.base.errors import NestError
from nestdesktop.eq.feelings import Feelings
from nestdesktop.recall.vectors import note_erasure
from nestdesktop.recall.words import purge_deleted_words
from nestdesktop.store.database import Database
from nestdesktop.store.markers import marker, set_marker
from nestdesktop.store.sql import among, id_list, rows
from nestdesktop.store.tables import Feeling

SCRUB_DUE = "scrub_due"
# Forgetting one "good night" should not keep every other out of an import.
DISTINCTIVE_LENGTH = 24

# Tidies a package's own records, in the transaction and just before the feelings go.
Eraser = Callable[[Session, Collection[int]], None]
# Finds the feelings that stand in some relation to these.
Finder = Callable[[Session, Collection[int]], set[int]]


@dataclass(frozen=True)
class Forgettable:
    chosen: frozenset[int]
    made_from_them: frozenset[int]
    replies: frozenset[int]


def text_digest(text: str) -> str | None:
    text = " ".join(text.split())
    return hashlib.sha256(text.encode()).hexdigest() if len(text) >= DISTINCTIVE_LENGTH else None


class Forgetting:
    def __init__(
        self, database: Database, feelings: Feelings, forget_model_cache: Callable[[], None]
    ) -> None:
        self._database = database
        self._feelings = feelings
        self._forget_model_cache = forget_model_cache
        self.erasers: list[Eraser] = []
        self.version_finders: list[Finder] = []  # Other versions of them, which go too.
        self.reply_finders: list[Finder] = []  # Replies that drew on them, which go if asked.

    def preview(self, feeling_ids: Collection[int]) -> Forgettable:
        with self._database.read() as session:
            return self._survey(session, feeling_ids)

    def forget(self, feeling_ids: Collection[int], *, with_replies: bool = False) -> int:
        """Returns how many feelings went."""
        with self._database.write() as session:
            found = self._survey(session, feeling_ids)
            going = _with_derived(
                session, found.chosen | (found.replies if with_replies else set())
            )
            for erase in self.erasers:
                erase(session, going)
            session.flush()
            _bury(session, going)
            note_erasure(session)
            set_marker(session, SCRUB_DUE, "yes")
            self._feelings.announce_on_commit(session)
        self.finish()
        return len(going)

    def finish(self) -> None:
        """Clears the places where deleted text lingers. After a crash it runs at the next start."""
        with self._database.read() as session:
            if not marker(session, SCRUB_DUE):
                return
        self._forget_model_cache()
        with self._database.write() as session:
            purge_deleted_words(session)
        if self._database.rewrite():
            with self._database.write() as session:
                set_marker(session, SCRUB_DUE, None)

    def _survey(self, session: Session, feeling_ids: Collection[int]) -> Forgettable:
        chosen = set(session.exec(select(Feeling.id).where(among(Feeling.id, feeling_ids))))
        if missing := sorted(set(feeling_ids) - chosen):
            raise NestError(f"There is no memory with the id {missing[0]}. Nothing was forgotten.")
        chosen = chosen.union(*(find(session, chosen) for find in self.version_finders))
        going = _with_derived(session, chosen)
        replies = set().union(*(find(session, going) for find in self.reply_finders))
        return Forgettable(frozenset(chosen), frozenset(going - chosen), frozenset(replies - going))


def _with_derived(session: Session, feeling_ids: Collection[int]) -> set[int]:
    """These, whatever cites them, and the wordings that they corrected."""
    going, new = set(), set(feeling_ids)
    while new:
        going |= new
        found = rows(
            session,
            "SELECT feeling_id FROM citations WHERE cited_id IN (SELECT value FROM json_each(?1)) "
            "UNION SELECT id FROM feelings WHERE corrected_by IN (SELECT value FROM json_each(?1))",
            id_list(new),
        )
        new = {feeling_id for (feeling_id,) in found} - going
    return going


def _bury(session: Session, feeling_ids: Collection[int]) -> None:
    buried = rows(
        session,
        "DELETE FROM feelings WHERE id IN (SELECT value FROM json_each(?)) "
        "RETURNING text, import_key",
        id_list(feeling_ids),
    )
    for text, import_key in buried:
        for digest in filter(None, (text_digest(text), import_key)):
            rows(session, "INSERT OR IGNORE INTO tombstones(digest) VALUES (?)", digest)
