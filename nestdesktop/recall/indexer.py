"""Makes stored feelings findable: by words at once, by meaning as soon as there is time."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

from sqlmodel import Session

from nestdesktop.base.errors import Cancelled
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.work import Cancel, Progress, Report
from nestdesktop.models.embedder import Embedder
from nestdesktop.recall.passages import split_passages
from nestdesktop.recall.vectors import VectorIndex, note_new_vectors, to_blob
from nestdesktop.recall.words import index_words
from nestdesktop.store.database import Database
from nestdesktop.store.markers import marker, set_marker
from nestdesktop.store.sql import rows
from nestdesktop.store.tables import Feeling

log = logging.getLogger(__name__)

EMBEDDED_BY = "embedded_by"
EMBED_BATCH = 16
# Chroma holds the GIL while it writes, so each write must be too short for the window to stutter.
CONSOLIDATE_BATCH = 16
QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class IndexingProgress(Event):
    progress: Progress | None  # None once there is nothing left to do.


def index_feeling(session: Session, feeling: Feeling) -> None:
    for start, stop in split_passages(feeling.text):
        [(passage_id,)] = rows(
            session,
            "INSERT INTO passages(feeling_id, start, stop, embedded) VALUES (?, ?, ?, 0) "
            "RETURNING id",
            feeling.id,
            start,
            stop,
        )
        index_words(session, passage_id, feeling.text[start:stop])


class Indexer:
    """What is waiting is recorded in the database, so the work resumes after any interruption."""

    def __init__(
        self,
        database: Database,
        embedder: Callable[[], Embedder],
        index: VectorIndex,
        events: EventBus,
        model_is_busy: Callable[[], bool],
    ) -> None:
        self._database = database
        self._embedder = embedder
        self._index = index
        self._events = events
        self._model_is_busy = model_is_busy
        self._lock = threading.RLock()
        self._adopted: Embedder | None = None
        self._wake = threading.Event()
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def embedder(self) -> Embedder:
        """The embedder that every stored vector came from; another's vectors are dropped first."""
        if (embedder := self._embedder()) is self._adopted:
            return embedder
        with self._lock, self._database.write() as session:
            embedder = self._embedder()
            if marker(session, EMBEDDED_BY) != embedder.identity:
                rows(session, "DELETE FROM vectors")
                rows(session, "UPDATE passages SET embedded = 0 WHERE embedded = 1")
                set_marker(session, EMBEDDED_BY, embedder.identity)
                note_new_vectors(session)
        self._adopted = embedder
        return embedder

    def unembedded(self) -> int:
        with self._database.read() as session:
            return int(rows(session, "SELECT count(*) FROM passages WHERE embedded = 0")[0][0])

    def embed_newest(self, limit: int = EMBED_BATCH) -> int:
        with self._lock:
            embedder = self.embedder()
            with self._database.read() as session:
                waiting = rows(
                    session,
                    "SELECT p.id, f.text, p.start, p.stop FROM passages p "
                    "JOIN feelings f ON f.id = p.feeling_id "
                    "WHERE p.embedded = 0 ORDER BY p.id DESC LIMIT ?",
                    limit,
                )
            if not waiting:
                return 0
            vectors = embedder.passages([text[start:stop] for _, text, start, stop in waiting])
            with self._database.write() as session:
                for (passage_id, *_), vector in zip(waiting, vectors, strict=True):
                    # It may have been forgotten meanwhile.
                    mark = "UPDATE passages SET embedded = 1 WHERE id = ? RETURNING id"
                    if rows(session, mark, passage_id):
                        insert = "INSERT INTO vectors(passage_id, data) VALUES (?, ?)"
                        rows(session, insert, passage_id, to_blob(vector))
            return len(waiting)

    def finish(
        self, report: Report, cancel: Cancel, between_batches: Callable[[], None] = lambda: None
    ) -> None:
        """Embeds everything that is waiting, then moves it into Chroma."""
        self.embedder()
        stages = (
            ("Reading memories", self.unembedded, self.embed_newest, EMBED_BATCH),
            ("Filing memories", self._index.waiting, self._index.consolidate, CONSOLIDATE_BATCH),
        )
        for label, count_waiting, do_batch, batch in stages:
            while total := count_waiting():
                for done in range(0, total, batch):
                    between_batches()
                    cancel.check()
                    if total > 4 * batch:
                        report(Progress(label, done, total))
                    do_batch(batch)

    def start(self) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)
            self._thread.start()
        self.wake()

    def wake(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while self._wake.wait() and not self._closing.wait(QUIET_SECONDS):
            self._wake.clear()
            try:
                self.finish(self._announce, Cancel(), self._give_way)
            except Cancelled:
                self.wake()
            except Exception:
                log.exception("Indexing failed; the next heartbeat tries again")
            self._announce(None)
            if self._closing.is_set():
                return

    def _give_way(self) -> None:
        self._closing.wait(0.005)
        while self._model_is_busy() and not self._closing.wait(0.25):
            pass
        if self._closing.is_set():
            raise Cancelled

    def _announce(self, progress: Progress | None) -> None:
        self._events.publish(IndexingProgress(progress))
