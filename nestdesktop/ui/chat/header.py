"""The line above a conversation: its title, and quietly what the model is doing."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from nestdesktop.gateway.read_ahead import ReadingAhead
from nestdesktop.models.worker import ModelState, ModelStateChanged
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.widgets import Action, icon_button, label, restyle, row

READING_WORTH_MENTIONING = 300


class Header(QFrame):
    def __init__(self, bridge: Bridge, rename: Action, delete: Action) -> None:
        super().__init__()
        self._text = ""
        self.title = label("", "strong", wrap=False)
        self.title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.status = label("", "muted", wrap=False)
        self._buttons = (
            icon_button("edit", "Rename conversation", rename),
            icon_button("erase", "Delete conversation", delete),
        )
        layout = row(self.title, self.status, 6, *self._buttons, gap=2, margins=(24, 0, 14, 0))
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.setFixedHeight(54)
        bridge.listen(ModelStateChanged, self._on_model)
        bridge.listen(ReadingAhead, self._on_reading)
        self.set_title(None)

    def set_title(self, title: str | None) -> None:
        self._text = title or ""
        restyle(self, "look", "" if title is None else "header")
        for made in self._buttons:
            made.setVisible(title is not None)
        self._elide()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide()

    def _elide(self) -> None:
        room = self.width() - 240
        self.title.setText(
            self.title.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideRight, room)
        )

    def _on_model(self, change: ModelStateChanged) -> None:
        self.status.setText("Waking up…" if change.state == ModelState.LOADING else "")

    def _on_reading(self, event: ReadingAhead) -> None:
        reading = event.reading
        long = reading and reading.total >= READING_WORTH_MENTIONING
        self.status.setText(
            f"Catching up… {reading.done / reading.total:.0%}" if reading and long else ""
        )
