"""The model folder: turns a catalogue id or a path into a GGUF file that is ready to run."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel, Progress, Report, size_text
from nestdesktop.models.catalogue import Catalogue, Entry, Kind
from nestdesktop.models.failures import HubUnreachable, ModelUnavailable
from nestdesktop.models.inspection import (
    not_a_chat_model,
    not_an_embedder,
    open_checked,
    require_memory,
)
from nestdesktop.models.interface import Backend, Vocabulary
from nestdesktop.models.machine import Machine
from nestdesktop.models.prompter import Prompter

if TYPE_CHECKING:
    from nestdesktop.models.hub import Hub

SPARE_DISK = 200_000_000
CONVERTED_SHARE = 0.55  # A converted model is at most this share of its download.


class Library:
    def __init__(
        self,
        folder: Path,
        backend: Backend,
        catalogue: Catalogue | None = None,
        machine: Machine | None = None,
        hub: "Hub | None" = None,
    ) -> None:
        self.folder = folder
        self.backend = backend
        self.catalogue = catalogue or Catalogue.shipped()
        self.machine = machine or Machine.this_one()
        self._hub = hub

    def name_of(self, choice: str) -> str:
        entry = self.catalogue.get(choice)
        return entry.name if entry else Path(choice).name

    def path_of(self, choice: str) -> Path:
        return self.folder / f"{choice}.gguf" if self.catalogue.get(choice) else Path(choice)

    def is_installed(self, choice: str) -> bool:
        return self.path_of(choice).is_file()

    def suggestion(self, kind: Kind, current: str) -> str:
        """The model in use, else one whose download was begun, else what suits this machine."""
        if current and self.is_installed(current):
            return current
        for entry in self.catalogue.of_kind(kind):
            if any(file.stat().st_size for file in self._work_folder(entry.id).glob("*")):
                return entry.id
        return self.catalogue.recommend(kind, self.machine).id

    def open(self, choice: str, kind: Kind, context_tokens: int = 0) -> Vocabulary:
        """Checks an installed model. It never downloads: that happens only when asked for."""
        if not self.is_installed(choice):
            raise NestError(
                f"The model {self.name_of(choice)} is no longer at {self.path_of(choice)}. "
                "Put it back, or choose a model in Settings or with `nestdesktop setup`."
                if choice
                else "No model has been chosen yet. Open NESTdesktop, or run `nestdesktop setup`."
            )
        return open_checked(self.path_of(choice), kind, self.backend, self.machine, context_tokens)

    def install(
        self, choice: str, kind: Kind, context_tokens: int, report: Report, cancel: Cancel
    ) -> str:
        """Downloads or converts as needed, and returns the choice as settings should keep it."""
        if entry := self.catalogue.get(choice):
            self._install_entry(entry, kind, report, cancel)
        else:
            choice = str(self._install_file(choice, kind, report, cancel))
        try:
            vocabulary = self.open(choice, kind, context_tokens)
            if kind == Kind.CHAT:
                Prompter(self.path_of(choice), vocabulary, context_tokens)  # Tries its template.
        except NestError as error:
            if entry and not isinstance(error, ModelUnavailable):
                # Our own copy has been damaged; without it, trying again fetches a sound one.
                self.path_of(choice).unlink()
            raise
        return choice

    def alternative(self, choice: str, failure: NestError) -> Entry | None:
        """The next model that is worth trying after this failure."""
        if not isinstance(failure, ModelUnavailable):
            return None
        for entry in self.catalogue.after(choice):
            reachable = self.is_installed(entry.id) or not isinstance(failure, HubUnreachable)
            if reachable and entry.fits(self.machine):
                return entry
        return None

    def _install_entry(self, entry: Entry, kind: Kind, report: Report, cancel: Cancel) -> None:
        if entry.kind != kind:
            raise (not_a_chat_model if kind == Kind.CHAT else not_an_embedder)(entry.name)
        require_memory(entry.name, entry.memory_gb * 1e9, self.machine)

        def build(work: Path) -> Path:
            from nestdesktop.models.hub import Hub

            arrived = sum(path.stat().st_size for path in work.rglob("*") if path.is_file())
            share = 1 + CONVERTED_SHARE if entry.needs_conversion else 1
            self._require_disk(entry.name, entry.download_size * share - arrived)
            (self._hub or Hub()).download(entry, work, report, cancel)
            if entry.needs_conversion:
                return self._convert(work, entry.name, kind, work, report, cancel)
            return work / entry.files[0].name

        self._build_once(self.path_of(entry.id), build, report, cancel)

    def _install_file(self, choice: str, kind: Kind, report: Report, cancel: Cancel) -> Path:
        path = Path(choice).expanduser().absolute()
        if not choice or not path.exists():
            known = ", ".join(entry.id for entry in self.catalogue.of_kind(kind))
            raise NestError(f"“{choice}” is neither a file nor one of these models: {known}.")
        if path.is_file() and path.suffix.lower() != ".safetensors":
            return path
        source = path if path.is_dir() else path.parent
        stats = [(file.name, file.stat()) for file in sorted(source.glob("*.safetensors"))]
        identity = repr((source, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats]))
        target = (
            self.folder / f"{source.name}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}.gguf"
        )
        self._build_once(
            target,
            lambda work: self._convert(source, source.name, kind, work, report, cancel),
            report,
            cancel,
        )
        return target

    def _convert(
        self, source: Path, name: str, kind: Kind, work: Path, report: Report, cancel: Cancel
    ) -> Path:
        from nestdesktop.models.convert.conversion import Conversion

        conversion = Conversion(source, name, kind)
        require_memory(name, conversion.size, self.machine)
        self._require_disk(name, conversion.size)
        conversion.write(work / "converted.gguf", report, cancel)
        return work / "converted.gguf"

    def _build_once(
        self, target: Path, build: Callable[[Path], Path], report: Report, cancel: Cancel
    ) -> None:
        """The target appears whole or not at all; an unfinished build's files wait beside it."""
        if target.is_file():
            return
        work = self._work_folder(target.stem)
        work.parent.mkdir(parents=True, exist_ok=True)
        with _exclusively(work.with_name(f"{work.name}.lock"), report, cancel):
            if not target.is_file():
                work.mkdir(exist_ok=True)
                built = build(work)
                with built.open("r+b") as file:
                    os.fsync(file.fileno())
                built.replace(target)
                shutil.rmtree(work)

    def _work_folder(self, name: str) -> Path:
        return self.folder / "unfinished" / name

    def _require_disk(self, name: str, needed: float) -> None:
        free = shutil.disk_usage(self.folder).free
        if needed + SPARE_DISK > free:
            raise ModelUnavailable(
                f"{name} needs {size_text(needed + SPARE_DISK)} of free disk space in "
                f"{self.folder}, and there is {size_text(free)}. Free some space, or choose a "
                "smaller model."
            )


@contextmanager
def _exclusively(path: Path, report: Report, cancel: Cancel) -> Iterator[None]:
    """Several companions can share one model folder."""
    lock = FileLock(path)
    while not lock.is_locked:
        cancel.check()
        try:
            lock.acquire(timeout=0.2)
        except Timeout:
            report(Progress("Waiting for another NESTdesktop that is fetching this model"))
    try:
        yield
    finally:
        lock.release()
