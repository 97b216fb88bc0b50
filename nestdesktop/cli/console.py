"""Results go to standard output; progress and notes go to standard error."""

import json
import sys
import time

from pydantic_core import to_jsonable_python

from nestdesktop.base.work import Progress


class Console:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._label = ""
        self._shown_at = 0.0
        self._line_is_open = False
        self._streamed = ""

    def result(self, text: str, data: object) -> None:
        self.end_progress()
        print(json.dumps(to_jsonable_python(data)) if self.as_json else text, flush=True)

    def stream(self, text_so_far: str) -> None:
        if self.as_json or self._streamed.startswith(text_so_far):
            return
        self.end_progress()
        continues = text_so_far.startswith(self._streamed)
        print(
            text_so_far[len(self._streamed) :] if continues else f"\n{text_so_far}",
            end="",
            flush=True,
        )
        self._streamed = text_so_far

    def note(self, text: str) -> None:
        self.end_progress()
        print(text, file=sys.stderr, flush=True)

    def progress(self, progress: Progress) -> None:
        on_terminal = sys.stderr.isatty()
        due = time.monotonic() - self._shown_at >= (0.2 if on_terminal else 5)
        if progress.label == self._label and not due:
            return
        self._label, self._shown_at = progress.label, time.monotonic()
        line = f"{progress.label}… {progress.detail}".rstrip()
        if on_terminal:
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self._line_is_open = True
        else:
            self.note(line)

    def end_progress(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
