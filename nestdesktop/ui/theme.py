"""Colours, the style sheet and icons, in light and dark."""

import tomllib
from functools import cache
from importlib.resources import files
from string import Template

from PySide6.QtCore import QByteArray, QDir, Qt
from PySide6.QtGui import QColor, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from nestdesktop.base.resources import resource_text

_ROLES = {
    "page": (QPalette.ColorRole.Window,),
    "surface": (QPalette.ColorRole.Base, QPalette.ColorRole.Button),
    "side": (QPalette.ColorRole.AlternateBase,),
    "text": (QPalette.ColorRole.WindowText, QPalette.ColorRole.Text, QPalette.ColorRole.ButtonText),
    "muted": (QPalette.ColorRole.PlaceholderText,),
    "accent": (QPalette.ColorRole.Highlight, QPalette.ColorRole.Link, QPalette.ColorRole.Accent),
    "on_accent": (QPalette.ColorRole.HighlightedText,),
}


class Theme:
    def __init__(self, app: QApplication, choice: str) -> None:
        self._app = app
        self._choice = choice
        QDir.setSearchPaths("icons", [str(files("nestdesktop.resources") / "icons")])
        app.setStyle("Fusion")
        app.setWindowIcon(QIcon(_picture("ember", "", 128)))
        app.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, choice: str) -> None:
        if choice != self._choice:
            self._choice = choice
            self._apply()

    def _apply(self) -> None:
        system_is_dark = self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = self._choice == "dark" or (self._choice == "system" and system_is_dark)
        self._app.setProperty("scheme", "dark" if dark else "light")
        palette = QPalette(QColor(colour("surface")), QColor(colour("page")))
        for name, roles in _ROLES.items():
            for role in roles:
                palette.setColor(role, QColor(colour(name)))
        self._app.setPalette(palette)
        self._app.setStyleSheet(Template(resource_text("style.qss")).substitute(_colours(scheme())))
        for widget in self._app.allWidgets():
            if isinstance(widget, QAbstractButton | QLabel) and (shown := widget.property("glyph")):
                show_icon(widget, *shown)


def scheme() -> str:
    app = QApplication.instance()
    return str((app and app.property("scheme")) or "light")


def colour(name: str) -> str:
    return _colours(scheme())[name]


def message_style() -> str:
    monospace = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    return Template(resource_text("message.css")).substitute(
        _colours(scheme()), monospace=monospace
    )


def picture(name: str, tone: str, size: int) -> QPixmap:
    return _picture(name, colour(tone), size)


def show_icon(
    widget: QAbstractButton | QLabel, name: str, tone: str = "muted", size: int = 18
) -> None:
    """The icon is redrawn whenever the theme changes."""
    widget.setProperty("glyph", [name, tone, size])
    drawn = picture(name, tone, size)
    if isinstance(widget, QLabel):
        widget.setPixmap(drawn)
        return
    icon = QIcon(drawn)
    icon.addPixmap(
        picture(name, "border" if tone == "muted" else "muted", size), QIcon.Mode.Disabled
    )
    icon.addPixmap(picture(name, "accent", size), QIcon.Mode.Normal, QIcon.State.On)
    widget.setIcon(icon)
    widget.setIconSize(drawn.deviceIndependentSize().toSize())


@cache
def _colours(scheme: str) -> dict[str, str]:
    return dict(tomllib.loads(resource_text("colours.toml"))[scheme])


@cache
def _picture(name: str, ink: str, size: int) -> QPixmap:
    scale = max(screen.devicePixelRatio() for screen in QApplication.screens())
    pixmap = QPixmap(round(size * scale), round(size * scale))
    pixmap.fill(Qt.GlobalColor.transparent)
    source = resource_text(f"icons/{name}.svg").replace("currentColor", ink)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(source.encode())).render(painter)
    pixmap.setDevicePixelRatio(scale)
    return pixmap
