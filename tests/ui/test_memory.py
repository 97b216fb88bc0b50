from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from nestdesktop.ui.memory.page import PAGE
from tests.support.desk import eventually, play, press, type_into

KEY = "The spare key is under the flowerpot."


def history(world):
    lines = [
        {"role": "carrier", "text": f"Line {n}", "time": "2024-03-01T10:00"} for n in range(250)
    ]
    lines[100] |= {"text": KEY, "speaker": "Ingrid"}
    world.import_lines(lines)
    world.index()


async def open_page(desk):
    await press(desk.home, "Memory")
    return desk.home.memory


def texts(page):
    return [memory.text for memory in page.memories.rows]


def test_the_timeline_pages_through_everything_once_and_filters(world):
    history(world)

    async def scenario(desk):
        page = await open_page(desk)
        await eventually(lambda: len(texts(page)) == PAGE)
        await eventually(lambda: page.list.scrollToBottom() or len(texts(page)) >= 250)
        assert [memory.id for memory in page.memories.rows] == list(range(250, 0, -1))
        await eventually(lambda: page.filters.person.count() > 1)
        QTest.keyClicks(page.filters.person, "Ingrid")
        await eventually(lambda: texts(page) == [KEY])
        QTest.keyClick(page.filters.time, Qt.Key.Key_Down)
        await eventually(
            lambda: page.empty.isVisible() and page.empty.title.text() == "Nothing matches"
        )

    play(world, scenario)


def test_a_found_memory_can_be_opened_pinned_corrected_and_forgotten(world):
    history(world)

    async def find(desk):
        page = await open_page(desk)
        await eventually(lambda: texts(page) == [KEY])
        page.list.setCurrentIndex(page.memories.index(0))
        return page

    async def scenario(desk):
        type_into(desk.home.memory.search, "spare key")
        await press(await find(desk), "Open the conversation")
        await eventually(lambda: KEY in desk.shown())
        view = desk.chat.transcript.views[desk.shown().index(KEY)]
        await eventually(lambda: not view.visibleRegion().isEmpty())

        stale = desk.home.memory.memories.rows
        await open_page(desk)
        await eventually(lambda: desk.home.memory.memories.rows is not stale)
        page = await find(desk)
        await press(page, "Pin")
        await eventually(lambda: page.memories.rows[0].pinned)
        await press(page, "Correct")
        dialog = await desk.dialog()
        dialog.findChild(QPlainTextEdit).setPlainText("The spare key is with Ingrid.")
        await press(dialog, "Save")
        await eventually(lambda: page.detail.text.toPlainText() == "The spare key is with Ingrid.")
        await press(page, "Forget")
        await press(await desk.dialog(), "Erase")
        await eventually(lambda: texts(page) == [])

    play(world, scenario)
    assert world.files_holding("spare key") == []
