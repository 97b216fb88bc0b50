"""The app's life: paint, open the companion, wizard if need be, the pages, and a clean quit."""

import asyncio
import importlib
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication

from nestdesktop.base.errors import explain
from nestdesktop.base.lock import OwnedFolder
from nestdesktop.store.peek import stored_theme
from nestdesktop.ui.collector import Collector
from nestdesktop.ui.doorbell import Doorbell
from nestdesktop.ui.panels import EmptyState
from nestdesktop.ui.theme import Theme
from nestdesktop.ui.window import Window

if TYPE_CHECKING:
    from nestdesktop.nest import Nest


def open_nest(folder: OwnedFolder) -> "Nest":
    # These imports take most of a second, so they happen behind the painted window.
    importlib.import_module("nestdesktop.ui.rooms")
    from nestdesktop.nest import Nest

    return Nest(folder)


class Desktop:
    def __init__(
        self,
        app: QApplication,
        folder: OwnedFolder,
        open_nest: Callable[[OwnedFolder], "Nest"] = open_nest,
    ) -> None:
        self._folder = folder
        self._open_nest = open_nest
        self._quitting = asyncio.Event()
        self._theme = Theme(app, stored_theme(folder))
        self.window = Window()
        self.window.quit_requested.connect(self.quit)

    def quit(self) -> None:
        self._quitting.set()

    async def run(self) -> int:
        with (
            closing(Collector()),
            closing(Doorbell(self._folder.paths, self.window.bring_forward)) as doorbell,
        ):
            await self._paint()
            try:
                nest = await asyncio.to_thread(self._open_nest, self._folder)
            except Exception as error:
                print(message := explain(error), file=sys.stderr)
                self.window.setCentralWidget(EmptyState("failed", "Could not wake up", message))
                await self._quitting.wait()
                return 1
            from nestdesktop.ui.rooms import Rooms

            self.rooms = Rooms(nest, self.window, self._theme)
            try:
                await self._quitting.wait()
            finally:
                doorbell.close()
                self.window.hide()
                await self.rooms.close()
        return 0

    async def _paint(self) -> None:
        painted = asyncio.Event()
        self.window.painted.connect(painted.set)
        self.window.show()
        with suppress(TimeoutError):  # A window that opens minimised is never painted.
            await asyncio.wait_for(painted.wait(), 1)
        self.window.painted.disconnect(painted.set)
