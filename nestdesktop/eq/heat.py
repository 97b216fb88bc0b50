"""Recall is itself a feeling: it warms what was used and leaves a trace."""

from collections.abc import Collection

from sqlmodel import Session, select

from nestdesktop.base.text import counted
from nestdesktop.eq.feelings import Feelings
from nestdesktop.store.sql import among
from nestdesktop.store.tables import Feeling, Role

WARMING = 0.15  # Of the way that is left to 1.


def note_recall(
    session: Session, feelings: Feelings, message_id: int, recalled_ids: Collection[int]
) -> None:
    recalled = session.exec(select(Feeling).where(among(Feeling.id, recalled_ids))).all()
    for feeling in recalled:
        feeling.heat += WARMING * (1 - feeling.heat)
    if recalled:
        # The trace points at the memories and never repeats them, so they cannot multiply.
        feelings.feel(
            session,
            f"Recalled {counted(len(recalled), 'memory', 'memories')}.",
            role=Role.COMPANION,
            source="recall",
            cites=[message_id, *(feeling.id for feeling in recalled)],
            machine_made=True,
            weight="light",
            sparked_by=message_id,
        )
