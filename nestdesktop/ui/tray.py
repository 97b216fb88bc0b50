"""The tray icon: Open, what the companion is doing, and Quit."""

from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon

from nestdesktop.daemon.heartbeat import Beat
from nestdesktop.gateway.turns import ReplyingChanged
from nestdesktop.models.worker import ModelState, ModelStateChanged
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.widgets import Action

DOING = {ModelState.RESTING: "Resting", ModelState.LOADING: "Waking up", ModelState.READY: "Awake"}


class Tray(QSystemTrayIcon):
    def __init__(self, bridge: Bridge, open_window: Action, quit_app: Action) -> None:
        super().__init__(QApplication.windowIcon())
        self._nest = bridge.nest
        self._open_window = open_window
        self._replying = self._mentioned = False
        self.menu = QMenu()
        self.menu.addAction("Open", lambda: open_window())
        self.status = self.menu.addAction("")
        self.status.setEnabled(False)
        self.menu.addSeparator()
        self.menu.addAction("Quit", lambda: quit_app())
        self.setContextMenu(self.menu)
        self.activated.connect(self._on_activated)
        bridge.listen(Beat, lambda _: self._describe())
        bridge.listen(ModelStateChanged, lambda _: self._describe())
        bridge.listen(ReplyingChanged, self._on_replying)
        self._describe()
        self.show()

    def mention_once(self) -> None:
        if not self._mentioned:
            self._mentioned = True
            text = "Click the icon to open the window, or right-click it to quit."
            self.showMessage("NESTdesktop is still here", text, self.icon())

    def _on_activated(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason != QSystemTrayIcon.ActivationReason.Context:
            self._open_window()

    def _on_replying(self, change: ReplyingChanged) -> None:
        self._replying = change.replying
        self._describe()

    def _describe(self) -> None:
        status = "Writing a reply" if self._replying else DOING[self._nest.engine.state]
        if beat := self._nest.heartbeat.last_beat:
            status += f" · last heartbeat {beat.astimezone():%H:%M}"
        self.status.setText(status)
        self.setToolTip(f"NESTdesktop: {status}")
