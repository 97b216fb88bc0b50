"""What each command does, with the companion open and no window."""

import io
import json
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from nestdesktop.base.errors import Cancelled, NestError, explain
from nestdesktop.base.events import Event
from nestdesktop.base.lock import OwnedFolder
from nestdesktop.base.logs import logging_to
from nestdesktop.base.paths import Paths
from nestdesktop.base.startup import StepState, StepStatus
from nestdesktop.base.text import counted, day_text, one_line
from nestdesktop.base.work import Cancel, Progress
from nestdesktop.chat.queries import ToolRound
from nestdesktop.cli.console import Console
from nestdesktop.gateway.checkup import Findings
from nestdesktop.gateway.tool_loop import Update
from nestdesktop.gateway.tools import SETTING_FOR
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.engine import Reading
from nestdesktop.nest import Nest
from nestdesktop.toolkit.tool import Call, Caller, Outcome

# A command indexes what it stored before it ends; a larger backlog is left to the window or doctor.
BACKLOG_WORTH_WAITING_FOR = 200
READING_WORTH_MENTIONING = 256


def run(options: Namespace, paths: Paths) -> int:
    console = Console(options.json)
    with closing(OwnedFolder(paths)) as folder, logging_to(paths.logs):
        try:
            nest = Nest(folder)
        except NestError as error:
            if options.command != "doctor":
                raise
            return _report(console, Findings(problems=[str(error)]).outcome())
        try:
            with closing(nest):
                return int(getattr(Commands(nest, console), f"do_{options.command}")(options) or 0)
        except (NestError, BrokenPipeError):
            raise
        except Exception as error:  # Explained here, while the log is still open.
            raise NestError(explain(error)) from error
        finally:
            console.end_progress()


def _report(console: Console, checkup: Outcome) -> int:
    console.result(checkup.text, checkup.data)
    return 0 if checkup.data.ok else 1


