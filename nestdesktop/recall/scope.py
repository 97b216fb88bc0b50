"""Which feelings a search may return."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta

from nestdesktop.recall.periods import Period

# What was noted from a message goes out of reach when that message is edited away.
_SOURCE_STILL_STANDS = (
    "(+f.conversation_id IS NOT NULL OR NOT EXISTS (SELECT 1 FROM citations c CROSS JOIN feelings "
    "cited ON cited.id = c.cited_id WHERE c.feeling_id = f.id AND cited.discarded))"
)


@dataclass(frozen=True)
class Scope:
    first_day: date | None = None
    last_day: date | None = None
    source: str | None = None
    speaker: str | None = None
    emotion: str | None = None
    context: str | None = None
    pinned: bool = False
    # A conversation and a message id: from there on, the model has the messages before it anyway.
    in_view: tuple[int, int] | None = None

    @property
    def is_narrow(self) -> bool:
        return replace(self, in_view=None) != Scope()

    def within(self, period: Period) -> "Scope":
        return replace(
            self,
            first_day=max(period.first, self.first_day or period.first),
            last_day=min(period.last, self.last_day or period.last),
        )

    def condition(self) -> tuple[str, list[object]]:
        """SQL about the feeling `f`, and its parameters."""
        clauses: list[tuple[str, tuple[object, ...]]] = [
            # "+" keeps SQLite off that column's index, which lists nearly every row.
            ("NOT f.discarded AND NOT f.machine_made AND +f.corrected_by IS NULL", ()),
            (_SOURCE_STILL_STANDS, ()),
        ]
        if self.first_day:
            clauses.append(("f.created_at >= ?", (_stored_midnight(self.first_day),)))
        if self.last_day:
            day_after = self.last_day + timedelta(days=1)
            clauses.append(("f.created_at < ?", (_stored_midnight(day_after),)))
        for column in ("source", "speaker", "emotion", "context"):
            if (value := getattr(self, column)) is not None:
                clauses.append((f"f.{column} = ?", (value,)))
        if self.pinned:
            clauses.append(("f.pinned", ()))
        if self.in_view:
            clauses.append(("NOT (f.conversation_id IS ? AND f.id >= ?)", self.in_view))
        parameters = [value for _, values in clauses for value in values]
        return " AND ".join(clause for clause, _ in clauses), parameters


def _stored_midnight(day: date) -> str:
    """The start of a local day, as the database spells times."""
    return f"{datetime.combine(day, time()).astimezone(UTC):%Y-%m-%d %H:%M:%S}"
