"""The reply that is being written."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from nestdesktop.base.work import Progress, duration_text
from nestdesktop.chat.queries import ToolRound
from nestdesktop.models.engine import Reading
from nestdesktop.models.stream import Written
from nestdesktop.ui.chat.messages import tool_line
from nestdesktop.ui.chat.reply_text import ReplyText
from nestdesktop.ui.panels import Fold, ProgressPanel
from nestdesktop.ui.text_view import TextView
from nestdesktop.ui.widgets import column, label, row

READING_WORTH_A_BAR = 3.0  # Seconds.
# The model uses every core, so each redraw slows it.
MS_BETWEEN_REDRAWS = 140


class LiveReply(QWidget):
    def __init__(self, speaker: str) -> None:
        super().__init__()
        self.status = label("", "muted", wrap=False)
        self.progress = ProgressPanel()
        self.text = ReplyText()
        self._thoughts = TextView(look="muted")
        self._thinking = Fold("Thinking", self._thoughts)
        self._thinking.hide()
        self._tools = column(gap=4)
        self._unshown: Written | None = None
        self._reading: tuple[Reading, float] | None = None
        self._pause = QTimer(self, singleShot=True, interval=MS_BETWEEN_REDRAWS)
        self._pause.timeout.connect(self._show_written)
        self._ticker = QTimer(self, singleShot=True, interval=1000)
        self._ticker.timeout.connect(self._on_tick)
        heading = row(label(speaker, "speaker", wrap=False), self.status, None)
        self.setLayout(
            column(heading, self.progress, self._thinking, self._tools, self.text, 28, gap=4)
        )

    def show_update(self, update: Reading | Written | ToolRound) -> None:
        if isinstance(update, ToolRound):
            self._tools.addWidget(tool_line(update))
        elif isinstance(update, Reading):
            self.status.setText("is reading…")
            if update.seconds_left >= READING_WORTH_A_BAR or self.progress.isVisible():
                self._show_reading(update, began=time.monotonic())
        else:
            self._unshown = update
            if not self._pause.isActive():
                self._show_written()

    def _show_reading(self, reading: Reading, began: float) -> None:
        """Batches are seconds apart, so in between the bar moves at the measured speed."""
        self._reading = (reading, began)
        left = max(1.0, reading.seconds_left - (time.monotonic() - began))
        unread = (reading.total - reading.done) * min(1.0, left / max(1.0, reading.seconds_left))
        label = f"Catching up, about {duration_text(left)} left"
        self.progress.report(Progress(label, int(reading.total - unread), reading.total))
        self._ticker.start()

    def _on_tick(self) -> None:
        if self._reading:
            self._show_reading(*self._reading)

    def _show_written(self) -> None:
        written, self._unshown, self._reading = self._unshown, None, None
        if written is None:
            return
        self.status.setText("is writing…" if written.speech else "is thinking…")
        self.progress.report(None)
        self.text.show_text(written.speech)
        if written.thinking:
            self._thinking.show()
            self._thoughts.setPlainText(written.thinking)
        if written != Written():
            self._pause.start()
