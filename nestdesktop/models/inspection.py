"""Decides whether a GGUF file can do a job here, before its weights are loaded."""

from collections.abc import Mapping
from pathlib import Path

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import size_text
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.failures import ModelUnavailable
from nestdesktop.models.interface import Backend, Vocabulary
from nestdesktop.models.machine import Machine

APP_MEMORY = 500_000_000
SENTENCE_POOLING = (1, 2, 3)  # Mean, first token, last token.


def open_checked(
    path: Path, kind: Kind, backend: Backend, machine: Machine, context_tokens: int
) -> Vocabulary:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise NestError(
                f"{path.name} is not a model. Choose a .gguf file, or a model's .safetensors file."
            )
    require_memory(path.name, path.stat().st_size + APP_MEMORY, machine)
    vocabulary = backend.vocabulary(path)
    metadata = vocabulary.metadata
    embeds = _number(metadata, "pooling_type") in SENTENCE_POOLING
    if kind == Kind.EMBEDDER:
        if not embeds:
            raise not_an_embedder(path.name)
        return vocabulary
    if embeds or metadata.get(_key(metadata, "attention.causal")) == "false":
        raise not_a_chat_model(path.name)
    if "tokenizer.chat_template" not in metadata:
        raise no_chat_template(path.name)
    context = _bytes_per_token(metadata) * usable_context(metadata, context_tokens)
    require_memory(path.name, path.stat().st_size + context + APP_MEMORY, machine)
    return vocabulary


def usable_context(metadata: Mapping[str, str], wanted: int) -> int:
    return min(wanted, _number(metadata, "context_length") or wanted)


def require_memory(name: str, needed: float, machine: Machine) -> None:
    if needed > machine.memory:
        raise ModelUnavailable(
            f"{name} needs about {size_text(needed)} of memory, and this computer has "
            f"{size_text(machine.memory)}. Choose a smaller model."
        )


def not_a_chat_model(name: str) -> NestError:
    return NestError(
        f"{name} is an embedding model: it finds memories but cannot talk. Choose a chat model."
    )


def not_an_embedder(name: str) -> NestError:
    return NestError(
        f"{name} is not an embedding model, so it cannot find memories. Choose one such as MiniLM."
    )


def no_chat_template(name: str) -> NestError:
    return NestError(
        f"{name} has no chat template, so it cannot hold a conversation. "
        "Choose the model's “Instruct” or “Chat” version."
    )


def _key(metadata: Mapping[str, str], name: str) -> str:
    return f"{metadata.get('general.architecture')}.{name}"


def _number(metadata: Mapping[str, str], name: str) -> int:
    value = metadata.get(_key(metadata, name), "")
    return int(value) if value.isdecimal() else 0


def _bytes_per_token(metadata: Mapping[str, str]) -> int:
    """A key and a value, two bytes a number, for each layer and cached head."""
    heads = _number(metadata, "attention.head_count") or 1
    width = _number(metadata, "attention.key_length") or (
        _number(metadata, "embedding_length") // heads
    )
    cached_heads = _number(metadata, "attention.head_count_kv") or heads
    return 4 * _number(metadata, "block_count") * cached_heads * width
