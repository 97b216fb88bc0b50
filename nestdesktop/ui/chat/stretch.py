"""Which stretch of a conversation is on screen, and fetching it."""

from dataclasses import dataclass, replace

from nestdesktop.chat.queries import ChatMessage, ChatQueries
from nestdesktop.store.tables import Role
from nestdesktop.ui.chat.markdown import render

PAGE = 20


@dataclass(frozen=True)
class Stretch:
    """The last `count` messages before the id `before`, or else the conversation's last."""

    conversation_id: int | None = None
    count: int = PAGE
    before: int | None = None

    def fetch(self, queries: ChatQueries) -> list[ChatMessage]:
        if self.conversation_id is None:
            return []
        messages = queries.messages(self.conversation_id, self.count, before=self.before)
        for message in messages:
            if message.role == Role.COMPANION:
                render(message.text)
        return messages

    def with_earlier(self) -> "Stretch":
        return replace(self, count=self.count + PAGE)

    def with_later(self, queries: ChatQueries) -> "Stretch":
        if self.conversation_id is None or self.before is None:
            return self
        later = queries.messages(
            self.conversation_id, PAGE + 1, since=self.before, oldest_first=True
        )
        return Stretch(
            self.conversation_id,
            self.count + min(PAGE, len(later)),
            later[PAGE].id if len(later) > PAGE else None,
        )

    def to_end(self) -> "Stretch":
        """Ready for one more message and its reply."""
        return Stretch(self.conversation_id, PAGE if self.before else self.count + 2)
