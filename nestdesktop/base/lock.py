"""One process at a time owns the companion's folder."""

from filelock import FileLock, Timeout

from nestdesktop.base.errors import NestError
from nestdesktop.base.paths import Paths


class FolderInUse(NestError):
    pass


class OwnedFolder:
    """Proof of ownership. The system frees the lock if the process dies."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        paths.make_private_home()
        self._lock = FileLock(paths.lock, mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise FolderInUse(
                f"NESTdesktop is already running with the companion in {paths.home}. "
                "Quit it first (it may be in the tray), then try again."
            ) from None

    def close(self) -> None:
        self._lock.release()
