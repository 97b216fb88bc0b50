"""The reply benchmark's companion: a 2,000-token conversation, and memories for each message."""

import tomllib
from itertools import cycle
from pathlib import Path

from tests.benchmarks.measuring import companion

HISTORY_TOKENS = 2000
MATERIAL = tomllib.loads(Path(__file__).with_name("conversation.toml").read_text("utf-8"))


def stage(folder):
    """Returns the world and the long conversation's id."""
    world = companion(folder, "smollm2-1.7b")
    memories = [text for trial in MATERIAL["trial"] for text in trial["memories"]]
    world.import_lines(
        {
            "conversation": n,
            "role": "carrier",
            "text": text,
            "time": f"2025-03-{n % 28 + 1:02}T10:00",
        }
        for n, text in enumerate(memories)
    )
    lines, layout = [], world.nest.briefer.layout()
    turns = cycle(zip(MATERIAL["history"][::2], MATERIAL["history"][1::2], strict=True))
    while True:
        asked, answered = next(turns)
        lines += [{"role": "carrier", "text": asked}, {"role": "companion", "text": answered}]
        world.import_lines(lines)
        conversation = world.nest.chat.conversations(1)[0].id
        if layout.size(world.nest.briefer.in_view(conversation)) >= HISTORY_TOKENS:
            world.index()
            return world, conversation


def take_back(world):
    """Leaves the history as it was staged, so that every trial starts from the same one."""
    world.sql("UPDATE feelings SET discarded = 1 WHERE source = 'chat'")
