"""The one window. It paints at once, and is given its contents when the core is up."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QKeySequence, QPaintEvent, QShortcut
from PySide6.QtWidgets import QMainWindow

from nestdesktop.ui.panels import EmptyState
from nestdesktop.ui.tab_order import move_focus


class Window(QMainWindow):
    painted = Signal()
    used = Signal()
    hidden_to_tray = Signal()
    quit_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.can_hide: Callable[[], bool] = lambda: False
        self.setWindowTitle("NESTdesktop")
        self.setMinimumSize(820, 540)
        self.resize(QSize(1100, 740).boundedTo(self.screen().availableSize()))
        self.setCentralWidget(EmptyState("ember", "", "Waking up…"))
        QShortcut(QKeySequence("Ctrl+Q"), self, self.quit_requested.emit)

    def bring_forward(self) -> None:
        self.setWindowState(self.windowState() & ~Qt.WindowState.WindowMinimized)
        self.show()
        self.raise_()
        self.activateWindow()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self.centralWidget() or self, forward=forward)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self.painted.emit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.used.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        """With no tray to come back from, a hidden window would be lost."""
        event.accept()
        (self.hidden_to_tray if self.can_hide() else self.quit_requested).emit()
