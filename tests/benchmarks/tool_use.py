"""Tool use on smollm2-1.7b: python -m tests.benchmarks.tool_use [REQUESTS.jsonl]

The requests beside this file are model-labelled and held out: do not tune the router on them.
A request counts if the first call is to the right tool, passes validation, and has each expected
argument: numbers exactly, and free text by containing the expected word.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel
from nestdesktop.chat.queries import ToolRound
from nestdesktop.gateway.calls import parse_call
from nestdesktop.models.stream import Written
from tests.benchmarks.measuring import companion, report
from tests.benchmarks.recall_quality import read_lines

WORDS_BEFORE_GIVING_UP = 25


def first_call(world, text):
    cancel, rounds = Cancel(), []

    def watch(update):
        if isinstance(update, ToolRound):
            rounds.append(update)
        talking = (
            isinstance(update, Written) and len(update.speech.split()) > WORDS_BEFORE_GIVING_UP
        )
        if rounds or talking:
            cancel.request()

    if not world.nest.router.route(text).routes:
        return None  # With no tool offered, none can run.
    world.posted = world.nest.turns.post(text, None)
    world.answer(cancel, watch)
    # Kept out of later requests' recall, so that the order does not matter.
    world.sql("UPDATE feelings SET discarded = 1")
    world.sql("DELETE FROM proposals")
    return rounds[0] if rounds else None


def is_right(world, request, made):
    try:
        name, arguments = parse_call(made.call)
        given = {"session_id": 1} if name in ("nestchat_rename", "nestchat_delete") else {}
        world.nest.gateway.registry[name].validate(given | arguments)
    except NestError:
        return False
    invented = arguments.keys() & {"session_id"} - request["arguments"].keys()
    return (name, invented) == (request["tool"], set()) and all(
        wanted in str(arguments.get(key)).lower()
        if isinstance(wanted, str)
        else wanted == arguments.get(key)
        for key, wanted in request["arguments"].items()
    )


def main(path):
    right, stray = [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(companion(Path(folder), "smollm2-1.7b")) as world,
    ):
        for request in read_lines(path):
            made = first_call(world, request["text"])
            if request["tool"]:
                right.append(bool(made) and is_right(world, request, made))
            else:
                stray.append(bool(made))
            if len(sys.argv) > 1 and (not right[-1] if request["tool"] else made):
                print(request, "->", made and made.call, file=sys.stderr)
        tools = len(list(world.nest.gateway.registry))
        report("Registry", f"{tools} tools, {len(world.nest.router.routes)} routes")
    report("Right tool and arguments", f"{sum(right)} of {len(right)} requests")
    report("A call on small talk", f"{sum(stray)} of {len(stray)}")


if __name__ == "__main__":
    main(
        Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("tool_requests.jsonl")
    )
