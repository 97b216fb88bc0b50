"""What differs from one family of models to the next."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import gguf

from nestdesktop.models.catalogue import Kind
from nestdesktop.models.convert.source import Floats, Source, Tensor


class Family(ABC):
    architecture: ClassVar[gguf.MODEL_ARCH]
    kind: ClassVar[Kind]
    tensors_per_layer: ClassVar[int]

    def __init__(self, source: Source) -> None:
        self.source = source
        self.config = source.config
        self.layers = int(self.config["num_hidden_layers"])
        self.heads = int(self.config["num_attention_heads"])

    def describe(self, writer: gguf.GGUFWriter) -> None:
        writer.add_name(self.source.name)
        writer.add_block_count(self.layers)
        writer.add_context_length(self.config["max_position_embeddings"])
        writer.add_embedding_length(self.config["hidden_size"])
        writer.add_feed_forward_length(self.config["intermediate_size"])
        writer.add_head_count(self.heads)

    @abstractmethod
    def standard_name(self, name: str) -> str | None:
        """The name that gguf's tables know the tensor by; None leaves it out."""

    @abstractmethod
    def storage(self, name: str, tensor: Tensor) -> gguf.GGMLQuantizationType:
        """How a matrix is stored, given its GGUF name."""

    def blocks(self, name: str, tensor: Tensor) -> Iterator[Floats]:
        return tensor.blocks()

    def computed_tensors(self) -> dict[str, Floats]:
        return {}

    def vocabulary(self) -> tuple[list[str], list[gguf.TokenType]]:
        """Tokens by id, padded to the embedding table's length."""
        size = int(self.config["vocab_size"])
        texts = [f"[PAD{token}]" for token in range(size)]
        types = [gguf.TokenType.UNUSED] * size
        for text, token in self.source.tokenizer["model"]["vocab"].items():
            texts[token], types[token] = text, gguf.TokenType.NORMAL
        for added in self.source.tokenizer.get("added_tokens", []):
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            texts[added["id"]], types[added["id"]] = added["content"], kind
        return texts, types
