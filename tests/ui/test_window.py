"""The tray, quitting, Settings and the keyboard."""

import asyncio
import threading

import pytest
import qasync
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLineEdit, QPlainTextEdit, QWidget

from nestdesktop.base.errors import NestError
from nestdesktop.models.catalogue import Kind
from nestdesktop.ui.desktop import Desktop
from nestdesktop.ui.doorbell import ring
from nestdesktop.ui.theme import scheme
from nestdesktop.ui.tray import Tray
from tests.support.desk import eventually, play, press, type_into
from tests.support.scripted import CHATML, Hold, chat_model_bytes


def test_with_no_tray_closing_the_window_quits(world):
    async def scenario(desk):
        assert not desk.rooms.tray.isSystemTrayAvailable()
        desk.window.close()
        assert await asyncio.wait_for(desk.running, 60) == 0

    play(world, scenario)


def test_with_a_tray_closing_hides_and_open_or_a_second_launch_brings_it_back(world, monkeypatch):
    monkeypatch.setattr(Tray, "isSystemTrayAvailable", lambda _tray: True)

    async def scenario(desk):
        tray = desk.rooms.tray
        actions = {action.text(): action for action in tray.menu.actions()}
        await eventually(lambda: "Awake · last heartbeat" in tray.status.text())
        for bring_back in (actions["Open"].trigger, lambda: ring(world.paths)):
            desk.window.close()
            await asyncio.sleep(0.05)
            assert (desk.window.isVisible(), desk.running.done()) == (False, False)
            bring_back()
            await eventually(desk.window.isVisible)
        actions["Quit"].trigger()
        assert await asyncio.wait_for(desk.running, 60) == 0

    play(world, scenario)


def test_quitting_in_mid_reply_does_not_wait_for_it_and_keeps_what_there_is(world):
    hold = Hold()
    world.model.say(["Half a", hold, " reply"])

    async def scenario(desk):
        await desk.send("Hello")
        await eventually(hold.reached.is_set)

    play(world, scenario)
    assert [message.text for message in world.open().nest.chat.messages(1, 5)] == [
        "Hello",
        "Half a",
    ]


def test_the_window_paints_before_the_core_is_opened_and_shows_a_failure(world, qapp):
    seen, painted = [], threading.Event()

    def fail(_folder):
        seen.append(painted.is_set())
        raise NestError("The database is damaged.")

    async def main():
        desktop = Desktop(qapp, world.owned, fail)
        desktop.window.painted.connect(painted.set)
        running = asyncio.ensure_future(desktop.run())
        await eventually(lambda: "damaged" in desktop.window.centralWidget().text.text())
        desktop.window.close()
        return await running

    with asyncio.Runner(loop_factory=qasync.QEventLoop) as runner:
        assert (runner.run(main()), seen) == (1, [True])


def test_a_message_can_be_sent_while_the_model_is_still_loading(world):
    world.close()
    loading, weights = threading.Event(), world.model.weights
    world.model.weights = lambda *arguments: loading.wait(60) and weights(*arguments)

    async def scenario(desk):
        await desk.send("Hello")
        loading.set()
        await eventually(lambda: desk.shown() == ["Hello", "I see."])

    play(world, scenario)


def test_settings_change_names_model_and_theme(world):
    other = world.folder / "other.gguf"
    other.write_bytes(chat_model_bytes(**{"tokenizer.chat_template": "OTHER" + CHATML}))

    async def scenario(desk):
        await press(desk.home, "Settings")
        page = desk.home.settings
        await eventually(lambda: page.identity.companion.text() == "Ember")
        type_into(page.identity.companion, "ly")
        await press(page, "Save")
        await eventually(lambda: page.saved.text() == "Saved.")
        for _ in range(2):
            QTest.keyClick(page.theme, Qt.Key.Key_Down)
        await eventually(lambda: scheme() == "dark")
        page.models.choices[Kind.CHAT].select(str(world.library.path_of("minilm")))
        await press(page, "Use these")
        await eventually(lambda: "cannot talk" in page.models.notice.message.text())
        page.models.choices[Kind.CHAT].select(str(other))
        await press(page, "Use these")
        await eventually(lambda: world.model.loads == 2)
        await press(desk.home, "Chat")
        await desk.talk("Hello")

    async def next_launch(desk):
        assert desk.window.grab().toImage().pixelColor(600, 300).lightness() < 60

    play(world, scenario)
    assert world.model.prompts[-1].startswith("OTHER<|im_start|>system\nYou are Emberly")
    play(world, next_launch)


@pytest.mark.parametrize("page", ["Chat", "Memory", "Settings"])
def test_every_control_has_a_name_is_reached_by_tab_and_fits_a_small_window(world, page):
    world.chat("Hello " + "x" * 300)

    async def scenario(desk):
        desk.window.resize(900, 600)
        await press(desk.home, page)
        await asyncio.sleep(0.3)
        kinds = QAbstractButton | QLineEdit | QComboBox | QPlainTextEdit
        controls = {
            widget
            for widget in desk.window.findChildren(QWidget)
            if isinstance(widget, kinds)
            and widget.isVisible()
            and widget.isEnabled()
            and not isinstance(widget.parent(), QLineEdit)
        }
        reached = set()
        for _ in range(60):
            QTest.keyClick(desk.window.focusWidget(), Qt.Key.Key_Tab)
            reached.add(desk.window.focusWidget())
        assert len(controls) > 8
        assert [each.accessibleName() for each in controls - reached] == []
        assert all(each.accessibleName() for each in controls)
        assert desk.window.width() == 900
        assert all(each.mapTo(desk.window, each.rect().topRight()).x() < 900 for each in controls)

    play(world, scenario)
