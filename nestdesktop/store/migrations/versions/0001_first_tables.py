"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("updated_at", sa.DateTime(), nullable=False),
        sa.Column("in_view_from", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_conversations_updated_at", "conversations", ["updated_at"])
    op.create_table(
        "identity",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("section", sa.String(), nullable=False),
        sa.Column("content", sa.String(), nullable=False),
        sa.Column("weight", sa.Float(), nullable=False),
        sa.Column("connections", sa.String()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "markers",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("value", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "settings",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "tombstones",
        sa.Column("digest", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "drafts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("conversation_id", sa.Integer()),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("conversation_id"),
    )
    op.create_table(
        "feelings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("speaker", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("machine_made", sa.Boolean(), nullable=False),
        sa.Column("source_id", sa.String()),
        sa.Column("import_key", sa.String()),
        sa.Column("heat", sa.Float(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("corrected_by", sa.Integer()),
        sa.Column("conversation_id", sa.Integer()),
        sa.Column("parent_id", sa.Integer()),
        sa.Column("discarded", sa.Boolean(), nullable=False),
        sa.Column("cut_short", sa.Boolean(), nullable=False),
        sa.Column("thinking", sa.String(), nullable=False),
        sa.Column("emotion", sa.String()),
        sa.Column("intensity", sa.String()),
        sa.Column("weight", sa.String()),
        sa.Column("pillar", sa.String()),
        sa.Column("context", sa.String()),
        sa.Column("sparked_by", sa.Integer()),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"]),
        sa.ForeignKeyConstraint(["corrected_by"], ["feelings.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["parent_id"], ["feelings.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["sparked_by"], ["feelings.id"], ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("import_key"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_feelings_corrected_by", "feelings", ["corrected_by"])
    op.create_index("ix_feelings_created_at", "feelings", ["created_at"])
    op.create_index("ix_feelings_parent_id", "feelings", ["parent_id"])
    op.create_index("ix_feelings_path", "feelings", ["conversation_id", "discarded", "id"])
    op.create_index("ix_feelings_sparked_by", "feelings", ["sparked_by"])
    op.create_index("ix_feelings_speaker", "feelings", ["speaker"])
    op.create_table(
        "briefings",
        sa.Column("message_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.JSON(), nullable=False),
        sa.Column("tools", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
    )
    op.create_table(
        "citations",
        sa.Column("feeling_id", sa.Integer(), nullable=False),
        sa.Column("cited_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["cited_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["feeling_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("feeling_id", "cited_id"),
    )
    op.create_index("ix_citations_cited_id", "citations", ["cited_id"])
    op.create_table(
        "passages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("feeling_id", sa.Integer(), nullable=False),
        sa.Column("start", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("embedded", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["feeling_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_passages_feeling_id", "passages", ["feeling_id"])
    op.create_index("ix_passages_waiting", "passages", ["id"], sqlite_where=sa.text("embedded = 0"))
    op.create_table(
        "proposals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("tool", sa.String(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("caller", sa.String(), nullable=False),
        sa.Column("message_id", sa.Integer()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_proposals_message_id", "proposals", ["message_id"])
    op.create_table(
        "tool_uses",
        sa.Column("reply_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("tool", sa.String(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("call", sa.String(), nullable=False),
        sa.Column("result", sa.String(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.Column("quotes", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["reply_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("reply_id", "position"),
    )
    op.create_table(
        "recollections",
        sa.Column("message_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("passage_id", sa.Integer(), nullable=False),
        sa.Column("score", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["feelings.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id", "position"),
    )
    op.create_index("ix_recollections_passage_id", "recollections", ["passage_id"])
    op.create_table(
        "vectors",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("passage_id", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["passage_id"], ["passages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("passage_id"),
        sqlite_autoincrement=True,
    )
    # Words are split and folded before they get here, so FTS5 only has to stem them.
    op.execute(
        "CREATE VIRTUAL TABLE passage_words "
        "USING fts5(words, tokenize = 'porter ascii', detail = none, columnsize = 0)"
    )
    op.execute(
        "CREATE TRIGGER forget_words AFTER DELETE ON passages "
        "BEGIN DELETE FROM passage_words WHERE rowid = old.id; END"
    )
