"""A model folder as Hugging Face lays it out."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which safetensors asks it for by name)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from nestdesktop.base.errors import NestError

Floats = NDArray[np.float32]
BLOCK_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    file: Path

    @property
    def numbers(self) -> int:
        return math.prod(self.shape)

    def blocks(self, rows_multiple: int = 1) -> Iterator[Floats]:
        """A few rows at a time, so that memory use does not depend on the model's size."""
        rows = max(1, BLOCK_NUMBERS // math.prod(self.shape[1:]) // rows_multiple) * rows_multiple
        for start in range(0, self.shape[0], rows):
            # Opened anew each time: a mapping that stayed open would keep its pages resident.
            with safe_open(self.file, "numpy") as file:
                block = file.get_slice(self.name)[start : min(start + rows, self.shape[0])]
            yield block.astype(np.float32)


class Source:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.name = name
        files = sorted(folder.glob("*.safetensors"))
        if not files:
            raise NestError(f"{folder} holds no .safetensors file. Choose the model's own file.")
        self.tensors = [tensor for file in files for tensor in _list_tensors(file)]
        self.config = self.read_json("config.json")
        self.tokenizer = self.read_json("tokenizer.json")

    def read_json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except FileNotFoundError:
            raise NestError(
                f"{name} is missing from {self.folder}. Copy the model's whole folder."
            ) from None
        except (ValueError, TypeError):
            raise NestError(f"{self.folder / name} is damaged. Copy it again.") from None

    def unsupported(self, what: str) -> NestError:
        return NestError(
            f"{self.name} cannot be converted: {what}. Look for a .gguf version of the model."
        )


def _list_tensors(path: Path) -> list[Tensor]:
    try:
        with safe_open(path, "numpy") as file:
            views = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
            return [
                Tensor(name, tuple(view.get_shape()), view.get_dtype(), path)
                for name, view in views.items()
            ]
    except SafetensorError:
        raise NestError(
            f"{path.name} is incomplete, damaged or not a model. Download or copy it again."
        ) from None
