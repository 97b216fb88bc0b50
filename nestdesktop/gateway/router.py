"""Picks the few tools that a message asks for. For ordinary talk it picks none.

A small model calls whatever it is shown, so this choice is made in code: a ridge classifier over
the message's embedding and its words, fitted at start to the examples in `routes.toml`.
"""

import threading
import tomllib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from nestdesktop.base.resources import resource_text
from nestdesktop.models.embedder import Embedder
from nestdesktop.models.interface import Vectors
from nestdesktop.recall.words import words_of
from nestdesktop.toolkit.grammar import Form
from nestdesktop.toolkit.registry import Registry

LONGEST_REQUEST = 400  # Of a longer message, only the end is read as a request.
MOST_OFFERED = 3
MOSTLY_TALK = 0.38  # Scores run from about 0 to 1. Above this for talk, a tool must lead it.
NEAR_TIE = 0.05
RIDGE = 0.3


@dataclass(frozen=True)
class Route:
    name: str
    form: Form
    purpose: str
    examples: Sequence[str]
    this_conversation: str | None

    @property
    def line(self) -> str:
        return f"{self.form.signature()}: {self.purpose}"


@dataclass(frozen=True)
class Routing:
    routes: tuple[Route, ...] = ()
    sure: bool = False  # The model is then made to call one of them.


class Router:
    def __init__(self, registry: Registry, embedder: Callable[[], Embedder]) -> None:
        self._registry = registry
        self._embedder = embedder
        self._table = tomllib.loads(resource_text("routes.toml"))
        self._lock = threading.Lock()
        self._classifier: _Classifier | None = None

    @cached_property
    def routes(self) -> dict[str, Route]:
        return {
            name: Route(
                name,
                Form(
                    self._registry[entry["tool"]],
                    entry.get("fixed", {}),
                    entry.get("asked", []),
                    entry.get("optional", []),
                ),
                entry["purpose"],
                entry["examples"].strip().splitlines(),
                entry.get("this_conversation"),
            )
            for name, entry in self._table["route"].items()
        }

    def route(self, text: str) -> Routing:
        talk, *scores = self._fitted().scores(text[-LONGEST_REQUEST:])
        ranked = sorted(zip(scores, self.routes.values(), strict=True), key=lambda pair: -pair[0])
        best = ranked[0][0]
        lead = best - talk
        if lead < (-2 * NEAR_TIE if talk < MOSTLY_TALK else NEAR_TIE):
            return Routing()
        close = tuple(route for score, route in ranked[:MOST_OFFERED] if score >= best - NEAR_TIE)
        return Routing(close, sure=lead > 0)

    def _fitted(self) -> "_Classifier":
        embedder = self._embedder()
        with self._lock:
            if self._classifier is None or self._classifier.embedder is not embedder:
                talk = self._table["talk"].strip().splitlines()
                classes = [talk, *(route.examples for route in self.routes.values())]
                self._classifier = _Classifier(embedder, classes)
            return self._classifier


class _Classifier:
    """Embeddings say what a message is about; its words say whether it asks for anything."""

    def __init__(self, embedder: Embedder, classes: Sequence[Sequence[str]]) -> None:
        self.embedder = embedder
        texts = [text for examples in classes for text in examples]
        holders = Counter(term for text in texts for term in _terms(text))
        self._columns = {term: column for column, term in enumerate(holders)}
        self._rarity = np.log(len(texts) / np.array(list(holders.values())))
        vectors = embedder.queries(texts)
        self._centre = vectors.mean(axis=0)
        features = self._features(texts, vectors)
        labels = np.repeat(np.eye(len(classes)), [len(examples) for examples in classes], axis=0)
        kernel = features @ features.T + RIDGE * np.eye(len(texts))
        self._weights = features.T @ np.linalg.solve(kernel, labels)

    def scores(self, text: str) -> list[float]:
        features = self._features([text], self.embedder.queries([text]))
        return list(np.einsum("j,jk->k", features[0], self._weights).tolist())

    def _features(self, texts: Sequence[str], vectors: Vectors) -> Vectors:
        bags = np.zeros((len(texts), len(self._columns)))
        for row, text in enumerate(texts):
            known = [self._columns[term] for term in _terms(text) if term in self._columns]
            bags[row, known] = self._rarity[known]
        parts = [vectors - self._centre, bags]
        scaled = [part / np.linalg.norm(part, axis=1, keepdims=True).clip(1e-9) for part in parts]
        return np.hstack([*scaled, np.ones((len(texts), 1))], dtype=np.float32)


def _terms(text: str) -> list[str]:
    words = ["^", *("#" if word.isdecimal() else word for word in words_of(text))]
    return list(dict.fromkeys([*words[1:], *map(" ".join, pairwise(words))]))
