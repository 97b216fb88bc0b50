"""Downloads a model's files. This is the only code that opens a network connection."""

import asyncio
import hashlib
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from huggingface_hub import constants, get_token, hf_hub_url, try_to_load_from_cache

from nestdesktop import __version__
from nestdesktop.base.errors import Cancelled
from nestdesktop.base.work import Cancel, Progress, Report
from nestdesktop.models.catalogue import Entry, HubFile
from nestdesktop.models.failures import HubUnreachable, ModelUnavailable

ATTEMPTS_WITHOUT_PROGRESS = 3
SPEED_WINDOW_SECONDS = 5.0
REFUSALS = {
    401: "it asks for a Hugging Face sign-in (HF_TOKEN)",
    403: "access to it is not allowed from here",
    404: "it does not have that model",
}


def _implicit_token() -> str | None:
    return None if constants.HF_HUB_DISABLE_IMPLICIT_TOKEN else get_token()


@dataclass(frozen=True)
class HubSettings:
    """Defaults follow the standard HF_* variables."""

    endpoint: str = constants.ENDPOINT
    token: str | None = field(default_factory=_implicit_token, repr=False)
    offline: bool = constants.HF_HUB_OFFLINE
    timeout: float = constants.HF_HUB_DOWNLOAD_TIMEOUT
    cache: str = constants.HF_HUB_CACHE
    retry_pause: float = 2.0


class _TryAgain(Exception):
    pass


class Hub:
    def __init__(self, settings: HubSettings | None = None) -> None:
        self._settings = settings or HubSettings()

    def _cached(self, entry: Entry, file: HubFile) -> Path | None:
        """A copy that another program left in the standard Hugging Face cache."""
        found = try_to_load_from_cache(
            entry.repository, file.name, self._settings.cache, entry.revision
        )
        return Path(found) if isinstance(found, str) and file.sha256 else None

    def download(self, entry: Entry, folder: Path, report: Report, cancel: Cancel) -> None:
        """Puts verified files in `folder`. What has arrived is kept for the next call."""
        meter = _Meter(f"Downloading {entry.name}", entry.download_size, report)
        for file in entry.files:
            target = folder / file.name
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                self._obtain(entry, file, target, meter, cancel)
            meter.earlier_files += file.size

    def _obtain(
        self, entry: Entry, file: HubFile, target: Path, meter: "_Meter", cancel: Cancel
    ) -> None:
        def checking(done: int) -> None:
            cancel.check()
            meter.report(Progress(f"Checking {entry.name}", done, max(done, file.size)))

        partial = target.with_name(target.name + ".part")
        if (cached := self._cached(entry, file)) and _sha256(cached, checking) == file.sha256:
            with partial.open("wb") as copy:
                copy.writelines(_blocks(cached, checking))
        else:
            if self._settings.offline:
                raise HubUnreachable(
                    f"{entry.name} cannot be downloaded while HF_HUB_OFFLINE is set. "
                    "Unset it, or choose a model file that you already have."
                )
            announced = asyncio.run(self._transfer(entry, file, partial, meter, cancel))
            if _sha256(partial, checking) != (file.sha256 or announced):
                partial.unlink()
                raise ModelUnavailable(
                    f"The download of {entry.name} did not match its checksum, so it was thrown "
                    "away. Try again."
                )
        partial.replace(target)

    async def _transfer(
        self, entry: Entry, file: HubFile, partial: Path, meter: "_Meter", cancel: Cancel
    ) -> str | None:
        """Asynchronous only so that Cancel also works on a connection that has gone silent."""
        task = asyncio.create_task(self._with_retries(entry, file, partial, meter))
        while not task.done():
            if cancel.requested:
                task.cancel()
            await asyncio.wait([task], timeout=0.1)
        if task.cancelled():
            raise Cancelled
        return task.result()

    async def _with_retries(
        self, entry: Entry, file: HubFile, partial: Path, meter: "_Meter"
    ) -> str | None:
        headers = {"User-Agent": f"NESTdesktop/{__version__}", "Accept-Encoding": "identity"}
        if self._settings.token:
            headers["Authorization"] = f"Bearer {self._settings.token}"
        partial.touch()
        furthest, failures = partial.stat().st_size, 0
        async with httpx.AsyncClient(
            headers=headers, follow_redirects=True, timeout=self._settings.timeout
        ) as client:
            while True:
                try:
                    return await self._request(client, entry, file, partial, meter)
                except (httpx.RequestError, _TryAgain) as error:
                    size = partial.stat().st_size
                    failures = 1 if size > furthest else failures + 1
                    furthest = max(furthest, size)
                    if failures == ATTEMPTS_WITHOUT_PROGRESS:
                        raise HubUnreachable(
                            f"{entry.name} could not be downloaded: {self._host} {_cause(error)}. "
                            "Check your internet connection and try again; what has arrived so "
                            "far is kept."
                        ) from error
                await asyncio.sleep(self._settings.retry_pause * failures)

    async def _request(
        self,
        client: httpx.AsyncClient,
        entry: Entry,
        file: HubFile,
        partial: Path,
        meter: "_Meter",
    ) -> str | None:
        """One try at the rest of the file. Returns the hash that the hub announces for it."""
        have = partial.stat().st_size
        url = hf_hub_url(
            entry.repository, file.name, revision=entry.revision, endpoint=self._settings.endpoint
        )
        headers = {"Range": f"bytes={have}-"} if have else {}
        async with client.stream("GET", url, headers=headers) as response:
            status = response.status_code
            if status in (408, 429) or status >= 500:
                raise _TryAgain(f"is busy or out of order (HTTP {status})")
            if status not in (200, 206, 416):
                why = REFUSALS.get(status, "it gave no reason")
                raise ModelUnavailable(f"{self._host} refused {entry.name}: {why} (HTTP {status}).")
            announced = _announced_hash(response)
            if not (file.sha256 or announced):
                raise ModelUnavailable(f"{self._host} gave no checksum to verify {entry.name} by.")
            if (
                status == 416
            ):  # Nothing lies beyond what we have; the hash will tell if it is whole.
                return announced
            resumed = re.match(r"bytes (\d+)-", response.headers.get("Content-Range", ""))
            position = int(resumed[1]) if status == 206 and resumed else 0
            with partial.open("r+b") as output:
                output.truncate(min(position, have))
                if position > have:
                    raise _TryAgain("sent the wrong part of the file")
                output.seek(position)
                async for chunk in response.aiter_bytes():
                    position += output.write(chunk)
                    if position > 2 * file.size:
                        output.truncate(0)
                        raise ModelUnavailable(f"{self._host} sent far more than {entry.name}.")
                    meter.advance(position, len(chunk))
            return announced

    @property
    def _host(self) -> str:
        return httpx.URL(self._settings.endpoint).host


