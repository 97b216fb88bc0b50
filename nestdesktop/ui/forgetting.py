"""Asks before anything is forgotten, with the counts, and then forgets it."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QWidget

from nestdesktop.base.text import counted
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.dialogs import ask


async def confirm_and_forget(
    bridge: Bridge, parent: QWidget, title: str, feeling_ids: Sequence[int], noun: tuple[str, str]
) -> bool:
    found = await bridge.run(bridge.nest.forgetting.preview, feeling_ids)
    text = f"{counted(len(found.chosen), *noun)} will be erased from this computer for good"
    if found.made_from_them:
        text += f", along with {counted(len(found.made_from_them), 'related note')}"
    text += ". This cannot be undone."
    replies = QCheckBox(
        f"Also erase {counted(len(found.replies), 'reply', 'replies')} that drew on it"
    )
    offered = [replies] if found.replies else []
    if offered:
        text += " Replies can repeat what you said."
    if not await ask(parent, title, text, "Erase", *offered, danger=True):
        return False
    await bridge.call(
        "memory_forget", feeling_ids=list(feeling_ids), with_replies=replies.isChecked()
    )
    return True
