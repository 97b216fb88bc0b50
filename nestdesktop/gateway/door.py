"""The one door: every tool call passes here, and permission is checked nowhere else."""

from dataclasses import replace

from nestdesktop.base.errors import NestError
from nestdesktop.gateway.proposals import Proposals
from nestdesktop.toolkit.registry import Registry
from nestdesktop.toolkit.tool import Access, Call, Caller, Outcome, RowId, tool


class Gateway:
    def __init__(self, registry: Registry, proposals: Proposals) -> None:
        self.registry = registry
        self.proposals = proposals

    def call(self, name: str, arguments: object, call: Call) -> Outcome:
        called = self.registry[name]
        valid = called.validate(arguments)
        access = called.access(valid)
        if call.caller != Caller.CARRIER:
            if access == Access.CARRIER:
                raise NestError(f"Only the carrier can use {name}.")
            if access == Access.CONSENT:
                given = valid.model_dump(mode="json", exclude_unset=True)
                return Outcome(
                    "Nothing has changed yet. It will be done when you press Allow in the window.",
                    {"proposal": self.proposals.add(name, given, call)},
                    proposed=True,
                )
        return called.run(valid, call)

    @tool("List proposals", Access.CARRIER)
    def proposals_list(self) -> Outcome:
        """List the calls that wait for the carrier's consent."""
        waiting = self.proposals.waiting()
        lines = [f"- {each.id}: {each.tool} {each.arguments}" for each in waiting]
        return Outcome("\n".join(lines) or "Nothing is waiting.", waiting)

    @tool("Answer a proposal", Access.CARRIER)
    def proposal_answer(self, call: Call, proposal_id: RowId, approve: bool) -> Outcome:
        """Run a waiting call with exactly its stored arguments, or drop it."""
        proposal = self.proposals.take(proposal_id)
        if not approve:
            return Outcome("Declined.", {"id": proposal_id})
        proposed = self.registry[proposal.tool]
        as_proposer = replace(call, caller=Caller(proposal.caller), message_id=proposal.message_id)
        return proposed.run(proposed.validate(proposal.arguments), as_proposer)
