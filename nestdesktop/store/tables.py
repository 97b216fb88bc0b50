"""The tables. A change here needs a migration; docs/data.md describes the format."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Index, String, text
from sqlmodel import Field, SQLModel

# Other rows, the index and outside programs hold on to ids, so none is ever used twice.
FRESH_IDS = {"sqlite_autoincrement": True}


class Role(StrEnum):
    CARRIER = "carrier"
    COMPANION = "companion"


class Setting(SQLModel, table=True):
    __tablename__ = "settings"

    key: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON, nullable=False)


class Conversation(SQLModel, table=True):
    __tablename__ = "conversations"
    __table_args__ = FRESH_IDS

    id: int = Field(default=None, primary_key=True)
    title: str | None = None  # None shows the first message, so that its text is stored once.
    created_at: datetime
    updated_at: datetime = Field(index=True)
    in_view_from: int = 0  # Messages with a lower id have left the model's context.


class Feeling(SQLModel, table=True):
    """Any stored input. A chat message is one that has a conversation."""

    __tablename__ = "feelings"
    __table_args__ = (Index("ix_feelings_path", "conversation_id", "discarded", "id"), FRESH_IDS)

    id: int = Field(default=None, primary_key=True)
    text: str
    source: str
    role: Role = Field(sa_type=String)
    speaker: str = Field(index=True)
    created_at: datetime = Field(index=True)
    machine_made: bool = False  # It never happened, so it is never recalled.
    source_id: str | None = None
    import_key: str | None = Field(default=None, unique=True)

    heat: float = 0.0
    pinned: bool = False
    corrected_by: int | None = Field(
        default=None, foreign_key="feelings.id", ondelete="SET NULL", index=True
    )

    conversation_id: int | None = Field(default=None, foreign_key="conversations.id")
    parent_id: int | None = Field(
        default=None, foreign_key="feelings.id", ondelete="SET NULL", index=True
    )
    discarded: bool = False  # On a branch that an edit or another reply has replaced.
    cut_short: bool = False
    thinking: str = ""

    emotion: str | None = None
    intensity: str | None = None
    weight: str | None = None
    pillar: str | None = None
    context: str | None = None
    sparked_by: int | None = Field(
        default=None, foreign_key="feelings.id", ondelete="SET NULL", index=True
    )


class Citation(SQLModel, table=True):
    """A feeling that was made from another, and goes when that one is forgotten."""

    __tablename__ = "citations"

    feeling_id: int = Field(primary_key=True, foreign_key="feelings.id", ondelete="CASCADE")
    cited_id: int = Field(
        primary_key=True, foreign_key="feelings.id", ondelete="CASCADE", index=True
    )


class Tombstone(SQLModel, table=True):
    """A digest of something forgotten, so that an import does not bring it back."""

    __tablename__ = "tombstones"

    digest: str = Field(primary_key=True)


class Passage(SQLModel, table=True):
    """A stretch of a feeling that is short enough to embed and to quote."""

    __tablename__ = "passages"
    __table_args__ = (
        Index("ix_passages_waiting", "id", sqlite_where=text("embedded = 0")),
        FRESH_IDS,
    )

    id: int = Field(default=None, primary_key=True)
    feeling_id: int = Field(foreign_key="feelings.id", ondelete="CASCADE", index=True)
    start: int
    stop: int
    embedded: bool = False


class Vector(SQLModel, table=True):
    """Ids rise in the order of embedding, which the index's watermark relies on."""

    __tablename__ = "vectors"
    __table_args__ = FRESH_IDS

    id: int = Field(default=None, primary_key=True)
    passage_id: int = Field(foreign_key="passages.id", ondelete="CASCADE", unique=True)
    data: bytes


class Marker(SQLModel, table=True):
    """The app's notes to itself, such as which embedder made the vectors."""

    __tablename__ = "markers"

    key: str = Field(primary_key=True)
    value: str


class Briefing(SQLModel, table=True):
    """What the model was told along with a message, so that it can be told the same again."""

    __tablename__ = "briefings"

    message_id: int = Field(primary_key=True, foreign_key="feelings.id", ondelete="CASCADE")
    state: list[str] = Field(sa_type=JSON)
    tools: list[str] = Field(sa_type=JSON)


class Recollection(SQLModel, table=True):
    """A memory that a message recalled: a reference, never a copy of its text."""

    __tablename__ = "recollections"

    message_id: int = Field(primary_key=True, foreign_key="feelings.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    passage_id: int = Field(foreign_key="passages.id", ondelete="CASCADE", index=True)
    score: float


class ToolUse(SQLModel, table=True):
    """One round of the tool loop that led to a reply."""

    __tablename__ = "tool_uses"

    reply_id: int = Field(primary_key=True, foreign_key="feelings.id", ondelete="CASCADE")
    position: int = Field(primary_key=True)
    tool: str
    title: str
    call: str
    result: str
    failed: bool
    quotes: list[int] = Field(sa_type=JSON)  # Feelings whose words are in the result.


class IdentityCore(SQLModel, table=True):
    __tablename__ = "identity"
    __table_args__ = FRESH_IDS

    id: int = Field(default=None, primary_key=True)
    section: str
    content: str
    weight: float
    connections: str | None = None
    created_at: datetime


class Proposal(SQLModel, table=True):
    """A tool call that waits for the carrier's consent. It is removed once answered."""

    __tablename__ = "proposals"
    __table_args__ = FRESH_IDS

    id: int = Field(default=None, primary_key=True)
    tool: str
    arguments: dict[str, Any] = Field(sa_type=JSON)
    caller: str
    # The message that prompted it, whose words the arguments may repeat.
    message_id: int | None = Field(
        default=None, foreign_key="feelings.id", ondelete="CASCADE", index=True
    )
    created_at: datetime


class Draft(SQLModel, table=True):
    __tablename__ = "drafts"

    id: int = Field(default=None, primary_key=True)
    # None is the draft of a conversation that has not begun.
    conversation_id: int | None = Field(
        default=None, foreign_key="conversations.id", ondelete="CASCADE", unique=True
    )
    text: str
