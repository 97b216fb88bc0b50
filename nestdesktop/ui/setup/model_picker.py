"""Choosing the two models, and fetching them."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QWidget

from nestdesktop.base.errors import Cancelled, NestError, explain
from nestdesktop.base.work import Cancel, Progress, size_text
from nestdesktop.gateway.tools import SETTING_FOR
from nestdesktop.models.catalogue import Kind
from nestdesktop.toolkit.tool import Call, Caller
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.dialogs import ask_for_file
from nestdesktop.ui.panels import Notice, ProgressPanel
from nestdesktop.ui.widgets import Action, Choice, button, column, label, row


class ModelChoice(QWidget):
    def __init__(self, bridge: Bridge, kind: Kind, title: str) -> None:
        super().__init__()
        self._bridge = bridge
        self._library = library = bridge.nest.library
        self._kind = kind
        self.box = Choice(title)
        self._about = label("", "muted")
        recommended = library.catalogue.recommend(kind, library.machine)
        items = self.box.model()
        assert isinstance(items, QStandardItemModel)
        for index, entry in enumerate(library.catalogue.of_kind(kind)):
            fits = entry.fits(library.machine)
            note = " (recommended)" if entry == recommended else "" if fits else " (too large)"
            self.box.addItem(entry.name + note, entry.id)
            items.item(index).setEnabled(fits)
        browse = button("Use a file…", lambda: bridge.spawn(self._browse()))
        browse.setAccessibleName(f"Use a file as the {title.lower()}")
        line = row(self.box, browse)
        line.setStretch(0, 1)
        self.setLayout(column(label(title, "strong"), line, self._about, gap=6))
        self.box.currentIndexChanged.connect(self.describe)
        self.select(library.suggestion(kind, self.in_use))

    @property
    def choice(self) -> str:
        return str(self.box.currentData())

    @property
    def in_use(self) -> str:
        return str(getattr(self._bridge.nest.settings(), SETTING_FOR[self._kind]))

    def select(self, choice: str) -> None:
        if self.box.findData(choice) < 0:
            self.box.addItem(self._library.name_of(choice), choice)
        self.box.select(choice)
        self.describe()

    def describe(self) -> None:
        if (entry := self._library.catalogue.get(self.choice)) is None:
            self._about.setText(f"Your own file: {self.choice}")
            return
        here = self._library.is_installed(entry.id)
        size = "Already on this computer" if here else f"{size_text(entry.download_size)} download"
        memory = size_text(entry.memory_gb * 1e9)
        self._about.setText(f"{entry.summary}\n{size} · uses {memory} of memory · {entry.licence}")

    async def _browse(self) -> None:
        if path := await ask_for_file(self, "Choose a model", "Models (*.gguf *.safetensors)"):
            self.select(path)


class ModelPicker(QWidget):
    """`status` is placed by the page, where it stays in sight."""

    installed = Signal()
    changed = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._cancel: Cancel | None = None
        self.choices = {
            Kind.CHAT: ModelChoice(bridge, Kind.CHAT, "Model for talking"),
            Kind.EMBEDDER: ModelChoice(bridge, Kind.EMBEDDER, "Model for finding memories"),
        }
        self.notice = Notice()
        self.progress = ProgressPanel(self.cancel)
        self.status = column(self.notice, self.progress)
        self.setLayout(column(*self.choices.values(), gap=18))
        for choice in self.choices.values():
            choice.box.currentIndexChanged.connect(self.changed)
        bridge.closing.on_request(self.cancel)

    @property
    def is_busy(self) -> bool:
        return self._cancel is not None

    @property
    def needs_download(self) -> bool:
        library = self._bridge.nest.library
        wanted = [choice.choice for choice in self.choices.values()]
        return any(
            library.catalogue.get(each) and not library.is_installed(each) for each in wanted
        )

    @property
    def is_settled(self) -> bool:
        """Whether what is shown is installed and in use."""
        library = self._bridge.nest.library
        return all(
            each.choice == each.in_use and library.is_installed(each.choice)
            for each in self.choices.values()
        )

    def install(self) -> None:
        if not self.is_busy:
            self._cancel = Cancel()
            self._bridge.spawn(self._install(self._cancel))

    def cancel(self) -> None:
        if self._cancel:
            self._cancel.request()

    async def _install(self, cancel: Cancel) -> None:
        self.notice.hide()
        self.setEnabled(False)
        self.progress.report(Progress("Getting ready"))
        self.changed.emit()
        try:
            for kind in Kind:
                if not await self._install_one(kind, cancel):
                    return
        finally:
            self._cancel = None
            self.progress.report(None)
            self.setEnabled(True)
            self.changed.emit()
        self.installed.emit()

    async def _install_one(self, kind: Kind, cancel: Cancel) -> bool:
        nest, shown = self._bridge.nest, self.choices[kind]
        report = self._bridge.on_window_thread(self._show_progress)
        arguments = {"kind": kind.value, "model": shown.choice}
        try:
            call = Call(Caller.CARRIER, report=report, cancel=cancel)
            await self._bridge.run(nest.gateway.call, "model_choose", arguments, call)
        except Cancelled:
            self.notice.say("Paused. What has arrived so far is kept.", ("Carry on", self.install))
            return False
        except Exception as error:
            actions: list[tuple[str, Action]] = [("Try again", self.install)]
            instead = isinstance(error, NestError) and nest.library.alternative(shown.choice, error)
            if instead:
                actions = [(f"Use {instead.name}", lambda: self._switch(kind, instead.id))]
            self.notice.say(explain(error), *actions, problem=True)
            return False
        shown.select(shown.in_use)
        return True

    def _show_progress(self, progress: Progress) -> None:
        if self.is_busy:
            self.progress.report(progress)

    def _switch(self, kind: Kind, choice: str) -> None:
        self.choices[kind].select(choice)
        self.install()
