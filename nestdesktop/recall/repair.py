"""Makes the word index agree with the feelings again."""

import sqlite3

from sqlmodel import Session

from nestdesktop.recall.indexer import index_feeling
from nestdesktop.recall.words import index_words
from nestdesktop.store.sql import rows
from nestdesktop.store.tables import Feeling


def repair_word_index(session: Session) -> bool:
    """True if anything was wrong."""
    try:
        rows(session, "INSERT INTO passage_words(passage_words) VALUES ('integrity-check')")
        scrambled = False
    except sqlite3.DatabaseError:
        rows(session, "INSERT INTO passage_words(passage_words) VALUES ('rebuild')")
        scrambled = True
    strays = rows(session, "SELECT rowid FROM passage_words EXCEPT SELECT id FROM passages")
    for (passage_id,) in strays:
        rows(session, "DELETE FROM passage_words WHERE rowid = ?", passage_id)
    wordless = rows(
        session,
        "SELECT p.id, f.text, p.start, p.stop FROM passages p JOIN feelings f "
        "ON f.id = p.feeling_id WHERE p.id NOT IN (SELECT rowid FROM passage_words)",
    )
    for passage_id, text, start, stop in wordless:
        index_words(session, passage_id, text[start:stop])
    unsplit = rows(
        session,
        "SELECT id FROM feelings WHERE NOT machine_made EXCEPT SELECT feeling_id FROM passages",
    )
    for (feeling_id,) in unsplit:
        index_feeling(session, session.get_one(Feeling, feeling_id))
    return bool(scrambled or strays or wordless or unsplit)
