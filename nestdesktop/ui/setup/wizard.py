"""First-time set-up. Each step saves as it goes, so closing half-way loses nothing."""

from enum import IntEnum

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from nestdesktop.base.text import counted
from nestdesktop.base.work import size_text
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.panels import Notice
from nestdesktop.ui.setup.checklist import Checklist
from nestdesktop.ui.setup.identity_form import IdentityForm
from nestdesktop.ui.setup.model_picker import ModelPicker
from nestdesktop.ui.widgets import (
    Item,
    button,
    column,
    glyph,
    label,
    readable,
    row,
    scrolling,
    set_caption,
)

WIDTH = 620
PROMISES = (
    (
        "lock",
        "Everything stays on this computer",
        "What you say, and all that your companion remembers, is kept in one private folder. "
        "There is no account, and nothing is sent anywhere.",
    ),
    (
        "download",
        "One download, then no internet",
        "Set-up fetches the models from huggingface.co, or uses files that you already have. "
        "After that it works offline.",
    ),
    (
        "memory",
        "It remembers, and you decide",
        "Your companion brings back what you have told it. You can see every memory, and "
        "correct or erase any of them.",
    ),
)


class Stage(IntEnum):
    WELCOME = 0
    NAMES = 1
    MODELS = 2
    START = 3


class Wizard(QWidget):
    finished = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.identity = IdentityForm(bridge)
        self.models = ModelPicker(bridge)
        self.checklist = Checklist(bridge)
        self.notice = Notice()
        self.back = button("Back", lambda: self._show(Stage(self.stage - 1)))
        self.next = button("", self._advance, "primary")
        self._counter = label("", "muted", wrap=False)
        self._pages = QStackedWidget()
        self._add_pages()
        buttons = row(self._counter, None, self.back, self.next)
        foot = column(self.notice, self.models.status, buttons, gap=12, margins=(0, 8, 0, 28))
        layout = column(self._pages, readable(foot, WIDTH), gap=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)

        for name in (self.identity.carrier, self.identity.companion):
            name.textChanged.connect(self._update_buttons)
        self.identity.carrier.returnPressed.connect(self.identity.companion.setFocus)
        self.identity.companion.returnPressed.connect(self.next.click)
        self.models.changed.connect(self._update_buttons)
        self.models.installed.connect(lambda: self._show(Stage.START))
        self.checklist.changed.connect(self._update_buttons)
        bridge.failed.connect(self._on_failure)
        bridge.spawn(self.identity.load())
        self._show(self._first_unfinished())

    @property
    def stage(self) -> Stage:
        return Stage(self._pages.currentIndex())

    def keep_what_was_typed(self) -> None:
        if self.stage == Stage.NAMES:
            self._bridge.spawn(self.identity.save())

    def _add_pages(self) -> None:
        machine = self._bridge.nest.library.machine
        promises = [
            row(glyph(icon), column(label(title, "strong"), label(text, "muted"), gap=2), gap=16)
            for icon, title, text in PROMISES
        ]
        self._add_page(
            "Welcome to NESTdesktop",
            "A companion that lives on this computer, and nowhere else.",
            column(*promises, gap=18),
            above=row(glyph("ember", size=64), None),
        )
        self._add_page("Introductions", "You can change any of this later.", self.identity)
        self._add_page(
            "Choose the models",
            f"This computer has {size_text(machine.memory)} of memory and "
            f"{counted(machine.cores, 'processor core')}. If unsure, keep the recommended ones.",
            self.models,
        )
        self._add_page("Waking up", "Each part starts in turn, and is checked.", self.checklist)

    def _add_page(self, title: str, lead: str, body: Item, above: Item = 0) -> None:
        content = column(None, above, label(title, "title"), label(lead, "lead"), 16, body, None)
        content.setContentsMargins(0, 20, 0, 8)
        self._pages.addWidget(scrolling(readable(content, WIDTH)))

    def _first_unfinished(self) -> Stage:
        settings = self._bridge.nest.settings()
        if not (settings.carrier_name and settings.companion_name):
            return (
                Stage.NAMES if settings.carrier_name or settings.companion_name else Stage.WELCOME
            )
        return Stage.START if self.models.is_settled else Stage.MODELS

    def _show(self, stage: Stage) -> None:
        self._pages.setCurrentIndex(stage)
        self.notice.hide()
        self.models.notice.hide()
        self._counter.setText(f"Step {stage + 1} of {len(Stage)}")
        self._update_buttons()
        self.setFocusProxy(self.identity if stage == Stage.NAMES else self.next)
        self.setFocus()
        if stage == Stage.START:
            self.checklist.start(again=True)

    def _update_buttons(self) -> None:
        caption, allowed = {
            Stage.WELCOME: ("Get started", True),
            Stage.NAMES: ("Continue", self.identity.has_names),
            Stage.MODELS: (
                "Download" if self.models.needs_download else "Continue",
                not self.models.is_busy,
            ),
            Stage.START: ("Say hello", self.checklist.is_ready),
        }[self.stage]
        set_caption(self.next, caption)
        self.next.setEnabled(allowed)
        self.back.setVisible(self.stage != Stage.WELCOME)
        self.back.setEnabled(not (self.models.is_busy or self.checklist.is_running))
        if self.stage == Stage.START and allowed:
            self.next.setFocus()

    def _advance(self) -> None:
        match self.stage:
            case Stage.WELCOME:
                self._show(Stage.NAMES)
            case Stage.NAMES:
                self._bridge.spawn(self._save_names())
            case Stage.MODELS:
                self.models.install()
            case Stage.START:
                self._bridge.stop_listening(self.checklist.show_status)
                self.finished.emit()

    async def _save_names(self) -> None:
        await self.identity.save()
        await self.identity.load()
        self._show(Stage.MODELS)

    def _on_failure(self, message: str) -> None:
        self.notice.say(message, problem=True)
