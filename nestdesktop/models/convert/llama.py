"""Llama and the models built like it, such as SmolLM2 and Mistral."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import gguf
import numpy as np

from nestdesktop.models.catalogue import Kind
from nestdesktop.models.convert.family import Family
from nestdesktop.models.convert.source import Floats, Tensor
from nestdesktop.models.inspection import no_chat_template

# Smaller models lose too much at four bits, and are quick enough at eight.
FOUR_BITS_FROM = 1_000_000_000


class Llama(Family):
    architecture = gguf.MODEL_ARCH.LLAMA
    kind = Kind.CHAT
    tensors_per_layer = 9

    @property
    def _head_size(self) -> int:
        return int(self.config.get("head_dim") or self.config["hidden_size"] // self.heads)

    @property
    def _rope(self) -> dict[str, Any]:
        given = self.config.get("rope_parameters") or self.config.get("rope_scaling") or {}
        return {
            "rope_theta": self.config.get("rope_theta", 10_000),
            "rope_type": given.get("type", "default"),
        } | given

    def describe(self, writer: gguf.GGUFWriter) -> None:
        super().describe(writer)
        writer.add_vocab_size(self.config["vocab_size"])
        writer.add_head_count_kv(self.config.get("num_key_value_heads") or self.heads)
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)
        writer.add_layer_norm_rms_eps(self.config["rms_norm_eps"])
        writer.add_rope_dimension_count(self._head_size)
        writer.add_rope_freq_base(self._rope["rope_theta"])
        if self._rope["rope_type"] == "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(self._rope["factor"])
        elif self._rope["rope_type"] not in ("default", "llama3"):
            raise self.source.unsupported(f"it scales positions by “{self._rope['rope_type']}”")
        self._describe_tokenizer(writer)

    def _describe_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        model = self.source.tokenizer["model"]
        if model.get("type") != "BPE":
            raise self.source.unsupported("its tokenizer is of an unknown kind")
        texts, types = self.vocabulary()
        sentencepiece = bool(model.get("byte_fallback"))
        special = gguf.SpecialVocab(
            self.source.folder, load_merges=not sentencepiece, n_vocab=len(texts)
        )
        if not special.chat_template:
            raise no_chat_template(self.source.name)
        if sentencepiece:
            writer.add_tokenizer_model("llama")
            writer.add_token_scores(_merge_scores(texts, model["merges"]))
            for token, text in enumerate(texts):
                if re.fullmatch(r"<0x[0-9A-F]{2}>", text):
                    types[token] = gguf.TokenType.BYTE
        else:
            writer.add_tokenizer_model("gpt2")
            writer.add_tokenizer_pre(self._word_splitter())
        writer.add_token_list(texts)
        writer.add_token_types(types)
        special.add_to_gguf(writer, quiet=True)

    def _word_splitter(self) -> str:
        """llama.cpp's name for how the tokenizer cuts text into words."""
        splitter = self.source.tokenizer.get("pre_tokenizer") or {}
        steps = [step.get("type") for step in splitter.get("pretokenizers", [splitter])]
        if steps == ["Digits", "ByteLevel"]:
            return "smollm"
        if steps == ["ByteLevel"]:
            return "gpt-2"
        if steps == ["Split", "ByteLevel"] and r"\\p{L}+|\\p{N}{1,3}|" in json.dumps(splitter):
            return "llama-bpe"
        raise self.source.unsupported("its tokenizer splits words in an unknown way")

    def standard_name(self, name: str) -> str | None:
        return None if name.endswith("rotary_emb.inv_freq") else name

    def storage(self, name: str, tensor: Tensor) -> gguf.GGMLQuantizationType:
        if tensor.shape[-1] % 32:
            return gguf.GGMLQuantizationType.F16
        large = sum(each.numbers for each in self.source.tensors) >= FOUR_BITS_FROM
        if large and name.startswith("blk."):
            return gguf.GGMLQuantizationType.Q4_0
        return gguf.GGMLQuantizationType.Q8_0

    def blocks(self, name: str, tensor: Tensor) -> Iterator[Floats]:
        if ".attn_q." not in name and ".attn_k." not in name:
            yield from tensor.blocks()
            return
        # Each head lists all first halves of its rotary pairs, then all second halves;
        # llama.cpp wants the pairs side by side.
        for block in tensor.blocks(rows_multiple=self._head_size):
            halves = block.reshape(-1, 2, self._head_size // 2, *block.shape[1:])
            yield halves.swapaxes(1, 2).reshape(block.shape)

    def computed_tensors(self) -> dict[str, Floats]:
        """Llama 3 slows its long rotary wavelengths by `factor`, blending into the short ones."""
        rope = self._rope
        if rope["rope_type"] != "llama3":
            return {}
        exponents = np.arange(0, self._head_size, 2) / self._head_size
        turns = rope["original_max_position_embeddings"] / (
            2 * math.pi * rope["rope_theta"] ** exponents
        )
        speed = np.interp(
            turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1]
        )
        return {"rope_freqs.weight": (1 / speed).astype(np.float32)}


def _merge_scores(texts: list[str], merges: list[str | list[str]]) -> list[float]:
    """llama.cpp joins the best-scoring pair first, where this tokenizer takes the earliest."""
    rank: dict[str, int] = {}
    for position, merge in enumerate(merges):
        rank.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), position)
    return [-float(rank.get(text, len(merges))) for text in texts]
