"""Turns messages into the tokens that one model reads."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from nestdesktop.models.inspection import usable_context
from nestdesktop.models.interface import Vocabulary
from nestdesktop.models.stream import THINKING_MARKS
from nestdesktop.models.template import ChatTemplate, Message, Segment

CUT_MARK = " […] "


@dataclass(frozen=True)
class Prompt:
    made_by: "Prompter"
    tokens: list[int]
    opened_thinking: str = ""  # The mark, if the template leaves the model in mid-thought.


class Prompter:
    """Safe to use from any thread. It stands for one model file at one context size."""

    def __init__(self, path: Path, vocabulary: Vocabulary, context_tokens: int) -> None:
        self.path = path
        self.vocabulary = vocabulary
        self.context_tokens = usable_context(vocabulary.metadata, context_tokens)
        self._template = ChatTemplate(
            vocabulary.metadata["tokenizer.chat_template"], vocabulary.bos, vocabulary.eos
        )
        self._shorten_once = lru_cache(64)(self._shorten)  # Each prompt holds the same long texts.
        longest_first = sorted(vocabulary.special, key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def count(self, text: str) -> int:
        return len(self._plain(text))

    def shorten(self, text: str, tokens: int) -> str:
        """The text, or its beginning and end, in at most this many tokens."""
        surely_fits = len(text.encode(errors="replace")) < tokens // 2
        return text if surely_fits else self._shorten_once(text, tokens)

    def _shorten(self, text: str, tokens: int) -> str:
        excerpt, keep = text, len(text)
        while (size := self.count(excerpt)) > tokens:
            keep = min(keep - 1, int(keep * tokens / size * 0.97))
            if keep < 2:
                return ""
            excerpt = text[: keep - keep // 2] + CUT_MARK + text[-(keep // 2) :]
        return excerpt

    def for_reply(self, messages: Sequence[Message]) -> Prompt:
        segments = self._template.lay_out(messages)
        ending = segments[-1].text.rstrip()
        opened = next((mark for mark in THINKING_MARKS if ending.endswith(mark)), "")
        return Prompt(self, self._encode(segments), opened)

    def unfinished(self, messages: Sequence[Message]) -> Prompt:
        """Stops inside the last message, which may still grow."""
        return Prompt(self, self._encode(self._template.lay_out(messages)[:-1]))

    def _encode(self, segments: Sequence[Segment]) -> list[int]:
        tokens: list[int] = []
        run = ""  # Text between two special tokens is tokenised as one, as it was in training.
        for segment in segments:
            rest = segment.text
            while segment.is_markup and (found := self._special.search(rest)):
                special = self.vocabulary.special[found[0]]
                tokens += [*self._plain(run + rest[: found.start()]), special.id]
                run, rest = "", rest[found.end() :]
                rest = rest.lstrip() if special.swallows_space else rest
            run += rest
        tokens += self._plain(run)
        bos = self.vocabulary.special.get(self.vocabulary.bos)
        if self.vocabulary.adds_bos and bos and tokens[:1] != [bos.id]:
            tokens.insert(0, bos.id)
        return tokens

    def _plain(self, text: str) -> list[int]:
        """llama.cpp parses marks such as <think> even when asked not to, so they are cut in two."""
        tokens: list[int] = []
        start = 0
        while found := self._special.search(text, start):
            tokens += self.vocabulary.tokenize(text[start : found.start() + 1])
            start = found.start() + 1
        return tokens + self.vocabulary.tokenize(text[start:]) if start < len(text) else tokens
