"""The models that set-up offers, and which of them suit a machine."""

import tomllib
from collections.abc import Iterable, Iterator
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from nestdesktop.base.resources import resource_text
from nestdesktop.models.machine import Machine


class Kind(StrEnum):
    CHAT = "chat"
    EMBEDDER = "embedder"


class HubFile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    size: int  # For the disk check and progress; the hash decides whether a file is right.
    sha256: str | None = None  # None takes the hub's own.


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    kind: Kind
    name: str
    summary: str
    licence: str
    memory_gb: float
    repository: str
    revision: str
    files: tuple[HubFile, ...]
    next: str | None = None
    recommend_from: tuple[float, int] | None = None  # GB of memory, cores
    query_prefix: str = ""
    passage_prefix: str = ""

    @property
    def download_size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def needs_conversion(self) -> bool:
        return not self.files[0].name.endswith(".gguf")

    def fits(self, machine: Machine) -> bool:
        return self.memory_gb * 1e9 <= machine.memory


class Catalogue:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._entries = {entry.id: entry for entry in entries}

    @classmethod
    def shipped(cls) -> "Catalogue":
        tables = tomllib.loads(resource_text("catalogue.toml"))["model"]
        return cls(Entry.model_validate(table) for table in tables)

    def get(self, model_id: str) -> Entry | None:
        return self._entries.get(model_id)

    def of_kind(self, kind: Kind) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.kind == kind]

    def recommend(self, kind: Kind, machine: Machine) -> Entry:
        for entry in self.of_kind(kind):
            if entry.recommend_from:
                gigabytes, cores = entry.recommend_from
                if machine.memory >= gigabytes * 1e9 and machine.cores >= cores:
                    return entry
        raise LookupError(f"the catalogue has no {kind} model for the smallest machines")

    def after(self, model_id: str) -> Iterator[Entry]:
        """What to try, in order, when this model cannot be had."""
        entry = self.get(model_id)
        while entry and entry.next:
            entry = self._entries[entry.next]
            yield entry
