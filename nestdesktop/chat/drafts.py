"""What the carrier has typed and not sent. A draft is never a feeling."""

from sqlmodel import Session, select

from nestdesktop.store.database import Database
from nestdesktop.store.tables import Conversation, Draft


def _find(session: Session, conversation_id: int | None) -> Draft | None:
    return session.exec(select(Draft).filter_by(conversation_id=conversation_id)).first()


def clear_if_sent(session: Session, conversation_id: int | None, text: str) -> None:
    """A message sent from elsewhere must not cost the carrier a different draft."""
    draft = _find(session, conversation_id)
    if draft and text.strip().startswith(draft.text.strip()):
        session.delete(draft)


class Drafts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, conversation_id: int | None) -> str:
        with self._database.read() as session:
            draft = _find(session, conversation_id)
            return draft.text if draft else ""

    def save(self, conversation_id: int | None, text: str) -> None:
        with self._database.write() as session:
            if draft := _find(session, conversation_id):
                session.delete(draft)
                session.flush()
            gone = conversation_id and session.get(Conversation, conversation_id) is None
            if text and not gone:
                session.add(Draft(conversation_id=conversation_id, text=text))
