"""A reply's Markdown on screen. While it streams, only the block that changed is redrawn."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFrame, QToolButton, QWidget

from nestdesktop.ui.chat.markdown import Block, render
from nestdesktop.ui.text_view import TextView
from nestdesktop.ui.theme import show_icon
from nestdesktop.ui.widgets import column, discard, icon_button, label, row, styled


def copy_button(name: str, text: Callable[[], str]) -> QToolButton:
    def copy() -> None:
        QApplication.clipboard().setText(text())
        show_icon(made, "check", "good", 17)
        QTimer.singleShot(1500, made, lambda: show_icon(made, "copy", size=17))

    made = icon_button("copy", name, copy)
    return made


class _Prose(TextView):
    def show_block(self, block: Block) -> None:
        self.show_html(block.html)


class _Code(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self._code = ""
        self._language = label("", "muted", wrap=False)
        self._view = TextView()
        header = row(self._language, None, copy_button("Copy code", lambda: self._code))
        styled(self, "card").setLayout(column(header, self._view, gap=2, margins=(14, 6, 8, 12)))

    def show_block(self, block: Block) -> None:
        self._code = block.code or ""
        self._language.setText(block.language or "code")
        self._view.show_html(block.html)


class ReplyText(QWidget):
    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.text = ""
        self._views: list[_Prose | _Code] = []
        self._column = column(gap=10)
        self.setLayout(self._column)
        self.show_text(text)

    def show_text(self, text: str) -> None:
        self.text = text
        blocks = render(text)
        for index, block in enumerate(blocks):
            kind = _Prose if block.code is None else _Code
            if index < len(self._views) and not isinstance(self._views[index], kind):
                self._keep(index)
            if index == len(self._views):
                self._views.append(kind())
                self._column.addWidget(self._views[-1])
            self._views[index].show_block(block)
        self._keep(len(blocks))

    def _keep(self, count: int) -> None:
        while len(self._views) > count:
            discard(self._views.pop())
