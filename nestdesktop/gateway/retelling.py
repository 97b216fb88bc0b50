"""Puts recalled words into the companion's mouth.

Shown `"My sister moved"`, a small model tends to answer "My sister…", or to make up quotations of
its own. So the carrier's words are retold ("you told me your sister moved") wherever that cannot
change their meaning, and quoted everywhere else. What is stored and shown is always verbatim.
"""

import re
from datetime import datetime

from nestdesktop.base.text import day_text, one_line
from nestdesktop.recall.recall import Hit
from nestdesktop.recall.words import word_list, words_of
from nestdesktop.store.tables import Role

_SECOND_PERSON = {
    "i am": "you are",
    "i was": "you were",
    "i wasn't": "you weren't",
    "i'm": "you're",
    "i": "you",
    "me": "you",
    "my": "your",
    "myself": "yourself",
    "we": "you",
    "us": "you",
    "our": "your",
    "ourselves": "yourselves",
}
# Capitals matter: "ME" is an illness and "US" a country.
_FIRST_PERSON = re.compile(
    r"(?<![\w/.@-])(?:[Ii] (?:am|wasn['’]t|was)|[Ii]['’]m|[Ii]|[Mm]e|[Mm]y(?:self)?|[Ww]e|us"
    r"|[Oo]ur(?:selves)?)(?![\w/-]|\.\w)"
)
_UNSAFE = re.compile(
    r"""["“”«»`{}=?]|(?<!\w)['‘]|(?i:\b(?:you|your|yours|yourself|mine|ours|im|ive)\b)"""
    r"|(?i:\b(?:said|says|wrote|writes|texted|goes)\b[:,]?) (?:I|[Mm]y|[Ww]e)\b"
    r"|[^.!?] (?:[A-Z]\w+|type|stage|phase|part|grade) (?:I|M[ey]|We|Our)\b"
)


def memory_line(hit: Hit, previous_time: datetime | None = None) -> str:
    """Says whether it is later or earlier than the line above: the newer fact must be plain."""
    when = f"On {day_text(hit.time)}"
    if previous_time and previous_time != hit.time:
        when = f"{'Later' if hit.time > previous_time else 'Earlier'}, on {day_text(hit.time)},"
    text = one_line(hit.text)
    if hit.role != Role.CARRIER:
        return f'{when} I said: "{text}"'
    retold = in_second_person(text)
    return f"{when} you told me {retold}" if retold else f'{when} you told me: "{text}"'


def in_second_person(text: str) -> str | None:
    """None unless the text is plain English in which every "I" is the speaker."""
    others = set(words_of(_FIRST_PERSON.sub(" ", text)))
    # "Me", "am", "a" and the like are words of other languages too.
    english = re.search(r"\b(?:[Mm]y|I['’]m|I am|I was)\b", text) or any(
        len(word) > 2 or word in ("to", "at", "of", "it") for word in others & word_list("filler")
    )
    if not english or _UNSAFE.search(text):
        return None
    return _FIRST_PERSON.sub(lambda found: _SECOND_PERSON[found[0].lower().replace("’", "'")], text)
