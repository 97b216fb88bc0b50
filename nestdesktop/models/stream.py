"""Makes text of a model's bytes as they arrive, with its thinking set apart."""

import codecs
from dataclasses import dataclass

THINKING_MARKS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<|channel>thought": "<channel|>"}


@dataclass(frozen=True)
class Written:
    """Everything so far, not only the newest piece."""

    speech: str = ""
    thinking: str = ""


class ReplyStream:
    def __init__(self, opened_thinking: str = "") -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._text = opened_thinking

    def add(self, piece: bytes) -> Written:
        self._text += self._decoder.decode(piece)
        return self.written()

    def written(self, *, finished: bool = False) -> Written:
        text = self._text.lstrip()
        for opening, closing in THINKING_MARKS.items():
            if text.startswith(opening):
                thinking, _, speech = text.removeprefix(opening).partition(closing)
                return Written(speech.strip(), thinking.strip())
            if opening.startswith(text) and not finished:
                return Written()
        return Written(text.rstrip())


def is_thinking_mark(token_text: str) -> bool:
    return any(
        opening.startswith(token_text) or token_text == closing
        for opening, closing in THINKING_MARKS.items()
    )
