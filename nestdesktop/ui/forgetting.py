"""Asks before anything is forgotten, with the counts, and then forgets it.

An erase can wait for the model, so it does not go through the bridge's queue of quick writes.
"""

from PySide6.QtWidgets import QCheckBox, QWidget

from nestdesktop.base.text import counted
from nestdesktop.eq.forgetting import Forgettable
from nestdesktop.ui.bridge import Bridge
from nestdesktop.ui.dialogs import ask


async def forget_feeling(bridge: Bridge, parent: QWidget, feeling_id: int, noun: str) -> bool:
    found = await bridge.run(bridge.nest.forgetting.preview, [feeling_id])
    others = len(found.chosen) - 1
    what = f"This {noun}" + (f" and its {counted(others, 'other version')}" if others else "")
    with_replies = await _confirm(parent, f"Forget this {noun}?", what, found)
    if with_replies is not None:
        ids = [feeling_id]
        await bridge.run(
            bridge.nest.call, "memory_forget", feeling_ids=ids, with_replies=with_replies
        )
    return with_replies is not None


async def delete_conversation(bridge: Bridge, parent: QWidget, conversation_id: int) -> None:
    nest = bridge.nest
    title, found = await bridge.run(
        lambda: (
            nest.chat.title(conversation_id),
            nest.forgetting.preview(nest.chat.every_message_id(conversation_id)),
        )
    )
    if title is None:
        return
    what = f"“{title}”, with its {counted(len(found.chosen), 'message')},"
    with_replies = await _confirm(parent, "Delete this conversation?", what, found)
    if with_replies is not None:
        # By conversation, not by the ids above: a reply may have arrived while we were asking.
        await bridge.run(
            nest.call, "nestchat_delete", session_id=conversation_id, with_replies=with_replies
        )


async def _confirm(parent: QWidget, title: str, what: str, found: Forgettable) -> bool | None:
    """Whether the replies go too, or None if nothing is to be erased."""
    text = f"{what} will be erased from this computer for good"
    if found.made_from_them:
        text += f", along with {counted(len(found.made_from_them), 'related note')}"
    text += ". This cannot be undone."
    offered = []
    if found.replies:
        text += " Replies can repeat what you said."
        replies = counted(len(found.replies), "reply", "replies")
        offered.append(QCheckBox(f"Also erase {replies} that drew on it"))
    if not await ask(parent, title, text, "Erase", *offered, danger=True):
        return None
    return any(box.isChecked() for box in offered)
