"""Plays a scenario against the real window, on the real event loop."""

import asyncio
import gc
import time

import qasync
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog

from nestdesktop.ui.desktop import Desktop


async def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        await asyncio.sleep(0.005)
    return result


def buttons(parent, name):
    found = parent.findChildren(QAbstractButton)
    return [each for each in found if each.accessibleName() == name and each.isVisible()]


async def press(parent, name):
    """Clicks the button of this name, once it can be clicked."""
    ready = await eventually(lambda: [each for each in buttons(parent, name) if each.isEnabled()])
    QTest.mouseClick(ready[-1], Qt.MouseButton.LeftButton)


def type_into(widget, text):
    for character in text:
        QTest.sendKeyEvent(
            QTest.KeyAction.Click,
            widget,
            Qt.Key.Key_unknown,
            character,
            Qt.KeyboardModifier.NoModifier,
        )


class Desk:
    def __init__(self, desktop, running):
        self.desktop, self.window, self.running = desktop, desktop.window, running
        self.rooms = desktop.rooms

    @property
    def home(self):
        return self.rooms.home

    @property
    def chat(self):
        return self.home.chat

    @property
    def editor(self):
        return self.chat.composer.editor

    def shown(self):
        return [view.message.text for view in self.chat.transcript.views]

    async def send(self, text):
        await eventually(lambda: not self.chat.is_replying)
        type_into(self.editor, text)
        QTest.keyClick(self.editor, Qt.Key.Key_Return)
        await eventually(lambda: text in self.shown())

    async def talk(self, text):
        await self.send(text)
        await eventually(lambda: not self.chat.is_replying)

    async def dialog(self):
        shown = await eventually(
            lambda: [each for each in self.window.findChildren(QDialog) if each.isVisible()]
        )
        return shown[0]


def play(world, scenario):
    """Opens the app on the world's companion, awaits `scenario(desk)`, and quits."""
    if world.nest is None:
        world.open()

    async def main():
        desktop = Desktop(QApplication.instance(), world.owned, lambda _folder: world.nest)
        running = asyncio.ensure_future(desktop.run())
        try:
            await eventually(lambda: running.done() or hasattr(desktop, "rooms"))
            failures = []
            desktop.rooms.bridge.failed.connect(failures.append)
            if home := desktop.rooms.home:
                await eventually(lambda: home.chat.is_open)
            result = await scenario(Desk(desktop, running))
            assert failures == []
            return result
        finally:
            desktop.quit()
            await running
            desktop.window.deleteLater()
            await asyncio.sleep(0.01)

    try:
        with asyncio.Runner(loop_factory=qasync.QEventLoop) as runner:
            return runner.run(main())
    finally:
        world.close()
        gc.collect()  # Here, before any other thread can come upon the old window.
