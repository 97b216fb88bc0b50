"""BERT embedders, such as MiniLM, BGE and E5."""

import gguf

from nestdesktop.models.catalogue import Kind
from nestdesktop.models.convert.family import Family
from nestdesktop.models.convert.source import Tensor

POOLING_FILE = "1_Pooling/config.json"


class Bert(Family):
    architecture = gguf.MODEL_ARCH.BERT
    kind = Kind.EMBEDDER
    tensors_per_layer = 16

    def describe(self, writer: gguf.GGUFWriter) -> None:
        super().describe(writer)
        writer.add_layer_norm_eps(self.config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(self._pooling())
        writer.add_token_type_count(self.config["type_vocab_size"])
        self._describe_tokenizer(writer)

    def _pooling(self) -> gguf.PoolingType:
        stated = (self.source.folder / POOLING_FILE).exists()
        if stated and self.source.read_json(POOLING_FILE).get("pooling_mode_cls_token"):
            return gguf.PoolingType.CLS
        return gguf.PoolingType.MEAN

    def _describe_tokenizer(self, writer: gguf.GGUFWriter) -> None:
        if "continuing_subword_prefix" not in self.source.tokenizer["model"]:
            raise self.source.unsupported("its tokenizer is not WordPiece")
        texts, types = self.vocabulary()
        ids = {text: token for token, text in enumerate(texts)}
        writer.add_tokenizer_model("bert")
        # WordPiece marks where a word continues; llama.cpp marks where one starts.
        writer.add_token_list(
            [
                text
                if kind != gguf.TokenType.NORMAL
                else (text[2:] if text.startswith("##") else f"▁{text}")
                for text, kind in zip(texts, types, strict=True)
            ]
        )
        writer.add_token_types(types)
        writer.add_bos_token_id(ids["[CLS]"])
        writer.add_sep_token_id(ids["[SEP]"])
        writer.add_unk_token_id(ids["[UNK]"])
        writer.add_pad_token_id(ids["[PAD]"])
        writer.add_mask_token_id(ids["[MASK]"])
        normalizer = self.source.tokenizer.get("normalizer") or {}
        lowercase = bool(normalizer.get("lowercase"))
        strip_accents = normalizer.get("strip_accents")
        writer.add_bool("tokenizer.ggml.normalizer.lowercase", lowercase)
        writer.add_bool(
            "tokenizer.ggml.normalizer.strip_accents",
            lowercase if strip_accents is None else strip_accents,
        )

    def standard_name(self, name: str) -> str | None:
        name = name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
        used = name.startswith(("embeddings.", "encoder.")) and not name.endswith("position_ids")
        return name if used else None

    def storage(self, name: str, tensor: Tensor) -> gguf.GGMLQuantizationType:
        if name.startswith(("position_embd.", "token_types.")):
            return gguf.GGMLQuantizationType.F32
        return gguf.GGMLQuantizationType.F16
