"""A turn: the message goes to disk, then memories are recalled, then the model answers."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from nestdesktop.base.errors import Cancelled, NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.work import Cancel
from nestdesktop.chat.conversations import (
    ConversationChanged,
    Conversations,
    find_conversation,
    find_message,
    last_message_id,
)
from nestdesktop.chat.drafts import clear_if_sent
from nestdesktop.chat.queries import Brief, ChatMessage, ToolRound
from nestdesktop.chat.records import keep_brief, keep_rounds
from nestdesktop.eq.feelings import Feelings
from nestdesktop.eq.heat import note_recall
from nestdesktop.gateway.briefing import Briefer
from nestdesktop.gateway.door import Gateway
from nestdesktop.gateway.layout import Layout
from nestdesktop.gateway.read_ahead import ReadAhead
from nestdesktop.gateway.router import Router, Routing
from nestdesktop.gateway.tool_loop import Answer, ToolLoop, Update
from nestdesktop.models.engine import Engine
from nestdesktop.models.worker import ModelState
from nestdesktop.recall.indexer import Indexer
from nestdesktop.recall.recall import Hit
from nestdesktop.recall.vectors import last_erasure
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Role


@dataclass(frozen=True)
class ReplyingChanged(Event):
    replying: bool


@dataclass(frozen=True)
class Posted:
    conversation_id: int
    message_id: int


@dataclass(frozen=True)
class Reply:
    id: int | None  # None if it was stopped with nothing to keep.
    text: str
    recalled: tuple[Hit, ...]
    rounds: tuple[ToolRound, ...]
    message_was_shortened: bool
    prompt_tokens: int
    evaluated_tokens: int
    first_token_seconds: float | None


class Turns:
    def __init__(
        self,
        *,
        database: Database,
        feelings: Feelings,
        conversations: Conversations,
        indexer: Indexer,
        engine: Engine,
        gateway: Gateway,
        router: Router,
        briefer: Briefer,
        events: EventBus,
    ) -> None:
        self._database = database
        self._feelings = feelings
        self._conversations = conversations
        self._indexer = indexer
        self._engine = engine
        self._gateway = gateway
        self._router = router
        self._briefer = briefer
        self._events = events
        self._lock = threading.Lock()
        self._current = Cancel()
        self._closed = False
        self.read_ahead = ReadAhead(database, engine, briefer, events, self._lock)

    def post(self, text: str, conversation_id: int | None) -> Posted:
        """Adds the carrier's message to a conversation, or begins one with it."""
        with self._database.write() as session:
            conversation = (
                self._conversations.begin(session)
                if conversation_id is None
                else find_conversation(session, conversation_id)
            )
            parent_id = last_message_id(session, conversation.id)
            message = self._conversations.add(session, conversation, parent_id, Role.CARRIER, text)
            clear_if_sent(session, conversation_id, text)
        self._events.publish(ConversationChanged(conversation.id))
        return Posted(conversation.id, message.id)

    def edit(self, message_id: int, text: str) -> Posted:
        """Adds a new version of a message. The old one and what followed it are kept."""
        with self._database.write() as session:
            old, conversation = find_message(session, message_id)
            if old.role != Role.CARRIER or old.discarded:
                raise NestError("Only your own messages, in the version shown, can be edited.")
            new = self._conversations.add(session, conversation, old.parent_id, Role.CARRIER, text)
        self._events.publish(ConversationChanged(conversation.id))
        return Posted(conversation.id, new.id)

    def answer(
        self, posted: Posted, cancel: Cancel, on_update: Callable[[Update], None] = lambda _: None
    ) -> Reply:
        """Answering a message again adds another version of the reply. A stopped one is kept."""
        began = time.perf_counter()
        with self._lock:
            self._current = cancel
            if self._closed:
                raise Cancelled
            self._events.publish(ReplyingChanged(True))
            try:
                with self._database.read() as session:
                    erasure = last_erasure(session)
                layout = self._briefer.layout()
                if self._engine.state == ModelState.RESTING:
                    self._engine.wake(layout.prompter)  # It loads while memories are recalled.
                history = self._prepare(layout, posted)
                message = history[-1]
                routing = self._router.route(message.text) if message.brief.tools else Routing()
                answer = ToolLoop(
                    self._engine,
                    self._gateway,
                    layout,
                    posted.conversation_id,
                    history,
                    routing,
                    cancel,
                    on_update,
                ).run()
                reply_id = self._keep(message, answer, cancel, erasure)
            finally:
                self._events.publish(ReplyingChanged(False))
        self._events.publish(ConversationChanged(posted.conversation_id))
        if not self._closed:
            self.read_ahead.refresh()
        return Reply(
            id=reply_id,
            text=answer.written.speech,
            recalled=message.brief.memories,
            rounds=tuple(answer.rounds),
            message_was_shortened=layout.prompter.count(message.text) > layout.longest_message,
            prompt_tokens=answer.prompt_tokens,
            evaluated_tokens=answer.evaluated_tokens,
            first_token_seconds=answer.first_token_at and answer.first_token_at - began,
        )

    def forget_what_was_read(self) -> None:
        """A reply under way may be drawing on what was forgotten, so it stops too."""
        self._current.request()
        with self._lock:
            self.read_ahead.forget()
            self._engine.forget()

    def close(self) -> None:
        """Stops a reply under way and waits until what it had written is stored."""
        self._closed = True
        self._current.request()
        with self._lock:
            pass

    def _prepare(self, layout: Layout, posted: Posted) -> list[ChatMessage]:
        history = self._briefer.in_view(posted.conversation_id, before=posted.message_id + 1)
        if not history or (history[-1].id, history[-1].role) != (posted.message_id, Role.CARRIER):
            raise NestError("That message is no longer part of the conversation.")
        *earlier, message = history
        already_read = self.read_ahead.take(posted.conversation_id, message.text)
        self._indexer.embed_newest(4)
        # Answered again, it keeps the memories that still hold, so they need not be read again.
        already_read = message.brief.memories or already_read
        history = self._briefer.brief(
            layout, posted.conversation_id, earlier, message, already_read
        )
        with self._database.write() as session:
            _, conversation = find_message(session, posted.message_id)
            conversation.in_view_from = history[0].id
            keep_brief(session, message.id, brief := history[-1].brief)
            if message.brief == Brief():
                note_recall(session, self._feelings, message.id, [h.id for h in brief.memories])
        return history

    def _keep(
        self, message: ChatMessage, answer: Answer, cancel: Cancel, erasure: str | None
    ) -> int | None:
        if not answer.written.speech:
            if cancel.requested:
                return None
            raise NestError("The model gave no answer. Try again, or choose another in Settings.")
        with self._database.write() as session:
            if last_erasure(session) != erasure:
                return None  # It may repeat what was forgotten while it was being written.
            _, conversation = find_message(session, message.id)
            reply = self._conversations.add(
                session,
                conversation,
                message.id,
                Role.COMPANION,
                answer.written.speech,
                thinking=answer.written.thinking,
                cut_short=not answer.finished,
            )
            keep_rounds(session, reply.id, answer.rounds)
        return reply.id
