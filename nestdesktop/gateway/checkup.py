"""Checks the companion's folder and models, and repairs what can be rebuilt."""

from collections.abc import Callable
from dataclasses import dataclass, field

from nestdesktop.base.errors import Cancelled, NestError
from nestdesktop.base.settings import Settings
from nestdesktop.base.text import counted
from nestdesktop.eq.timeline import Timeline
from nestdesktop.gateway.briefing import Briefer
from nestdesktop.models.native.runtime import cpu_features
from nestdesktop.recall.indexer import Indexer
from nestdesktop.recall.repair import repair_word_index
from nestdesktop.recall.vectors import VectorIndex
from nestdesktop.store.database import Database
from nestdesktop.toolkit.tool import Access, Call, Outcome, tool


@dataclass
class Findings:
    ok: bool = False
    feelings: int | None = None
    problems: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    cpu_features: list[str] = field(default_factory=cpu_features)

    def outcome(self) -> Outcome:
        lines = [f"Repaired: {line}" for line in self.repaired]
        lines += [f"Problem: {line}" for line in self.problems]
        if self.ok:
            lines.append(f"All is well. {counted(self.feelings or 0, 'feeling')} stored.")
        lines.append(f"Processor features in use: {' '.join(self.cpu_features)}")
        return Outcome("\n".join(lines), self)


class Checkup:
    def __init__(
        self,
        database: Database,
        settings: Callable[[], Settings],
        timeline: Timeline,
        indexer: Indexer,
        index: VectorIndex,
        briefer: Briefer,
    ) -> None:
        self._database = database
        self._settings = settings
        self._timeline = timeline
        self._indexer = indexer
        self._index = index
        self._briefer = briefer

    @tool("Check and repair", Access.CARRIER)
    def doctor(self, call: Call) -> Outcome:
        """Check the database, indexes and models, and rebuild whatever can be rebuilt."""
        found = Findings()

        def passes(check: Callable[[], object]) -> bool:
            try:
                check()
            except Cancelled:
                raise
            except NestError as error:
                found.problems.append(str(error))
                return False
            return True

        # Nothing is written to a database that is damaged.
        if passes(lambda: self._check_database(found)) and passes(self._settings().require_setup):
            passes(lambda: self._repair_indexes(found, call))
            passes(self._briefer.layout)
        found.ok = not found.problems
        return found.outcome()

    def _check_database(self, found: Findings) -> None:
        if damage := self._database.damage():
            raise NestError(
                f"The database is damaged ({damage[0]}). Copy the companion's folder somewhere "
                "safe before trying any repair."
            )
        found.feelings = self._timeline.totals().feelings

    def _repair_indexes(self, found: Findings, call: Call) -> None:
        with self._database.write() as session:
            if repair_word_index(session):
                found.repaired.append("The word index was rebuilt.")
        self._indexer.embedder()
        unembedded, unfiled = self._indexer.unembedded(), self._index.waiting()
        self._indexer.finish(call.report, call.cancel)
        if self._index.was_rebuilt:
            found.repaired.append("The vector index was rebuilt.")
        elif unembedded or unfiled:
            found.repaired.append(f"{counted(unembedded + unfiled, 'passage')} now indexed.")
