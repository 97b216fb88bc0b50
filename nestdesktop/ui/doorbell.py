"""Lets a second launch ask the first to show its window. Nothing is read from the socket."""

import hashlib
import os
from collections.abc import Callable

from PySide6.QtNetwork import QLocalServer, QLocalSocket

from nestdesktop.base.paths import Paths


def _name(paths: Paths) -> str:
    return f"nestdesktop-{hashlib.sha256(os.fsencode(paths.home)).hexdigest()[:16]}"


def ring(paths: Paths) -> bool:
    socket = QLocalSocket()
    socket.connectToServer(_name(paths))
    answered = socket.waitForConnected(500)
    socket.abort()
    return answered


class Doorbell(QLocalServer):
    """Made only by the folder's owner, so any socket already there is a dead one."""

    def __init__(self, paths: Paths, on_ring: Callable[[], None]) -> None:
        super().__init__()
        self._on_ring = on_ring
        self.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self.removeServer(_name(paths))
        self.listen(_name(paths))
        self.newConnection.connect(self._answer)

    def _answer(self) -> None:
        while self.hasPendingConnections():
            self.nextPendingConnection().deleteLater()
        self._on_ring()
