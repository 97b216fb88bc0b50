"""Collects Python's cyclic garbage on the window's thread only.

Left to itself the collector runs on whichever thread happens to allocate, and a Qt object that is
destroyed on a worker thread crashes the app.
"""

import gc
import sys

from PySide6.QtCore import QTimer

A_LIBRARY = 20  # Modules.


class Collector(QTimer):
    def __init__(self) -> None:
        super().__init__(interval=1000)
        self._modules = len(sys.modules)
        self.timeout.connect(self._collect_if_due)
        gc.disable()
        self.start()

    def close(self) -> None:
        self.stop()
        gc.enable()

    def _collect_if_due(self) -> None:
        young, middle, _ = gc.get_count()
        if len(sys.modules) > self._modules + A_LIBRARY:
            # A library's objects are there for good, and walking them would freeze the window,
            # now and at every full collection.
            self._modules = len(sys.modules)
            gc.freeze()
        elif young > 700:
            gc.collect(0 if middle < 10 else 2)
