"""The word index: how text becomes words, and which passages hold each."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from sqlmodel import Session

from nestdesktop.base.resources import resource_text
from nestdesktop.store.sql import rows

Ids = NDArray[np.int64]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_ACCENTED_LATIN = re.compile("[\u00c0-\u024f\u1e00-\u1eff]")
_COMBINING_ACCENTS = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> list[str]:
    """Lower case and without accents. Scripts with no spaces give single characters and pairs."""
    folded = _COMBINING_ACCENTS.sub("", unicodedata.normalize("NFKC", text).casefold())
    folded = _ACCENTED_LATIN.sub(lambda letter: anyascii(letter[0]).lower(), folded)
    words: list[str] = []
    for run, word in _WORD.findall(folded):
        words += [word] if word else [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
    return words


@cache
def word_list(name: str) -> frozenset[str]:
    return frozenset(tomllib.loads(resource_text("words.toml"))[name].split())


def index_words(session: Session, passage_id: int, text: str) -> None:
    words = " ".join(words_of(text))
    rows(session, "INSERT INTO passage_words(rowid, words) VALUES (?, ?)", passage_id, words)


def passages_with(session: Session, forms: Iterable[str]) -> Ids:
    """Ids, ascending, of the passages that hold any form of one word."""
    # One string crosses into Python several times faster than a row for each id.
    [(joined,)] = rows(
        session,
        "SELECT group_concat(rowid) FROM passage_words WHERE passage_words MATCH ?",
        " OR ".join(f'"{form}"' for form in forms),
    )
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


def match_while_typing(words: Sequence[str]) -> str:
    """An FTS5 query for passages that hold every word, the last of which may be unfinished."""
    return " AND ".join(f'"{word}"' for word in words) + "*"


def purge_deleted_words(session: Session) -> None:
    """FTS5 only notes a deletion; the words stay in its pages until they are merged."""
    rows(session, "INSERT INTO passage_words(passage_words) VALUES ('optimize')")
