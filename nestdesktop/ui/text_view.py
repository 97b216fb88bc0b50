"""Selectable text that is as tall as it needs to be, and loads nothing."""

import asyncio
import math

from PySide6.QtCore import QEvent, QSizeF, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QTextOption, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QTextBrowser

from nestdesktop.ui.dialogs import ask
from nestdesktop.ui.theme import message_style, scheme
from nestdesktop.ui.widgets import styled

SAFE_SCHEMES = ("http", "https", "mailto")


class TextView(QTextBrowser):
    def __init__(self, text: str = "", look: str = "", tallest: int | None = None) -> None:
        self._html = self._scheme = ""
        super().__init__()
        self._tallest = tallest
        self._asking: asyncio.Future[None] | None = None
        styled(self, look)
        self.setOpenLinks(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        if tallest is None:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.anchorClicked.connect(self._on_link)
        self.setFixedHeight(20)
        self.setPlainText(text)

    def show_html(self, html: str) -> None:
        """Only for HTML that `markdown.render` made."""
        if (html, scheme()) != (self._html, self._scheme):
            self._html, self._scheme = html, scheme()
            self.document().setDefaultStyleSheet(message_style())
            self.setHtml(html)

    def loadResource(self, _kind: int, _name: QUrl | str) -> QImage:
        # Returning nothing would let Qt go on to read the file itself.
        blank = QImage(1, 1, QImage.Format.Format_ARGB32)
        blank.fill(Qt.GlobalColor.transparent)
        return blank

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self._html:
            self.show_html(self._html)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.height() == self._tallest:
            super().wheelEvent(event)
        else:
            event.ignore()

    def _fit(self, size: QSizeF) -> None:
        height = math.ceil(size.height())
        self.setFixedHeight(min(height, self._tallest or height))

    def _on_link(self, url: QUrl) -> None:
        if url.scheme() in SAFE_SCHEMES:
            self._asking = asyncio.ensure_future(self._open_if_wanted(url))

    async def _open_if_wanted(self, url: QUrl) -> None:
        """A link's words can hide its address, and the address can carry private text."""
        address = TextView(url.toDisplayString(), "muted", tallest=120)
        text = "It opens in another program, and goes to this address:"
        if await ask(self, "Open this link?", text, "Open", address):
            QDesktopServices.openUrl(url)
