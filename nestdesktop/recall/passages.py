"""Cuts a long text into stretches that can each be embedded and quoted whole."""

import re

# In UTF-8 bytes, which follow token counts across scripts far better than characters do.
PASSAGE_BYTES = 480
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n\s*\n", r"[.!?…][\"'”’)]*\s|[。！？\n]", r"[,;:]\s|[，、；]", r"\s")
]


def split_passages(text: str) -> list[tuple[int, int]]:
    """(start, stop) spans that together cover the text, cut at the most natural breaks."""
    spans: list[tuple[int, int]] = []
    start = 0
    while start < len(text):
        room = text[start : start + PASSAGE_BYTES].encode()[:PASSAGE_BYTES].decode(errors="ignore")
        stop = start + (len(room) if start + len(room) == len(text) else _last_break(room))
        if not text[start:stop].isspace():
            spans.append((start, stop))
        start = stop
    return spans


def _last_break(room: str) -> int:
    for pattern in _BREAKS:
        ends = [found.end() for found in pattern.finditer(room, len(room) // 3)]
        if ends:
            return ends[-1]
    return len(room)
