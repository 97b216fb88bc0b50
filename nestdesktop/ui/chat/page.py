"""The Chat page: ties the list, the transcript and the composer to the gateway's turns."""

import asyncio
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from nestdesktop.base.errors import Cancelled, explain
from nestdesktop.base.settings import SettingsChanged
from nestdesktop.base.work import Cancel
from nestdesktop.chat.conversations import ConversationChanged
from nestdesktop.chat.queries import ChatMessage
from nestdesktop.eq.feelings import FeelingsChanged
from nestdesktop.gateway.tool_loop import Update
from nestdesktop.gateway.turns import Posted
from nestdesktop.models.stream import Written
from nestdesktop.models.worker import ModelState
from nestdesktop.store.tables import Role
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.chat.composer import Composer
from nestdesktop.ui.chat.drafting import Drafting
from nestdesktop.ui.chat.header import Header
from nestdesktop.ui.chat.live_reply import LiveReply
from nestdesktop.ui.chat.markdown import render
from nestdesktop.ui.chat.proposals import ProposalCard
from nestdesktop.ui.chat.sidebar import Sidebar
from nestdesktop.ui.chat.stretch import Stretch
from nestdesktop.ui.chat.transcript import Transcript
from nestdesktop.ui.forgetting import forget_feeling
from nestdesktop.ui.panels import EmptyState, Notice
from nestdesktop.ui.widgets import column, discard, readable, row

MESSAGES_ABOVE_A_JUMP = 6


@dataclass
class _Turn:
    posted: Posted
    live: LiveReply
    cancel: Cancel
    ended: bool = False

    def show(self, update: Update) -> None:
        if not self.ended:
            self.live.show_update(update)


