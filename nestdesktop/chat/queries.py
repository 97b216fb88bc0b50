"""Paged reads of conversations, for the window and for prompts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, text
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from nestdesktop.base.text import one_line
from nestdesktop.recall.recall import Hit
from nestdesktop.recall.words import match_while_typing, words_of
from nestdesktop.store.database import Database
from nestdesktop.store.sql import among, rows
from nestdesktop.store.tables import (
    Briefing,
    Conversation,
    Feeling,
    Passage,
    Recollection,
    Role,
    ToolUse,
)

TITLE_LENGTH = 60


@dataclass(frozen=True)
class ConversationSummary:
    id: int
    title: str
    updated_at: datetime
    opening_id: int | None  # Its first message, which is the title until it is given one.


@dataclass(frozen=True)
class Brief:
    """What the model is told along with one of the carrier's messages."""

    state: tuple[str, ...] = ()
    memories: tuple[Hit, ...] = ()
    tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class ToolRound:
    tool: str
    title: str
    call: str
    result: str
    failed: bool
    quotes: tuple[int, ...] = ()


@dataclass(frozen=True)
class ChatMessage:
    id: int
    role: Role
    text: str
    speaker: str = ""
    time: datetime | None = None
    answers: int | None = None  # For a reply, the carrier's message that it follows.
    versions: tuple[int, ...] = ()  # It and its alternatives, oldest first.
    thinking: str = ""
    cut_short: bool = False
    brief: Brief = Brief()  # For a reply, that of the message it answers.
    rounds: tuple[ToolRound, ...] = ()


class ChatQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def conversations(
        self, limit: int, search: str = "", only: int | None = None
    ) -> list[ConversationSummary]:
        """Most recently active first; with a search, those whose title or messages match."""
        first = aliased(Feeling)
        first_id = (
            select(func.min(Feeling.id))
            .where(Feeling.conversation_id == Conversation.id, col(Feeling.discarded).is_(False))
            .correlate(Conversation)
            .scalar_subquery()
        )
        query = (
            select(Conversation, first.id, func.substr(first.text, 1, 4 * TITLE_LENGTH))
            .outerjoin(first, col(first.id) == first_id)
            .order_by(col(Conversation.updated_at).desc(), col(Conversation.id).desc())
            .limit(limit)
        )
        if only is not None:
            query = query.where(Conversation.id == only)
        with self._database.read() as session:
            if search.strip():
                query = query.where(among(Conversation.id, _matching(session, search)))
            return [
                ConversationSummary(
                    row.id,
                    row.title or one_line(opening or "", TITLE_LENGTH),
                    row.updated_at,
                    opening_id,
                )
                for row, opening_id, opening in session.exec(query)
            ]

    def title(self, conversation_id: int | None) -> str | None:
        """None if there is no such conversation."""
        found = self.conversations(1, only=conversation_id) if conversation_id else []
        return found[0].title if found else None

    def messages(
        self,
        conversation_id: int,
        limit: int,
        *,
        before: int | None = None,
        since: int = 0,
        oldest_first: bool = False,
    ) -> list[ChatMessage]:
        """The last `limit` messages of the current path, or else its first, in order."""
        query = select(Feeling).filter_by(conversation_id=conversation_id, discarded=False)
        query = query.where(col(Feeling.id) >= since)
        if before is not None:
            query = query.where(col(Feeling.id) < before)
        order = col(Feeling.id).asc() if oldest_first else col(Feeling.id).desc()
        with self._database.read() as session:
            found = session.exec(query.order_by(order).limit(limit))
            return _describe(session, sorted(found, key=lambda message: message.id))

    def every_message_id(self, conversation_id: int) -> list[int]:
        """Earlier versions included."""
        with self._database.read() as session:
            query = select(Feeling.id).where(Feeling.conversation_id == conversation_id)
            return list(session.exec(query))

    def in_view_from(self, conversation_id: int) -> int:
        with self._database.read() as session:
            conversation = session.get(Conversation, conversation_id)
            return conversation.in_view_from if conversation else 0


