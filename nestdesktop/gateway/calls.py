"""Spots a tool call in what the model writes, so that none is ever shown as a reply."""

import json
import re
from collections.abc import Collection

from nestdesktop.base.errors import NestError

# Enough of a call for its opening to be told from a code sample or a bracket.
UNDECIDED_LENGTH = 64
_MIGHT_OPEN = re.compile(r"<(?![ \d])|\{|^\s*[\[`]", re.MULTILINE)
_TAGGED = r"</?tool[_ ]?(?:call|response)|<function[=>]|\[TOOL_CALLS\]"


class CallSpotter:
    def __init__(self, tool_names: Collection[str]) -> None:
        self._names = [name for name in tool_names if "_" in name]  # Not "see a doctor (soon)".
        names = "|".join(map(re.escape, self._names)) or "(?!)"
        self._call = re.compile(
            r"(?:```\w{0,12}\s{0,4}|`)?(?:"
            rf"{_TAGGED}"
            rf"""|\[?\s{{0,8}}\{{\s*["']?(?:name|tool|function)["']?\s*:\s*["']"""
            rf"""(?:(?:{names})\b|[^"'\n]{{0,40}}["']\s*,\s*["']?(?:arguments|parameters|args)\b)"""
            rf"|\[?\b(?:{names})\s*[({{])"
        )

    def split(self, text: str) -> tuple[str, str]:
        """The words before any call, and the call."""
        found = self._call.search(text)
        return (text[: found.start()].rstrip(), text[found.start() :]) if found else (text, "")

    def safe_so_far(self, text: str) -> str:
        """While the text is still growing, holds back an ending that could turn into a call."""
        words, call = self.split(text)
        if call:
            return words
        if opening := _MIGHT_OPEN.search(text, max(0, len(text) - UNDECIDED_LENGTH)):
            text = text[: opening.start()]
        last_word = re.search(r"\w*$", text[-UNDECIDED_LENGTH:].rstrip())
        if (
            last_word
            and last_word[0]
            and any(name.startswith(last_word[0]) for name in self._names)
        ):
            text = text.rstrip().removesuffix(last_word[0])
        return text.rstrip()


def parse_call(call: str) -> tuple[str, object]:
    try:
        parsed, _ = json.JSONDecoder().raw_decode(call, call.index("{"))
        name, arguments = parsed["name"], parsed.get("arguments", {})
        return str(name), json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, KeyError, RecursionError):
        raise NestError("That was not a well-formed tool call.") from None
