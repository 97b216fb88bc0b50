"""What this computer has to run a model with."""

import os
from dataclasses import dataclass

import psutil


def usable_cores() -> int:
    """Physical cores: llama.cpp gets slower when two of its threads share one."""
    physical = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        return min(physical, len(os.sched_getaffinity(0)))
    return physical


@dataclass(frozen=True)
class Machine:
    memory: int
    cores: int

    @classmethod
    def this_one(cls) -> "Machine":
        return cls(psutil.virtual_memory().total, usable_cores())
