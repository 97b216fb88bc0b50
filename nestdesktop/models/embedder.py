"""Turns text into vectors with the embedding model that the settings name."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from nestdesktop.base.checksum import checksum
from nestdesktop.base.errors import Cancelled
from nestdesktop.base.resources import resource_text
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.interface import Encoder, Vectors
from nestdesktop.models.library import Library


class Embedder:
    """One model, loaded. Its vectors have length 1, so a dot product is a cosine."""

    def __init__(self, library: Library, choice: str) -> None:
        library.open(choice, Kind.EMBEDDER)
        entry = library.catalogue.get(choice)
        self.choice = choice
        self._query_prefix = entry.query_prefix if entry else ""
        self._passage_prefix = entry.passage_prefix if entry else ""
        path = library.path_of(choice)
        # By content, so that moving the file keeps the vectors and replacing it does not.
        self.identity = f"{checksum(path)} {self._passage_prefix}".strip()
        self._lock = threading.Lock()
        self._encoder: Encoder | None = library.backend.encoder(path)
        # Unrelated texts score about 0.05 with one model and 0.75 with another.
        samples = resource_text("unrelated.txt").splitlines()
        cosines = np.einsum("ik,jk->ij", self.queries(samples[:4]), self.passages(samples[4:]))
        self.unrelated_cosine = float(cosines.mean())

    def query(self, text: str) -> Vectors:
        return self.queries([text]).reshape(-1)

    def queries(self, texts: Sequence[str]) -> Vectors:
        return self._embed([self._query_prefix + text for text in texts])

    def passages(self, texts: Sequence[str]) -> Vectors:
        return self._embed([self._passage_prefix + text for text in texts])

    def close(self) -> None:
        with self._lock:
            if self._encoder:
                self._encoder.close()
            self._encoder = None

    def _embed(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            if self._encoder is None:
                raise Cancelled
            vectors = self._encoder.encode(texts)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


class ChosenEmbedder:
    """Loads the embedder on first use, and again whenever the choice has changed."""

    def __init__(self, library: Library, choice: Callable[[], str]) -> None:
        self._library = library
        self._choice = choice
        self._lock = threading.Lock()
        self._loaded: Embedder | None = None

    def __call__(self) -> Embedder:
        with self._lock:
            if self._loaded is None or self._loaded.choice != self._choice():
                replaced, self._loaded = self._loaded, Embedder(self._library, self._choice())
                if replaced:
                    replaced.close()
            return self._loaded

    def close(self) -> None:
        with self._lock:
            if self._loaded:
                self._loaded.close()
