"""The rail, and one page at a time beside it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QStackedWidget, QToolButton, QWidget

from nestdesktop.base.errors import Cancelled, NestError
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.chat.page import ChatPage
from nestdesktop.ui.memory.page import MemoryPage
from nestdesktop.ui.panels import Notice
from nestdesktop.ui.settings import SettingsPage
from nestdesktop.ui.widgets import column, frame, glyph, icon_button, row, styled


class Home(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._pages = QStackedWidget()
        self._rail: dict[QWidget, QToolButton] = {}
        self.notice = Notice()
        self.notice.setProperty("flush", True)
        self.chat = ChatPage(bridge)
        self.memory = MemoryPage(bridge)
        self.settings = SettingsPage(bridge)
        rail = column(
            row(None, glyph("ember", size=34), None),
            14,
            self._rail_button(self.chat, "chat", "Chat"),
            self._rail_button(self.memory, "memory", "Memory"),
            None,
            self._rail_button(self.settings, "settings", "Settings"),
            gap=4,
            margins=(6, 16, 6, 10),
        )
        beside = column(self.notice, self._pages, gap=0)
        beside.setStretch(1, 1)
        strip = frame(rail, "rail")
        strip.setFixedWidth(74)
        self.setLayout(row(strip, beside, gap=0))

        bridge.failed.connect(lambda message: self.notice.say(message, problem=True))
        self.memory.conversation_wanted.connect(self._open_conversation)
        self.settings.models_changed.connect(lambda: bridge.spawn(self._start(again=True)))
        bridge.spawn(self._start())

    def show_page(self, page: QWidget) -> None:
        self._pages.setCurrentWidget(page)
        for each, its_button in self._rail.items():
            its_button.setChecked(each is page)
        page.setFocus()

    def _rail_button(self, page: QWidget, icon: str, name: str) -> QToolButton:
        index = self._pages.addWidget(page)
        made = styled(icon_button(icon, name, lambda: self.show_page(page), size=22), "rail")
        made.setText(name)
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        made.setFixedWidth(62)
        made.setCheckable(True)
        made.setShortcut(QKeySequence(f"Ctrl+{index + 1}"))
        made.setToolTip(
            f"{name} ({made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)})"
        )
        self._rail[page] = made
        return made

    def _open_conversation(self, conversation_id: int, message_id: int) -> None:
        self.show_page(self.chat)
        self.chat.open(conversation_id, around=message_id)

    async def _start(self, *, again: bool = False) -> None:
        self.notice.hide()
        try:
            await self._bridge.run(self._bridge.nest.start, again=again)
        except Cancelled:
            return
        except NestError as error:
            self.notice.say(
                str(error),
                ("Try again", lambda: self._bridge.spawn(self._start())),
                ("Open Settings", lambda: self.show_page(self.settings)),
                problem=True,
            )
        else:
            self.chat.read_ahead()
