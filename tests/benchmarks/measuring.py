"""What the benchmarks share."""

import os
import time

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from nestdesktop.base.clock import system_clock
from nestdesktop.models.native import LlamaBackend
from tests.support import real_models
from tests.support.world import World


def companion(folder, chat_model="smollm2-135m"):
    folder.mkdir(parents=True, exist_ok=True)
    world = World(folder, real_models.install(chat_model, "minilm"), LlamaBackend())
    world.clock, world.routes_to_tools = system_clock, True
    world.open()
    return world if world.nest.settings().setup_complete else world.set_up(chat_model)


def application():
    if not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    return QApplication.instance() or QApplication([])


def spread(values, unit="s"):
    median, ninetieth = np.percentile(values, [50, 90])
    return f"median {median:.2f} {unit}, p90 {ninetieth:.2f} {unit} (n={len(values)})"


def report(name, figure):
    print(f"{name:<46}{figure}", flush=True)


class Stalls:
    """The gaps, in milliseconds, between the ticks of a 5 ms timer on the window's event loop."""

    def __enter__(self):
        self.gaps, self._last = [], time.perf_counter()
        self._timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        return self

    def __exit__(self, *_failure):
        self._timer.stop()
        self._tick()

    def _tick(self):
        now = time.perf_counter()
        self.gaps.append(1000 * (now - self._last))
        self._last = now

    def __str__(self):
        return f"p99 {np.percentile(self.gaps, 99):.0f} ms, longest {max(self.gaps):.0f} ms"
