"""The Settings page."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from nestdesktop import __version__
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.setup.identity_form import IdentityForm
from nestdesktop.ui.setup.model_picker import ModelPicker
from nestdesktop.ui.widgets import (
    Choice,
    Item,
    button,
    column,
    frame,
    label,
    readable,
    row,
    scrolling,
    set_caption,
)

THEMES = {"system": "Follow the system", "light": "Light", "dark": "Dark"}
RESTS = {5: "After 5 minutes", 15: "After 15 minutes", 60: "After an hour", 0: "Never"}


class SettingsPage(QWidget):
    models_changed = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.identity = IdentityForm(bridge)
        self.models = ModelPicker(bridge)
        self.theme = self._setting("Theme", "theme", THEMES)
        self.rest = self._setting("Rest when unused", "unload_after_minutes", RESTS)
        self.saved = label("", "muted", wrap=False)
        self._apply = button("", self.models.install, "primary")
        save = button("Save", lambda: bridge.spawn(self._save_identity()), "primary")
        where = label(
            f"NESTdesktop {__version__}. Your companion lives in {bridge.nest.paths.home}", "muted"
        )
        where.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        choices = row(
            column(label("Theme", "strong"), self.theme, gap=6),
            column(label("Rest when unused", "strong"), self.rest, gap=6),
            gap=14,
        )
        resting = label("Resting frees the model’s memory. It wakes when you come back.", "muted")
        page = column(
            label("Settings", "title"),
            _card("You and your companion", self.identity, row(None, self.saved, save, gap=12)),
            _card("Models", self.models, self.models.status, row(None, self._apply)),
            _card("Comfort", choices, resting),
            where,
            None,
            gap=16,
            margins=(0, 24),
        )
        self.setLayout(column(scrolling(readable(page))))
        self.models.changed.connect(self._update_apply)
        self.models.installed.connect(self.models_changed)

    def showEvent(self, event: QShowEvent) -> None:
        if event.spontaneous():  # Coming back from being minimised must not undo typing.
            return
        settings = self._bridge.nest.settings()
        self.theme.select(settings.theme)
        minutes = settings.unload_after_minutes
        if self.rest.findData(minutes) < 0:
            self.rest.addItem(f"After {minutes} minutes", minutes)
        self.rest.select(minutes)
        self.saved.clear()
        self._update_apply()
        if not self.identity.is_edited:
            self._bridge.spawn(self.identity.load())

    def _setting(self, name: str, key: str, options: Mapping[Any, str]) -> Choice:
        box = Choice(name)
        for value, text in options.items():
            box.addItem(text, value)
        box.activated.connect(
            lambda: self._bridge.spawn(
                self._bridge.call("settings_change", **{key: box.currentData()})
            )
        )
        return box

    async def _save_identity(self) -> None:
        if not self.identity.has_names:
            self.saved.setText("Both names are needed.")
            return
        await self.identity.save()
        await self.identity.load()
        self.saved.setText("Saved.")

    def _update_apply(self) -> None:
        set_caption(self._apply, "Download and use" if self.models.needs_download else "Use these")
        self._apply.setEnabled(not (self.models.is_busy or self.models.is_settled))


def _card(title: str, *content: Item) -> QFrame:
    return frame(column(label(title, "heading"), *content, gap=12, margins=(20, 18)), "card")
