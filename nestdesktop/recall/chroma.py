"""The Chroma folder: ids and vectors only, and never opened unless it was left whole.

A damaged folder can crash the process or answer wrongly. So a seal beside it lists every file's
checksum; it is removed before anything may write, and made again afterwards.
"""

import contextlib
import json
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from nestdesktop.base.checksum import checksum
from nestdesktop.models.interface import Vectors

log = logging.getLogger(__name__)

SEAL = "seal.json"


class ChromaFolder:
    def __init__(self, folder: Path, generation: str, vector_digest: Callable[[int], str]) -> None:
        """A folder of another generation, or from another copy of the database, is replaced."""
        self.generation = generation
        self.watermark = 0  # Vectors up to this id are in Chroma.
        self._folder = folder
        self._vector_digest = vector_digest
        self._checksums: dict[Path, tuple[tuple[int, int], str]] = {}
        self.was_replaced = folder.exists() and not self._accept_seal()
        if self.was_replaced:
            log.info("The vector index is stale or damaged; it will be rebuilt")
            discard(folder)
        folder.mkdir(mode=0o700, exist_ok=True)
        with self._unsealed():
            self._client = _connect(folder)
            self._collection = self._client.get_or_create_collection(
                "passages", embedding_function=None, configuration={"hnsw": {"space": "cosine"}}
            )
            if self.watermark:
                # Loading the vectors can write to the folder, so it must happen while unsealed.
                self._collection.get(limit=1, include=["embeddings"])

    def nearest(self, vector: Vectors, count: int) -> dict[int, float]:
        if not self.watermark:
            return {}
        found = self._collection.query(
            query_embeddings=vector.reshape(1, -1), n_results=count, include=["distances"]
        )
        pairs = zip(found["ids"][0], found["distances"][0], strict=True)
        return {int(passage): 1 - distance for passage, distance in pairs}

    def add(self, passage_ids: Sequence[int], vectors: Vectors, watermark: int) -> None:
        """Leaves the folder unsealed: call `seal` after a run of these."""
        (self._folder / SEAL).unlink(missing_ok=True)
        self._collection.upsert(ids=[str(id) for id in passage_ids], embeddings=vectors)
        self.watermark = watermark

    def seal(self) -> None:
        seal = self._seal_for(self.watermark)
        (self._folder / SEAL).write_text(json.dumps(seal), encoding="utf-8")

    def close(self, *, whole: bool) -> None:
        (self._folder / SEAL).unlink(missing_ok=True)
        self._client.close()
        if whole:
            self.seal()

    @contextlib.contextmanager
    def _unsealed(self) -> Iterator[None]:
        (self._folder / SEAL).unlink(missing_ok=True)
        yield
        self.seal()

    def _accept_seal(self) -> bool:
        try:
            seal = json.loads((self._folder / SEAL).read_bytes())
            if seal != self._seal_for(int(seal["watermark"])):
                return False
        except (OSError, ValueError, KeyError, TypeError):
            return False
        self.watermark = seal["watermark"]
        return True

    def _seal_for(self, watermark: int) -> dict[str, object]:
        return {
            "generation": self.generation,
            "watermark": watermark,
            "vector_at_watermark": self._vector_digest(watermark),
            "files": self._files(),
        }

    def _files(self) -> dict[str, str]:
        files = {}
        for path in self._folder.rglob("*"):
            if path.is_file() and path.name != SEAL:
                status = path.stat()
                version = (status.st_size, status.st_mtime_ns)
                if path not in self._checksums or self._checksums[path][0] != version:
                    self._checksums[path] = (version, checksum(path))
                files[path.relative_to(self._folder).as_posix()] = self._checksums[path][1]
        return files


def discard(folder: Path) -> None:
    if folder.is_dir():
        shutil.rmtree(folder)
    else:
        folder.unlink(missing_ok=True)


def _connect(folder: Path) -> Any:
    # Chroma reads `.env` from the working directory as it is imported, and obeys CHROMA_*
    # variables; either could send the vectors to a server.
    with contextlib.chdir(folder.parent):
        import chromadb

    settings = chromadb.config.Settings(
        _env_file=None,  # type: ignore[call-arg]
        anonymized_telemetry=False,
        chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
        chroma_otel_collection_endpoint="",
        chroma_otel_granularity=None,
    )
    return chromadb.PersistentClient(folder, settings)
