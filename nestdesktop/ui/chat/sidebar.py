"""The list of conversations, with search, rename and delete."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QMenu

from nestdesktop.chat.conversations import ConversationChanged
from nestdesktop.chat.queries import ConversationSummary
from nestdesktop.eq.feelings import FeelingsChanged
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.dialogs import ask
from nestdesktop.ui.forgetting import confirm_and_forget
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
            action.triggered.connect(lambda _=False, act=act: act(self._current))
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
            self._bridge.spawn(self._delete(conversation_id))

    async def _rename(self, conversation_id: int) -> None:
        title = line_edit("Title", longest=200)
        title.setText(await self._bridge.run(self._bridge.nest.chat.title, conversation_id) or "")
        title.selectAll()
        if await ask(self, "Rename conversation", "", "Rename", title) and title.text().strip():
            await self._bridge.call(
                "nestchat_rename", session_id=conversation_id, title=title.text()
            )

    async def _delete(self, conversation_id: int) -> None:
        ids = await self._bridge.run(self._bridge.nest.chat.every_message_id, conversation_id)
        question = "Delete this conversation?"
        await confirm_and_forget(self._bridge, self, question, ids, ("message", "messages"))

    async def _refresh(self) -> None:
        nest, search = self._bridge.nest, self.search.text()
        found = await self._bridge.run(nest.chat.conversations, self._limit, search)
        self._nothing.setText("Nothing matches." if search else "Your conversations will be here.")
        self._nothing.setVisible(not found)
        if found == self._shown:
            return
        self._shown = found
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

    def _on_selected(self) -> None:
        for item in self.list.selectedItems():
            if item.data(CONVERSATION_ID) != self._current:
                self.chosen.emit(item.data(CONVERSATION_ID))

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
