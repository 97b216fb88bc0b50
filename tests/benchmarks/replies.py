"""Time to first word on smollm2-1.7b: python -m tests.benchmarks.replies [--trials N] [PART…]

The parts are typed, pasted, dream, writing, baselines and restart. All of them take 45 minutes
on two cores. Ours are timed in the real window, from Enter to the first text on screen.
"""

import argparse
import asyncio
import json
import os
import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from nestdesktop.base.work import Cancel
from nestdesktop.gateway.retelling import memory_line
from nestdesktop.models.engine import Reading
from nestdesktop.models.interface import Sampling
from nestdesktop.models.stream import Written
from nestdesktop.models.template import Message
from nestdesktop.models.worker import Priority
from nestdesktop.ui.chat.live_reply import LiveReply
from tests.benchmarks.baselines import Stock
from tests.benchmarks.measuring import Stalls, application, report, spread
from tests.benchmarks.staging import MATERIAL, stage, take_back
from tests.support.desk import eventually, play, type_into
from tests.support.processes import Command

SECONDS_A_KEY = 60 / (40 * 5)  # A typing test's word is five keys.
LONG_REPLY = "Write a long story about a fox, in ten paragraphs."
TOKENS_TIMED = 60
SMALL_TALK = (
    "Thank you.",
    "Good evening!",
    "Hello again.",
    "Okay, great.",
    "Night night.",
    "Hi there.",
)


