"""Sorts short texts into classes, by ridge regression on a few examples of each."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nestdesktop.models.embedder import Embedder
from nestdesktop.models.interface import Vectors
from nestdesktop.recall.words import words_of

RIDGE = 0.3


class Classifier:
    """Embeddings say what a message is about; its words say whether it asks for anything."""

    def __init__(self, embedder: Embedder, classes: Sequence[Sequence[str]], cache: Path) -> None:
        self.embedder = embedder
        texts = [text for examples in classes for text in examples]
        holders = Counter(term for text in texts for term in _terms(text))
        self._columns = {term: column for column, term in enumerate(holders)}
        self._rarity = np.log(len(texts) / np.array(list(holders.values())))
        vectors = _embedded_once(embedder, texts, cache)
        self._centre = vectors.mean(axis=0)
        features = self._features(texts, vectors)
        labels = np.repeat(np.eye(len(classes)), [len(examples) for examples in classes], axis=0)
        kernel = features @ features.T + RIDGE * np.eye(len(texts))
        self._weights = features.T @ np.linalg.solve(kernel, labels).astype(np.float32)

    def scores(self, text: str) -> list[float]:
        features = self._features([text], self.embedder.queries([text]))
        return list(np.einsum("j,jk->k", features[0], self._weights).tolist())

    def _features(self, texts: Sequence[str], vectors: Vectors) -> Vectors:
        bags = np.zeros((len(texts), len(self._columns)), dtype=np.float32)
        for row, text in enumerate(texts):
            known = [self._columns[term] for term in _terms(text) if term in self._columns]
            bags[row, known] = self._rarity[known]
        parts = [vectors - self._centre, bags]
        scaled = [part / np.linalg.norm(part, axis=1, keepdims=True).clip(1e-9) for part in parts]
        return np.hstack([*scaled, np.ones((len(texts), 1))], dtype=np.float32)


def _terms(text: str) -> list[str]:
    words = ["^", *("#" if word.isdecimal() else word for word in words_of(text))]
    return list(dict.fromkeys([*words[1:], *map(" ".join, pairwise(words))]))


def _embedded_once(embedder: Embedder, texts: Sequence[str], cache: Path) -> Vectors:
    """Embedding the examples takes seconds, which would delay the first reply of every launch."""
    key = hashlib.sha256(repr((embedder.identity, embedder.choice, texts)).encode()).hexdigest()
    with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), cache.open("rb") as file:
        return np.asarray(np.load(file)[key], dtype=np.float32)
    vectors = embedder.queries(texts)
    with suppress(OSError):
        np.savez(cache, allow_pickle=False, **{key: vectors})
    return vectors
