"""Follows the typing: keeps the draft on disk, and lets the model read along."""

import asyncio

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QTextCursor

from nestdesktop.toolkit.tool import Outcome
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.chat.composer import Editor

SAVE_WITHIN_MS = 700
PAUSE_MS = 900


class Drafting(QObject):
    def __init__(self, bridge: Bridge, editor: Editor) -> None:
        super().__init__(editor)
        self._bridge = bridge
        self._editor = editor
        self._conversation_id: int | None = None
        self._saved: str | None = ""
        self._paused = False
        self.read_ahead = Refresher(bridge, self._read_ahead)
        self._save_timer = QTimer(self, singleShot=True, interval=SAVE_WITHIN_MS)
        self._pause_timer = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._save_timer.timeout.connect(self.save)
        self._pause_timer.timeout.connect(self._on_pause)
        editor.textChanged.connect(self._on_typed)

    def save(self) -> None:
        self._save_timer.stop()
        if (text := self._editor.text()) != self._saved:
            self._saved = text
            self._store(self._conversation_id, text)

    def switch_to(self, conversation_id: int | None, draft: str) -> None:
        """Merely looking at another conversation does not make the model read it."""
        self.save()
        self._conversation_id, self._saved = conversation_id, draft
        self._replace(draft)

    def carry_over(self, conversation_id: int | None, sent: str = "") -> None:
        """Keeps whatever was typed beyond the text that was sent, now as this one's draft."""
        text = self._editor.text()
        self._replace(text.removeprefix(sent))
        if conversation_id != self._conversation_id:
            self._store(self._conversation_id, "")
        self._conversation_id, self._saved = conversation_id, self._editor.text()
        self._store(conversation_id, self._editor.text())

    def _replace(self, text: str) -> None:
        self._editor.textChanged.disconnect(self._on_typed)
        self._editor.setPlainText(text)
        self._editor.moveCursor(QTextCursor.MoveOperation.End)
        self._editor.textChanged.connect(self._on_typed)
        self._pause_timer.stop()
        self._paused = True

    def _store(self, conversation_id: int | None, text: str) -> None:
        def try_again_later(saving: asyncio.Future[Outcome]) -> None:
            if not saving.cancelled() and saving.exception():
                self._saved = None

        saving = self._bridge.call("nestchat_draft", session_id=conversation_id, text=text)
        saving.add_done_callback(try_again_later)
        self._bridge.spawn(saving)

    def _on_typed(self) -> None:
        if not self._save_timer.isActive():
            self._save_timer.start()
        self._pause_timer.start()
        self._paused = False
        self.read_ahead()

    def _on_pause(self) -> None:
        self._paused = True
        self.read_ahead()

    async def _read_ahead(self) -> None:
        draft = self._bridge.nest.turns.read_ahead.draft
        await self._bridge.run(
            draft, self._conversation_id, self._editor.text(), paused=self._paused
        )
