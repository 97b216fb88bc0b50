"""The Memory page: everything that is remembered, to search, filter and put right."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QListView, QStackedWidget, QWidget

from nestdesktop.eq.timeline import Memory
from nestdesktop.recall.indexer import IndexingProgress
from nestdesktop.recall.scope import Scope
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.memory.detail import MemoryDetail
from nestdesktop.ui.memory.filters import Filters
from nestdesktop.ui.memory.timeline import Memories, MemoryRow
from nestdesktop.ui.panels import EmptyState, ProgressPanel
from nestdesktop.ui.widgets import column, label, line_edit, readable, row

PAGE = 100
MOST_FOUND = 60
SEARCH_AFTER_MS = 200


class MemoryPage(QWidget):
    conversation_wanted = Signal(int, int)

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._nest = bridge.nest
        self._scope = Scope()
        self._reload = Refresher(bridge, self._load)
        self.search = line_edit("Search memories", "Search, in your own words", 500)
        self.search.setClearButtonEnabled(True)
        self.filters = Filters()
        self.memories = Memories()
        self.list = QListView(uniformItemSizes=True)
        self.list.setAccessibleName("Memories")
        self.list.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.list.verticalScrollBar().setSingleStep(20)
        self.list.setModel(self.memories)
        self.list.setItemDelegate(MemoryRow(self.memories, self._nest.clock))
        self.empty = EmptyState("memory")
        self._middle = QStackedWidget()
        self._middle.addWidget(self.list)
        self._middle.addWidget(self.empty)
        self.detail = MemoryDetail(bridge)
        self.progress = ProgressPanel()
        page = column(
            label("Memory", "title"),
            self.search,
            self.filters,
            row(self._middle, self.detail, gap=12),
            self.progress,
            gap=10,
            margins=(0, 24, 0, 18),
        )
        page.setStretch(3, 1)
        self.setLayout(readable(page, 1000))
        self.setFocusProxy(self.search)

        self._typing = QTimer(self, singleShot=True, interval=SEARCH_AFTER_MS)
        self._typing.timeout.connect(self._reload)
        self.search.textChanged.connect(lambda: self._typing.start())
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        self.filters.changed.connect(self._reload)
        self.memories.more_wanted.connect(lambda: bridge.spawn(self._load_more()))
        self.list.selectionModel().currentChanged.connect(self._show_current)
        self.detail.conversation_wanted.connect(self.conversation_wanted)
        self.detail.revised.connect(lambda old, new: bridge.spawn(self._revise(old, new)))
        self.detail.forgotten.connect(lambda: bridge.spawn(self._drop_forgotten()))
        bridge.listen(IndexingProgress, lambda event: self.progress.report(event.progress))

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._reload()
            self._bridge.spawn(self._offer_filters())

    async def _offer_filters(self) -> None:
        timeline = self._nest.timeline
        facets, totals = await self._bridge.run(lambda: (timeline.facets(), timeline.totals()))
        now = self._nest.clock()
        first_year = (totals.since or now).astimezone().year
        self.filters.offer(facets, range(first_year, now.astimezone().year + 1))

    async def _load(self) -> None:
        self._typing.stop()
        query = self.search.text().strip()
        scope = self.filters.scope(self._nest.clock().astimezone().date())
        found = await self._bridge.run(self._find, query, scope)
        self._scope = scope
        self.memories.replace(found, has_more=not query and len(found) == PAGE)
        self._show_current()

    def _find(self, query: str, scope: Scope) -> list[Memory]:
        if not query:
            return self._nest.timeline.page(scope, PAGE)
        hits = self._nest.recall.search(query, MOST_FOUND, scope=scope)
        return self._nest.timeline.by_id([hit.id for hit in hits])

    async def _load_more(self) -> None:
        rows = self.memories.rows
        found = await self._bridge.run(self._nest.timeline.page, self._scope, PAGE, rows[-1])
        if rows is self.memories.rows:  # Otherwise the search or a filter changed meanwhile.
            self.memories.extend(found, has_more=len(found) == PAGE)

    async def _revise(self, old_id: int, new_id: int) -> None:
        [revised] = await self._bridge.run(self._nest.timeline.by_id, [new_id])
        for index, memory in enumerate(self.memories.rows):
            if memory.id == old_id:
                self.memories.put(index, revised)
        self._show_current()

    async def _drop_forgotten(self) -> None:
        """Row by row, so that the list stays where it was."""
        shown = {memory.id for memory in self.memories.rows}
        gone = await self._bridge.run(self._nest.timeline.missing, shown)
        for index in reversed(range(len(self.memories.rows))):
            if self.memories.rows[index].id in gone:
                self.memories.put(index, None)
        self._show_current()

    def _show_current(self) -> None:
        rows, current = self.memories.rows, self.list.currentIndex()
        self.detail.show_memory(rows[current.row()] if current.isValid() else None)
        self._middle.setCurrentWidget(self.list if rows else self.empty)
        if self.search.text().strip() or self._scope.is_narrow:
            self.empty.say("Nothing matches", "Try other words, or fewer filters.")
        else:
            name = self._nest.settings().companion_name
            self.empty.say("No memories yet", f"Everything you and {name} say will be kept here.")
