"""Lays messages out with a model's own chat template, keeping their text apart from its markup."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nestdesktop.base.errors import NestError
from nestdesktop.base.resources import prompt

_SLOT = re.compile(r"@@slot(\d+)@@")


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Segment:
    text: str
    is_markup: bool


class ChatTemplate:
    """The template sees only numbered slots, so no message can steer it or pass for markup."""

    def __init__(self, source: str, bos: str, eos: str) -> None:
        from llama_cpp.llama_chat_format import Jinja2ChatFormatter

        try:
            self._format = Jinja2ChatFormatter(source, eos_token=eos, bos_token=bos)
        except Exception as error:
            raise _unusable() from error
        talk = ["user", "assistant", "user"]
        if not self._keeps_all(talk):
            raise _unusable()
        self._takes_system = self._keeps_all(["system", *talk])

    def lay_out(self, messages: Sequence[Message]) -> list[Segment]:
        """The conversation, up to where the model's next reply begins."""
        turns = _alternating(messages, self._takes_system)
        parts = _SLOT.split(self._render([turn.role for turn in turns]))
        return [
            Segment(turns[int(part)].text, False) if index % 2 else Segment(part, True)
            for index, part in enumerate(parts)
        ]

    def _render(self, roles: Sequence[str]) -> str:
        slots = [{"role": role, "content": f"@@slot{index}@@"} for index, role in enumerate(roles)]
        # Thinking can take minutes on a laptop, so it is off wherever a template allows that.
        return self._format(messages=slots, enable_thinking=False).prompt  # type: ignore[arg-type]

    def _keeps_all(self, roles: Sequence[str]) -> bool:
        """Some templates reject a role, and some drop it without a word."""
        try:
            return len(set(_SLOT.findall(self._render(roles)))) == len(roles)
        except Exception:  # A template is a program from elsewhere; it can fail in any way.
            return False


def _alternating(messages: Sequence[Message], takes_system: bool) -> list[Message]:
    """The one shape that every template accepts: user, assistant, …, user."""
    system = "\n\n".join(message.text for message in messages if message.role == "system")
    turns: list[Message] = []
    for message in messages:
        if message.role == "system":
            continue
        if turns and turns[-1].role == message.role:
            turns[-1] = Message(message.role, f"{turns[-1].text}\n\n{message.text}")
        else:
            turns.append(message)
    cue = Message("user", prompt("your_turn"))
    if not turns or turns[0].role != "user":
        turns.insert(0, cue)
    if turns[-1].role != "user":
        turns.append(cue)
    if system and takes_system:
        return [Message("system", system), *turns]
    if system:
        turns[0] = Message("user", f"{system}\n\n{turns[0].text}")
    return turns


def _unusable() -> NestError:
    return NestError("This model's chat template cannot hold a conversation. Choose another model.")
