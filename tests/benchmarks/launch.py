"""Launching, quitting, and the app's memory: python -m tests.benchmarks.launch"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.measuring import application, report, spread
from tests.benchmarks.staging import stage

RUNS = 5
CACHE_BYTES = 4096 * 24 * 2048 * 4  # smollm2-1.7b's context: tokens, layers, width, two halves.
EMPTY_WINDOW = """
import os
from PySide6.QtWidgets import QApplication, QMainWindow
class Window(QMainWindow):
    def paintEvent(self, event):
        print("an empty PySide6 window", flush=True)
        os._exit(0)
app = QApplication([])
window = Window()
window.resize(1100, 740)
window.show()
app.exec()
"""
OUR_WINDOW = """
import asyncio, time
from nestdesktop.cli.main import main
from nestdesktop.ui import launch
class Watched(launch.Desktop):
    async def _paint(self):
        await super()._paint()
        print("first paint", flush=True)
        self.watching = asyncio.ensure_future(self.watch())
    async def watch(self):
        while not (hasattr(self, "rooms") and self.rooms.home.chat.is_open):
            await asyncio.sleep(0.005)
        self.window.repaint()
        print("the conversation shown", flush=True)
        statuses = self.rooms.bridge.nest.startup.statuses.values()
        while any(status.state.name != "READY" for status in statuses):
            await asyncio.sleep(0.005)
        print("every part started", flush=True)
        self.quit()
launch.Desktop = Watched
main([])
"""
QUIT_IN_MID_REPLY = """
import asyncio, psutil
from nestdesktop.cli.main import main
from nestdesktop.ui import launch
class Watched(launch.Desktop):
    async def _paint(self):
        await super()._paint()
        self.watching = asyncio.ensure_future(self.watch())
    async def watch(self):
        while not (hasattr(self, "rooms") and self.rooms.home.chat.is_open):
            await asyncio.sleep(0.05)
        chat = self.rooms.home.chat
        chat.composer.editor.setPlainText("Write a long story about a fox, in ten paragraphs.")
        chat.composer.button.click()
        while not (chat._turn and chat._turn.live.text.text):
            await asyncio.sleep(0.05)
        print(psutil.Process().memory_info().rss, flush=True)
        self.quit()
launch.Desktop = Watched
main([])
"""


def start(script, paths):
    folders = {"NESTDESKTOP_HOME": str(paths.home), "NESTDESKTOP_MODELS": str(paths.models)}
    line = [sys.executable, "-c", script]
    return subprocess.Popen(line, env=os.environ | folders, stdout=subprocess.PIPE, text=True)


def report_quit(paths):
    seconds, memory = [], []
    for _ in range(5):
        with start(QUIT_IN_MID_REPLY, paths) as app:
            memory.append(int(app.stdout.readline()))
            began = time.perf_counter()
        seconds.append(time.perf_counter() - began)
    saved = sum(path.stat().st_size for path in paths.model_cache.iterdir())
    report(f"Quit in mid-reply, saving {saved / 1e6:.0f} MB", spread(seconds))
    files = sum(
        (paths.models / f"{name}.gguf").stat().st_size for name in ("smollm2-1.7b", "minilm")
    )
    beyond = [(size - files - CACHE_BYTES) / 1e6 for size in memory]
    report("Memory beyond the models and their cache", f"{min(beyond):.0f} to {max(beyond):.0f} MB")


def report_launch(prefix, paths, scripts=(OUR_WINDOW,)):
    application()
    times = defaultdict(list)
    for script in scripts * RUNS:
        began = time.perf_counter()
        with start(script, paths) as app:
            for moment in app.stdout:
                times[moment.strip()].append(time.perf_counter() - began)
    for moment, seconds in times.items():
        report(f"{prefix}Launch to {moment}", spread(seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        world, _ = stage(Path(folder))
        world.close()
        application()
        report_quit(world.paths)
        report_launch("", world.paths, (EMPTY_WINDOW, OUR_WINDOW))
