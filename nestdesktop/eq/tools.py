"""NESTeq's tools."""

from typing import Annotated, Literal

from pydantic import Field
from sqlmodel import select

from nestdesktop.base.errors import NestError
from nestdesktop.base.text import counted, day_text, one_line
from nestdesktop.eq.feelings import Feelings, find_feeling
from nestdesktop.eq.forgetting import Forgetting
from nestdesktop.eq.identity import DEFAULT_WEIGHT, Identity
from nestdesktop.eq.timeline import Timeline
from nestdesktop.recall.indexer import Indexer
from nestdesktop.recall.recall import Recall
from nestdesktop.recall.scope import Scope
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Feeling, Role
from nestdesktop.toolkit.tool import Access, Call, Caller, Limit, Outcome, RowId, Words, tool

Intensity = Literal["neutral", "whisper", "present", "strong", "overwhelming"]
Weight = Literal["light", "medium", "heavy"]
Pillar = Literal["SELF_MANAGEMENT", "SELF_AWARENESS", "SOCIAL_AWARENESS", "RELATIONSHIP_MANAGEMENT"]
Emotion = Annotated[str, Field(min_length=1, max_length=40, pattern=r"\S")]
Fact = Annotated[str, Field(min_length=1, max_length=1000)]


class MemoryTools:
    def __init__(
        self,
        database: Database,
        feelings: Feelings,
        indexer: Indexer,
        recall: Recall,
        timeline: Timeline,
        forgetting: Forgetting,
    ) -> None:
        self._database = database
        self._feelings = feelings
        self._indexer = indexer
        self._recall = recall
        self._timeline = timeline
        self._forgetting = forgetting

    @tool("Note a feeling", Access.WRITE)
    def nesteq_feel(
        self,
        call: Call,
        emotion: Emotion,
        content: str,
        intensity: Intensity = "present",
        pillar: Pillar | None = None,
        weight: Weight | None = None,
        sparked_by: RowId | None = None,
        context: Words = "default",
    ) -> Outcome:
        """Log a feeling: one word for the emotion, and what it is about."""
        with self._database.write() as session:
            asked = find_feeling(session, call.message_id) if call.message_id else None
            quotes_carrier = asked and one_line(content) in one_line(asked.text)
            # Asking for another reply must not log the feeling a second time.
            logged = select(Feeling).filter_by(
                sparked_by=call.message_id, source="manual", text=content
            )
            feeling = (asked and session.exec(logged).first()) or self._feelings.feel(
                session,
                content,
                role=Role.CARRIER
                if call.caller == Caller.CARRIER or quotes_carrier
                else Role.COMPANION,
                source="manual",
                cites=[call.message_id] if call.message_id else [],
                emotion=emotion.strip().lower(),
                intensity=intensity,
                pillar=pillar,
                weight=weight,
                sparked_by=find_feeling(session, sparked_by).id if sparked_by else call.message_id,
                context=context,
            )
        return Outcome(f"The feeling is noted: {feeling.emotion}.", {"id": feeling.id})

    @tool("Search memories", Access.READ)
    def nesteq_search(
        self,
        call: Call,
        query: Annotated[str, Field(min_length=1, max_length=2000)],
        n_results: Limit = 10,
        context: Words | None = None,
    ) -> Outcome:
        """Search all memories for a topic."""
        self._indexer.embed_newest()
        found = self._recall.search(query, n_results + 1, scope=Scope(context=context))
        hits = [hit for hit in found if hit.id != call.message_id][:n_results]
        lines = [f"- {day_text(hit.time)}, {hit.speaker}: {one_line(hit.text)}" for hit in hits]
        return Outcome(
            "\n".join(lines) or "No memory matches.", hits, tuple(hit.id for hit in hits)
        )

    @tool("Count memories", Access.READ)
    def nesteq_health(self) -> Outcome:
        """Count the stored memories and conversations."""
        totals = self._timeline.totals()
        since = f", going back to {day_text(totals.since)}" if totals.since else ""
        return Outcome(
            f"{counted(totals.feelings, 'memory', 'memories')} and "
            f"{counted(totals.conversations, 'conversation')} are stored{since}.",
            totals,
        )

    @tool("Pin a memory", Access.CONSENT)
    def memory_pin(self, feeling_id: RowId, pinned: bool = True) -> Outcome:
        """Pin a memory so that it ranks higher whenever it is relevant, or unpin it."""
        with self._database.write() as session:
            find_feeling(session, feeling_id).pinned = pinned
            self._feelings.announce_on_commit(session)
        return Outcome("Pinned." if pinned else "Unpinned.", {"id": feeling_id, "pinned": pinned})

    @tool("Correct a memory", Access.CONSENT)
    def memory_correct(self, feeling_id: RowId, text: str) -> Outcome:
        """Give the wording that is recalled in a memory's place. Its conversation is unchanged."""
        with self._database.write() as session:
            wrong = find_feeling(session, feeling_id)
            if wrong.corrected_by:
                raise NestError(f"That was already corrected: see memory {wrong.corrected_by}.")
            if wrong.machine_made:
                raise NestError("That is one of the companion's own traces, not a memory.")
            right = self._feelings.feel(
                session,
                text,
                role=wrong.role,
                source="correction",
                speaker=wrong.speaker,
                at=wrong.created_at,
                cites=[wrong.id],
                emotion=wrong.emotion,
                context=wrong.context,
                pinned=wrong.pinned,
                heat=wrong.heat,
                sparked_by=wrong.id,
            )
            wrong.corrected_by = right.id
        return Outcome("Corrected.", {"id": right.id})

    @tool("Forget memories", Access.CONSENT)
    def memory_forget(
        self,
        feeling_ids: Annotated[list[RowId], Field(min_length=1, max_length=100_000)],
        with_replies: bool = False,
    ) -> Outcome:
        """Erase memories for good, and if asked the replies that drew on them."""
        erased = self._forgetting.forget(feeling_ids, with_replies=with_replies)
        return Outcome(f"Erased {counted(erased, 'memory', 'memories')}.", {"erased": erased})


