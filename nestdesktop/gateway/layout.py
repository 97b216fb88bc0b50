"""Lays a conversation out for the model, so that each prompt begins with the one before it.

A message's place in the prompt depends only on the messages before it. What was said with an
earlier message (the date, a memory) is not said again while that message is in view.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

from nestdesktop.base.errors import NestError
from nestdesktop.base.resources import prompt
from nestdesktop.chat.queries import Brief, ChatMessage, ToolRound
from nestdesktop.gateway.retelling import memory_line
from nestdesktop.gateway.router import Route
from nestdesktop.models.prompter import Prompt, Prompter
from nestdesktop.models.template import Message
from nestdesktop.recall.question import needs_a_memory
from nestdesktop.recall.recall import Hit
from nestdesktop.store.tables import Role

ROOM_FOR_REPLY = 512
LEAST_ROOM_FOR_TALK = 256


class Layout:
    def __init__(self, prompter: Prompter, head: str, routes: Mapping[str, Route]) -> None:
        self.prompter = prompter
        self._head = head
        self._routes = routes
        self.limit = prompter.context_tokens - min(ROOM_FOR_REPLY, prompter.context_tokens // 4)
        self._head_size = len(prompter.for_reply([Message("system", head)]).tokens)
        if self.limit - self._head_size < LEAST_ROOM_FOR_TALK:
            raise NestError(
                "The facts about who the companion is are too long for the model to keep in view "
                "beside a conversation. Shorten or remove some in Settings."
            )
        self.longest_message = (self.limit - self._head_size) // 2

    def share(self, fraction: float) -> int:
        """A prompt's size when this much of the room for talk is taken."""
        return self._head_size + int(fraction * (self.limit - self._head_size))

    def for_reply(self, history: Sequence[ChatMessage], rounds: Sequence[ToolRound] = ()) -> Prompt:
        return self.prompter.for_reply(self._messages(history) + _round_messages(rounds))

    def unfinished(self, history: Sequence[ChatMessage]) -> Prompt:
        """Up to the end of the last message, or after a reply up to where the next one begins."""
        answered = not history or history[-1].role != Role.CARRIER
        opening = [Message("user", "")] if answered else []
        return self.prompter.unfinished(self._messages(history) + opening)

    def expecting_memories(self, history: Sequence[ChatMessage], state: tuple[str, ...]) -> Prompt:
        """As far as the next turn is known before a word of it is typed, if it recalls anything."""
        asking = ChatMessage(0, Role.CARRIER, prompt("what_is_remembered"), brief=Brief(state))
        return self.for_reply([*history, asking])

    def size(self, history: Sequence[ChatMessage]) -> int:
        return len(self.for_reply(history).tokens)

    def cut_to(self, history: Sequence[ChatMessage], size: int) -> list[ChatMessage]:
        """The most recent turns that fit this size, and at least the last message."""
        starts = [at for at, message in enumerate(history) if message.role == Role.CARRIER]
        # An imported conversation may end in more of the companion's messages than would fit.
        starts += range(starts[-1] + 1 if starts else 0, len(history))
        first_fit = bisect_left(starts, True, key=lambda at: self.size(history[at:]) <= size)
        return list(history[starts[min(first_fit, len(starts) - 1)] :])

    def _messages(self, history: Sequence[ChatMessage]) -> list[Message]:
        messages = [Message("system", self._head)]
        state: Sequence[str] = ()
        recalled: set[int] = set()
        known = [self._head.rpartition("\n## ")[2]]  # The identity, without the rules above it.
        for message in history:
            text = self.prompter.shorten(message.text.strip(), self.longest_message)
            if message.role != Role.CARRIER:
                messages += [*_round_messages(message.rounds), Message("assistant", text)]
                continue
            brief = message.brief
            messages += [Message("user", f"({line})") for line in brief.state if line not in state]
            state = brief.state or state
            messages += _memory_messages(
                [h for h in brief.memories if h.passage_id not in recalled]
            )
            if brief.state and not (brief.memories or brief.tools) and needs_a_memory(text, known):
                messages += _asked_what_is_remembered(prompt("nothing_remembered"))
            known += [text, *(hit.text for hit in brief.memories)]
            recalled.update(hit.passage_id for hit in brief.memories)
            if lines := [self._routes[name].line for name in brief.tools if name in self._routes]:
                messages.append(Message("user", prompt("tools", tools="\n".join(lines))))
            messages.append(Message("user", text))
        return messages


def _memory_messages(hits: Sequence[Hit]) -> list[Message]:
    """In the companion's own voice: told them by the user, small models take them for their own."""
    if not hits:
        return []
    times = [None, *(hit.time for hit in hits)]
    lines = [memory_line(hit, before) for hit, before in zip(hits, times, strict=False)]
    return _asked_what_is_remembered("\n".join(lines))


def _asked_what_is_remembered(answer: str) -> list[Message]:
    return [Message("user", prompt("what_is_remembered")), Message("assistant", answer)]


def _round_messages(rounds: Sequence[ToolRound]) -> list[Message]:
    return [
        message
        for step in rounds
        for message in (
            Message("assistant", step.call),
            Message("user", prompt("tool_result", result=step.result)),
        )
    ]
