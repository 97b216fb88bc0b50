"""One memory in full, and what can be done with it."""

from collections.abc import Callable, Coroutine
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from nestdesktop.eq.timeline import Memory
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.dialogs import ask
from nestdesktop.ui.forgetting import forget_feeling
from nestdesktop.ui.memory.filters import source_name
from nestdesktop.ui.times import friendly_time
from nestdesktop.ui.widgets import button, column, label, row, set_caption, styled


class MemoryDetail(QFrame):
    conversation_wanted = Signal(int, int)
    revised = Signal(int, int)  # The memory's id, and that of the one in its place.
    forgotten = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._memory: Memory | None = None
        self._speaker = label("", "speaker")
        self._about = label("", "muted")
        self.text = styled(QPlainTextEdit(readOnly=True), "bare")
        self.text.setAccessibleName("The memory")
        self.text.document().setDocumentMargin(0)
        self._open = button("Open the conversation", self._open_conversation)
        self._pin = button("Pin", lambda: self._act(self._toggle_pin))
        actions = row(
            self._pin,
            button("Correct", lambda: self._act(self._correct)),
            button("Forget", lambda: self._act(self._forget)),
            gap=6,
        )
        heading = column(self._speaker, self._about, gap=0)
        styled(self, "card").setLayout(
            column(heading, self.text, self._open, actions, margins=(16,))
        )
        self.setFixedWidth(310)
        self.hide()

    def show_memory(self, memory: Memory | None) -> None:
        self._memory = memory
        self.setVisible(memory is not None)
        if memory:
            when = friendly_time(memory.time, self._bridge.nest.clock())
            self._speaker.setText(memory.speaker)
            self._about.setText(
                " · ".join(filter(None, [when, source_name(memory.source), memory.emotion]))
            )
            self.text.setPlainText(memory.text)
            self._open.setVisible(memory.conversation_id is not None)
            set_caption(self._pin, "Unpin" if memory.pinned else "Pin")

    def _act(self, action: Callable[[Memory], Coroutine[Any, Any, None]]) -> None:
        if self._memory:
            self._bridge.spawn(action(self._memory))

    def _open_conversation(self) -> None:
        if self._memory and self._memory.conversation_id:
            self.conversation_wanted.emit(self._memory.conversation_id, self._memory.id)

    async def _toggle_pin(self, memory: Memory) -> None:
        await self._bridge.call("memory_pin", feeling_id=memory.id, pinned=not memory.pinned)
        self.revised.emit(memory.id, memory.id)

    async def _correct(self, memory: Memory) -> None:
        wording = QPlainTextEdit(tabChangesFocus=True)
        wording.setPlainText(memory.text)
        wording.setAccessibleName("The right wording")
        text = "This wording will be remembered instead. The conversation stays as it was."
        if await ask(self, "Correct this memory", text, "Save", wording) and (
            wording.toPlainText() != memory.text
        ):
            corrected = wording.toPlainText()
            outcome = await self._bridge.call(
                "memory_correct", feeling_id=memory.id, text=corrected
            )
            self.revised.emit(memory.id, outcome.data["id"])

    async def _forget(self, memory: Memory) -> None:
        if await forget_feeling(self._bridge, self, memory.id, "memory"):
            self.forgotten.emit()
