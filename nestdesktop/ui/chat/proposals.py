"""Asks the carrier about calls that need their consent."""

import json

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame

from nestdesktop.eq.feelings import FeelingsChanged
from nestdesktop.gateway.proposals import ProposalsChanged
from nestdesktop.store.tables import Proposal
from nestdesktop.toolkit.tool import Caller
from nestdesktop.ui.bridge import Bridge, Refresher
from nestdesktop.ui.forgetting import delete_conversation
from nestdesktop.ui.text_view import TextView
from nestdesktop.ui.widgets import button, column, label, row, styled


class ProposalCard(QFrame):
    """Shows the oldest waiting call, with exactly the arguments that it would run with."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._shown: Proposal | None = None
        self.question = label("", "strong")
        self.details = TextView(look="muted", tallest=100)
        layout = row(
            column(self.question, self.details, gap=2),
            button("No", lambda: self._answer(False)),
            button("Allow", lambda: self._answer(True), "primary"),
            margins=(14, 10, 10, 10),
        )
        styled(self, "notice").setLayout(layout)
        self.hide()
        refresh = Refresher(bridge, self._refresh)
        bridge.listen(ProposalsChanged, refresh)
        bridge.listen(FeelingsChanged, refresh)
        refresh()

    async def _refresh(self) -> None:
        nest = self._bridge.nest
        waiting = await self._bridge.run(nest.gateway.proposals.waiting)
        if waiting:
            first = waiting[0]
            details = await self._bridge.run(self._describe, first)
            who = "A program" if first.caller == Caller.CLIENT else nest.settings().companion_name
            self.question.setText(
                f"{who} asks to {nest.gateway.registry[first.tool].title.lower()}"
            )
            self.details.setPlainText(details)
            if self._shown is None or self._shown.id != first.id:
                # So that a double click cannot answer the next one unseen.
                self.setEnabled(False)
                QTimer.singleShot(600, self, lambda: self.setEnabled(True))
        self._shown = waiting[0] if waiting else None
        self.setVisible(bool(waiting))

    def _describe(self, proposal: Proposal) -> str:
        lines = []
        for name, value in proposal.arguments.items():
            if name == "session_id":
                name, value = "conversation", self._bridge.nest.chat.title(value) or value
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            lines.append(f"{name.replace('_', ' ').capitalize()}: {shown}")
        return "\n".join(lines)

    def _answer(self, approve: bool) -> None:
        shown, self._shown = self._shown, None
        if shown:
            self._bridge.spawn(self._send_answer(shown, approve))

    async def _send_answer(self, proposal: Proposal, approve: bool) -> None:
        # Deleting has a confirmation of its own, with the counts; that takes the proposal's place.
        deletes = approve and proposal.tool == "nestchat_delete"
        arguments = {"proposal_id": proposal.id, "approve": approve and not deletes}
        await self._bridge.run(self._bridge.nest.call, "proposal_answer", **arguments)
        if deletes:
            await delete_conversation(self._bridge, self, proposal.arguments["session_id"])