class IdentityTools:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity

    @tool(
        "Read or change the identity",
        {"read": Access.READ, "write": Access.CONSENT, "delete": Access.CONSENT},
    )
    def nesteq_identity(
        self,
        action: Literal["read", "write", "delete"] = "read",
        section: Words | None = None,
        content: Fact | None = None,
        weight: Annotated[float, Field(ge=0, le=1)] = DEFAULT_WEIGHT,
        connections: Words | None = None,
        text_match: Words | None = None,
        core_id: RowId | None = None,
    ) -> Outcome:
        """Read your identity facts, write a new one (content) or delete one (text_match)."""
        if action == "write":
            if content is None:
                raise NestError("Give the fact to write as `content`.")
            if core_id:
                self._identity.rewrite(core_id, content)
            else:
                core_id = self._identity.add(section or "self", content, weight, connections).id
            return Outcome("It is now part of the identity.", {"id": core_id})
        matching = [
            core
            for core in self._identity.cores()
            if core_id in (None, core.id)
            and (text_match or "").casefold() in core.content.casefold()
        ]
        if action == "read":
            cores = [core for core in matching if core.section.startswith(section or "")]
            lines = [f"- {core.section}: {core.content}" for core in cores]
            return Outcome("\n".join(lines) or "No identity core matches.", cores)
        if not (section or text_match or core_id):
            raise NestError("Say which fact to delete, with `text_match`, `section` or `core_id`.")
        doomed = [core.id for core in matching if core.id and section in (None, core.section)]
        if not doomed:
            raise NestError("No identity core matches. The names are changed in Settings.")
        self._identity.remove(doomed)
        return Outcome(f"Deleted {counted(len(doomed), 'identity core')}.", {"deleted": doomed})
