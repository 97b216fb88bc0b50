"""The one search that chat, tools, the Memory page and the command line share."""

from dataclasses import dataclass
from datetime import datetime

from nestdesktop.base.clock import Clock
from nestdesktop.recall.candidates import WordMatches, fetch, known_speakers, passages_in
from nestdesktop.recall.indexer import Indexer
from nestdesktop.recall.question import Question, understand
from nestdesktop.recall.ranking import NEAREST, NEIGHBOURS, Ranked, Scale, own_matches, rank
from nestdesktop.recall.scope import Scope
from nestdesktop.recall.vectors import VectorIndex
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Role

BEST_BY_WORDS = 60
WITH_NEIGHBOURS = 20
NEWEST_IN_SCOPE = 150
EVERYTHING = Scope()


@dataclass(frozen=True)
class Hit:
    id: int
    source_id: str | None
    text: str
    score: float
    passage_id: int
    role: Role
    speaker: str
    time: datetime
    conversation_id: int | None
    relevant: bool = True  # Whether it clears the relevance floor.


class Recall:
    def __init__(
        self, database: Database, indexer: Indexer, index: VectorIndex, clock: Clock
    ) -> None:
        self._database = database
        self._indexer = indexer
        self._index = index
        self._clock = clock

    def search(
        self,
        text: str,
        limit: int,
        *,
        scope: Scope = EVERYTHING,
        previous: str = "",
        only_relevant: bool = True,
        skip_small_talk: bool = False,
    ) -> list[Hit]:
        """The best passage of each of the best feelings. It changes no memory."""
        with self._database.read() as session:
            speakers = known_speakers(session)
        question = understand(text, self._clock().astimezone().date(), speakers, previous)
        if not text.strip() or (skip_small_talk and question.is_small_talk):
            return []
        hits: dict[int, Hit] = {}
        for ranked in self._rank(question, scope, max(NEAREST, limit)):
            if len(hits) == limit:
                break
            if (ranked.relevant or not only_relevant) and ranked.candidate.feeling_id not in hits:
                hits[ranked.candidate.feeling_id] = _hit(ranked)
        return list(hits.values())

    def _rank(self, question: Question, scope: Scope, count: int) -> list[Ranked]:
        embedder = self._indexer.embedder()
        vector = embedder.query(question.meaning)
        seeds = set(self._index.nearest(vector, count * (5 if scope.is_narrow else 1)))
        with self._database.read() as session:
            words = WordMatches(session, question)
            seeds.update(words.best(BEST_BY_WORDS))
            # What is best overall may all lie outside a filter, or outside the time asked about.
            narrower = [scope] if scope.is_narrow else []
            narrower += [scope.within(question.period)] if question.period else []
            for part in narrower:
                inside = passages_in(session, part)
                seeds.update(words.best(BEST_BY_WORDS, inside), inside[-NEWEST_IN_SCOPE:].tolist())
            candidates = fetch(session, seeds, scope, vector, words)
            scale = Scale(embedder.unrelated_cosine, words.total, words.rarest)
            matches = zip(own_matches(candidates, scale), candidates, strict=True)
            best = sorted(matches, key=lambda match: -match[0])[:WITH_NEIGHBOURS]
            around = {each.passage_id + offset for _, each in best for offset in NEIGHBOURS}
            candidates += fetch(session, around - seeds, scope, vector, words)
        return rank(candidates, question, scale)


def _hit(ranked: Ranked) -> Hit:
    found = ranked.candidate
    return Hit(
        id=found.feeling_id,
        source_id=found.source_id,
        text=found.text.strip(),
        score=round(ranked.score, 4),
        passage_id=found.passage_id,
        role=Role(found.role),
        speaker=found.speaker,
        time=found.time,
        conversation_id=found.conversation_id,
        relevant=ranked.relevant,
    )
