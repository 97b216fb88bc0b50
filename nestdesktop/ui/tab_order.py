"""Tab follows the layout. Qt's own order is that of creation, which messages and facts upset."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QScrollArea, QWidget


def move_focus(root: QWidget, *, forward: bool) -> bool:
    widgets = list(_in_order(root))
    if not forward:
        widgets.reverse()
    current = root.window().focusWidget()
    start = widgets.index(current) + 1 if current in widgets else 0
    for widget in widgets[start:] + widgets[:start]:
        if widget.isEnabled() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
            reasons = Qt.FocusReason
            widget.setFocus(reasons.TabFocusReason if forward else reasons.BacktabFocusReason)
            return True
    return False


def _in_order(item: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(item, QLayout):
        for child in filter(None, map(item.itemAt, range(item.count()))):
            yield from _in_order(child.widget() or child.layout())
    elif item and item.isVisible():
        yield item
        yield from _in_order(item.widget() if isinstance(item, QScrollArea) else item.layout())
