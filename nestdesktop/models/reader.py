"""One context and the tokens that it holds, so that none is read twice."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from nestdesktop.models.interface import Context, Sampling, Vocabulary
from nestdesktop.models.stream import is_thinking_mark

# Long batches are read a tenth faster, but newer work has to wait for the one in hand or abort it.
SHORT_BATCH_SECONDS, LONG_BATCH_SECONDS = 1.0, 8.0
SMALLEST_BATCH, LARGEST_BATCH = 32, 512
LONGEST_RESPELLING = 16


class ReadingSpeed:
    """Tokens a second, following what this machine has lately managed."""

    def __init__(self) -> None:
        self.tokens_per_second = 40.0

    def record(self, tokens: int, seconds: float) -> None:
        if tokens >= SMALLEST_BATCH and seconds > 0:
            self.tokens_per_second += 0.4 * (tokens / seconds - self.tokens_per_second)

    def batch(self, seconds: float) -> int:
        fitting = int(self.tokens_per_second * seconds) // SMALLEST_BATCH * SMALLEST_BATCH
        return min(LARGEST_BATCH, max(SMALLEST_BATCH, fitting))


class Reader:
    """Its generators yield between batches, which is where other work can step in."""

    def __init__(
        self, context: Context, size: int, vocabulary: Vocabulary, speed: ReadingSpeed
    ) -> None:
        self.context = context
        self.size = size
        self.tokens: list[int] = []
        self._vocabulary = vocabulary
        self._speed = speed
        self._special = {token.id for token in vocabulary.special.values()}
        self._silent = {
            token.id
            for text, token in vocabulary.special.items()
            if token.control and not is_thinking_mark(text)
        }
        self._can_predict = False  # Whether the context's output belongs to the last token held.

    def hold(self, tokens: Sequence[int]) -> None:
        """Records what was put into the context from outside."""
        self.tokens = list(tokens)
        self._can_predict = False

    def read(
        self, wanted: Sequence[int], *, to_reply: bool, batch_seconds: float = SHORT_BATCH_SECONDS
    ) -> Iterator[tuple[int, int]]:
        """Yields (tokens read, tokens to read), first of all with none read."""
        kept, matched = self.overlap(wanted)
        target = [*self.tokens[:kept], *wanted[matched:]]
        if len(target) > len(wanted) + self.size // 32 or len(target) >= self.size:
            target = list(wanted)
            kept = _common_length(self.tokens, target, 0, 0)
        if kept == len(target):
            if not to_reply or (self._can_predict and kept == len(self.tokens)):
                yield 0, 0
                return
            kept -= 1
        self._rewind(kept)
        start = len(self.tokens)
        yield 0, len(target) - start
        while (position := len(self.tokens)) < len(target):
            batch = target[position : position + self._speed.batch(batch_seconds)]
            began = time.perf_counter()
            if self._feed(batch):
                self._speed.record(len(batch), time.perf_counter() - began)
            yield len(self.tokens) - start, len(target) - start

    def write(self, sampling: Sampling) -> Iterator[bytes | None]:
        """Yields the reply's bytes, and None at the end if the model finished by itself."""
        with closing(self.context.sampler(sampling)) as sampler:
            for _ in range(min(sampling.max_tokens, self.size - len(self.tokens))):
                token = sampler.next_token()
                if self._vocabulary.ends_reply(token):
                    yield None
                    return
                yield b"" if token in self._silent else self._vocabulary.piece(token)
                while not self._feed([token]):
                    yield b""

    def overlap(self, wanted: Sequence[int]) -> tuple[int, int]:
        """How many held tokens spell the start of `wanted`, and how many of its tokens that is.

        A model may write a word in other pieces than the tokenizer would cut it into. It is the
        same text, and reading it again would also mean reading everything after it again.
        """
        held = matched = 0
        while True:
            same = _common_length(self.tokens, wanted, held, matched)
            held, matched = held + same, matched + same
            respelled = self._respelling(
                self.tokens[held : held + LONGEST_RESPELLING],
                wanted[matched : matched + LONGEST_RESPELLING],
            )
            if respelled is None:
                return held, matched
            held, matched = held + respelled[0], matched + respelled[1]

    def _respelling(self, ours: Sequence[int], theirs: Sequence[int]) -> tuple[int, int] | None:
        """The lengths of the shortest two beginnings that spell the same plain text."""
        our_ends = {text: length for length, text in self._beginnings(ours)}
        for length, text in self._beginnings(theirs):
            if text in our_ends:
                return our_ends[text], length
        return None

    def _beginnings(self, tokens: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        text = b""
        for length, token in enumerate(tokens, 1):
            if token in self._special:
                return
            text += self._vocabulary.piece(token)
            yield length, text

    def _rewind(self, length: int) -> None:
        if length < len(self.tokens):
            if not self.context.rewind(length):
                length = 0
                self.context.rewind(0)
            self.hold(self.tokens[:length])

    def _feed(self, tokens: Sequence[int]) -> bool:
        self._can_predict = False
        if self.context.feed(tokens, len(self.tokens)):
            self.tokens += tokens
            self._can_predict = True
        return self._can_predict


def _common_length(left: Sequence[int], right: Sequence[int], at_left: int, at_right: int) -> int:
    pairs = zip(left[at_left:], right[at_right:], strict=False)
    differing = (index for index, (one, other) in enumerate(pairs) if one != other)
    return next(differing, min(len(left) - at_left, len(right) - at_right))
