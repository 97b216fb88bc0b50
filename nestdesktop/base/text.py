"""Small helpers for text that people read."""

from datetime import datetime

from nestdesktop.base.errors import NestError

MAX_TEXT_LENGTH = 200_000


def check_text(text: str) -> None:
    """Raises unless the text can be stored exactly as it is."""
    if not text.strip():
        raise NestError("There is no text to keep.")
    if len(text) > MAX_TEXT_LENGTH:
        raise NestError(
            f"That is {len(text):,} characters, and the most for one message is "
            f"{MAX_TEXT_LENGTH:,}. Send it in parts."
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise NestError("The text is not valid Unicode (UTF-8), so it cannot be kept.") from None


def one_line(text: str, length: int | None = None) -> str:
    line = " ".join(text.split())
    return line if length is None or len(line) <= length else line[: length - 1].rstrip() + "…"


def day_text(time: datetime) -> str:
    local = time.astimezone()
    return f"{local.day} {local:%B %Y}"


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
