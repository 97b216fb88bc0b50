"""Where the carrier types."""

import math

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy

from nestdesktop.ui.theme import show_icon
from nestdesktop.ui.widgets import column, icon_button, restyle, row, styled

MOST_LINES = 8


class Editor(QPlainTextEdit):
    """Enter submits, Shift+Enter starts a new line, and it grows with its text."""

    submitted = Signal()
    escaped = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        styled(self, "bare")
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.ensurePolished()
        self._fit()

    def text(self) -> str:
        # toPlainText would turn no-break spaces into plain ones.
        return self.document().toRawText().replace("\u2029", "\n")

    def focus_at_end(self) -> None:
        self.setFocus()
        self.moveCursor(QTextCursor.MoveOperation.End)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
        else:
            self.submitted.emit()

    def _fit(self) -> None:
        lines = self.document().size().height()  # This layout counts lines, not pixels.
        shown = min(MOST_LINES, max(1, lines))
        margins = 2 * self.document().documentMargin() + 2
        self.setFixedHeight(math.ceil(shown * (self.fontMetrics().lineSpacing() + 1) + margins))
        policy = Qt.ScrollBarPolicy
        self.setVerticalScrollBarPolicy(
            policy.ScrollBarAsNeeded if lines > MOST_LINES else policy.ScrollBarAlwaysOff
        )


class Composer(QFrame):
    send_requested = Signal()
    stop_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._replying = False
        self.editor = Editor("Message")
        self.button = styled(icon_button("send", "Send", self._on_button), "send")
        self.button.setFixedSize(32, 32)
        layout = row(self.editor, column(None, self.button, gap=0), margins=(14, 7, 8, 7))
        styled(self, "composer").setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setFocusProxy(self.editor)
        self.editor.installEventFilter(self)
        self.editor.submitted.connect(self.send_requested)
        self.editor.escaped.connect(self.stop_requested)
        self.editor.textChanged.connect(self._enable)
        self.set_replying(False)

    def set_replying(self, replying: bool) -> None:
        self._replying = replying
        self.button.setAccessibleName("Stop" if replying else "Send")
        self.button.setToolTip("Stop (Esc)" if replying else "Send (Enter)")
        show_icon(self.button, "stop" if replying else "send", "on_accent", 20)
        self._enable()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.FocusIn, QEvent.Type.FocusOut):
            restyle(self, "focused", event.type() == QEvent.Type.FocusIn)
        return False

    def _enable(self) -> None:
        self.button.setEnabled(self._replying or not self.editor.document().isEmpty())

    def _on_button(self) -> None:
        (self.stop_requested if self._replying else self.send_requested).emit()
