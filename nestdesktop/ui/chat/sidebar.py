"""The list of conversations, with search, rename and delete."""

from datetime import date

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QMenu

from nestdesktop.chat.conversations import ConversationChanged
from nestdesktop.chat.queries import ConversationSummary
from nestdesktop.eq.feelings import FeelingsChanged
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.dialogs import ask
from nestdesktop.ui.forgetting import delete_conversation
from nestdesktop.ui.times import friendly_day
from nestdesktop.ui.widgets import button, column, label, line_edit, styled

PAGE = 100
CONVERSATION_ID = Qt.ItemDataRole.UserRole


class Sidebar(QFrame):
    chosen = Signal(object)  # A conversation's id, or None for a new one.

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._current: int | None = None
        self._shown: list[ConversationSummary] = []
        self._shown_on: date | None = None
        self._limit = PAGE
        self.refresh = Refresher(bridge, self._refresh)
        new = button("New conversation", lambda: self.chosen.emit(None))
        new.setShortcut(QKeySequence.StandardKey.New)
        self.search = line_edit("Search conversations", "Search", 200)
        self.search.setClearButtonEnabled(True)
        self.list = QListWidget()
        self.list.setAccessibleName("Conversations")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self._nothing = label("", "muted", centred=True)
        layout = column(new, self.search, 2, self._nothing, self.list, margins=(12, 14, 12, 6))
        styled(self, "side").setLayout(layout)
        self.setFixedWidth(236)

        for name, key, act in (("Rename…", "F2", self.rename), ("Delete…", "Del", self.delete)):
            action = QAction(name, self.list, shortcut=QKeySequence(key))
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
            action.triggered.connect(lambda _=False, act=act: act(self._selected()))
            self.list.addAction(action)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        self.search.textChanged.connect(self.refresh)
        self.list.itemSelectionChanged.connect(self._on_selected)
        self.list.customContextMenuRequested.connect(self._show_menu)
        self.list.verticalScrollBar().valueChanged.connect(self._on_scrolled)
        bridge.listen(ConversationChanged, self.refresh)
        bridge.listen(FeelingsChanged, self.refresh)
        self.refresh()

    def set_current(self, conversation_id: int | None) -> None:
        self._current = conversation_id
        self.list.blockSignals(True)
        self.list.clearSelection()
        for item in map(self.list.item, range(self.list.count())):
            if conversation_id and item.data(CONVERSATION_ID) == conversation_id:
                self.list.setCurrentItem(item)
        self.list.blockSignals(False)

    def rename(self, conversation_id: int | None) -> None:
        if conversation_id:
            self._bridge.spawn(self._rename(conversation_id))

    def delete(self, conversation_id: int | None) -> None:
        if conversation_id:
            self._bridge.spawn(delete_conversation(self._bridge, self, conversation_id))

    async def _rename(self, conversation_id: int) -> None:
        before = await self._bridge.run(self._bridge.nest.chat.title, conversation_id) or ""
        title = line_edit("Title", longest=200)
        title.setText(before)
        title.selectAll()
        confirmed = await ask(self, "Rename conversation", "", "Rename", title)
        # Storing an unchanged title would copy the first message to where forgetting it misses.
        if confirmed and (after := title.text().strip()) not in ("", before):
            await self._bridge.call("nestchat_rename", session_id=conversation_id, title=after)

    async def _refresh(self) -> None:
        nest, search = self._bridge.nest, self.search.text()
        found = await self._bridge.run(nest.chat.conversations, self._limit, search)
        self._nothing.setText("Nothing matches." if search else "Your conversations will be here.")
        self._nothing.setVisible(not found)
        today = nest.clock().astimezone().date()
        if (found, today) == (self._shown, self._shown_on):
            return
        self._shown, self._shown_on = found, today
        place = self.list.verticalScrollBar().value()
        self.list.blockSignals(True)
        self.list.clear()
        day = ""
        for summary in found:
            if day != (day := friendly_day(summary.updated_at, nest.clock())):
                self.list.addItem(self._heading(day))
            item = QListWidgetItem(summary.title)
            item.setData(CONVERSATION_ID, summary.id)
            self.list.addItem(item)
        self.set_current(self._current)
        self.list.doItemsLayout()
        self.list.verticalScrollBar().setValue(place)

    def _heading(self, day: str) -> QListWidgetItem:
        item = QListWidgetItem(day)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        font = self.list.font()
        font.setPixelSize(12)
        item.setFont(font)
        return item

    def _selected(self) -> int | None:
        return next((item.data(CONVERSATION_ID) for item in self.list.selectedItems()), None)

    def _on_selected(self) -> None:
        if (selected := self._selected()) and selected != self._current:
            self._current = selected
            self.chosen.emit(selected)

    def _on_scrolled(self, value: int) -> None:
        if value == self.list.verticalScrollBar().maximum() and len(self._shown) == self._limit:
            self._limit += PAGE
            self.refresh()

    def _show_menu(self, point: QPoint) -> None:
        if (item := self.list.itemAt(point)) and item.data(CONVERSATION_ID):
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addActions(self.list.actions())
            menu.popup(self.list.mapToGlobal(point))
