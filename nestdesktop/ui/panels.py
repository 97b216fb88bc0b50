"""Panels that several pages use: a notice, a progress bar, a fold and an empty state."""

from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from nestdesktop.base.work import Progress
from nestdesktop.ui.theme import show_icon
from nestdesktop.ui.widgets import (
    Action,
    button,
    column,
    discard,
    frame,
    glyph,
    icon_button,
    label,
    restyle,
    row,
    set_caption,
)


class Notice(QFrame):
    """A sentence and what can be done about it."""

    def __init__(self) -> None:
        super().__init__()
        self.message = label()
        self._buttons: list[QWidget] = []
        self._row = row(self.message, margins=(14, 10, 8, 10))
        self._row.setStretch(0, 1)
        self.setLayout(self._row)
        self.hide()

    def say(self, text: str, *actions: tuple[str, Action], problem: bool = False) -> None:
        restyle(self, "look", "alert" if problem else "notice")
        self.message.setText(text)
        self.setAccessibleName(text)
        for old in self._buttons:
            discard(old)
        self._buttons = [self._button(caption, action) for caption, action in actions]
        self._buttons.append(icon_button("close", "Dismiss", self.hide))
        for made in self._buttons:
            self._row.addWidget(made)
        self.show()

    def _button(self, caption: str, action: Action) -> QWidget:
        def pressed() -> None:
            self.hide()
            action()

        return button(caption, pressed)


class ProgressPanel(QWidget):
    def __init__(self, cancel: Action | None = None) -> None:
        super().__init__()
        self.what = label("", "muted", wrap=False)
        self.detail = label("", "muted", wrap=False)
        self._bar = QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Progress")
        texts = column(row(self.what, None, self.detail), self._bar, gap=6)
        self.setLayout(row(texts, *([button("Cancel", cancel)] if cancel else []), gap=16))
        self.hide()

    def report(self, progress: Progress | None) -> None:
        self.setVisible(progress is not None)
        if progress:
            self.what.setText(f"{progress.label}…")
            self.detail.setText(progress.detail)
            # An empty bar, not an animated one: animation takes time from the model.
            self._bar.setRange(0, 1000)
            self._bar.setValue(1000 * progress.done // progress.total if progress.total else 0)


class Fold(QWidget):
    """A line that opens to show more."""

    def __init__(self, caption: str, *content: QWidget, is_open: bool = False) -> None:
        super().__init__()
        self.toggle = button(caption, lambda: self.set_open(self.body.isHidden()), "quiet")
        self.body = frame(column(*content, gap=8, margins=(12, 2, 0, 2)), "quote")
        self.setLayout(column(row(self.toggle, None), row(10, self.body, gap=0), gap=2))
        self.set_open(is_open)

    def set_caption(self, caption: str) -> None:
        set_caption(self.toggle, caption)

    def set_open(self, is_open: bool) -> None:
        self.body.setVisible(is_open)
        self.toggle.setAccessibleDescription("Open" if is_open else "Folded")
        show_icon(self.toggle, "down" if is_open else "right", size=15)


class EmptyState(QWidget):
    def __init__(self, icon: str, title: str = "", text: str = "") -> None:
        super().__init__()
        self.title = label(title, "title" if icon == "ember" else "heading", centred=True)
        self.text = label(text, "lead", centred=True)
        mark = row(None, glyph(icon, "muted", 72 if icon == "ember" else 40), None)
        self.setLayout(column(None, mark, 4, self.title, self.text, None, gap=10, margins=(40,)))

    def say(self, title: str, text: str) -> None:
        self.title.setText(title)
        self.text.setText(text)