def _matching(session: Session, search: str) -> set[int]:
    words = words_of(search)[:32]
    titles = rows(session, "SELECT id, title FROM conversations WHERE title IS NOT NULL")
    wanted = " ".join(words) or search.strip()
    found = {id for id, title in titles if wanted in f"{' '.join(words_of(title))} {title}"}
    if words:
        said = rows(
            session,
            "SELECT DISTINCT f.conversation_id FROM passage_words w "
            "JOIN passages p ON p.id = w.rowid JOIN feelings f ON f.id = p.feeling_id "
            "WHERE passage_words MATCH ? AND f.conversation_id IS NOT NULL AND NOT f.discarded",
            match_while_typing(words),
        )
        found.update(conversation_id for (conversation_id,) in said)
    return found


def _describe(session: Session, messages: Sequence[Feeling]) -> list[ChatMessage]:
    parents = [message.parent_id for message in messages if message.parent_id]
    by_carrier = select(Feeling.id).where(among(Feeling.id, parents), Feeling.role == Role.CARRIER)
    questions = set(session.exec(by_carrier))

    def answered_by(message: Feeling) -> int | None:
        is_answer = message.role != Role.CARRIER and message.parent_id in questions
        return message.parent_id if is_answer else None

    def asked_by(message: Feeling) -> int:
        return answered_by(message) or message.id

    briefs = _briefs(session, {asked_by(message) for message in messages})
    rounds = _rounds(session, [message.id for message in messages])
    versions = _versions(session, messages)
    return [
        ChatMessage(
            id=message.id,
            role=Role(message.role),
            text=message.text,
            speaker=message.speaker,
            time=message.created_at,
            answers=answered_by(message),
            versions=tuple(versions[message.parent_id]),
            thinking=message.thinking,
            cut_short=message.cut_short,
            brief=briefs.get(asked_by(message), Brief()),
            rounds=tuple(rounds[message.id]),
        )
        for message in messages
    ]


def _versions(session: Session, messages: Sequence[Feeling]) -> dict[int | None, list[int]]:
    parents = [message.parent_id for message in messages if message.parent_id]
    query = select(Feeling.parent_id, Feeling.id).order_by(col(Feeling.id))
    found = list(session.exec(query.where(among(Feeling.parent_id, parents))))
    if len(parents) < len(messages):
        in_conversation = Feeling.conversation_id == messages[0].conversation_id
        # "+" keeps SQLite off the parent index, which lists every feeling that has no parent.
        found += session.exec(query.where(in_conversation, text("+parent_id IS NULL")))
    versions = defaultdict(list)
    for parent_id, message_id in found:
        versions[parent_id].append(message_id)
    return versions


def _briefs(session: Session, message_ids: Collection[int]) -> dict[int, Brief]:
    memories = defaultdict(list)
    for recollection, passage, feeling in session.exec(
        select(Recollection, Passage, Feeling)
        .join(Passage, col(Passage.id) == Recollection.passage_id)
        .join(Feeling, col(Feeling.id) == Passage.feeling_id)
        .where(among(Recollection.message_id, message_ids), ~col(Feeling.discarded))
        .where(func.coalesce(Feeling.corrected_by, 0) == 0)
        .order_by(col(Recollection.position))
    ):
        memories[recollection.message_id].append(
            Hit(
                id=feeling.id,
                source_id=feeling.source_id,
                text=feeling.text[passage.start : passage.stop].strip(),
                score=recollection.score,
                passage_id=passage.id,
                role=Role(feeling.role),
                speaker=feeling.speaker,
                time=feeling.created_at,
                conversation_id=feeling.conversation_id,
            )
        )
    return {
        row.message_id: Brief(tuple(row.state), tuple(memories[row.message_id]), tuple(row.tools))
        for row in session.exec(select(Briefing).where(among(Briefing.message_id, message_ids)))
    }


def _rounds(session: Session, reply_ids: Collection[int]) -> dict[int, list[ToolRound]]:
    rounds = defaultdict(list)
    query = select(ToolUse).where(among(ToolUse.reply_id, reply_ids))
    for use in session.exec(query.order_by(col(ToolUse.position))):
        rounds[use.reply_id].append(
            ToolRound(use.tool, use.title, use.call, use.result, use.failed, tuple(use.quotes))
        )
    return rounds
