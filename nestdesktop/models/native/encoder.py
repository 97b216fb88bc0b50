"""Runs an embedding model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import llama_cpp as llama
import numpy as np

from nestdesktop.base.errors import NestError
from nestdesktop.models.interface import Vectors
from nestdesktop.models.machine import usable_cores
from nestdesktop.models.native import runtime

MAX_TOKENS = 512
MAX_TEXTS = 32
# Attention spans the whole batch, so its cost grows with the square of the batch's length.
BATCH_TOKENS = 256


class NativeEncoder:
    def __init__(self, path: Path) -> None:
        self._model = runtime.open_model(path)
        params = llama.llama_context_default_params()
        params.embeddings = True
        params.n_ctx = params.n_batch = params.n_ubatch = MAX_TOKENS
        params.n_seq_max = MAX_TEXTS
        params.kv_unified = True
        params.n_threads = params.n_threads_batch = usable_cores()
        params.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_ENABLED
        context = llama.llama_init_from_model(self._model, params)
        vocab = llama.llama_model_get_vocab(self._model)
        if not context or not vocab:
            llama.llama_model_free(self._model)
            raise runtime.out_of_memory(path)
        self._context, self._vocab = context, vocab
        self._longest = min(MAX_TOKENS, llama.llama_model_n_ctx_train(self._model))
        self._dimensions = llama.llama_model_n_embd_out(self._model)

    def encode(self, texts: Sequence[str]) -> Vectors:
        rows = [row for batch in self._batches(texts) for row in self._run(batch)]
        return np.array(rows, dtype=np.float32).reshape(len(texts), self._dimensions)

    def _batches(self, texts: Sequence[str]) -> Iterator[list[list[int]]]:
        batch: list[list[int]] = []
        for text in texts:
            tokens = runtime.tokenize(self._vocab, text or " ", add_special=True)
            if len(tokens) > self._longest:
                tokens = tokens[: self._longest - 1] + tokens[-1:]
            full = len(batch) == MAX_TEXTS or sum(map(len, batch)) + len(tokens) > BATCH_TOKENS
            if batch and full:
                yield batch
                batch = []
            batch.append(tokens)
        if batch:
            yield batch

    def _run(self, batch: list[list[int]]) -> Iterator[Vectors]:
        if memory := llama.llama_get_memory(self._context):
            llama.llama_memory_clear(memory, False)
        status = runtime.process(
            self._context,
            llama.LLAMA_PROCESS_TYPE_DECODE if memory else llama.LLAMA_PROCESS_TYPE_ENCODE,
            (
                (sequence, position, token, True)
                for sequence, tokens in enumerate(batch)
                for position, token in enumerate(tokens)
            ),
        )
        for sequence in range(len(batch)):
            pooled = llama.llama_get_embeddings_seq(self._context, sequence)
            if status != 0 or not pooled:
                raise NestError("The memory model gave no result. Choose another in Settings.")
            yield np.array(pooled[: self._dimensions], dtype=np.float32)

    def close(self) -> None:
        llama.llama_free(self._context)
        llama.llama_model_free(self._model)
