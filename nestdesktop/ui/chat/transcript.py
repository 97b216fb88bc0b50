"""The scrolling column of messages. It holds only the pages that have been looked at."""

from collections.abc import Sequence
from datetime import date, datetime

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QScrollArea, QWidget

from nestdesktop.chat.queries import ChatMessage
from nestdesktop.store.tables import Role
from nestdesktop.ui.chat.messages import CarrierMessage, MessageActions, MessageView, ReplyMessage
from nestdesktop.ui.widgets import column, discard, readable, scrolling

NEAR_EDGE = 40
PREFETCH_DISTANCE = 300


class Transcript(QScrollArea):
    near_top = Signal()
    near_bottom = Signal()

    def __init__(self, actions: MessageActions) -> None:
        super().__init__()
        self.views: list[MessageView] = []
        self._actions = actions
        self._shown_on: date | None = None
        self._locked = self._adjusting = False
        # A message, and how far below the top of the view it stays. None follows the end.
        self._anchor: tuple[QWidget, int] | None = None
        self._messages = column(gap=14)
        self._live = column()
        scrolling(readable(column(self._messages, self._live, None, gap=14, margins=(0, 12))), self)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName("Conversation")
        self.verticalScrollBar().rangeChanged.connect(self._hold_place)
        self.verticalScrollBar().valueChanged.connect(self._on_scrolled)

    def show_messages(self, messages: Sequence[ChatMessage], now: datetime) -> None:
        unchanged = {view.message: view for view in self.views}
        if self._shown_on != (today := now.astimezone().date()):  # "Today" has moved on.
            self._shown_on = today
            for stale in [message for message in unchanged if message.role != Role.CARRIER]:
                discard(unchanged.pop(stale))
        views = [
            unchanged.pop(message)
            if message in unchanged
            else self._view(message, now, message is messages[-1])
            for message in messages
        ]
        for gone in unchanged.values():
            discard(gone)
        if self._anchor and self._anchor[0] not in views:
            self._anchor = None
        for index, view in enumerate(views):
            if self._messages.indexOf(view) != index:
                self._messages.insertWidget(index, view)
        self.views = views

    def add_live(self, live: QWidget) -> None:
        self._live.addWidget(live)

    def set_locked(self, locked: bool) -> None:
        self._locked = locked
        for view in self.views:
            view.set_locked(locked)

    def follow_end(self) -> None:
        self._anchor = None
        self._hold_place()

    def stay_here(self) -> None:
        value = self.verticalScrollBar().value()
        top = next((view for view in self.views if view.geometry().bottom() >= value), None)
        self._anchor = (top, top.y() - value) if top else None

    def scroll_to(self, message_id: int) -> None:
        for view in self.views:
            if view.message.id == message_id:
                self._anchor = (view, NEAR_EDGE)
                self._hold_place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Move and self._anchor and watched is self._anchor[0]:
            self._hold_place()
        return super().eventFilter(watched, event)

    def _view(self, message: ChatMessage, now: datetime, is_latest: bool) -> MessageView:
        view = (
            CarrierMessage(message, self._actions)
            if message.role == Role.CARRIER
            else ReplyMessage(message, self._actions, now, is_latest)
        )
        view.set_locked(self._locked)
        view.installEventFilter(self)
        return view

    def _hold_place(self) -> None:
        bar = self.verticalScrollBar()
        self._adjusting = True
        bar.setValue(self._anchor[0].y() - self._anchor[1] if self._anchor else bar.maximum())
        self._adjusting = False

    def _on_scrolled(self, value: int) -> None:
        if self._adjusting:
            return
        from_end = self.verticalScrollBar().maximum() - value
        if from_end > NEAR_EDGE:
            self.stay_here()
        else:
            self._anchor = None
        if value < PREFETCH_DISTANCE:
            self.near_top.emit()
        elif from_end < PREFETCH_DISTANCE:
            self.near_bottom.emit()
