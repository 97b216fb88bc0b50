"""NESTchat's tools."""

from nestdesktop.base.errors import NestError
from nestdesktop.base.text import counted, day_text, one_line
from nestdesktop.chat.conversations import Conversations
from nestdesktop.chat.drafts import Drafts
from nestdesktop.chat.queries import ChatQueries
from nestdesktop.eq.forgetting import Forgetting
from nestdesktop.toolkit.tool import Access, Limit, Outcome, RowId, Words, tool


class ChatTools:
    def __init__(
        self,
        conversations: Conversations,
        queries: ChatQueries,
        drafts: Drafts,
        forgetting: Forgetting,
    ) -> None:
        self._conversations = conversations
        self._queries = queries
        self._drafts = drafts
        self._forgetting = forgetting

    @tool("List conversations", Access.READ)
    def nestchat_search_sessions(self, limit: Limit = 50) -> Outcome:
        """List the most recent conversations."""
        found = self._queries.conversations(limit)
        lines = [f"- {each.id}: {each.title} ({day_text(each.updated_at)})" for each in found]
        return Outcome(
            "\n".join(lines) or "There are no conversations yet.",
            found,
            tuple(each.opening_id for each in found if each.opening_id),
        )

    @tool("Read a conversation", Access.READ)
    def nestchat_history(
        self, session_id: RowId, limit: Limit = 100, before: RowId | None = None
    ) -> Outcome:
        """Read the latest messages of the conversation with this number."""
        messages = self._queries.messages(session_id, limit, before=before)
        if not messages and before is None:
            raise NestError(f"There is no conversation with the id {session_id}.")
        fields = ("id", "role", "speaker", "text", "time", "versions")
        return Outcome(
            "\n".join(f"{message.speaker}: {message.text}" for message in messages),
            [{name: getattr(message, name) for name in fields} for message in messages],
            tuple(message.id for message in messages),
        )

    @tool("Rename a conversation", Access.CONSENT)
    def nestchat_rename(self, title: Words, session_id: RowId) -> Outcome:
        """Give the conversation with this number a new title."""
        self._conversations.rename(session_id, one_line(title))
        return Outcome("Renamed.", {"id": session_id})

    @tool("Delete a conversation", Access.CONSENT)
    def nestchat_delete(self, session_id: RowId, with_replies: bool = False) -> Outcome:
        """Erase the conversation with this number for good."""
        message_ids = self._queries.every_message_id(session_id)
        if not message_ids:
            raise NestError(f"There is no conversation with the id {session_id}.")
        erased = self._forgetting.forget(message_ids, with_replies=with_replies)
        return Outcome(f"Erased {counted(len(message_ids), 'message')}.", {"erased": erased})

    @tool("Show another version", Access.CARRIER)
    def nestchat_show_version(self, message_id: RowId) -> Outcome:
        """Continue a conversation from another version of an edited or regenerated message."""
        self._conversations.show_version(message_id)
        return Outcome("That version is now the current one.", {"id": message_id})

    @tool("Keep a draft", Access.CARRIER)
    def nestchat_draft(self, text: str, session_id: RowId | None = None) -> Outcome:
        """Keep unsent text for a conversation, or for a new one. Empty text clears it."""
        self._drafts.save(session_id, text)
        return Outcome("The draft is kept.", {"id": session_id})
