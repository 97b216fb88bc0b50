"""Changes to conversations.

Messages form a tree. Exactly one path through it is not `discarded`, and since a child is stored
after its parent, that path is simply those rows in order of id.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select, update

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.eq.feelings import Feelings
from nestdesktop.store.database import Database
from nestdesktop.store.sql import among, id_list, rows
from nestdesktop.store.tables import Conversation, Feeling, Role


@dataclass(frozen=True)
class ConversationChanged(Event):
    conversation_id: int


def find_conversation(session: Session, conversation_id: int) -> Conversation:
    conversation = session.get(Conversation, conversation_id)
    if conversation is None:
        raise NestError(f"There is no conversation with the id {conversation_id}.")
    return conversation


def find_message(session: Session, message_id: int) -> tuple[Feeling, Conversation]:
    message = session.get(Feeling, message_id)
    if message is None or message.conversation_id is None:
        raise NestError(f"There is no message with the id {message_id}.")
    return message, find_conversation(session, message.conversation_id)


def last_message_id(session: Session, conversation_id: int) -> int | None:
    session.flush()
    query = "SELECT max(id) FROM feelings WHERE conversation_id = ? AND discarded = 0"
    return rows(session, query, conversation_id)[0][0] or None


def other_versions(session: Session, message_ids: Collection[int]) -> set[int]:
    found = rows(
        session,
        "SELECT other.id FROM feelings m CROSS JOIN feelings other "
        "ON other.conversation_id = m.conversation_id AND other.discarded = 1 "
        "AND +other.parent_id IS NULL AND other.role = m.role "
        "WHERE m.id IN (SELECT value FROM json_each(?1)) AND +m.parent_id IS NULL "
        "UNION SELECT other.id FROM feelings m CROSS JOIN feelings other "
        "ON other.parent_id = m.parent_id AND other.discarded AND other.role = m.role "
        "WHERE m.id IN (SELECT value FROM json_each(?1))",
        id_list(message_ids),
    )
    return {message_id for (message_id,) in found}


class Conversations:
    def __init__(
        self, database: Database, feelings: Feelings, events: EventBus, clock: Clock
    ) -> None:
        self._database = database
        self._feelings = feelings
        self._events = events
        self._clock = clock

    def begin(self, session: Session, at: datetime | None = None) -> Conversation:
        at = at or self._clock()
        conversation = Conversation(created_at=at, updated_at=at)
        session.add(conversation)
        session.flush()
        return conversation

    def add(
        self,
        session: Session,
        conversation: Conversation,
        parent_id: int | None,
        role: Role,
        text: str,
        *,
        thinking: str = "",
        cut_short: bool = False,
    ) -> Feeling:
        """Whatever followed the parent becomes an earlier version."""
        _discard_after(session, conversation, parent_id)
        conversation.updated_at = self._clock()
        parent = session.get(Feeling, parent_id) if parent_id else None
        return self._feelings.feel(
            session,
            text,
            role=role,
            source="chat",
            conversation_id=conversation.id,
            parent_id=parent_id,
            # The carrier may have flipped to another version while this one was being written.
            discarded=bool(parent and parent.discarded),
            thinking=thinking,
            cut_short=cut_short,
        )

    def show_version(self, message_id: int) -> None:
        with self._database.write() as session:
            message, conversation = find_message(session, message_id)
            _follow(session, conversation, message)
            self._feelings.announce_on_commit(session)
        self._events.publish(ConversationChanged(conversation.id))

    def rename(self, conversation_id: int, title: str) -> None:
        with self._database.write() as session:
            find_conversation(session, conversation_id).title = title
        self._events.publish(ConversationChanged(conversation_id))

    def erase(self, session: Session, going: Collection[int]) -> None:
        """Closes the gaps that forgotten messages leave, and removes emptied conversations."""
        doomed = session.exec(
            select(Feeling.id, Feeling.parent_id, Feeling.conversation_id)
            .where(among(Feeling.id, going), col(Feeling.conversation_id).is_not(None))
            .order_by(col(Feeling.id))
        ).all()
        survivor_above: dict[int | None, int | None] = {}
        for message_id, parent_id, _ in doomed:
            survivor_above[message_id] = survivor_above.get(parent_id, parent_id)
        session.exec(update(Feeling).where(among(Feeling.id, going)).values(conversation_id=None))
        orphans = select(Feeling).where(among(Feeling.parent_id, going), ~among(Feeling.id, going))
        for orphan in session.exec(orphans).all():
            orphan.parent_id = survivor_above[orphan.parent_id]
        for conversation_id in {row[2] for row in doomed if row[2]}:
            conversation = find_conversation(session, conversation_id)
            any_left = select(func.max(Feeling.id)).where(
                Feeling.conversation_id == conversation_id
            )
            if start := last_message_id(session, conversation_id) or session.exec(any_left).one():
                _follow(session, conversation, session.get_one(Feeling, start))
            else:
                session.delete(conversation)


def _discard_after(session: Session, conversation: Conversation, message_id: int | None) -> None:
    if message_id and session.get_one(Feeling, message_id).discarded:
        return
    session.exec(
        update(Feeling)
        .filter_by(conversation_id=conversation.id, discarded=False)
        .where(col(Feeling.id) > (message_id or 0))
        .values(discarded=True)
    )
    if (message_id or 0) < conversation.in_view_from:
        conversation.in_view_from = 0


def _follow(session: Session, conversation: Conversation, message: Feeling) -> None:
    """Makes the path run through this message, to wherever the talk last went on from it."""
    if not message.discarded and message.id != last_message_id(session, conversation.id):
        return
    session.flush()
    [(tip_id,)] = rows(
        session,
        "WITH RECURSIVE below(id) AS (VALUES (?) UNION ALL SELECT f.id FROM below CROSS JOIN "
        "feelings f ON f.parent_id = below.id WHERE +f.conversation_id = ?) "
        "SELECT max(id) FROM below",
        message.id,
        conversation.id,
    )
    branch: list[Feeling] = []
    above = session.get(Feeling, tip_id)
    while above and above.discarded:
        branch.append(above)
        above = session.get(Feeling, above.parent_id) if above.parent_id else None
    _discard_after(session, conversation, above.id if above else None)
    for step in branch:
        step.discarded = False
