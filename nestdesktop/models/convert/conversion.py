"""Plans a conversion, then writes it one tensor at a time."""

import math
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np

from nestdesktop.base.errors import NestError
from nestdesktop.base.work import Cancel, Progress, Report
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.convert.bert import Bert
from nestdesktop.models.convert.family import Family
from nestdesktop.models.convert.llama import Llama
from nestdesktop.models.convert.source import Source, Tensor
from nestdesktop.models.inspection import not_a_chat_model, not_an_embedder

FAMILIES: dict[str, type[Family]] = {"llama": Llama, "mistral": Llama, "bert": Bert}


@dataclass(frozen=True)
class _Planned:
    name: str
    tensor: Tensor
    storage: gguf.GGMLQuantizationType

    @property
    def size(self) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.tensor.shape, self.storage))


class Conversion:
    def __init__(self, folder: Path, name: str, kind: Kind) -> None:
        self._source = source = Source(folder, name)
        model_type = source.config.get("model_type")
        family = FAMILIES.get(str(model_type))
        if family is None:
            raise source.unsupported(f"it is a “{model_type}” model, not Llama or BERT")
        if family.kind != kind:
            raise (not_a_chat_model if kind == Kind.CHAT else not_an_embedder)(name)
        self._writer = gguf.GGUFWriter(None, gguf.MODEL_ARCH_NAMES[family.architecture])
        try:
            self._family = family(source)
            self._family.describe(self._writer)
            self._computed = self._family.computed_tensors()
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise source.unsupported(f"its settings files are incomplete ({error})") from error
        self._plan = self._plan_tensors()
        self.size = sum(planned.size for planned in self._plan)

    def _plan_tensors(self) -> list[_Planned]:
        family, source = self._family, self._source
        names = gguf.get_tensor_name_map(family.architecture, family.layers)
        plan: dict[str, _Planned] = {}
        for tensor in source.tensors:
            if (standard := family.standard_name(tensor.name)) is None:
                continue
            name = names.get_name(standard, try_suffixes=(".weight", ".bias"))
            if name is None or tensor.dtype not in ("F32", "F16", "BF16"):
                raise source.unsupported(f"its part “{tensor.name}” is of an unknown kind")
            is_matrix = len(tensor.shape) > 1
            storage = family.storage(name, tensor) if is_matrix else gguf.GGMLQuantizationType.F32
            plan[name] = _Planned(name, tensor, storage)
        if sum(name.startswith("blk.") for name in plan) < family.layers * family.tensors_per_layer:
            raise NestError(
                f"Some of {source.name}'s .safetensors files are missing. Copy its whole folder."
            )
        return list(plan.values())

    def write(self, target: Path, report: Report, cancel: Cancel) -> None:
        with closing(self._writer) as writer:
            for name, values in self._computed.items():
                writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
            for planned in self._plan:
                writer.add_tensor_info(
                    planned.name,
                    planned.tensor.shape,
                    np.dtype(np.float32),
                    planned.size,
                    raw_dtype=planned.storage,
                )
            writer.write_header_to_file(target)
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            for values in self._computed.values():
                writer.write_tensor_data(values)
            done = 0
            for planned in self._plan:
                packed, filled = np.empty(planned.size, dtype=np.uint8), 0
                for block in self._family.blocks(planned.name, planned.tensor):
                    cancel.check()
                    part = gguf.quantize(block, planned.storage).reshape(-1).view(np.uint8)
                    packed[filled : filled + part.size] = part
                    filled += part.size
                writer.write_tensor_data(packed)
                done += planned.size
                report(Progress(f"Preparing {self._source.name}", done, self.size))
