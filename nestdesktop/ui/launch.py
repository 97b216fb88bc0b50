"""Starts Qt and its event loop, or hands over to the window that is already open."""

import asyncio
import os
import signal
import sys
import time
from contextlib import closing, suppress

import qasync
from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QMessageBox

from nestdesktop.base.errors import NestError
from nestdesktop.base.lock import FolderInUse, OwnedFolder
from nestdesktop.base.logs import logging_to
from nestdesktop.base.paths import Paths
from nestdesktop.ui.desktop import Desktop
from nestdesktop.ui.doorbell import ring

# Long enough for a first launch to open its doorbell, or for one that is quitting to finish.
SECONDS_TO_WAIT_FOR_OWNER = 3


class Application(QApplication):
    quit_requested = Signal()

    def event(self, event: QEvent) -> bool:
        # Qt's own quitting would stop the event loop before the companion was closed.
        if event.type() == QEvent.Type.Quit:
            self.quit_requested.emit()
            return True
        return super().event(event)


def launch(paths: Paths) -> int:
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        raise NestError("There is no screen to open a window on. See `nestdesktop --help`.")
    app = Application(["NESTdesktop"])
    app.setQuitOnLastWindowClosed(False)
    try:
        folder = _own_or_hand_over(paths)
    except NestError as error:
        if not sys.stderr.isatty() and app.platformName() != "offscreen":
            _tell_briefly(str(error))
        raise
    if folder:
        with (
            closing(folder),
            logging_to(paths.logs),
            asyncio.Runner(loop_factory=qasync.QEventLoop) as runner,
        ):
            return runner.run(_run(app, folder))
    return 0


async def _run(app: Application, folder: OwnedFolder) -> int:
    desktop = Desktop(app, folder)
    app.quit_requested.connect(desktop.quit)
    for number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows
            asyncio.get_running_loop().add_signal_handler(number, desktop.quit)
    return await desktop.run()


def _own_or_hand_over(paths: Paths) -> OwnedFolder | None:
    deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_OWNER
    while True:
        try:
            return OwnedFolder(paths)
        except FolderInUse:
            if ring(paths):
                print("NESTdesktop is already open; showing its window.", file=sys.stderr)
                return None
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _tell_briefly(text: str) -> None:
    """Launched from a menu, there is no terminal to show the message."""
    box = QMessageBox(QMessageBox.Icon.Warning, "NESTdesktop", text)
    box.setTextFormat(Qt.TextFormat.PlainText)
    QTimer.singleShot(15_000, box.accept)
    box.exec()
