"""Every tool of one companion, by name."""

import difflib
from collections.abc import Iterator

from nestdesktop.base.errors import NestError
from nestdesktop.toolkit.tool import Tool


class Registry:
    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}

    def add(self, feature: object) -> None:
        """Registers each method of `feature` that is marked with `@tool`."""
        for name, member in vars(type(feature)).items():
            if declaration := getattr(member, "declaration", None):
                if name in self._tools:
                    raise ValueError(f"two tools are named {name}")
                self._tools[name] = Tool(getattr(feature, name), declaration)

    def __contains__(self, name: str) -> bool:
        return name in self._tools

    def __iter__(self) -> Iterator[Tool]:
        return (self._tools[name] for name in sorted(self._tools))

    def __getitem__(self, name: str) -> Tool:
        if name not in self._tools:
            close = difflib.get_close_matches(name[:100], self._tools, n=1)
            hint = f" Did you mean {close[0]}?" if close else ""
            raise NestError(f"There is no tool named “{name[:100]}”.{hint}")
        return self._tools[name]
