"""The deploy order, live."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QWidget

from nestdesktop.base.errors import NestError
from nestdesktop.base.startup import StepState, StepStatus
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.theme import show_icon
from nestdesktop.ui.widgets import Action, button, column, glyph, label, restyle, row, styled

TONES = {
    StepState.WAITING: "muted",
    StepState.STARTING: "accent",
    StepState.READY: "good",
    StepState.FAILED: "danger",
}


class StepRow(QWidget):
    def __init__(self, status: StepStatus, retry: Action) -> None:
        super().__init__()
        self._mark = glyph("waiting")
        self.detail = label("", "muted")
        self.retry = button("Try again", retry)
        title = row(
            label(status.title, "strong", wrap=False), label(status.part, "muted", wrap=False), None
        )
        layout = row(self._mark, column(title, self.detail, gap=0), self.retry, gap=14)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.show_status(status)

    def show_status(self, status: StepStatus) -> None:
        failed = status.state == StepState.FAILED
        show_icon(self._mark, status.state.name.lower(), TONES[status.state], 24)
        self.detail.setText(status.detail)
        restyle(self.detail, "look", "problem" if failed else "muted")
        self.retry.setVisible(failed)
        self.setAccessibleName(f"{status.title}: {status.state.name.lower()}. {status.detail}")


class Checklist(QFrame):
    changed = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.is_running = self.is_ready = False
        statuses = bridge.nest.startup.statuses
        self.rows = {part: StepRow(status, self.start) for part, status in statuses.items()}
        styled(self, "card").setLayout(column(*self.rows.values(), gap=14, margins=(20, 18)))
        bridge.listen(StepStatus, self.show_status)

    def show_status(self, status: StepStatus) -> None:
        self.rows[status.part].show_status(status)

    def start(self, *, again: bool = False) -> None:
        if not self.is_running:
            self.is_running, self.is_ready = True, False
            self.changed.emit()
            self._bridge.spawn(self._start(again))

    async def _start(self, again: bool) -> None:
        try:
            await self._bridge.run(self._bridge.nest.start, again=again)
            self.is_ready = True
        except NestError:
            pass  # The step that failed shows why.
        finally:
            self.is_running = False
            self.changed.emit()
