"""Keeps, and forgets, what went into a reply: its brief and its tool rounds."""

import re
from collections.abc import Collection, Sequence

from sqlmodel import Session, select

from nestdesktop.chat.queries import Brief, ToolRound
from nestdesktop.recall.words import word_list, words_of
from nestdesktop.store.sql import among, id_list, rows
from nestdesktop.store.tables import Briefing, Feeling, Passage, Recollection, ToolUse

_GOING = "(SELECT value FROM json_each(?1))"
_QUOTES_GOING = f"EXISTS (SELECT 1 FROM json_each(quotes) WHERE value IN {_GOING})"
_TELLING = re.compile(r"(?<=[^.!?] )[A-ZÀ-Þ]\w+|\b\w{0,20}\d\d\w{0,20}")
_COMMON = 200


def keep_brief(session: Session, message_id: int, brief: Brief) -> None:
    wanted = [hit.passage_id for hit in brief.memories]
    remaining = set(session.exec(select(Passage.id).where(among(Passage.id, wanted))))
    rows(session, "DELETE FROM recollections WHERE message_id = ?", message_id)
    session.merge(Briefing(message_id=message_id, state=list(brief.state), tools=list(brief.tools)))
    session.add_all(
        Recollection(
            message_id=message_id, position=position, passage_id=hit.passage_id, score=hit.score
        )
        for position, hit in enumerate(brief.memories)
        if hit.passage_id in remaining
    )


def keep_rounds(session: Session, reply_id: int, rounds: Sequence[ToolRound]) -> None:
    quoted = {feeling_id for step in rounds for feeling_id in step.quotes}
    remaining = set(session.exec(select(Feeling.id).where(among(Feeling.id, quoted))))
    session.add_all(
        ToolUse(reply_id=reply_id, position=position, **vars(step))
        for position, step in enumerate(rounds)
        if remaining.issuperset(step.quotes)
    )


def replies_that_drew_on(session: Session, feeling_ids: Collection[int]) -> set[int]:
    """Those that answered one of the feelings, recalled it, had it from a tool, or echo it."""
    found = rows(
        session,
        f"SELECT id FROM feelings WHERE role = 'companion' AND parent_id IN {_GOING} "
        "UNION SELECT reply.id FROM passages p JOIN recollections r ON r.passage_id = p.id "
        f"JOIN feelings reply ON reply.parent_id = r.message_id WHERE p.feeling_id IN {_GOING} "
        "AND reply.role = 'companion' "
        f"UNION SELECT reply_id FROM tool_uses WHERE {_QUOTES_GOING}",
        id_list(feeling_ids),
    )
    return {reply_id for (reply_id,) in found} | _echoes(session, feeling_ids)


def _echoes(session: Session, feeling_ids: Collection[int]) -> set[int]:
    """Later replies in the same conversation with a name or number that only these supplied."""
    sources = rows(
        session,
        f"SELECT id, conversation_id, text FROM feelings WHERE id IN {_GOING} AND role = 'carrier' "
        "AND conversation_id IN (SELECT id FROM conversations c WHERE c.id IN "
        f"(SELECT conversation_id FROM feelings WHERE id IN {_GOING}) AND EXISTS "
        f"(SELECT 1 FROM feelings WHERE conversation_id = c.id AND id NOT IN {_GOING}))",
        id_list(feeling_ids),
    )
    going, echoes = set(feeling_ids), set()
    for source_id, conversation_id, text in sources:
        for word in set(words_of(" ".join(_TELLING.findall(text)[:100]))) - word_list("filler"):
            holders = rows(
                session,
                "SELECT f.id, f.role, f.conversation_id FROM passage_words(?) w CROSS JOIN "
                "passages p ON p.id = w.rowid CROSS JOIN feelings f ON f.id = p.feeling_id LIMIT ?",
                f'"{word}"',
                _COMMON,
            )
            said_elsewhere = any(role == "carrier" and id not in going for id, role, _ in holders)
            if len(holders) < _COMMON and not said_elsewhere:
                echoes |= {id for id, _, at in holders if at == conversation_id and id > source_id}
    return echoes


def erase_workings(session: Session, feeling_ids: Collection[int]) -> None:
    """A reply that stays loses its thinking and tool rounds, which may repeat the words."""
    replies = id_list(replies_that_drew_on(session, feeling_ids))
    rows(session, f"DELETE FROM tool_uses WHERE reply_id IN {_GOING}", replies)
    rows(session, f"UPDATE feelings SET thinking = '' WHERE id IN {_GOING}", replies)
