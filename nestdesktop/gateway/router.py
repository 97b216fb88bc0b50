"""Picks the few tools that a message asks for. For ordinary talk it picks none.

A small model calls whatever it is shown, so this choice is made in code, by a classifier that is
fitted to the examples in `routes.toml`.
"""

import threading
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nestdesktop.base.resources import resource_text
from nestdesktop.gateway.classifier import Classifier
from nestdesktop.models.embedder import Embedder
from nestdesktop.toolkit.grammar import Form
from nestdesktop.toolkit.registry import Registry

LONGEST_REQUEST = 400  # Of a longer message, only the end is read as a request.
MOST_OFFERED = 3
MOSTLY_TALK = 0.38  # Scores run from about 0 to 1. Above this for talk, a tool must lead it.
FAINTEST_REQUEST = 0.3
NEAR_TIE = 0.05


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
    def __init__(self, registry: Registry, embedder: Callable[[], Embedder], cache: Path) -> None:
        self._cache = cache
        self._registry = registry
        self._embedder = embedder
        self._table = tomllib.loads(resource_text("routes.toml"))
        self._lock = threading.Lock()
        self._classifier: Classifier | None = None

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
        if best < FAINTEST_REQUEST or lead < (-2 * NEAR_TIE if talk < MOSTLY_TALK else NEAR_TIE):
            return Routing()
        close = tuple(route for score, route in ranked[:MOST_OFFERED] if score >= best - NEAR_TIE)
        return Routing(close, sure=lead > 0)

    def _fitted(self) -> Classifier:
        embedder = self._embedder()
        with self._lock:
            if self._classifier is None or self._classifier.embedder is not embedder:
                talk = self._table["talk"].strip().splitlines()
                classes = [talk, *(route.examples for route in self.routes.values())]
                self._classifier = Classifier(embedder, classes, self._cache)
            return self._classifier
