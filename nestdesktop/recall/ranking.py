"""Orders candidates, and decides which are relevant at all. docs/memory.md explains the signals."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from nestdesktop.recall.candidates import Candidate
from nestdesktop.recall.periods import WEEKDAYS, Period
from nestdesktop.recall.question import Question

NEAREST = 80
TYPICAL_LENGTH = 150

# A passage's own match is worth at most 1; these are measured against that.
NEIGHBOURS = {-2: 0.1, -1: 0.2, 1: 0.2, 2: 0.1}
ANSWERS_A_MATCHING_QUESTION = 0.3
CONVERSATIONS_BEST = 0.3
RIGHT_SPEAKER = 0.3
RIGHT_TIME = 0.8
SAYS_WHEN = 0.1
SUBSTANCE = 0.1
ONLY_ASKS = -0.1
PINNED = 0.3
NOT_YET_EMBEDDED = 0.8  # How far its words are trusted to stand in for its meaning.

RELEVANCE_FLOOR = 0.4

_SAYS_WHEN = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|since|week(?:end)?s?|months?"
    rf"|years?|{'|'.join(WEEKDAYS.split())})\b"
)


@dataclass(frozen=True)
class Scale:
    """What counts as no match, and as a full one, for this embedder and this question."""

    unrelated_cosine: float
    all_words: float
    rarest_word: float


@dataclass(frozen=True, slots=True)
class Ranked:
    candidate: Candidate
    score: float
    relevant: bool


def own_matches(candidates: Sequence[Candidate], scale: Scale) -> list[float]:
    """Meaning and words, each scaled so that the best candidate gets 1, in equal parts."""
    cosines = sorted((each.cosine for each in candidates if each.cosine is not None), reverse=True)
    low = cosines[NEAREST - 1] if len(cosines) >= NEAREST else scale.unrelated_cosine
    spread = max(cosines[0] - low, 0.01) if cosines else 1.0
    words = [
        each.word_weight / (0.75 + 0.25 * len(each.text) / TYPICAL_LENGTH) for each in candidates
    ]
    most = max(words, default=0.0) or 1.0
    return [
        NOT_YET_EMBEDDED * by_words / most
        if each.cosine is None
        else (max(0.0, each.cosine - low) / spread + by_words / most) / 2
        for each, by_words in zip(candidates, words, strict=True)
    ]


def rank(candidates: Sequence[Candidate], question: Question, scale: Scale) -> list[Ranked]:
    own = own_matches(candidates, scale)
    place = {each.passage_id: index for index, each in enumerate(candidates)}
    best_in: dict[int, float] = {}
    for each, match in zip(candidates, own, strict=True):
        best_in[_group(each)] = max(match, best_in.get(_group(each), 0.0))

    ranked = []
    for each, match in zip(candidates, own, strict=True):
        score = match + CONVERSATIONS_BEST * best_in[_group(each)] + _fit(each, question)
        relevance = _relevance(each, scale)
        for offset, share in NEIGHBOURS.items():
            index = place.get(each.passage_id + offset)
            if index is not None and _group(neighbour := candidates[index]) == _group(each):
                score += share * own[index]
                if offset == -1 and "?" in neighbour.text:
                    score += ANSWERS_A_MATCHING_QUESTION * own[index]
                    relevance = max(relevance, 0.8 * _relevance(neighbour, scale))
        closeness = _closeness(each, question.period) if question.period else 0.0
        relevant = relevance >= RELEVANCE_FLOOR or (question.wants_whole_period and closeness == 1)
        ranked.append(Ranked(each, score + RIGHT_TIME * closeness, relevant))
    return sorted(ranked, key=lambda each: (-each.score, -each.candidate.passage_id))


def only_asks(text: str) -> bool:
    """A lone question tells nothing, however well it matches the same question asked again."""
    return text.rstrip().endswith(("?", "？")) and not re.search(r"[.!。！]\s|[。！]", text)


def _group(candidate: Candidate) -> int:
    """Passages lend each other credit within a conversation, or within one long text."""
    return candidate.conversation_id or -candidate.feeling_id


def _fit(candidate: Candidate, question: Question) -> float:
    score = SUBSTANCE * math.log(min(400, max(20, len(candidate.text))) / 20)
    if question.speakers and candidate.speaker == question.speakers[0]:
        score += RIGHT_SPEAKER / len(question.speakers)
    elif candidate.role == question.role:
        score += RIGHT_SPEAKER
    if question.asks_when and _SAYS_WHEN.search(candidate.text.lower()):
        score += SAYS_WHEN
    return score + PINNED * candidate.pinned + ONLY_ASKS * only_asks(candidate.text)


def _closeness(candidate: Candidate, period: Period) -> float:
    """Things are mostly told in the days after they happen, and sometimes just before."""
    day = candidate.time.astimezone().date()
    if day < period.first:
        return math.exp(-(period.first - day).days / 3)
    return math.exp(-max(0, (day - period.last).days) / 10)


def _relevance(candidate: Candidate, scale: Scale) -> float:
    """Unlike the score, this does not depend on what else was found, so it can have a floor."""
    # A long message need not share all its words: two rare ones are as good as a match gets.
    words = min(1.0, candidate.word_weight / (min(scale.all_words, 2 * scale.rarest_word) or 1.0))
    if candidate.cosine is None:
        return NOT_YET_EMBEDDED * words
    meaning = (candidate.cosine - scale.unrelated_cosine) / (1 - scale.unrelated_cosine)
    return meaning + 0.3 * words
