"""Where the companion and the models live."""

import os
import stat
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from nestdesktop.base.errors import NestError


@dataclass(frozen=True)
class Paths:
    home: Path
    models: Path

    @classmethod
    def from_environment(cls) -> "Paths":
        data = platformdirs.user_data_path("NESTdesktop", appauthor=False)
        home = os.environ.get("NESTDESKTOP_HOME") or data / "companion"
        models = os.environ.get("NESTDESKTOP_MODELS") or data / "models"
        return cls(Path(home).expanduser().resolve(), Path(models).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.home / "nest.db"

    @property
    def index(self) -> Path:
        return self.home / "chroma"

    @property
    def model_cache(self) -> Path:
        return self.home / "model-cache"

    @property
    def router_cache(self) -> Path:
        return self.home / "router.npz"

    @property
    def logs(self) -> Path:
        return self.home / "logs"

    @property
    def lock(self) -> Path:
        return self.home / "nest.lock"

    def make_private_home(self) -> None:
        if self.home.exists() and not self.home.is_dir():
            raise NestError(f"{self.home} is a file, but the companion needs a folder there.")
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.home.stat().st_mode & stat.S_ISVTX:
            raise NestError(
                f"{self.home} is shared by every user of this computer. "
                "Set NESTDESKTOP_HOME to a folder of the companion's own."
            )
        self.home.chmod(0o700)
