"""Calls that wait for the carrier's consent."""

from dataclasses import dataclass
from typing import Any

from sqlmodel import col, select

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event, EventBus
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Proposal
from nestdesktop.toolkit.tool import Call

MOST_WAITING = 50


@dataclass(frozen=True)
class ProposalsChanged(Event):
    pass


class Proposals:
    def __init__(self, database: Database, events: EventBus, clock: Clock) -> None:
        self._database = database
        self._events = events
        self._clock = clock

    def add(self, tool: str, arguments: dict[str, Any], call: Call) -> int:
        with self._database.write() as session:
            waiting = session.exec(select(Proposal)).all()
            for proposal in waiting:
                if (proposal.tool, proposal.arguments) == (tool, arguments):
                    return proposal.id
            if len(waiting) >= MOST_WAITING:
                raise NestError(f"{MOST_WAITING} requests already wait for an answer.")
            proposal = Proposal(
                tool=tool,
                arguments=arguments,
                caller=call.caller,
                message_id=call.message_id,
                created_at=self._clock(),
            )
            session.add(proposal)
        self._events.publish(ProposalsChanged())
        return proposal.id

    def waiting(self) -> list[Proposal]:
        with self._database.read() as session:
            return list(session.exec(select(Proposal).order_by(col(Proposal.id))))

    def take(self, proposal_id: int) -> Proposal:
        """Removed before it runs, so that neither a double click nor a crash runs it twice."""
        with self._database.write() as session:
            proposal = session.get(Proposal, proposal_id)
            if proposal is None:
                raise NestError("That request has already been answered.")
            session.delete(proposal)
        self._events.publish(ProposalsChanged())
        return proposal
