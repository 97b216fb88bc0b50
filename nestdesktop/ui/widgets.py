"""Small building blocks, each with an accessible name and none that reads text as HTML."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QListView,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from nestdesktop.ui.theme import show_icon

Action = Callable[[], object]
Item = QWidget | QLayout | int | None  # A number is a gap, and None takes up the slack.
Box = TypeVar("Box", bound=QBoxLayout)
Styled = TypeVar("Styled", bound=QWidget)

READABLE_WIDTH = 720


def styled(widget: Styled, look: str) -> Styled:
    widget.setProperty("look", look)
    return widget


def restyle(widget: QWidget, name: str, value: object) -> None:
    widget.setProperty(name, value)
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def label(text: str = "", look: str = "", *, wrap: bool = True, centred: bool = False) -> QLabel:
    made = styled(QLabel(), look)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    if wrap:
        made.setMinimumWidth(40)  # Otherwise one long word or path widens the whole window.
    if centred:
        made.setAlignment(Qt.AlignmentFlag.AlignHCenter)
    return made


def glyph(name: str, tone: str = "accent", size: int = 24) -> QLabel:
    made = label(wrap=False)
    made.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
    made.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
    show_icon(made, name, tone, size)
    return made


def button(text: str, action: Action, look: str = "", icon: str = "") -> QPushButton:
    made = styled(QPushButton(), look)
    set_caption(made, text)
    made.setAutoDefault(True)  # So that Enter presses it, as well as Space.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    if icon:
        show_icon(made, icon, size=16)
    made.clicked.connect(lambda: action())
    return made


def set_caption(made: QPushButton, text: str) -> None:
    made.setText(text.replace("&", "&&"))
    made.setAccessibleName(text)


def icon_button(icon: str, name: str, action: Action, size: int = 17) -> QToolButton:
    made = QToolButton()
    made.setAccessibleName(name)
    made.setToolTip(name)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    show_icon(made, icon, size=size)
    made.clicked.connect(lambda: action())
    return made


def line_edit(name: str, placeholder: str = "", longest: int = 1000) -> QLineEdit:
    made = QLineEdit()
    made.setAccessibleName(name)
    made.setPlaceholderText(placeholder)
    made.setMaxLength(longest)
    return made


class Choice(QComboBox):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setView(QListView())  # The default list ignores the style sheet.
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def select(self, value: object) -> None:
        self.setCurrentIndex(max(0, self.findData(value)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling past it must not change a setting.


def _filled(box: Box, items: tuple[Item, ...], gap: int, margins: tuple[int, ...]) -> Box:
    box.setSpacing(gap)
    box.setContentsMargins(*(margins * 4)[:4])
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, int):
            box.addSpacing(item)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box


def row(*items: Item, gap: int = 8, margins: tuple[int, ...] = (0,)) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margins)


def column(*items: Item, gap: int = 8, margins: tuple[int, ...] = (0,)) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margins)


def frame(layout: QLayout, look: str = "") -> QFrame:
    made = styled(QFrame(), look)
    made.setLayout(layout)
    return made


def readable(layout: QLayout, width: int = READABLE_WIDTH) -> QHBoxLayout:
    """Centred, and no wider than is comfortable to read."""
    content = frame(layout)
    content.setMaximumWidth(width)
    outer = row(None, content, None, gap=0, margins=(24, 0))
    outer.setStretchFactor(content, 1000)
    return outer


def scrolling(layout: QLayout, area: QScrollArea | None = None) -> QScrollArea:
    area = area or QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(frame(layout))
    return area


def discard(widget: QWidget) -> None:
    widget.hide()
    if (parent := widget.parentWidget()) and (layout := parent.layout()):
        layout.removeWidget(widget)
    widget.deleteLater()
