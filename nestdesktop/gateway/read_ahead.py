"""Has the model read while nobody is waiting: the history, the draft, and a shortened history."""

import logging
import re
import threading
from concurrent.futures import Future
from dataclasses import dataclass

from sqlmodel import update

from nestdesktop.base.errors import Cancelled, NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.base.work import Cancel
from nestdesktop.chat.queries import ChatMessage
from nestdesktop.gateway.briefing import SHARE_AFTER_CUT, UNSENT, Briefer
from nestdesktop.gateway.layout import Layout
from nestdesktop.models.engine import Engine, Reading
from nestdesktop.models.prompter import Prompt
from nestdesktop.recall.recall import Hit
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Conversation, Role

log = logging.getLogger(__name__)

SHARE_THAT_STARTS_COMPACTION = 0.75
_LOOKS_FINISHED = re.compile(r"[.!?…。！？][\"'”’)]*$")
_WORD_BEING_TYPED = re.compile(r"[\w'’]{1,40}$")


@dataclass(frozen=True)
class ReadingAhead(Event):
    reading: Reading | None  # None once it has ended.


@dataclass(frozen=True)
class _Draft:
    conversation_id: int | None = None
    text: str = ""
    finished: bool = False


class ReadAhead:
    def __init__(
        self,
        database: Database,
        engine: Engine,
        briefer: Briefer,
        events: EventBus,
        turn_lock: threading.Lock,
    ) -> None:
        self._database = database
        self._engine = engine
        self._briefer = briefer
        self._events = events
        self._turn_lock = turn_lock
        self._draft = _Draft()
        self._briefed: ChatMessage | None = None
        self._compaction: tuple[int, Cancel, Future[None]] | None = None

    def draft(self, conversation_id: int | None, text: str, *, paused: bool = False) -> None:
        """Call as the carrier types, and with no text when a conversation is about to be used."""
        finished = paused or bool(_LOOKS_FINISHED.search(text[-8:]))
        settled = text if finished else text[:-40] + _WORD_BEING_TYPED.sub("", text[-40:])
        draft = _Draft(conversation_id, settled.strip(), finished and bool(text.strip()))
        if draft != self._draft or paused or not text:
            self._draft = draft
            self.refresh()

    def take(self, conversation_id: int, text: str) -> tuple[Hit, ...]:
        """The memories that were read for this message while it was a draft."""
        briefed, self._briefed = self._briefed, None
        if not self._draft.text or text.strip().startswith(self._draft.text):
            self._draft = _Draft(conversation_id)
        continues = briefed and text.strip().startswith(briefed.text[: len(briefed.text) * 2 // 3])
        return briefed.brief.memories if briefed and continues else ()

    def refresh(self) -> None:
        """During a turn this does nothing; the turn calls it again when it ends."""
        if not self._turn_lock.acquire(blocking=False):
            return
        try:
            self._read(self._draft)
        except NestError:
            pass  # Sending will meet the same failure, and report it.
        finally:
            self._turn_lock.release()

    def forget(self) -> None:
        self._briefed = None

    def _read(self, draft: _Draft) -> None:
        layout = self._briefer.layout()
        earlier = self._briefer.in_view(draft.conversation_id)
        history = earlier
        if draft.text:
            message = ChatMessage(UNSENT, Role.CARRIER, draft.text)
            read = self._briefed.brief.memories if self._briefed else ()
            history = self._briefer.brief(layout, draft.conversation_id, earlier, message, read)
        elif layout.size(earlier) > layout.limit:
            history = layout.cut_to(earlier, layout.share(SHARE_AFTER_CUT))
        self._briefed = history[-1] if draft.text else None
        if draft.conversation_id and earlier:
            if history[0].id == earlier[0].id:
                self._compact_if_due(layout, draft.conversation_id, earlier)
            elif history[0].id != UNSENT:
                self._move_view(draft.conversation_id, history[0].id)
        if not draft.text:
            likely = layout.expecting_memories(history, self._briefer.state())
        else:
            likely = layout.for_reply(history) if draft.finished else layout.unfinished(history)
        certain = layout.unfinished(history[:-1] if draft.text else history)
        self._engine.read_ahead(certain, likely, self._announce).add_done_callback(self._ended)

    def _compact_if_due(
        self, layout: Layout, conversation_id: int, earlier: list[ChatMessage]
    ) -> None:
        """The shortened history is read on the side, so the long one answers until it is ready."""
        if self._compaction and not self._compaction[2].done():
            if self._compaction[0] == conversation_id:
                return
            self._compaction[1].request()
        if layout.size(earlier) < layout.share(SHARE_THAT_STARTS_COMPACTION):
            return
        first = layout.cut_to(earlier, layout.share(SHARE_AFTER_CUT))[0].id
        if first == earlier[0].id:
            return

        def latest() -> Prompt:
            kept = [each for each in self._briefer.in_view(conversation_id) if each.id >= first]
            if self._draft.conversation_id != conversation_id or not kept or kept[0].id != first:
                raise Cancelled
            return layout.unfinished([*kept, self._briefed] if self._briefed else kept)

        def accept(prompt: Prompt) -> bool:
            if not self._turn_lock.acquire(timeout=0.02):
                return False
            try:
                if current := latest() == prompt:
                    self._move_view(conversation_id, first)
                return current
            finally:
                self._turn_lock.release()

        cancel = Cancel()
        done = self._engine.read_aside_then_swap(latest, accept, cancel)
        done.add_done_callback(self._log_failure)
        self._compaction = (conversation_id, cancel, done)

    def _move_view(self, conversation_id: int, first: int) -> None:
        with self._database.write() as session:
            session.exec(
                update(Conversation).filter_by(id=conversation_id).values(in_view_from=first)
            )

    def _announce(self, reading: Reading) -> None:
        self._events.publish(ReadingAhead(reading))

    def _ended(self, done: Future[None]) -> None:
        self._log_failure(done)
        self._events.publish(ReadingAhead(None))

    @staticmethod
    def _log_failure(done: Future[None]) -> None:
        if (error := done.exception()) and not isinstance(error, Cancelled):
            log.error("Reading ahead failed", exc_info=error)
