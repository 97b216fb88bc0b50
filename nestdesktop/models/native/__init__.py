"""The model runtime on llama.cpp's C API.

`llama_cpp.Llama` is not used: it parses control tokens in messages, cannot be interrupted while it
reads, holds one context only, and redirects the whole process's output while it loads.
"""

from pathlib import Path

from nestdesktop.base.work import Cancel
from nestdesktop.models.interface import Encoder, Vocabulary, Weights
from nestdesktop.models.native.chat import NativeWeights
from nestdesktop.models.native.encoder import NativeEncoder
from nestdesktop.models.native.vocabulary import NativeVocabulary


class LlamaBackend:
    def vocabulary(self, path: Path) -> Vocabulary:
        return NativeVocabulary(path)

    def weights(self, path: Path, context_tokens: int, cancel: Cancel) -> Weights:
        return NativeWeights(path, context_tokens, cancel)

    def encoder(self, path: Path) -> Encoder:
        return NativeEncoder(path)
