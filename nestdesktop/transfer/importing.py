"""Puts imported messages through the pipeline, each one once."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path

from sqlmodel import Session

from nestdesktop.base.clock import Clock
from nestdesktop.base.errors import NestError
from nestdesktop.base.text import counted
from nestdesktop.base.work import Progress
from nestdesktop.chat.conversations import Conversations, last_message_id
from nestdesktop.eq.feelings import Feelings
from nestdesktop.eq.forgetting import text_digest
from nestdesktop.store.database import Database
from nestdesktop.store.sql import rows
from nestdesktop.store.tables import Conversation
from nestdesktop.toolkit.tool import Access, Call, Outcome, tool
from nestdesktop.transfer.transcript import BadLine, Line, read_transcript

# Small enough that a message being sent meanwhile never waits long for the database.
LINES_PER_TRANSACTION = 200
HOPELESS_AFTER = 1000


@dataclass(frozen=True)
class Skipped:
    where: str
    why: str


@dataclass
class ImportReport:
    added: int = 0
    already_present: int = 0
    skipped: list[Skipped] = field(default_factory=list)


@dataclass
class _Thread:
    """Where one of the file's conversations has got to."""

    conversation_id: int | None = None
    time: datetime | None = None


class Importer:
    def __init__(
        self, database: Database, feelings: Feelings, conversations: Conversations, clock: Clock
    ) -> None:
        self._database = database
        self._feelings = feelings
        self._conversations = conversations
        self._clock = clock

    @tool("Import conversations", Access.CARRIER)
    def import_files(self, call: Call, paths: list[str]) -> Outcome:
        """Import plain transcripts. Messages that are already here are not added again."""
        files = [Path(path).expanduser() for path in paths]
        for path in files:
            if path.is_dir() or not path.exists():
                raise NestError(f"There is no file at {path}. Nothing was imported.")
        report = ImportReport()
        usable = [self._import(path, report, call) for path in files]
        if not any(usable):
            first = report.skipped[0] if report.skipped else Skipped("files", "None were given.")
            raise NestError(f"Nothing could be imported. {first.where}: {first.why}")
        lines = [
            f"Added {counted(report.added, 'message')}; {report.already_present:,} already here; "
            f"{len(report.skipped):,} skipped.",
            *(f"{skipped.where}: {skipped.why}" for skipped in report.skipped[:100]),
        ]
        return Outcome("\n".join(lines), report)

    def _import(self, path: Path, report: ImportReport, call: Call) -> bool:
        """False if the file held no message at all."""
        threads: dict[str | None, _Thread] = {}
        skipped_before = len(report.skipped)
        size = path.stat().st_size
        with path.open("rb") as file:
            lines = read_transcript(file)
            while batch := list(islice(lines, LINES_PER_TRANSACTION)):
                call.cancel.check()
                with self._database.write() as session:
                    for line in batch:
                        why = (
                            line.why
                            if isinstance(line, BadLine)
                            else self._add(session, line, threads, report)
                        )
                        if why:
                            report.skipped.append(Skipped(f"{path.name}, line {line.number}", why))
                if not threads and len(report.skipped) - skipped_before >= HOPELESS_AFTER:
                    break
                if size:
                    call.report(Progress(f"Importing {path.name}", file.tell(), size))
        if not threads:
            first = report.skipped[skipped_before:][:1] or [Skipped(path.name, "It is empty.")]
            why = f"{first[0].why} The file holds no message in the plain transcript format."
            report.skipped[skipped_before:] = [Skipped(first[0].where, why)]
        return bool(threads)

    def _add(
        self, session: Session, line: Line, threads: dict[str | None, _Thread], report: ImportReport
    ) -> str | None:
        """Returns why the line was left out, if it was."""
        # Two files may each have a conversation "1"; only a shared message makes them the same.
        thread = threads.setdefault(line.conversation, _Thread())
        thread.time = line.time or thread.time
        identity = ["transcript", line.conversation, line.id or line.position, line.role, line.text]
        key = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        if present := rows(
            session, "SELECT conversation_id FROM feelings WHERE import_key = ?", key
        ):
            thread.conversation_id = thread.conversation_id or present[0][0]
            report.already_present += 1
            return None
        buried = "SELECT 1 FROM tombstones WHERE digest IN (?, ?)"
        if rows(session, buried, key, text_digest(line.text)):
            return "You asked for this message to be forgotten."

        time = thread.time or self._clock()
        conversation = thread.conversation_id and session.get(Conversation, thread.conversation_id)
        if not conversation:
            conversation = self._conversations.begin(session, time)
        conversation.updated_at = max(conversation.updated_at, time)
        thread.conversation_id = conversation.id
        self._feelings.feel(
            session,
            line.text,
            role=line.role,
            source="import",
            speaker=line.speaker,
            at=time,
            conversation_id=conversation.id,
            parent_id=last_message_id(session, conversation.id),
            source_id=line.id,
            import_key=key,
        )
        report.added += 1
        return None
