"""A checksum quick enough to run over hundreds of megabytes at every start."""

import hashlib
from pathlib import Path

import xxhash


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
