"""Launch to painted window, against an empty one: python -m tests.benchmarks.launch"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from tests.benchmarks.measuring import application, companion, report, spread

RUNS = 9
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


def report_launch(prefix, paths, scripts=(OUR_WINDOW,)):
    folders = {"NESTDESKTOP_HOME": str(paths.home), "NESTDESKTOP_MODELS": str(paths.models)}
    application()
    times = defaultdict(list)
    for script in scripts * RUNS:
        began, line = time.perf_counter(), [sys.executable, "-c", script]
        with subprocess.Popen(
            line, env=os.environ | folders, stdout=subprocess.PIPE, text=True
        ) as app:
            for moment in app.stdout:
                times[moment.strip()].append(time.perf_counter() - began)
    for moment, seconds in times.items():
        report(f"{prefix}Launch to {moment}", spread(seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with closing(companion(Path(folder), "smollm2-1.7b")) as world:
            world.import_lines(
                {"role": role, "text": "Hello there."} for role in ("carrier", "companion") * 25
            )
        report_launch("", world.paths, (EMPTY_WINDOW, OUR_WINDOW))
