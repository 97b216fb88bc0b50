"""A chat model's weights, contexts and samplers."""

import ctypes
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import llama_cpp as llama

from nestdesktop.base.errors import Cancelled, NestError
from nestdesktop.base.work import Cancel
from nestdesktop.models.interface import Context, Sampler, Sampling
from nestdesktop.models.machine import usable_cores
from nestdesktop.models.native import runtime

log = logging.getLogger(__name__)

MAX_BATCH = 512
PROCESSOR_BATCH = 192  # Attention's scratch memory grows with it, and speed does not.

# llama.cpp asks "abort?" after each of a token's several hundred operations. A Python callback
# would wait for the GIL every time; C's strlen answers from a one-character flag without it.
_C_LIBRARY = ctypes.CDLL("msvcrt" if sys.platform == "win32" else None)
_FLAG_IS_SET = ctypes.cast(_C_LIBRARY.strlen, llama.ggml_abort_callback)


class NativeWeights:
    def __init__(self, path: Path, context_tokens: int, cancel: Cancel) -> None:
        self.path = path
        self.interrupt_flag = ctypes.create_string_buffer(2)
        self.on_gpu = runtime.has_gpu() and self._open_on_gpu(context_tokens, cancel)
        if not self.on_gpu:
            self.model = runtime.open_model(path, cancel=cancel)
        self.can_rewind = not (
            llama.llama_model_is_recurrent(self.model) or llama.llama_model_is_hybrid(self.model)
        )
        self.runtime = f"llama-cpp-python {llama.__version__} gpu={self.on_gpu}"

    def _open_on_gpu(self, context_tokens: int, cancel: Cancel) -> bool:
        """The card must hold the context too, which shows only when one is made."""
        self.on_gpu = True
        try:
            self.model = runtime.open_model(self.path, gpu_layers=runtime.ALL_LAYERS, cancel=cancel)
            try:
                self.new_context(context_tokens).close()
            except NestError:
                self.close()
                raise
        except Cancelled:
            raise
        except NestError:
            log.warning("The model does not fit the GPU; using the processor")
            return False
        return True

    def new_context(self, size: int) -> Context:
        return NativeContext(self, size)

    def set_interrupted(self, interrupted: bool) -> None:
        # llama.cpp undoes an aborted batch by rewinding; a model that cannot has to finish it.
        self.interrupt_flag[0] = b"!" if interrupted and self.can_rewind else b"\0"

    def close(self) -> None:
        llama.llama_model_free(self.model)


class NativeContext:
    def __init__(self, weights: NativeWeights, size: int) -> None:
        params = llama.llama_context_default_params()
        params.n_ctx = size
        params.n_batch = MAX_BATCH
        params.n_ubatch = MAX_BATCH if weights.on_gpu else PROCESSOR_BATCH
        params.n_outputs_max = 1
        params.n_threads = params.n_threads_batch = usable_cores()
        params.swa_full = True  # Otherwise a sliding-window model cannot rewind.
        params.flash_attn_type = (
            llama.LLAMA_FLASH_ATTN_TYPE_AUTO
            if weights.on_gpu
            else llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        )
        params.abort_callback = _FLAG_IS_SET
        params.abort_callback_data = ctypes.cast(weights.interrupt_flag, ctypes.c_void_p)
        handle = llama.llama_init_from_model(weights.model, params)
        if not handle:
            raise runtime.out_of_memory(weights.path)
        memory = llama.llama_get_memory(handle)
        assert memory is not None
        self.handle = handle
        self._memory = memory
        self._weights = weights
        self._size = size

    def feed(self, tokens: Sequence[int], position: int) -> bool:
        last = len(tokens) - 1
        status = runtime.process(
            self.handle,
            llama.LLAMA_PROCESS_TYPE_DECODE,
            ((0, position + offset, token, offset == last) for offset, token in enumerate(tokens)),
        )
        if status not in (0, runtime.ABORTED):
            raise NestError(
                f"The model stopped working (llama.cpp status {status}). Try again, or choose "
                "another model in Settings."
            )
        if status == runtime.ABORTED:
            self.rewind(position)  # llama.cpp keeps the parts of a long batch that it finished.
        return status == 0

    def rewind(self, length: int) -> bool:
        if length == 0:
            llama.llama_memory_clear(self._memory, False)
            return True
        return self._weights.can_rewind and llama.llama_memory_seq_rm(self._memory, 0, length, -1)

    def sampler(self, sampling: Sampling) -> Sampler:
        return NativeSampler(self._weights.model, self.handle, sampling)

    def save(self, path: Path, tokens: Sequence[int]) -> bool:
        array = (llama.llama_token * len(tokens))(*tokens)
        name = str(path).encode()
        return llama.llama_state_seq_save_file(self.handle, name, 0, array, len(tokens)) > 0

    def load(self, path: Path) -> list[int]:
        tokens = (llama.llama_token * self._size)()
        count = ctypes.c_size_t()
        read = llama.llama_state_seq_load_file(
            self.handle, str(path).encode(), 0, tokens, self._size, ctypes.byref(count)
        )
        if not read:
            self.rewind(0)
            return []
        return list(tokens[: count.value])

    def copy_from(self, other: Context) -> bool:
        assert isinstance(other, NativeContext)
        size = llama.llama_state_seq_get_size(other.handle, 0)
        state = (ctypes.c_uint8 * size)()
        llama.llama_state_seq_get_data(other.handle, state, size, 0)
        return llama.llama_state_seq_set_data(self.handle, state, size, 0) > 0

    def close(self) -> None:
        llama.llama_free(self.handle)


class NativeSampler:
    def __init__(
        self, model: llama.llama_model_p, context: llama.llama_context_p, sampling: Sampling
    ) -> None:
        vocab = llama.llama_model_get_vocab(model)
        assert vocab is not None
        stages = []
        if sampling.grammar:
            grammar = llama.llama_sampler_init_grammar(vocab, sampling.grammar.encode(), b"root")
            if not grammar:
                raise ValueError("llama.cpp could not parse the grammar")
            stages.append(grammar)
        stages.append(llama.llama_sampler_init_top_k(40))
        if sampling.temperature > 0:
            # Small models loop. Only the reply is penalised, so names from the prompt are not.
            vocab_size = llama.llama_vocab_n_tokens(vocab)
            stages.append(llama.llama_sampler_init_penalties(vocab_size, 128, 1.1, 0.0, 0.0))
        seed = llama.LLAMA_DEFAULT_SEED if sampling.seed is None else sampling.seed
        stages += [
            llama.llama_sampler_init_min_p(0.1, 1),
            llama.llama_sampler_init_temp(sampling.temperature),
            llama.llama_sampler_init_dist(seed),
        ]
        self._context = context
        self._chain = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for stage in stages:
            llama.llama_sampler_chain_add(self._chain, stage)

    def next_token(self) -> int:
        return llama.llama_sampler_sample(self._chain, self._context, -1)

    def close(self) -> None:
        llama.llama_sampler_free(self._chain)
