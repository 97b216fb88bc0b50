"""Starts llama.cpp, opens model files and runs batches."""

import ctypes
import logging
import re
import threading
from collections import deque
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import llama_cpp as llama

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel

log = logging.getLogger(__name__)

ALL_LAYERS = -1
ABORTED = 2


class _Complaints(threading.local):
    """llama.cpp says why a load failed only in its log, on the thread that asked."""

    def __init__(self) -> None:
        self.lines: deque[bytes] = deque(maxlen=20)


_complaints = _Complaints()


@llama.llama_log_callback  # type: ignore[untyped-decorator]
def _on_log(_level: int, text: bytes, _data: object) -> None:
    _complaints.lines.append(text)


@cache
def start() -> None:
    llama.llama_log_set(_on_log, ctypes.c_void_p(0))
    llama.llama_backend_init()


def has_gpu() -> bool:
    start()
    return bool(llama.llama_supports_gpu_offload())


def cpu_features() -> list[str]:
    start()
    return re.findall(r"(\w+) = 1\b", llama.llama_print_system_info().decode())


def open_model(
    path: Path, *, vocab_only: bool = False, gpu_layers: int = 0, cancel: Cancel | None = None
) -> llama.llama_model_p:
    start()
    params = llama.llama_model_default_params()
    params.vocab_only = vocab_only
    params.n_gpu_layers = gpu_layers
    if not (gpu_layers or vocab_only):
        # Weights are repacked for the processor, so a mapped file would be in memory twice.
        params.load_mode = llama.LLAMA_LOAD_MODE_NONE
    keep_going = llama.llama_progress_callback(
        lambda _done, _data: not (cancel and cancel.requested)
    )
    params.progress_callback = keep_going
    no_devices = (ctypes.c_void_p * 1)(None)
    if not gpu_layers:
        # Even with no layers on it, a listed GPU is given buffers, and so can still fail.
        params.devices = ctypes.cast(no_devices, ctypes.c_void_p)
    _complaints.lines.clear()
    model = llama.llama_model_load_from_file(str(path).encode(), params)
    if model:
        return model
    if cancel:
        cancel.check()
    raise _load_failure(path, b"".join(_complaints.lines).decode(errors="replace"))


def _load_failure(path: Path, complaints: str) -> NestError:
    log.warning("llama.cpp could not load %s:\n%s", path.name, complaints)
    if "unknown model architecture" in complaints or "unknown pre-tokenizer" in complaints:
        return NestError(
            f"{path.name} is a kind of model that this NESTdesktop cannot run. Choose another."
        )
    if "allocate" in complaints:
        return out_of_memory(path)
    return NestError(
        f"{path.name} is incomplete or damaged, as after a download that was cut short. "
        "Download or copy it again, or choose another model."
    )


def out_of_memory(path: Path) -> NestError:
    return NestError(
        f"There is not enough free memory to run {path.name}. "
        "Close other programs, or choose a smaller model in Settings."
    )


def tokenize(vocab: llama.llama_vocab_p, text: str, *, add_special: bool) -> list[int]:
    data = text.encode(errors="replace")
    # At worst a token for each byte, and a space can be respelled in three bytes.
    room = 3 * len(data) + 8
    tokens = (llama.llama_token * room)()
    count = llama.llama_tokenize(vocab, data, len(data), tokens, room, add_special, False)
    return list(tokens[:count])


def process(
    context: llama.llama_context_p, kind: int, entries: Iterable[tuple[int, int, int, bool]]
) -> int:
    """Runs one batch of (sequence, position, token, wants output) and returns the status."""
    batch = llama.llama_batch_ext_init(context)
    try:
        for sequence, position, token, wanted in entries:
            index = llama.llama_batch_ext_add_token(batch, sequence, token)
            if index < 0:
                return -1
            llama.llama_batch_ext_set_pos(batch, index, ctypes.byref(llama.llama_pos(position)))
            if wanted:
                llama.llama_batch_ext_set_output_logits(batch, index, True)
        return llama.llama_process(context, kind, batch)
    finally:
        llama.llama_batch_ext_free(batch)
