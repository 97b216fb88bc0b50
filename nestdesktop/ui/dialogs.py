"""Questions that are awaited. `exec()` inside a coroutine would freeze every other task."""

import asyncio

from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from nestdesktop.ui.widgets import button, column, label, row


async def answered(dialog: QDialog) -> bool:
    result: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda code: None if result.done() else result.set_result(code))
    dialog.open()
    try:
        return await result == QDialog.DialogCode.Accepted
    finally:
        dialog.hide()
        dialog.deleteLater()


async def ask(
    parent: QWidget, title: str, text: str, confirm: str, *fields: QWidget, danger: bool = False
) -> bool:
    """The fields can still be read straight after this returns."""
    dialog = QDialog(parent.window())
    dialog.setWindowTitle(title)
    dialog.setFixedWidth(460)
    cancel = button("Cancel", dialog.reject)
    accept = button(confirm, dialog.accept, "danger" if danger else "primary")
    explanation = [label(text)] if text else []
    dialog.setLayout(
        column(
            label(title, "heading"),
            *explanation,
            *fields,
            6,
            row(None, cancel, accept),
            gap=12,
            margins=(24,),
        )
    )
    dialog.resize(460, dialog.heightForWidth(460))
    (cancel if danger else accept).setDefault(True)
    (cancel if danger or not fields else fields[0]).setFocus()
    return await answered(dialog)


async def ask_for_file(parent: QWidget, title: str, kinds: str) -> str | None:
    dialog = QFileDialog(parent.window(), title, filter=f"{kinds};;All files (*)")
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return dialog.selectedFiles()[0] if await answered(dialog) else None
