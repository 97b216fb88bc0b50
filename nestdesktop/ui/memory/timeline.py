"""The list of memories. Rows are painted, not built, and fetched a page at a time."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPointF,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from nestdesktop.base.clock import Clock
from nestdesktop.base.text import one_line
from nestdesktop.eq.timeline import Memory
from nestdesktop.store.tables import Role
from nestdesktop.ui.theme import colour, picture
from nestdesktop.ui.times import friendly_time

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
ROW_HEIGHT = 66
LINE_X = 16


class Memories(QAbstractListModel):
    more_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Memory] = []
        self._has_more = False

    def replace(self, memories: Sequence[Memory], has_more: bool) -> None:
        self.beginResetModel()
        self.rows, self._has_more = list(memories), has_more
        self.endResetModel()

    def extend(self, memories: Sequence[Memory], has_more: bool) -> None:
        self._has_more = has_more
        if memories:
            self.beginInsertRows(ROOT, len(self.rows), len(self.rows) + len(memories) - 1)
            self.rows += memories
            self.endInsertRows()

    def put(self, row: int, memory: Memory | None) -> None:
        if memory:
            self.rows[row] = memory
            self.dataChanged.emit(self.index(row), self.index(row))
        else:
            self.beginRemoveRows(ROOT, row, row)
            del self.rows[row]
            self.endRemoveRows()

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.AccessibleTextRole:
            memory = self.rows[index.row()]
            return f"{memory.speaker}: {one_line(memory.text[:400])}"
        return None

    def canFetchMore(self, parent: Index) -> bool:
        return self._has_more

    def fetchMore(self, parent: Index) -> None:
        self._has_more = False
        self.more_wanted.emit()


class MemoryRow(QStyledItemDelegate):
    def __init__(self, memories: Memories, clock: Clock) -> None:
        super().__init__(memories)
        self._memories = memories
        self._clock = clock

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(100, ROW_HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        memory, area = self._memories.rows[index.row()], option.rect
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint_thread(painter, area, memory)
        card = area.adjusted(LINE_X + 14, 3, -4, -3)
        selected = option.state & QStyle.StateFlag.State_Selected
        if selected or option.state & QStyle.StateFlag.State_MouseOver:
            painter.setBrush(QColor(colour("selected" if selected else "side")))
            painter.drawRoundedRect(card, 10, 10)
        inside = card.adjusted(12, 8, -12, -8)
        if memory.pinned:
            painter.drawPixmap(inside.right() - 14, inside.top(), picture("pin", "accent", 16))
        about = [memory.speaker, friendly_time(memory.time, self._clock()), memory.emotion]
        heading = " · ".join(filter(None, about))
        _draw_line(painter, option.font, inside.adjusted(0, 0, -20, -24), heading, 12, "muted")
        _draw_line(
            painter, option.font, inside.adjusted(0, 20, 0, 0), memory.text[:400], 14, "text"
        )
        painter.restore()

    @staticmethod
    def _paint_thread(painter: QPainter, area: QRect, memory: Memory) -> None:
        """A memory's dot grows with how often it has been recalled."""
        painter.fillRect(
            area.left() + LINE_X - 1, area.top(), 2, area.height(), QColor(colour("border"))
        )
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour("muted" if memory.role == Role.CARRIER else "accent")))
        radius = 4 + 4 * memory.heat
        painter.drawEllipse(QPointF(area.left() + LINE_X, area.top() + 21), radius, radius)


def _draw_line(
    painter: QPainter, base: QFont, area: QRect, text: str, size: int, tone: str
) -> None:
    font = QFont(base)
    font.setPixelSize(size)
    painter.setFont(font)
    painter.setPen(QColor(colour(tone)))
    shown = QFontMetrics(font).elidedText(one_line(text), Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)
