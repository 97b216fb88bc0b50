"""Reads a message as a search: what it is about, whose words it wants, and from when."""

import re
from collections.abc import Collection, Iterable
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
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|said|told|went|\w{3,20}ed)\b", re.IGNORECASE)
_MAY_BE_AHEAD = re.compile(r"this |on \w+day", re.IGNORECASE)
_CONTINUES = re.compile(r"\W*(?:and|but|(?:what|how) about)\b", re.IGNORECASE)
_OPENS_QUESTION = re.compile(r"\W*(?:what|where|when|who|which|why|how|did|do)\b", re.IGNORECASE)
_ASKS_TO_REMEMBER = re.compile(
    r"(?<!what )\bdo you (?:remember|recall)\b|\bdid i (?:tell|mention|say)\b"
    r"|(?:^|[.!?] )(?:what|who|where|when|which|how old)\b"
    r"(?![^?]{0,80}\b(?:should|can|could|would|wrong|best)\b)"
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
    looks_back = bool(_PAST_TENSE.search(text))
    if period and _MAY_BE_AHEAD.match(period.phrase) and not looks_back:
        period = None  # "What's on this weekend?" is answered by whatever was said about it.
    topic = text.replace(period.phrase, " ") if period else text
    own_terms = _terms(topic)
    is_empty = set(own_terms) <= word_list("pleasantries")
    is_question = "?" in text or "？" in text or bool(_OPENS_QUESTION.match(text))
    wants_whole_period = bool(period) and is_empty and is_question and looks_back

    leans_back = _CONTINUES.match(text) or word_list("back_references") & set(words_of(text))
    follows_up = leans_back and len(own_terms) <= FOLLOW_UP_TERMS and (is_question or not is_empty)
    earlier = previous[-LONGEST_QUESTION // 4 :] if follows_up else ""
    whole = f"{earlier} {text}".strip()

    named = _named(text, speakers) or _named(earlier, speakers)
    weights = dict.fromkeys(_terms(earlier), EARLIER_TERM_WEIGHT) | dict.fromkeys(own_terms, 1.0)
    for word in words_of(" ".join(named or speakers)):
        # In what was said, a speaker's name is mostly the other one greeting them.
        if len(weights) > 1 and (named or not set(weights) - {word} - word_list("pleasantries")):
            weights.pop(word, None)
    return Question(
        meaning=_in_first_person(whole, named),
        terms={_forms().get(word, (word,)): weight for word, weight in weights.items()},
        speakers=named,
        role=None if named else _role(whole),
        period=period,
        asks_when=bool(_ASKS_WHEN.search(text)),
        is_small_talk=not wants_whole_period and _is_small_talk(text, set(weights), is_question),
        wants_whole_period=wants_whole_period,
    )


def _is_small_talk(text: str, terms: set[str], is_question: bool) -> bool:
    """ "Where am I going tomorrow?" has only everyday words, but it asks about the carrier."""
    about_carrier = is_question and _role(text) == Role.CARRIER
    return not terms or (terms <= word_list("pleasantries") and not about_carrier)


def needs_a_memory(text: str, known: Iterable[str]) -> bool:
    """Whether only a memory could answer it, none of the known texts being on its topic."""
    topic = _stems(text) if _ASKS_TO_REMEMBER.search(text[-LONGEST_QUESTION:]) else frozenset()
    return bool(topic) and all(topic.isdisjoint(_stems(other)) for other in known)


@lru_cache(maxsize=1024)
def _stems(text: str) -> frozenset[str]:
    vague = word_list("filler") | word_list("prompting") | {"name", "called"}
    return frozenset(word[:4] for word in words_of(text) if word not in vague)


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