class Benchmark:
    def __init__(self, folder, trials):
        self.world, self.conversation = stage(folder)
        self.folder, self.nest = folder, self.world.nest
        self.messages = [trial["message"] for trial in MATERIAL["trial"][:trials]]
        self.times, self.notes, self.updates = {}, {}, []
        layout, history = self.nest.briefer.layout(), self.nest.briefer.in_view(self.conversation)
        report("History", f"{layout.size(history)} tokens")
        self.head = self.nest.soul.head()
        roles = {"carrier": "user", "companion": "assistant"}
        self.history = [{"role": roles[each.role], "content": each.text} for each in history]
        self.history_tokens = layout.for_reply(history).tokens
        show = LiveReply.show_update

        def show_and_note(live, update):
            show(live, update)
            self.updates.append((time.perf_counter(), update))
            if len(self.written()) >= self.tokens_wanted:
                self.desk.chat.stop()

        LiveReply.show_update = show_and_note

    async def in_window(self, desk, parts):
        self.desk = desk
        await self.reset()
        for part in ("typed", "pasted", "dream", "writing"):
            if part in parts:
                await getattr(self, part if part != "writing" else "write")()

    async def reset(self):
        take_back(self.world)
        await asyncio.sleep(0.1)
        self.desk.chat.read_ahead()
        await asyncio.sleep(3)
        await eventually(self.nest.engine.is_idle, 600)

    async def send(self, tokens=1):
        """Seconds to the first text, and the tokens that were read for it."""
        self.updates.clear()
        self.tokens_wanted, began = tokens, time.perf_counter()
        QTest.keyClick(self.desk.editor, Qt.Key.Key_Return)
        while not self.updates or self.desk.chat.is_replying:
            await asyncio.sleep(0.5)  # Seldom, so that waiting takes no time from the model.
        read = max(
            (update.done for _, update in self.updates if isinstance(update, Reading)), default=0
        )
        return self.written()[0] - began, read

    def written(self):
        return [at for at, update in self.updates if isinstance(update, Written) and update.speech]

    async def typed(self):
        async def type_evenly(message):
            began = time.perf_counter()
            for number, key in enumerate(message, 1):
                type_into(self.desk.editor, key)
                await asyncio.sleep(began + number * SECONDS_A_KEY - time.perf_counter())

        await self.trials("typed", type_evenly)

    async def pasted(self):
        async def paste(message):
            self.desk.editor.setPlainText(message)

        await self.trials("pasted", paste)

    async def trials(self, name, enter):
        results, recalled = [], []
        for message in self.messages:
            await enter(message)
            results.append(await self.send())
            brief = self.nest.chat.messages(self.conversation, 1)[0].brief
            lines = [*brief.state, *map(memory_line, brief.memories)]
            tools = [self.nest.router.routes[route].line for route in brief.tools]
            self.notes[message] = "\n".join(lines + tools)
            recalled.append(self.nest.engine.prompter().count("\n".join(lines[len(brief.state) :])))
            await self.reset()
        self.times[name], read = zip(*results, strict=True)
        report(f"First token, {name}", spread(self.times[name]))
        report("  each, in seconds", " ".join(f"{seconds:.1f}" for seconds in self.times[name]))
        report("  read after Send", spread(read, "tokens"))
        report("  recalled", spread(recalled, "tokens"))

    async def dream(self):
        prompt = self.nest.engine.prompter().for_reply([Message("user", f"{LONG_REPLY} " * 20)])
        times = {"idle": [], "dreaming": []}
        for seconds_in in (1, 3, 5, 8, 10):  # First while the dream is being read, then written.
            for state, results in times.items():
                cancel, arguments = Cancel(), (lambda _update: None, Priority.BACKGROUND)
                if state == "idle":
                    cancel.request()
                dream = asyncio.to_thread(
                    self.nest.engine.generate, prompt, Sampling(), cancel, *arguments
                )
                dreaming = asyncio.ensure_future(dream)
                await asyncio.sleep(0.1 if state == "idle" else seconds_in)
                assert dreaming.done() == (state == "idle")
                self.desk.editor.setPlainText("Hello there, how are you?")
                results.append((await self.send())[0])
                cancel.request()
                await dreaming
                await self.reset()
        for state, results in times.items():
            report(f"First token, {state}", spread(results))

    async def write(self):
        """Ours and the bare loop take turns, as this kind of machine's speed drifts by a tenth."""
        ours, bare = [], []
        # The product's prompt is longer by the request and the date.
        prompt = self.history_tokens + self.history_tokens[-35:]
        with closing(self.stock()) as stock:
            while len(ours) < 7:
                self.desk.editor.setPlainText(LONG_REPLY)
                await self.send(TOKENS_TIMED + 1)
                await self.reset()
                if len(times := self.written()) > TOKENS_TIMED:
                    ours.append(TOKENS_TIMED / (times[TOKENS_TIMED] - times[0]))
                    bare.append(
                        await asyncio.to_thread(stock.tokens_per_second, prompt, TOKENS_TIMED)
                    )
        report("Writing, in the window", spread(ours, "tokens/s"))
        report("Writing, bare Llama.generate", spread(bare, "tokens/s"))
        report("  ours as a share of it", f"{np.median(np.divide(ours, bare)):.1%}")
        with Stalls() as stalls:  # Apart from the timing: its own timer slows the model.
            for request in (LONG_REPLY, "Write a Python function that sorts a list."):
                self.desk.editor.setPlainText(request)
                await self.send(100)
        await self.reset()
        report("Event loop during replies", stalls)

    def stock(self):
        return Stock(self.world.library.path_of("smollm2-1.7b"), self.head, self.history)

    def baselines(self, parts):
        with closing(self.stock()) as stock:
            for name, first_token in (
                ("B", stock.memories_in_newest_turn),
                ("A", stock.memories_in_system_prompt),
            ):
                if "baselines" in parts or name in parts:
                    if name == "B":
                        first_token("", "Hello")
                    # A takes over a minute a message, and hardly varies.
                    trials = list(self.notes.items())[:: 1 if name == "B" else 4]
                    times = [first_token(notes, message) for message, notes in trials]
                    report(f"First token, baseline {name}", spread(times))
                    for ours, own in self.times.items():
                        report(
                            f"  baseline over {ours}", f"{np.median(times) / np.median(own):.2f}"
                        )

    def restart(self):
        """Through `nestdesktop chat`, whose clock starts before either model is opened."""
        command = Command(self.folder, self.world.paths.models)
        results = {"cold": [], "warm": []}
        for state, message in zip(["cold", *["warm"] * 5], SMALL_TALK, strict=True):
            if state == "cold":
                shutil.rmtree(self.world.paths.model_cache, ignore_errors=True)
            results[state].append(json.loads(command.run("chat", message, "--json")))
            take_back(self.world.open())
            self.world.close()
            os.sync()
        for state, replies in results.items():
            report(
                f"First token after a restart, {state}",
                spread([r["first_token_seconds"] for r in replies]),
            )
            share = max(r["evaluated_tokens"] / r["prompt_tokens"] for r in replies)
            report("  most of the prompt read", f"{share:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    parts = options.parts or ["typed", "pasted", "dream", "writing", "baselines", "restart"]
    application()
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), options.trials)
        play(benchmark.world, lambda desk: benchmark.in_window(desk, parts))
        benchmark.baselines(parts)
        if "restart" in parts:
            benchmark.restart()


if __name__ == "__main__":
    main()
