"""A model's metadata and tokenizer, without its weights."""

import ctypes
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path

import llama_cpp as llama

from nestdesktop.models.interface import SpecialToken
from nestdesktop.models.native.runtime import open_model, tokenize

SPECIAL = llama.LLAMA_TOKEN_ATTR_CONTROL | llama.LLAMA_TOKEN_ATTR_USER_DEFINED


class NativeVocabulary:
    def __init__(self, path: Path) -> None:
        model = open_model(path, vocab_only=True)
        weakref.finalize(self, llama.llama_model_free, model).atexit = False
        vocab = llama.llama_model_get_vocab(model)
        assert vocab is not None
        self._vocab = vocab
        self.metadata: Mapping[str, str] = {
            _string(llama.llama_model_meta_key_by_index, model, index): _string(
                llama.llama_model_meta_val_str_by_index, model, index
            )
            for index in range(llama.llama_model_meta_count(model))
        }
        special: dict[str, SpecialToken] = {}
        for token in range(llama.llama_vocab_n_tokens(vocab)):
            kind = llama.llama_vocab_get_attr(vocab, token)
            # Some vocabularies list runs of spaces as added tokens; those are ordinary text.
            if kind & SPECIAL and len((text := self._text(token)).strip(" \t\r\n▁")) > 1:
                special[text] = SpecialToken(
                    token,
                    control=bool(kind & llama.LLAMA_TOKEN_ATTR_CONTROL),
                    swallows_space=bool(kind & llama.LLAMA_TOKEN_ATTR_RSTRIP),
                )
        self.special: Mapping[str, SpecialToken] = special
        self.bos = self._text(llama.llama_vocab_bos(vocab))
        self.eos = self._text(llama.llama_vocab_eos(vocab))
        self.adds_bos = bool(llama.llama_vocab_get_add_bos(vocab))

    def tokenize(self, text: str) -> list[int]:
        return tokenize(self._vocab, text, add_special=False)

    def piece(self, token: int) -> bytes:
        size = -llama.llama_token_to_piece(self._vocab, token, b"", 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        llama.llama_token_to_piece(self._vocab, token, buffer, size, 0, True)
        return buffer.raw

    def ends_reply(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocab, token))

    def _text(self, token: int) -> str:
        if token < 0:
            return ""
        return llama.llama_vocab_get_text(self._vocab, token).decode(errors="replace")


def _string(read: Callable[..., int], model: llama.llama_model_p, index: int) -> str:
    buffer = ctypes.create_string_buffer(read(model, index, None, 0) + 1)
    read(model, index, buffer, len(buffer))
    return buffer.value.decode(errors="replace")
