"""Reads the plain transcript format: JSON Lines, one message a line. See docs/importing.md."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, BinaryIO

from nestdesktop.base.errors import NestError
from nestdesktop.base.text import check_text, one_line
from nestdesktop.store.tables import Role

LONGEST_LINE = 4_000_000
LONGEST_LABEL = 200


@dataclass(frozen=True)
class Line:
    number: int
    conversation: str | None
    id: str | None
    position: int  # Within its conversation.
    role: Role
    speaker: str | None
    text: str
    time: datetime | None


@dataclass(frozen=True)
class BadLine:
    number: int
    why: str


def read_transcript(file: BinaryIO) -> Iterator[Line | BadLine]:
    positions: Counter[str | None] = Counter()
    conversation = None
    number = 0
    while raw := file.readline(LONGEST_LINE):
        number += 1
        if len(raw) == LONGEST_LINE and not raw.endswith(b"\n"):
            while raw and not raw.endswith(b"\n"):
                raw = file.readline(LONGEST_LINE)
            result: Line | BadLine = BadLine(number, f"It is over {LONGEST_LINE:,} bytes long.")
        else:
            try:
                if (fields := _fields(raw)) is None:
                    continue
                conversation = _label(fields, "conversation")
                result = _line(fields, number, conversation, positions[conversation])
            except NestError as error:
                result = BadLine(number, str(error))
        # A bad line keeps its place, so that mending it does not make the later ones look new.
        positions[conversation] += 1
        yield result


def _fields(raw: bytes) -> dict[str, Any] | None:
    try:
        if not (text := raw.decode("utf-8-sig").strip()):
            return None
        parsed = json.loads(text, strict=False)
    except UnicodeDecodeError:
        raise NestError("It is not UTF-8 text. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise NestError(f"It is not one whole JSON object ({fault}).") from None
    except (RecursionError, ValueError):
        raise NestError("It is nested too deeply, or holds an endless number.") from None
    if not isinstance(parsed, dict):
        raise NestError("It is not a JSON object. Each line must be one message, in braces.")
    return {key.strip().lower(): value for key, value in parsed.items()}


def _line(fields: dict[str, Any], number: int, conversation: str | None, position: int) -> Line:
    role, text = (_label(fields, "role") or "").lower(), fields.get("text")
    if role not in list(Role):
        raise NestError("Its “role” must be “carrier” or “companion”.")
    if not isinstance(text, str):
        raise NestError("It has no “text”, or its “text” is not a string.")
    check_text(text)
    return Line(
        number=number,
        conversation=conversation,
        id=_label(fields, "id"),
        position=position,
        role=Role(role),
        speaker=one_line(_label(fields, "speaker") or "") or None,
        text=text,
        time=_time(_label(fields, "time")),
    )


def _label(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    if value is None:
        return None
    if type(value) not in (str, int) or len(label := str(value).strip()) > LONGEST_LABEL:
        raise NestError(f"Its “{name}” must be a short string or a whole number.")
    if label:
        check_text(label)
    return label or None


def _time(text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text.upper()).astimezone(UTC)
        # Seconds since 1970 can also be read as a date written without dashes.
        if 1900 <= time.year <= 2200 and not (text.isdecimal() and len(text) > 8):
            return time
    except (ValueError, OverflowError, OSError):
        pass
    raise NestError(f"Its “time”, {text}, is not an ISO 8601 time such as 2024-03-05T18:30:00.")