def _announced_hash(response: httpx.Response) -> str | None:
    # The hub names a large file's SHA-256 on its redirect; the storage's own ETag is another hash.
    headers = [*response.history, response][0].headers
    found = re.search(r"\b[0-9a-f]{64}\b", headers.get("X-Linked-Etag") or headers.get("ETag", ""))
    return found[0] if found else None


def _cause(error: Exception) -> str:
    if isinstance(error, _TryAgain):
        return str(error)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return "could not be reached"
    if isinstance(error, httpx.TimeoutException):
        return "stopped answering"
    return "kept dropping the connection"


def _blocks(path: Path, on_progress: Callable[[int], None]) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(32 << 20):
            yield block
            on_progress(file.tell())


def _sha256(path: Path, on_progress: Callable[[int], None]) -> str:
    digest = hashlib.sha256()
    for block in _blocks(path, on_progress):
        digest.update(block)
    return digest.hexdigest()


class _Meter:
    """Reports a download's progress a few times a second, with its recent speed."""

    def __init__(self, label: str, total: int, report: Report) -> None:
        self.report = report
        self.earlier_files = 0
        self._label = label
        self._total = total
        self._received = 0
        self._samples: deque[tuple[float, int]] = deque()
        report(Progress(label))

    def advance(self, position: int, received: int) -> None:
        self._received += received
        now = time.monotonic()
        if self._samples and now - self._samples[-1][0] < 0.2:
            return
        self._samples.append((now, self._received))
        while len(self._samples) > 2 and now - self._samples[0][0] > SPEED_WINDOW_SECONDS:
            self._samples.popleft()
        then, received_then = self._samples[0]
        speed = (self._received - received_then) / (now - then) if now > then else 0.0
        done = self.earlier_files + position
        self.report(Progress(self._label, done, max(done, self._total), speed))
