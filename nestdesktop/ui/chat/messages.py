"""One message on screen: the carrier's, or a finished reply."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from PySide6.QtWidgets import QHBoxLayout, QWidget

from nestdesktop.base.text import counted, one_line
from nestdesktop.chat.queries import ChatMessage, ToolRound
from nestdesktop.recall.recall import Hit
from nestdesktop.ui.chat.composer import Editor
from nestdesktop.ui.chat.reply_text import ReplyText, copy_button
from nestdesktop.ui.panels import Fold
from nestdesktop.ui.text_view import TextView
from nestdesktop.ui.times import friendly_day, friendly_time
from nestdesktop.ui.widgets import button, column, discard, frame, icon_button, label, row

TALLEST_BUBBLE = 380
WIDEST_BUBBLE = 560


class MessageActions(Protocol):
    def edit(self, message: ChatMessage, text: str) -> None: ...

    def regenerate(self, message_id: int) -> None: ...

    def show_version(self, message_id: int) -> None: ...

    def forget(self, message: ChatMessage) -> None: ...


class MessageView(QWidget):
    def __init__(self, message: ChatMessage, actions: MessageActions) -> None:
        super().__init__()
        self.message = message
        self._actions = actions
        self._changers: list[QWidget] = []
        self.setAccessibleName(f"{message.speaker}: {one_line(message.text, 400)}")

    def set_locked(self, locked: bool) -> None:
        """While a reply is being written, the conversation cannot be changed under it."""
        for changer in self._changers:
            changer.setEnabled(not locked and not changer.property("at_end"))

    def _toolbar(self, *own: QWidget) -> QHBoxLayout:
        message = self.message
        forget = icon_button("erase", "Forget this message", lambda: self._actions.forget(message))
        self._changers += [*own, forget]
        copy = copy_button("Copy message", lambda: message.text)
        return row(*self._versions(), copy, *own, forget, gap=0)

    def _versions(self) -> list[QWidget]:
        versions = self.message.versions
        if len(versions) < 2:
            return []
        at = versions.index(self.message.id)
        back = icon_button(
            "left", "Earlier version", lambda: self._actions.show_version(versions[at - 1])
        )
        on = icon_button(
            "right", "Later version", lambda: self._actions.show_version(versions[at + 1])
        )
        back.setProperty("at_end", at == 0)
        on.setProperty("at_end", at == len(versions) - 1)
        self._changers += [back, on]
        return [back, label(f"{at + 1} of {len(versions)}", "muted", wrap=False), on]


class CarrierMessage(MessageView):
    def __init__(self, message: ChatMessage, actions: MessageActions) -> None:
        super().__init__(message, actions)
        self._editing: QWidget | None = None
        self.text = TextView(message.text, tallest=TALLEST_BUBBLE)
        self.text.ensurePolished()
        lines = message.text[:4000].splitlines()
        natural = max(self.text.fontMetrics().horizontalAdvance(line[:200]) for line in lines)
        bubble = frame(column(self.text, margins=(15, 10)), "bubble")
        bubble.setMaximumWidth(
            WIDEST_BUBBLE if len(lines) > 15 else min(WIDEST_BUBBLE, natural + 36)
        )
        placed = row(56, None, bubble, gap=0)
        placed.setStretchFactor(bubble, 1000)
        toolbar = self._toolbar(icon_button("edit", "Edit message", self._begin_editing))
        self._shown = frame(column(placed, row(None, toolbar), gap=2))
        self._column = column(self._shown)
        self.setLayout(self._column)

    def _begin_editing(self) -> None:
        editor = Editor("Edited message")
        editor.setPlainText(self.message.text)

        def send() -> None:
            if editor.text().strip() and self._changers[0].isEnabled():
                self._actions.edit(self.message, editor.text().strip())

        editor.submitted.connect(send)
        editor.escaped.connect(self._end_editing)
        note = label("The earlier version is kept.", "muted", wrap=False)
        buttons = row(
            note, None, button("Cancel", self._end_editing), button("Send", send, "primary")
        )
        self._editing = frame(column(editor, buttons, margins=(14, 12)), "card")
        self._shown.hide()
        self._column.addWidget(self._editing)
        editor.focus_at_end()

    def _end_editing(self) -> None:
        self._shown.show()
        self._changers[0].setFocus()
        if self._editing:
            discard(self._editing)


class ReplyMessage(MessageView):
    def __init__(
        self, message: ChatMessage, actions: MessageActions, now: datetime, is_latest: bool
    ) -> None:
        super().__init__(message, actions)
        self.text = ReplyText(message.text)
        self.memories = _memories(message.brief.memories, now, is_open=is_latest)
        when = friendly_time(message.time, now) if message.time else ""
        heading = row(
            label(message.speaker, "speaker", wrap=False),
            label(f"{when} · stopped early" if message.cut_short else when, "muted", wrap=False),
            None,
        )
        again = []
        if asked := message.answers:
            again.append(
                icon_button("again", "Write another reply", lambda: actions.regenerate(asked))
            )
        self.setLayout(
            column(
                heading,
                *(
                    [Fold("Thinking", TextView(message.thinking, "muted"))]
                    if message.thinking
                    else []
                ),
                *map(tool_line, message.rounds),
                self.text,
                *([self.memories] if self.memories else []),
                row(self._toolbar(*again), None),
                gap=4,
            )
        )


def tool_line(step: ToolRound) -> Fold:
    caption = f"{step.title} (did not work)" if step.failed else step.title
    return Fold(caption, TextView(step.result, "muted"))


def _memories(hits: Sequence[Hit], now: datetime, *, is_open: bool) -> Fold | None:
    if not hits:
        return None
    lines = [
        TextView(f"{friendly_day(hit.time, now)} · {hit.speaker}: {one_line(hit.text)}", "muted")
        for hit in hits
    ]
    return Fold(f"Drew on {counted(len(hits), 'memory', 'memories')}", *lines, is_open=is_open)
