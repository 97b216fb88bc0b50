"""Fills the window, with the wizard or the pages, and keeps the tray beside it."""

from nestdesktop.base.settings import SettingsChanged
from nestdesktop.nest import Nest
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.home import Home
from nestdesktop.ui.setup.wizard import Wizard
from nestdesktop.ui.theme import Theme
from nestdesktop.ui.tray import Tray
from nestdesktop.ui.window import Window


class Rooms:
    def __init__(self, nest: Nest, window: Window, theme: Theme) -> None:
        self.bridge = Bridge(nest)
        self.home: Home | None = None
        self._window = window
        self.tray = Tray(self.bridge, window.bring_forward, window.quit_requested.emit)
        self.bridge.listen(SettingsChanged, lambda change: theme.choose(change.after.theme))
        window.hidden_to_tray.connect(self.tray.mention_once)
        if nest.settings().setup_complete:
            self._show_home()
        else:
            self.wizard = Wizard(self.bridge)
            self.wizard.finished.connect(self._show_home)
            window.setCentralWidget(self.wizard)
            self.wizard.setFocus()

    async def close(self) -> None:
        self.tray.hide()
        if self.home:
            self.home.chat.keep_draft()
        else:
            self.wizard.keep_what_was_typed()
        await self.bridge.close()

    def _show_home(self) -> None:
        self.home = Home(self.bridge)
        self._window.setCentralWidget(self.home)
        self._window.can_hide = self.tray.isSystemTrayAvailable
        self._window.used.connect(self.home.chat.on_return)
        self._window.hidden_to_tray.connect(self.home.chat.keep_draft)
        self.home.show_page(self.home.chat)
