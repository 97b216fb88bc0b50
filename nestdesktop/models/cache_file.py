"""Keeps what the model has read across restarts, in one file that can always be thrown away."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

import xxhash

from nestdesktop.base.checksum import checksum
from nestdesktop.models.interface import Context

log = logging.getLogger(__name__)


class CacheFile:
    """Named `<owner>-<checksum>`: llama.cpp would load another model's numbers, or damaged ones."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def restore(self, context: Context, owner: str) -> list[int]:
        try:
            for path in self._folder.glob(f"{_short(owner)}-*"):
                if path.name.endswith(checksum(path)):
                    return context.load(path)
        except OSError:
            log.warning("The model's cache could not be read", exc_info=True)
        return []

    def save(self, context: Context, tokens: Sequence[int], owner: str) -> None:
        unfinished = self._folder / "unfinished"
        try:
            self.erase()
            self._folder.mkdir(mode=0o700)
            unfinished.touch(mode=0o600)
            if context.save(unfinished, tokens):
                unfinished.rename(self._folder / f"{_short(owner)}-{checksum(unfinished)}")
            unfinished.unlink(missing_ok=True)
        except OSError:
            log.warning("The model's cache could not be saved", exc_info=True)

    def erase(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)


def _short(owner: str) -> str:
    return xxhash.xxh3_64_hexdigest(owner.encode(errors="replace"))
