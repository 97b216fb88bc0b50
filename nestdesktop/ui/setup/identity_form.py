"""The two names, and the facts that become identity cores."""

import asyncio

from PySide6.QtWidgets import QLineEdit, QWidget

from nestdesktop.base.settings import MAX_NAME_LENGTH
from nestdesktop.base.text import one_line
from nestdesktop.nest import Nest
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.widgets import (
    button,
    column,
    discard,
    frame,
    icon_button,
    label,
    line_edit,
    row,
)

EXAMPLES = (
    "For example: You are my friend, not my doctor.",
    "For example: You know that I tire easily.",
)


class IdentityForm(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.carrier = line_edit("Your name", longest=MAX_NAME_LENGTH)
        self.companion = line_edit("Your companion's name", longest=MAX_NAME_LENGTH)
        self.facts: dict[QLineEdit, int | None] = {}
        self._rows: dict[QLineEdit, QWidget] = {}
        self._stored: dict[int, str] = {}
        self._list = column(gap=6)
        self._add = button(
            "Add a fact", lambda: self._add_fact(None, "").setFocus(), "quiet", "add"
        )
        names = row(
            column(label("Your name", "strong"), self.carrier, gap=6),
            column(label("Your companion’s name", "strong"), self.companion, gap=6),
            gap=14,
        )
        about = label(
            "Optional. Your companion always keeps these in mind. There is no personality to "
            "choose: that comes from your time together.",
            "muted",
        )
        heading = label("Facts about who your companion is", "strong")
        self.setLayout(column(names, 10, heading, about, self._list, row(self._add, None), gap=6))
        self.setFocusProxy(self.carrier)
        self._loaded = self._typed()

    @property
    def has_names(self) -> bool:
        return bool(self.carrier.text().strip() and self.companion.text().strip())

    @property
    def is_edited(self) -> bool:
        return self._typed() != self._loaded

    async def load(self) -> None:
        nest = self._bridge.nest
        cores = await self._bridge.write(nest.identity.cores)
        self.carrier.setText(nest.settings().carrier_name)
        self.companion.setText(nest.settings().companion_name)
        for field in list(self.facts):
            self._remove(field)
        for core in cores:
            if core.id:
                self._add_fact(core.id, one_line(core.content))
        self._stored = {core_id: field.text() for field, core_id in self.facts.items() if core_id}
        while len(self.facts) < len(EXAMPLES):
            self._add_fact(None, "")
        self._loaded = self._typed()

    def save(self) -> asyncio.Future[None]:
        """Takes what is typed at this moment. A name that is empty stays as it was."""
        names = {"carrier_name": self.carrier.text(), "companion_name": self.companion.text()}
        facts = [(core_id, field.text().strip()) for field, core_id in self.facts.items()]
        return self._bridge.write(_store, self._bridge.nest, names, facts, dict(self._stored))

    def _typed(self) -> list[str]:
        return [
            field.text() for field in (self.carrier, self.companion, *self.facts) if field.text()
        ]

    def _add_fact(self, core_id: int | None, text: str) -> QLineEdit:
        number = len(self.facts)
        field = line_edit(f"Fact {number + 1}", EXAMPLES[number] if number < len(EXAMPLES) else "")
        field.setText(text)
        field.setCursorPosition(0)
        remove = icon_button("close", "Remove this fact", lambda: self._remove(field))
        self._list.addWidget(made := frame(row(field, remove, gap=4)))
        self.facts[field], self._rows[field] = core_id, made
        return field

    def _remove(self, field: QLineEdit) -> None:
        del self.facts[field]
        discard(self._rows.pop(field))


def _store(
    nest: Nest, names: dict[str, str], facts: list[tuple[int | None, str]], stored: dict[int, str]
) -> None:
    nest.call("settings_change", **{key: name for key, name in names.items() if name.strip()})
    for core_id, text in facts:
        if text and text != stored.get(core_id or 0):
            nest.call("nesteq_identity", action="write", content=text, core_id=core_id)
    for core_id in stored.keys() - {core_id for core_id, text in facts if text}:
        nest.call("nesteq_identity", action="delete", core_id=core_id)
