"""A model that says what a test tells it to, behind the real runtime interface."""

import json
import re
import threading
import zlib
from collections import deque

import numpy as np

from nestdesktop.base.errors import NestError
from nestdesktop.models.interface import SpecialToken

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant{{ '\n' }}"
)
START, END, THINK = 256, 257, 258
_pieces = [bytes([byte]) for byte in range(256)] + [b"<|im_start|>", b"<|im_end|>", b"<think>"]
_words = {}
_growing = threading.Lock()


def chat_model_bytes(**metadata):
    metadata = {"general.architecture": "llama", "tokenizer.chat_template": CHATML} | metadata
    return b"GGUF" + json.dumps(metadata).encode()


def embedder_bytes(dimensions=256):
    metadata = {"general.architecture": "bert", "bert.pooling_type": "1", "size": str(dimensions)}
    return b"GGUF" + json.dumps(metadata).encode()


def text_of(tokens):
    return b"".join(_pieces[token] for token in tokens).decode(errors="replace")


class Vocabulary:
    """A token for each word; anything else is spelled in bytes."""

    bos, eos, adds_bos = "<|im_start|>", "<|im_end|>", False

    def __init__(self, metadata):
        self.metadata = metadata
        self.special = {
            "<|im_start|>": SpecialToken(START),
            "<|im_end|>": SpecialToken(END),
            "<think>": SpecialToken(THINK, control=False),
        }

    def tokenize(self, text):
        tokens = []
        for word, other in re.findall(r"( ?[A-Za-z]{2,12})|(<think>|.)", text, re.DOTALL):
            if other:
                # Like llama.cpp, it parses a marker that is not a control token even in plain text.
                tokens += [THINK] if other == "<think>" else other.encode()
                continue
            with _growing:
                if word not in _words:
                    _words[word] = len(_pieces)
                    _pieces.append(word.encode())
            tokens.append(_words[word])
        return tokens

    def piece(self, token):
        return _pieces[token]

    def ends_reply(self, token):
        return token == END


class Hold:
    """A place where the model waits until it is released or interrupted."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def wait(self):
        assert self.reached.wait(20), "the model never got there"

    def release(self):
        self.released.set()


class Context:
    def __init__(self, backend, size):
        self.backend, self.size, self.tokens, self.closed = backend, size, [], False
        self.hold = None

    def feed(self, tokens, position):
        backend = self.backend
        assert not self.closed
        assert position == len(self.tokens), "the reader has lost track of the context"
        assert position + len(tokens) <= self.size, "the context overflowed"
        backend.threads.add(threading.current_thread())
        if hold := self.hold or backend.hold_reading:
            hold.reached.set()
            while not hold.released.wait(0.002):
                if backend.interrupted:
                    return False
            self.hold = None
        self.tokens += tokens
        backend.fed += len(tokens)
        return True

    def rewind(self, length):
        if length and not self.backend.can_rewind:
            return False
        del self.tokens[length:]
        return True

    def sampler(self, sampling):
        backend = self.backend
        backend.prompts.append(text_of(self.tokens))
        backend.samplings.append(sampling)
        reply = backend.replies.popleft() if backend.replies else backend.default_reply
        return Sampler(self, reply if isinstance(reply, list) else [reply])

    def save(self, path, tokens):
        assert list(tokens) == self.tokens
        path.write_text(json.dumps(self.tokens) + "\n" + text_of(self.tokens), encoding="utf-8")
        return True

    def load(self, path):
        self.tokens = json.loads(path.read_text(encoding="utf-8").split("\n")[0])
        return list(self.tokens)

    def copy_from(self, other):
        self.tokens = list(other.tokens)
        return True

    def close(self):
        self.closed = True


class Sampler:
    """Plays text, bytes (a token each), holds and exceptions, in order."""

    def __init__(self, context, parts):
        self._context = context
        self._queue = deque()
        for part in parts:
            if isinstance(part, str):
                self._queue += Vocabulary({}).tokenize(part)
            else:
                self._queue += part if isinstance(part, bytes) else [part]

    def next_token(self):
        token = self._queue.popleft() if self._queue else END
        if isinstance(token, Exception):
            raise token
        if self._queue and isinstance(self._queue[0], Hold):
            self._context.hold = self._queue.popleft()
        return token

    def close(self):
        pass


class Encoder:
    """Texts are near when they share words."""

    def __init__(self, dimensions):
        self._dimensions = dimensions

    def encode(self, texts):
        vectors = np.zeros((len(texts), self._dimensions), dtype=np.float32)
        for row, text in enumerate(texts):
            for word in set(re.findall(r"\w{4,}", text.lower())) or {text}:
                vectors[row] += np.random.default_rng(zlib.crc32(word.encode())).normal(
                    size=self._dimensions
                )
        return vectors

    def close(self):
        pass


class ScriptedBackend:
    """It is its own weights, so that a test can see all that happened to them."""

    runtime = "scripted"

    def __init__(self):
        self.replies = deque()
        self.default_reply = "I see."
        self.prompts, self.samplings = [], []
        self.fed = self.loads = 0
        self.threads = set()
        self.can_rewind = True
        self.interrupted = self.loaded = False
        self.hold_reading = None
        self.load_failure = None

    def say(self, *replies):
        self.replies += replies

    def vocabulary(self, path):
        try:
            return Vocabulary(json.loads(path.read_bytes()[4:]))
        except ValueError:
            raise NestError(f"{path.name} is incomplete or damaged.") from None

    def weights(self, path, context_tokens, cancel):
        if self.load_failure:
            raise self.load_failure
        self.loads += 1
        self.loaded, self.interrupted = True, False
        return self

    def encoder(self, path):
        return Encoder(int(self.vocabulary(path).metadata["size"]))

    def new_context(self, size):
        return Context(self, size)

    def set_interrupted(self, interrupted):
        self.interrupted = interrupted

    def close(self):
        self.loaded = False
