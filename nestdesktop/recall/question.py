"""Reads a message as a search: what it is about, whose words it wants, and from when."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache

from nestdesktop.recall.periods import Period, find_period
from nestdesktop.recall.words import word_list, words_of
from nestdesktop.store.tables import Role

LONGEST_QUESTION = 2000
MOST_TERMS = 32
FOLLOW_UP_TERMS = 3
EARLIER_TERM_WEIGHT = 0.8

# The "you" of "do you remember" and the "me" of "tell me" say nothing of whose words are wanted.
_POLITE_OPENING = re.compile(
    r"\b(?:(?:do|don['’]?t|can|could|would|will)\s+you|you\s+(?:remember|recall|know)"
    r"|(?:tell|remind)\s+me|i\s+(?:wonder|forget|forgot))\b",
    re.IGNORECASE,
)
_ASKS_WHEN = re.compile(
    r"\b(?:when|how long|(?:what|which) (?:day|date|week|month|year))\b", re.IGNORECASE
)
_CONTINUES = re.compile(r"\W*(?:and|but|(?:what|how) about)\b", re.IGNORECASE)
_OPENS_QUESTION = re.compile(r"\W*(?:what|where|when|who|which|why|how|did|do)\b", re.IGNORECASE)
_ASKS_TO_REMEMBER = re.compile(
    r"(?<!what )\bdo you (?:remember|recall)\b|\bdid i (?:tell|mention|say)\b"
    r"|(?:^|[.!?] )(?:what|who|where|when|which|how old)\b"
    r"(?![^?]{0,80}\b(?:should|can|could|would)\b)"
    r"[^.?]{0,60}\b(?:my|(?:did|do|am|was|have) i)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Question:
    meaning: str  # What is embedded.
    terms: dict[tuple[str, ...], float]  # The forms of each word, and its weight.
    speakers: tuple[str, ...]
    role: Role | None
    period: Period | None
    asks_when: bool
    is_small_talk: bool
    wants_whole_period: bool


def understand(text: str, today: date, speakers: Collection[str], previous: str = "") -> Question:
    if len(text) > LONGEST_QUESTION:
        text = f"{text[: LONGEST_QUESTION // 2]} {text[-LONGEST_QUESTION // 2 :]}"
    period = find_period(text, today)
    topic = text.replace(period.phrase, " ") if period else text
    own_terms = _terms(topic)
    is_empty = set(own_terms) <= word_list("pleasantries")
    is_question = "?" in text or "？" in text or bool(_OPENS_QUESTION.match(text))
    wants_whole_period = bool(period) and is_empty and is_question

    leans_back = _CONTINUES.match(text) or word_list("back_references") & set(words_of(text))
    follows_up = leans_back and len(own_terms) <= FOLLOW_UP_TERMS and (is_question or not is_empty)
    earlier = previous[-LONGEST_QUESTION // 4 :] if follows_up else ""
    whole = f"{earlier} {text}".strip()

    named = _named(text, speakers) or _named(earlier, speakers)
    weights = dict.fromkeys(_terms(earlier), EARLIER_TERM_WEIGHT) | dict.fromkeys(own_terms, 1.0)
    for word in words_of(" ".join(named)):
        # In what was said, a speaker's name is mostly the other one greeting them.
        if len(weights) > 1:
            weights.pop(word, None)
    return Question(
        meaning=_in_first_person(whole, named),
        terms={_forms().get(word, (word,)): weight for word, weight in weights.items()},
        speakers=named,
        role=None if named else _role(whole),
        period=period,
        asks_when=bool(_ASKS_WHEN.search(text)),
        is_small_talk=not wants_whole_period
        and set(weights) <= word_list("pleasantries") | set(words_of(" ".join(named))),
        wants_whole_period=wants_whole_period,
    )


def asks_to_remember(text: str) -> bool:
    """Whether only a memory could answer it. With none, a small model makes the answer up."""
    return bool(_ASKS_TO_REMEMBER.search(text[-LONGEST_QUESTION:]))


def shares_a_topic(one: str, other: str) -> bool:
    return not _stems(one).isdisjoint(_stems(other))


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4] for word in words_of(text) if word not in word_list("filler"))


def _terms(text: str) -> list[str]:
    ignored = word_list("filler") | word_list("prompting")
    terms = [word for word in dict.fromkeys(words_of(text)) if word not in ignored]
    return (
        terms if len(terms) <= MOST_TERMS else terms[: MOST_TERMS // 2] + terms[-MOST_TERMS // 2 :]
    )


@cache
def _forms() -> dict[str, tuple[str, ...]]:
    groups = [tuple(group.split("/")) for group in word_list("same_word")]
    return {word: group for group in groups for word in group}


def _name_pattern(name: str) -> re.Pattern[str]:
    # A name that is also a common word, such as Will or May, counts only as it is written.
    common = name.casefold() in word_list("filler") | word_list("pleasantries") | {"may"}
    return re.compile(rf"(?<!\w){re.escape(name)}(['’]s?)?(?!\w)", 0 if common else re.IGNORECASE)


def _named(text: str, speakers: Collection[str]) -> tuple[str, ...]:
    """The speakers that the text asks about, in order. One who is being addressed is left out."""
    found = []
    for name in speakers:
        if name and (match := _name_pattern(name).search(text)):
            before, after = text[: match.start()].rstrip(), text[match.end() :].lstrip()
            if not (after.startswith(",") and not before) and not before.endswith(","):
                found.append((match.start(), name))
    return tuple(name for _, name in sorted(found))


def _in_first_person(text: str, names: Collection[str]) -> str:
    """People speak of themselves as "I", so "Where does Sam work?" is nearest in that form."""
    for name in names:
        text = _name_pattern(name).sub(lambda match: "my" if match[1] else "I", text)
    return text


def _role(text: str) -> Role | None:
    for word in words_of(_POLITE_OPENING.sub(" ", text)):
        for role in Role:
            if word in word_list(role.value):
                return role
    return None
