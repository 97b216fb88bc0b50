"""The row of filters above the timeline."""

from collections.abc import Mapping
from datetime import date, timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from nestdesktop.eq.timeline import Facets
from nestdesktop.recall.scope import Scope
from nestdesktop.ui.widgets import Choice, button, row

SOURCES = {"chat": "Chat", "import": "Imported", "manual": "Noted", "correction": "Corrected"}
RECENT = {"Today": 0, "Past week": 7, "Past month": 31}


def source_name(source: str) -> str:
    return SOURCES.get(source, source.capitalize())


class Filters(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.time = self._choice("Time", "Any time")
        self.source = self._choice("Source", "Any source")
        self.person = self._choice("Person", "Anyone")
        self.emotion = self._choice("Emotion", "Any emotion")
        self.pinned = button("Pinned", self.changed.emit, icon="pin")
        self.pinned.setCheckable(True)
        self.setLayout(row(self.time, self.source, self.person, self.emotion, self.pinned))

    def offer(self, facets: Facets, years: range) -> None:
        _offer(self.time, {name: name for name in [*RECENT, *map(str, reversed(years))]})
        _offer(self.source, {source: source_name(source) for source in facets.sources})
        _offer(self.person, {name: name for name in facets.speakers})
        _offer(self.emotion, {emotion: emotion.capitalize() for emotion in facets.emotions})

    def scope(self, today: date) -> Scope:
        first = last = None
        if (time := self.time.currentData()) in RECENT:
            first = today - timedelta(days=RECENT[time])
        elif time:
            first, last = date(int(time), 1, 1), date(int(time), 12, 31)
        return Scope(
            first_day=first,
            last_day=last,
            source=self.source.currentData(),
            speaker=self.person.currentData(),
            emotion=self.emotion.currentData(),
            pinned=self.pinned.isChecked(),
        )

    def _choice(self, name: str, anything: str) -> Choice:
        box = Choice(name)
        box.addItem(anything)
        box.activated.connect(self.changed)
        return box


def _offer(box: Choice, options: Mapping[str, str]) -> None:
    chosen = box.currentData()
    while box.count() > 1:
        box.removeItem(1)
    for value, text in options.items():
        box.addItem(text, value)
    box.select(chosen)
