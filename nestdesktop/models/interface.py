"""What the rest of the package needs from a model runtime. `native` provides it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from nestdesktop.base.work import Cancel

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.7
    max_tokens: int = 1024
    seed: int | None = None
    grammar: str | None = None  # GBNF that the whole output must follow.


@dataclass(frozen=True)
class SpecialToken:
    id: int
    control: bool = True  # Otherwise a marker meant to be seen, such as <tool_call>.
    swallows_space: bool = False  # Some tokenizers drop the white space that follows it.


class Vocabulary(Protocol):
    """Safe to use from any thread, with or without the weights in memory."""

    metadata: Mapping[str, str]
    special: Mapping[str, SpecialToken]
    bos: str
    eos: str
    adds_bos: bool

    def tokenize(self, text: str) -> list[int]: ...

    def piece(self, token: int) -> bytes: ...

    def ends_reply(self, token: int) -> bool: ...


class Sampler(Protocol):
    def next_token(self) -> int: ...

    def close(self) -> None: ...


class Context(Protocol):
    """The model's memory of one sequence of tokens."""

    def feed(self, tokens: Sequence[int], position: int) -> bool:
        """False if interrupted, in which case none of the tokens were kept."""

    def rewind(self, length: int) -> bool:
        """False if this kind of model cannot; rewinding to 0 always works."""

    def sampler(self, sampling: Sampling) -> Sampler: ...

    def save(self, path: Path, tokens: Sequence[int]) -> bool: ...

    def load(self, path: Path) -> list[int]:
        """The tokens that are now in memory: none if the file was unusable."""

    def copy_from(self, other: "Context") -> bool: ...

    def close(self) -> None: ...


class Weights(Protocol):
    can_rewind: bool
    runtime: str  # Differs whenever a saved context would no longer fit these weights.

    def new_context(self, size: int) -> Context: ...

    def set_interrupted(self, interrupted: bool) -> None:
        """While set, from any thread, `Context.feed` gives up at once."""

    def close(self) -> None: ...


class Encoder(Protocol):
    def encode(self, texts: Sequence[str]) -> Vectors: ...

    def close(self) -> None: ...


class Backend(Protocol):
    def vocabulary(self, path: Path) -> Vocabulary: ...

    def weights(self, path: Path, context_tokens: int, cancel: Cancel) -> Weights: ...

    def encoder(self, path: Path) -> Encoder: ...
