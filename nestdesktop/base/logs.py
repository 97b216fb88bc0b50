"""A log that says where things failed and never what was said."""

import faulthandler
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path


class PrivateFormatter(logging.Formatter):
    """Leaves out exception messages and libraries' log text: either may quote a message."""

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith("nestdesktop")
        text = record.getMessage() if ours else f"{record.funcName}, line {record.lineno}"
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {text}"]
        error = record.exc_info[1] if record.exc_info else None
        seen: list[BaseException] = []
        while error is not None and error not in seen:
            seen.append(error)
            lines.append("".join(traceback.format_tb(error.__traceback__)) + type(error).__name__)
            error = error.__cause__ or error.__context__
        return "\n".join(lines)


@contextmanager
def logging_to(folder: Path) -> Iterator[None]:
    folder.mkdir(mode=0o700, exist_ok=True)
    handler = RotatingFileHandler(
        folder / "nest.log", maxBytes=1_000_000, backupCount=2, encoding="utf-8"
    )
    handler.setFormatter(PrivateFormatter())
    logging.getLogger().addHandler(handler)
    logging.getLogger("nestdesktop").setLevel(logging.INFO)
    # llama.cpp and Chroma can kill the process outright, leaving no exception to log.
    with (folder / "crash.log").open("ab") as crashes:
        faulthandler.enable(crashes)
        try:
            yield
        finally:
            faulthandler.disable()
            logging.getLogger().removeHandler(handler)
            handler.close()
