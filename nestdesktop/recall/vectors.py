"""Nearest passages by meaning: from Chroma up to its watermark, and exactly from SQLite beyond."""

import hashlib
import logging
import threading
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlmodel import Session

from nestdesktop.base.errors import Cancelled
from nestdesktop.models.interface import Vectors
from nestdesktop.recall.chroma import ChromaFolder, discard
from nestdesktop.recall.words import Ids
from nestdesktop.store.database import Database
from nestdesktop.store.markers import marker, set_marker
from nestdesktop.store.sql import rows

log = logging.getLogger(__name__)

GENERATION = "vector_generation"
LAST_ERASURE = "last_erasure"
BLOCK_ROWS = 4096


def to_blob(vector: Vectors) -> bytes:
    return vector.astype("<f4").tobytes()


def from_blobs(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), dtype="<f4").reshape(len(blobs), -1)


def note_new_vectors(session: Session) -> None:
    """The stored vectors were all dropped, so the index must not be used again."""
    set_marker(session, GENERATION, uuid.uuid4().hex)


def note_erasure(session: Session) -> None:
    """Chroma cannot erase a vector. It goes on answering until the indexer makes it anew."""
    set_marker(session, LAST_ERASURE, uuid.uuid4().hex)


def last_erasure(session: Session) -> str | None:
    return marker(session, LAST_ERASURE)


@dataclass
class _Block:
    vector_ids: Ids
    passage_ids: Ids
    vectors: Vectors


class VectorIndex:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._lock = threading.RLock()
        self._chroma: ChromaFolder | None = None
        self._tail: deque[_Block] = deque()  # A copy of the vectors beyond the watermark.
        self._tail_end = 0
        self._closed = False
        self.was_rebuilt = False

    def nearest(self, vector: Vectors, count: int) -> dict[int, float]:
        """Cosines by passage id. Some of the passages may have been erased since."""
        with self._lock:
            chroma = self._current()
            try:
                found = chroma.nearest(vector, count)
            except Exception:
                log.exception("The vector index failed; it will be rebuilt")
                self._abandon()
                found = self._current().nearest(vector, count)
            for block in self._tail:
                # Not `@`: BLAS would start threads that compete with the model's for the cores.
                cosines = np.einsum("ij,j->i", block.vectors, vector)
                best = np.argpartition(-cosines, min(count, len(cosines)) - 1)[:count]
                found.update(
                    zip(block.passage_ids[best].tolist(), cosines[best].tolist(), strict=True)
                )
        return dict(sorted(found.items(), key=lambda item: -item[1])[:count])

    def waiting(self) -> int:
        """How many vectors have yet to move into Chroma: after an erasure, all of them."""
        with self._lock:
            self._current(replace_if_erased=True)
            return sum(len(block.vector_ids) for block in self._tail)

    def consolidate(self, count: int) -> None:
        """Moves up to this many vectors into Chroma, and seals it once none are left."""
        with self._lock:
            chroma = self._current()
            if not self._tail:
                return
            block = self._tail.popleft()
            try:
                chroma.add(
                    block.passage_ids[:count].tolist(),
                    block.vectors[:count],
                    int(block.vector_ids[:count][-1]),
                )
            except Exception:
                self._abandon()
                raise
            if len(block.vector_ids) > count:
                rest = (block.vector_ids[count:], block.passage_ids[count:], block.vectors[count:])
                self._tail.appendleft(_Block(*rest))
            if not self._tail:
                chroma.seal()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._chroma:
                self._chroma.close(whole=True)
            self._chroma = None

    def _abandon(self) -> None:
        chroma, self._chroma = self._chroma, None
        if chroma and self._folder.is_dir():
            chroma.close(whole=False)
        discard(self._folder)

    def _current(self, *, replace_if_erased: bool = False) -> ChromaFolder:
        if self._closed:
            raise Cancelled
        with self._database.read() as session:
            [(vectors, erasure, newest)] = rows(
                session,
                "SELECT (SELECT value FROM markers WHERE key = ?), "
                "(SELECT value FROM markers WHERE key = ?), coalesce(max(id), 0) FROM vectors",
                GENERATION,
                LAST_ERASURE,
            )
            generation = f"{vectors} {erasure}"
            required = generation if replace_if_erased else f"{vectors} "
            if self._chroma and not self._chroma.generation.startswith(required):
                self._abandon()
            if self._chroma is None:
                self._chroma = ChromaFolder(self._folder, generation, self._digest)
                self.was_rebuilt |= self._chroma.was_replaced
                self._tail.clear()
                self._tail_end = self._chroma.watermark
            while self._tail_end < newest:
                self._extend_tail(session)
        return self._chroma

    def _digest(self, vector_id: int) -> str:
        with self._database.read() as session:
            found = rows(session, "SELECT data FROM vectors WHERE id = ?", vector_id)
        return hashlib.sha256(found[0][0]).hexdigest() if found else ""

    def _extend_tail(self, session: Session) -> None:
        found = rows(
            session,
            "SELECT id, passage_id, data FROM vectors WHERE id > ? ORDER BY id LIMIT ?",
            self._tail_end,
            BLOCK_ROWS,
        )
        vector_ids, passage_ids, blobs = zip(*found, strict=True)
        block = _Block(np.array(vector_ids), np.array(passage_ids), from_blobs(blobs))
        if self._tail and len(self._tail[-1].vector_ids) < BLOCK_ROWS // 8:
            last = self._tail.pop()
            block = _Block(
                np.concatenate([last.vector_ids, block.vector_ids]),
                np.concatenate([last.passage_ids, block.passage_ids]),
                np.concatenate([last.vectors, block.vectors]),
            )
        self._tail.append(block)
        self._tail_end = vector_ids[-1]
