"""Gathers the few hundred passages that are worth ranking."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlmodel import Session

from nestdesktop.models.interface import Vectors
from nestdesktop.recall.question import Question
from nestdesktop.recall.scope import Scope
from nestdesktop.recall.vectors import from_blobs
from nestdesktop.recall.words import Ids, passages_with
from nestdesktop.store.sql import id_list, rows


@dataclass(slots=True)
class Candidate:
    passage_id: int
    feeling_id: int
    conversation_id: int | None
    role: str
    speaker: str
    stored_time: str
    pinned: bool
    source_id: str | None
    text: str
    cosine: float | None = None  # None until the passage has been embedded.
    word_weight: float = 0.0  # The summed rarity of the question's words that it holds.

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.stored_time).replace(tzinfo=UTC)


class WordMatches:
    """Each passage's share of BM25, before length is allowed for.

    Passages are so short that a word seldom repeats in one, so only presence counts. That lets a
    word's passages be read as one list of ids, many times faster than FTS5's own ranking.
    """

    def __init__(self, session: Session, question: Question) -> None:
        [(newest,)] = rows(session, "SELECT coalesce(max(id), 0) FROM passages")
        self.weights = np.zeros(newest + 1, dtype=np.float32)
        self.total = 0.0
        self.rarest = _rarity(1, newest)
        for forms, weight in question.terms.items():
            holders = passages_with(session, forms)
            rarity = weight * _rarity(max(1, len(holders)), newest)
            self.weights[holders] += rarity
            self.total += rarity

    def best(self, count: int, among: Ids | None = None) -> list[int]:
        """Of equal matches, the newest."""
        ids = np.flatnonzero(self.weights) if among is None else among[self.weights[among] > 0]
        if len(ids) > count:
            order = self.weights[ids].astype(np.float64) + ids * 1e-12
            ids = ids[np.argpartition(-order, count)[:count]]
        return list(ids.tolist())


def _rarity(holders: int, passages: int) -> float:
    # Among a new companion's first few memories, no word is common yet.
    passages = max(passages, 50)
    return math.log(1 + (passages - holders + 0.5) / (holders + 0.5))


def passages_in(session: Session, scope: Scope) -> Ids:
    condition, parameters = scope.condition()
    [(joined,)] = rows(
        session,
        "SELECT group_concat(p.id) FROM feelings f CROSS JOIN passages p ON p.feeling_id = f.id "
        f"WHERE {condition}",
        *parameters,
    )
    return np.sort(np.fromstring(joined or "", dtype=np.int64, sep=","))


def fetch(
    session: Session, passage_ids: Iterable[int], scope: Scope, vector: Vectors, words: WordMatches
) -> list[Candidate]:
    condition, parameters = scope.condition()
    found = rows(
        session,
        "SELECT p.id, f.id, f.conversation_id, f.role, f.speaker, f.created_at, f.pinned, "
        "f.source_id, f.text, p.start, p.stop, v.data "
        "FROM json_each(?) wanted CROSS JOIN passages p ON p.id = wanted.value "
        "CROSS JOIN feelings f ON f.id = p.feeling_id LEFT JOIN vectors v ON v.passage_id = p.id "
        f"WHERE {condition}",
        id_list(sorted(passage_ids)),
        *parameters,
    )
    blobs = [row[11] for row in found if row[11]]
    cosines = iter(np.einsum("ij,j->i", from_blobs(blobs), vector).tolist() if blobs else ())
    return [
        Candidate(  # type: ignore[call-arg]
            *row[:8],
            row[8][row[9] : row[10]],
            next(cosines) if row[11] else None,
            words.weights.item(row[0]),
        )
        for row in found
    ]


def known_speakers(session: Session) -> list[str]:
    """Hops along the index from one name to the next, where DISTINCT would read all of it."""
    found = rows(
        session,
        "WITH RECURSIVE names(name) AS (SELECT min(speaker) FROM feelings UNION ALL "
        "SELECT (SELECT min(speaker) FROM feelings WHERE speaker > name) FROM names "
        "WHERE name IS NOT NULL) SELECT name FROM names WHERE name IS NOT NULL",
    )
    return [name for (name,) in found]
