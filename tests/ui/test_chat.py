import asyncio

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QLabel, QLineEdit

from nestdesktop.base.errors import DISK_FULL, NestError
from nestdesktop.toolkit.tool import Call, Caller
from nestdesktop.ui.chat.composer import Editor
from nestdesktop.ui.chat.live_reply import LiveReply
from nestdesktop.ui.chat.reply_text import ReplyText
from nestdesktop.ui.chat.stretch import PAGE
from nestdesktop.ui.text_view import TextView
from tests.support.desk import buttons, eventually, play, press, type_into
from tests.support.scripted import Hold


def listed(desk):
    items = map(desk.chat.sidebar.list.item, range(desk.chat.sidebar.list.count()))
    return [item for item in items if item.flags()]


def titles(desk):
    return [item.text() for item in listed(desk)]


def test_a_reply_streams_while_the_window_stays_usable_and_stop_keeps_it(world):
    hold = Hold()
    world.model.say(["Once upon", hold, " a time"])

    async def scenario(desk):
        type_into(desk.editor, "One")
        QTest.keyClick(desk.editor, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
        type_into(desk.editor, "two\u00a0!")
        QTest.keyClick(desk.editor, Qt.Key.Key_Return)
        live = await eventually(lambda: desk.chat.findChild(LiveReply))
        await eventually(lambda: live.text.text == "Once upon" and live.isVisible())
        type_into(desk.editor, "Next thought")
        QTest.keyClick(desk.editor, Qt.Key.Key_Return)
        await press(desk.chat, "Stop")
        await eventually(lambda: not desk.chat.is_replying)
        assert desk.shown() == ["One\ntwo\u00a0!", "Once upon"]
        assert desk.editor.text() == "Next thought"

    play(world, scenario)


def test_regenerate_and_edit_keep_versions_to_flip_between(world):
    world.model.say("First.", "Second.", "Third.")

    async def scenario(desk):
        async def shows(*texts):
            await eventually(lambda: desk.shown() == list(texts) and not desk.chat.is_replying)

        await desk.talk("Hello")
        await press(desk.chat, "Write another reply")
        await shows("Hello", "Second.")
        await press(desk.chat, "Earlier version")
        await shows("Hello", "First.")
        await press(desk.chat, "Edit message")
        editor = desk.chat.transcript.findChild(Editor)
        type_into(editor, " there")
        QTest.keyClick(editor, Qt.Key.Key_Return)
        await shows("Hello there", "Third.")
        await press(desk.chat, "Earlier version")
        await shows("Hello", "Second.")
        await press(desk.chat.transcript.views[0], "Later version")
        await shows("Hello there", "Third.")

    play(world, scenario)


def test_each_conversations_draft_survives_switching_and_a_restart(world):
    async def before(desk):
        await desk.talk("Hello")
        type_into(desk.editor, "Unsent here")
        await press(desk.chat, "New conversation")
        await eventually(lambda: desk.editor.text() == "")
        type_into(desk.editor, "Unsent there")

    async def after(desk):
        assert desk.editor.text() == "Unsent there"
        (await eventually(lambda: listed(desk)))[0].setSelected(True)
        await eventually(lambda: desk.editor.text() == "Unsent here")

    play(world, before)
    play(world, after)
    assert world.open().sql("SELECT count(*) FROM feelings WHERE text LIKE 'Unsent%'") == [(0,)]


def test_typing_makes_the_model_read_ahead(world):
    async def scenario(desk):
        await eventually(lambda: world.nest.engine.is_idle())
        fed = world.model.fed
        type_into(desk.editor, "Quite a few words that nobody has sent yet.")
        await eventually(lambda: world.model.fed >= fed + 10)
        assert world.model.prompts == []

    play(world, scenario)


def test_conversations_are_searched_renamed_and_deleted(world):
    world.chat("About glaciers")
    world.chat("About soup", new=True)

    async def scenario(desk):
        await eventually(lambda: titles(desk) == ["About soup", "About glaciers"])
        type_into(desk.chat.sidebar.search, "glac")
        await eventually(lambda: titles(desk) == ["About glaciers"])
        desk.chat.sidebar.search.clear()
        await press(desk.chat, "Rename conversation")
        dialog = await desk.dialog()
        type_into(dialog.findChild(QLineEdit), "<i>Lunch</i>")
        await press(dialog, "Rename")
        await eventually(lambda: titles(desk) == ["<i>Lunch</i>", "About glaciers"])
        await press(desk.chat, "Delete conversation")
        await press(await desk.dialog(), "Cancel")
        await press(desk.chat, "Delete conversation")
        dialog = await desk.dialog()
        assert any(
            "“<i>Lunch</i>”, with its 2 messages" in each.text()
            for each in dialog.findChildren(QLabel)
        )
        assert world.sql("SELECT count(*) FROM conversations") == [(2,)]
        await press(dialog, "Erase")
        await eventually(lambda: titles(desk) == ["About glaciers"])
        await eventually(desk.chat.greeting.isVisible)
        await desk.talk("A fresh start")

    play(world, scenario)
    assert world.files_holding("soup") == []


def test_forgetting_a_message_offers_to_take_its_reply_too(world):
    world.chat("Keep this")
    world.chat("A secret")

    async def scenario(desk):
        await press(desk.chat.transcript.views[2], "Forget this message")
        dialog = await desk.dialog()
        offer = dialog.findChild(QCheckBox)
        assert "1 reply" in offer.text()
        offer.setChecked(True)
        await press(dialog, "Erase")
        await eventually(lambda: desk.shown() == ["Keep this", "I see."])

    play(world, scenario)


def test_a_failed_reply_can_be_retried_and_a_failed_send_keeps_the_text(world, monkeypatch):
    world.model.say([NestError("The model stopped working.")])

    def refuse(*_arguments):
        raise NestError(DISK_FULL)

    async def scenario(desk):
        await desk.talk("Hello")
        assert desk.chat.notice.message.text() == "The model stopped working."
        await press(desk.chat, "Try again")
        await eventually(lambda: desk.shown() == ["Hello", "I see."] and not desk.chat.is_replying)
        monkeypatch.setattr(world.nest.turns, "post", refuse)
        type_into(desk.editor, "Precious words")
        await press(desk.chat, "Send")
        await eventually(lambda: desk.chat.notice.message.text() == DISK_FULL)
        assert desk.editor.text() == "Precious words"

    play(world, scenario)


def test_a_proposal_shows_its_arguments_and_runs_on_a_click(world):
    world.nest.gateway.call("settings_change", {"carrier_name": "Captain"}, Call(Caller.MODEL))

    async def scenario(desk):
        await eventually(
            lambda: desk.chat.proposals.details.toPlainText() == "Carrier name: Captain"
        )
        assert world.nest.settings().carrier_name == "Sam"
        await press(desk.chat, "Allow")
        await eventually(lambda: desk.chat.greeting.title.text() == "Hello, Captain")
        await eventually(desk.chat.proposals.isHidden)

    play(world, scenario)


def test_a_long_conversation_opens_at_its_end_and_loads_more_on_the_way_up(world):
    roles = ["carrier", "companion"] * 250
    world.import_lines({"role": role, "text": f"Line {n}"} for n, role in enumerate(roles))

    async def scenario(desk):
        bar = desk.chat.transcript.verticalScrollBar()
        await eventually(lambda: bar.value() == bar.maximum() > 0)
        assert desk.shown() == [f"Line {n}" for n in range(500 - PAGE, 500)]
        top = desk.chat.transcript.views[0]
        bar.setValue(0)
        await eventually(lambda: len(desk.shown()) > PAGE and bar.value() > 0)
        await eventually(lambda: abs(top.y() - bar.value()) < 40)

    play(world, scenario)


@pytest.mark.parametrize("role", ["carrier", "companion"])
def test_nothing_in_a_message_is_loaded_or_taken_for_html(world, role):
    picture = QImage(80, 80, QImage.Format.Format_RGB32)
    picture.fill(QColor("magenta"))
    picture.save(path := str(world.folder / "private.png"))
    text = f'![a]({path}) ![b](file://{path})\n\n<img src="{path}"> List<String> <b>end</b> [c](file://{path})'
    world.import_lines([{"role": role, "text": text, "speaker": f'<img src="{path}">'}])

    async def scenario(desk):
        [view] = desk.chat.transcript.views
        await eventually(view.isVisible)
        await asyncio.sleep(0.05)
        parts = view.findChildren(TextView)
        assert "List<String> <b>end</b>" in "".join(part.toPlainText() for part in parts)
        assert not any("<img" in part.toHtml() or 'href="file' in part.toHtml() for part in parts)
        assert QColor("magenta").rgb().to_bytes(4, "little") not in bytes(
            desk.window.grab().toImage().bits()
        )

    play(world, scenario)


def test_code_blocks_are_set_apart_and_copied_exactly():
    code = 'if a < b:\n\tprint("<b>&amp;</b>")'
    reply = ReplyText()
    text = f"Try **this**:\n\n```python\n{code}\n```\n\n| a |\n|---|\n| 1 |"
    for length in range(len(text) + 1):
        reply.show_text(text[:length])
    reply.show()
    [copy] = buttons(reply, "Copy code")
    copy.click()
    assert QApplication.clipboard().text() == code
    views = [view for view in reply.findChildren(TextView) if view.isVisible()]
    assert [view.toPlainText().split()[-1] for view in views] == [
        "this:",
        'print("<b>&amp;</b>")',
        "1",
    ]
    reply.close()
