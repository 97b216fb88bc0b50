"""Reads the files that ship in `resources/`."""

from functools import cache
from importlib.resources import files
from string import Template


@cache
def resource_text(name: str) -> str:
    return files("nestdesktop.resources").joinpath(name).read_text(encoding="utf-8")


def prompt(name: str, /, **values: str) -> str:
    """A prompt with its $names filled in. The values are never expanded in turn."""
    return Template(resource_text(f"prompts/{name}.txt").strip()).substitute(values)