class ChatPage(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._nest = bridge.nest
        self._stretch = Stretch()
        self._turn: _Turn | None = None
        self._changing = asyncio.Lock()  # Opening, sending and redrawing take turns.
        self._sending = False
        self.is_open = False  # Whether the first conversation has been drawn.
        self._refresh = Refresher(bridge, self._redraw_in_turn)

        self.sidebar = Sidebar(bridge)
        self.header = Header(
            bridge,
            lambda: self.sidebar.rename(self.conversation_id),
            lambda: self.sidebar.delete(self.conversation_id),
        )
        self.transcript = Transcript(self)
        self.greeting = EmptyState("ember")
        self._middle = QStackedWidget()
        self._middle.addWidget(self.transcript)
        self._middle.addWidget(self.greeting)
        self.notice = Notice()
        self.proposals = ProposalCard(bridge)
        self.composer = Composer()
        self._drafting = Drafting(bridge, self.composer.editor)
        foot = readable(column(self.proposals, self.notice, self.composer, margins=(0, 6, 0, 18)))
        main = column(self.header, self._middle, foot, gap=0)
        main.setStretchFactor(self._middle, 1)
        self.setLayout(row(self.sidebar, main, gap=0))
        self.setFocusProxy(self.composer)

        self.sidebar.chosen.connect(self.open)
        self.composer.send_requested.connect(lambda: bridge.spawn(self._send()))
        self.composer.stop_requested.connect(self.stop)
        self.transcript.near_top.connect(self._show_earlier)
        self.transcript.near_bottom.connect(Refresher(bridge, self._show_later))
        bridge.listen(ConversationChanged, self._refresh)
        bridge.listen(FeelingsChanged, self._refresh)
        bridge.listen(SettingsChanged, lambda _: self._greet())
        bridge.closing.on_request(self.stop)
        self._greet()
        bridge.spawn(self._open_latest())

    @property
    def conversation_id(self) -> int | None:
        return self._stretch.conversation_id

    @property
    def is_replying(self) -> bool:
        return self._turn is not None or self._sending

    def open(self, conversation_id: int | None, around: int | None = None) -> None:
        self._bridge.spawn(self._open(conversation_id, around))

    def keep_draft(self) -> None:
        self._drafting.save()

    def read_ahead(self) -> None:
        self._drafting.read_ahead()

    def on_return(self) -> None:
        """The window is in use again, perhaps on another day."""
        self.read_ahead()
        self.sidebar.refresh()
        self._refresh()

    def stop(self) -> None:
        if self._turn:
            self._turn.cancel.request()

    def edit(self, message: ChatMessage, text: str) -> None:
        self._bridge.spawn(self._send((message.id, text)))

    def regenerate(self, message_id: int) -> None:
        if self.conversation_id and not self.is_replying:
            self._begin_turn(Posted(self.conversation_id, message_id))

    def show_version(self, message_id: int) -> None:
        self._stretch = Stretch(self.conversation_id, self._stretch.count)
        self._bridge.spawn(self._bridge.call("nestchat_show_version", message_id=message_id))

    def forget(self, message: ChatMessage) -> None:
        self._bridge.spawn(forget_feeling(self._bridge, self, message.id, "message"))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.stop()
        else:
            super().keyPressEvent(event)

    async def _open_latest(self) -> None:
        """Or the conversation that had not begun, if something was typed there."""
        async with self._changing:
            unsent = await self._bridge.run(self._nest.drafts.get, None)
            latest = [] if unsent else await self._bridge.run(self._nest.chat.conversations, 1)
            typed_meanwhile = self.composer.editor.text()
            self.composer.editor.clear()
            await self._switch(latest[0].id if latest else None)
            self.composer.editor.insertPlainText(typed_meanwhile)
            self.is_open = True

    async def _open(self, conversation_id: int | None, around: int | None) -> None:
        async with self._changing:
            await self._switch(conversation_id, around)
        if not self.sidebar.list.hasFocus() or self.sidebar.list.underMouse():
            self.composer.setFocus()

    async def _switch(self, conversation_id: int | None, around: int | None = None) -> None:
        stretch = Stretch(conversation_id)
        if around:
            above = Stretch(conversation_id, MESSAGES_ABOVE_A_JUMP, before=around)
            stretch = await self._bridge.run(above.with_later, self._nest.chat)
        self._drafting.save()
        draft = await self._bridge.write(self._nest.drafts.get, conversation_id)
        self._drafting.switch_to(conversation_id, draft)
        self._stretch = stretch
        self.sidebar.set_current(conversation_id)
        self.notice.hide()
        self.transcript.follow_end()
        await self._redraw()
        if around:
            self.transcript.scroll_to(around)
        elif not self.is_replying:
            self._offer_reply("This message has no reply yet.")

    async def _send(self, edit: tuple[int, str] | None = None) -> None:
        typed, typed_in = self.composer.editor.text(), self.conversation_id
        if self._turn and self._turn.posted.conversation_id != typed_in:
            self.notice.say(
                "A reply is still being written in another conversation.", ("Stop it", self.stop)
            )
        if self.is_replying or not (edit or typed.strip()):
            return
        self._sending = True
        try:
            async with self._changing:
                if self.conversation_id != typed_in:
                    return  # The text stayed behind, as the draft of the one that was left.
                turns = self._nest.turns
                if edit:
                    posted = await self._bridge.write(turns.edit, *edit)
                else:
                    # The text leaves the composer only once it is on disk.
                    posted = await self._bridge.write(
                        turns.post, typed.strip(), self.conversation_id
                    )
                    self._drafting.carry_over(posted.conversation_id, typed)
                self._begin_turn(posted)
        except Exception as error:
            self.notice.say(explain(error), problem=True)
        finally:
            self._sending = False

    def _begin_turn(self, posted: Posted) -> None:
        self._turn = _Turn(posted, LiveReply(self._nest.settings().companion_name), Cancel())
        self._bridge.spawn(self._answer(self._turn))
        awake = self._nest.engine.state == ModelState.READY
        self._turn.live.status.setText("is reading…" if awake else "is waking up…")
        self._turn.live.hide()
        self.transcript.add_live(self._turn.live)
        same = posted.conversation_id == self.conversation_id
        self._stretch = self._stretch.to_end() if same else Stretch(posted.conversation_id)
        self.sidebar.set_current(posted.conversation_id)
        self.notice.hide()
        self.composer.setFocus()
        self.composer.set_replying(True)
        self.transcript.set_locked(True)
        self.transcript.follow_end()
        self._refresh()

    async def _answer(self, turn: _Turn) -> None:
        deliver = self._bridge.on_window_thread(turn.show)

        def prepare_and_deliver(update: Update) -> None:
            if isinstance(update, Written) and "```" in update.speech[-40:]:
                render(update.speech)  # Here, a new language's highlighter loads without a stall.
            deliver(update)

        reply, failure = None, ""
        try:
            answer = self._nest.turns.answer
            reply = await self._bridge.run(answer, turn.posted, turn.cancel, prepare_and_deliver)
        except Cancelled:
            pass
        except Exception as error:
            failure = explain(error)
        async with self._changing:
            turn.ended = True
            try:
                await self._redraw()
            finally:
                self._turn = None
                discard(turn.live)
                self.composer.set_replying(False)
                self.transcript.set_locked(False)
        here = turn.posted.conversation_id == self.conversation_id
        if failure and (here or not turn.cancel.requested):
            retry = ("Try again", lambda: self.regenerate(turn.posted.message_id))
            self.notice.say(failure, *([retry] if here else []), problem=True)
        elif here and reply and reply.message_was_shortened:
            self.notice.say(
                "Your message is kept whole, but the model read only its start and end."
            )
        elif here:
            self._offer_reply("The reply was stopped.")

    def _offer_reply(self, why: str) -> None:
        last = self.transcript.views[-1].message if self.transcript.views else None
        if last and last.role == Role.CARRIER and self._stretch.before is None:
            self.notice.say(why, ("Get a reply", lambda: self.regenerate(last.id)))

    async def _redraw_in_turn(self) -> None:
        async with self._changing:
            await self._redraw()

    async def _redraw(self) -> None:
        stretch, queries = self._stretch, self._nest.chat
        title, messages = await self._bridge.run(
            lambda: (queries.title(stretch.conversation_id), stretch.fetch(queries))
        )
        if stretch.conversation_id and title is None:  # It has been deleted.
            self._stretch = Stretch()
            self.sidebar.set_current(None)
            self.notice.hide()
            unsent = await self._bridge.write(self._nest.drafts.get, None)
            self._drafting.switch_to(None, unsent)
        if turn := self._turn:
            writing = not turn.ended and turn.posted.conversation_id == stretch.conversation_id
            turn.live.setVisible(writing)
            if writing:
                messages = [each for each in messages if each.id <= turn.posted.message_id]
        self.header.set_title(title)
        self.transcript.show_messages(messages, self._nest.clock())
        self._middle.setCurrentWidget(self.transcript if messages else self.greeting)

    def _show_earlier(self) -> None:
        if len(self.transcript.views) == self._stretch.count:
            self._stretch = self._stretch.with_earlier()
            self._refresh()

    async def _show_later(self) -> None:
        if self._stretch.before is not None:
            async with self._changing:
                self.transcript.stay_here()
                self._stretch = await self._bridge.run(self._stretch.with_later, self._nest.chat)
                await self._redraw()

    def _greet(self) -> None:
        settings = self._nest.settings()
        self.composer.editor.setPlaceholderText(f"Write to {settings.companion_name}…")
        self.greeting.say(
            f"Hello, {settings.carrier_name}",
            f"Say whatever is on your mind. {settings.companion_name} will remember it,\n"
            "and it stays on this computer.",
        )