class Commands:
    def __init__(self, nest: Nest, console: Console) -> None:
        self._nest = nest
        self._console = console
        self._call = Call(Caller.CARRIER, report=console.progress)

    def do_setup(self, options: Namespace) -> None:
        nest = self._nest
        nest.call("settings_change", companion_name=options.companion, carrier_name=options.carrier)
        self._choose(Kind.CHAT, options.model)
        self._choose(Kind.EMBEDDER, options.embedder)

        def show(event: Event) -> None:
            if isinstance(event, StepStatus) and event.state == StepState.READY:
                self._console.note(f"{event.title} ({event.part}): {event.detail}")

        nest.events.subscribe(show)
        nest.start()
        nest.indexer.finish(self._call.report, self._call.cancel)
        settings = nest.settings()
        self._console.result(
            f"{settings.companion_name} is ready. Run `nestdesktop` to open the window.",
            {
                "companion": settings.companion_name,
                "carrier": settings.carrier_name,
                "model": settings.chat_model,
                "embedder": settings.embedder,
            },
        )

    def do_chat(self, options: Namespace) -> None:
        nest, console = self._nest, self._console
        nest.settings().require_setup()
        latest = [] if options.new else nest.chat.conversations(1)
        posted = nest.turns.post(options.text, latest[0].id if latest else None)

        def show(update: Update) -> None:
            if isinstance(update, ToolRound):
                console.note(f"{update.title}: {one_line(update.result, 100)}")
            elif not isinstance(update, Reading):
                console.stream(update.speech)
            elif update.total >= READING_WORTH_MENTIONING:
                console.progress(Progress("Reading", update.done, update.total))

        with _interrupt_as_cancel() as cancel:
            reply = nest.turns.answer(posted, cancel, show)
        console.stream(reply.text)
        console.result(
            "",
            {
                "reply": reply.text,
                "recalled": reply.recalled,
                "tools": [step.tool for step in reply.rounds if step.tool],
                "prompt_tokens": reply.prompt_tokens,
                "evaluated_tokens": reply.evaluated_tokens,
                "first_token_seconds": reply.first_token_seconds,
                "conversation": posted.conversation_id,
                "message_id": posted.message_id,
            },
        )
        if reply.message_was_shortened:
            console.note("The message is kept whole, but the model read only its start and end.")
        if cancel.requested:
            raise Cancelled
        self._index_what_was_stored()

    def do_recall(self, options: Namespace) -> None:
        self._nest.settings().require_setup()
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
        for line in sys.stdin:
            hits = self._nest.recall.search(line.strip(), options.limit, only_relevant=False)
            lines = [
                f"{hit.id:>6}  {hit.score:.2f}  {day_text(hit.time)}, {hit.speaker}: "
                f"{one_line(hit.text, 120)}\n"
                for hit in hits
            ]
            self._console.result("".join(lines), {"hits": hits})

    def do_tool(self, options: Namespace) -> None:
        if options.list:
            tools = list(self._nest.gateway.registry)
            lines = [f"{tool.name:<26}{tool.description}" for tool in tools]
            self._console.result("\n".join(lines), [tool.name for tool in tools])
            return
        try:
            arguments = json.loads(options.arguments)
        except (ValueError, RecursionError) as error:
            raise NestError(
                f"""The arguments are not valid JSON ({error}). An example: '{{"query": "tea"}}'"""
            ) from None
        outcome = self._use(options.name, arguments)
        self._console.result(outcome.text, outcome.as_json())
        self._index_what_was_stored()

    def do_forget(self, options: Namespace) -> None:
        found = self._nest.forgetting.preview(options.ids)
        with_replies = options.with_replies
        replies = counted(len(found.replies), "reply", "replies")
        if sys.stdin.isatty():
            for memory in self._nest.timeline.by_id(options.ids[:10]):
                self._console.note(f"{memory.id}: {one_line(memory.text, 100)}")
            if not self._confirm(
                f"Erase {counted(len(found.chosen), 'memory', 'memories')} for good?"
            ):
                raise Cancelled
            if found.replies and not with_replies:
                with_replies = self._confirm(f"Also erase the {replies} that drew on them?")
        elif found.replies and not with_replies:
            ids = " ".join(map(str, sorted(found.replies)))
            self._console.note(f"Kept {replies} that may repeat it. To erase too, forget: {ids}")
        outcome = self._use(
            "memory_forget", {"feeling_ids": options.ids, "with_replies": with_replies}
        )
        self._console.result(outcome.text, outcome.data)

    def do_import(self, options: Namespace) -> None:
        outcome = self._use("import_files", {"paths": options.files})
        self._nest.indexer.finish(self._call.report, self._call.cancel)
        self._console.result(outcome.text, outcome.data)

    def do_doctor(self, _options: Namespace) -> int:
        return _report(self._console, self._nest.gateway.call("doctor", {}, self._call))

    def _use(self, tool: str, arguments: object) -> Outcome:
        self._nest.settings().require_setup()
        return self._nest.gateway.call(tool, arguments, self._call)

    def _choose(self, kind: Kind, asked_for: str | None) -> None:
        """With no model asked for, it moves down the catalogue until one can be had."""
        library = self._nest.library
        choice = asked_for or library.suggestion(
            kind, getattr(self._nest.settings(), SETTING_FOR[kind])
        )
        while True:
            try:
                with _interrupt_as_cancel() as cancel:
                    arguments = {"kind": kind.value, "model": choice}
                    self._nest.gateway.call(
                        "model_choose", arguments, replace(self._call, cancel=cancel)
                    )
                return
            except NestError as error:
                instead = library.alternative(choice, error)
                if instead is None:
                    raise
                if asked_for:
                    option = "--model" if kind == Kind.CHAT else "--embedder"
                    raise NestError(f"{error} You could try {option} {instead.id}.") from error
                self._console.note(f"{error} Moving on to {instead.name} ({instead.id}).")
                choice = instead.id

    def _confirm(self, question: str) -> bool:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def _index_what_was_stored(self) -> None:
        nest = self._nest
        try:
            if nest.indexer.unembedded() and nest.indexer.embed_newest():
                backlog = nest.indexer.unembedded() + nest.index.waiting()
                if backlog <= BACKLOG_WORTH_WAITING_FOR:
                    nest.indexer.finish(self._call.report, self._call.cancel)
        except NestError as error:
            self._console.note(f"It is stored, and will be indexed later. {error}")


@contextmanager
def _interrupt_as_cancel() -> Iterator[Cancel]:
    """Ctrl+C then stops the work in good order, keeping what it has done."""
    cancel = Cancel()
    previous = signal.signal(signal.SIGINT, lambda *_: cancel.request())
    try:
        yield cancel
    finally:
        signal.signal(signal.SIGINT, previous)
