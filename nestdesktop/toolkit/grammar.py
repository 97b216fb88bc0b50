"""A one-line signature for a tool, and a grammar under which every call to it is well formed.

Left to itself a small model makes up ids and names. So, given the request, the grammar lets a text
argument be only a run of the request's own words, and a whole number only one that it mentions.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nestdesktop.toolkit.tool import Tool

Schema = Mapping[str, Any]

OPEN, CLOSE = "<tool_call>", "</tool_call>"
LONGEST_TEXT = 300
MOST_ITEMS = 8
LISTED_INTEGERS = 101
LONGEST_QUOTABLE = 800
NUMBER_WORDS = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen twenty"""
_WORD = re.compile(r"\w{1,40}(?:['’-]\w{1,40}){0,3}")

# For a turn in which the model has to answer: nothing that a call could start with.
WORDS_ONLY = r"root ::= [^<{\[` \n] [^<{]*"


@dataclass(frozen=True)
class Form:
    """One way of calling a tool: some arguments are settled, and the model fills in the rest."""

    tool: Tool
    fixed: Mapping[str, Any]
    asked: Sequence[str]
    optional: Sequence[str] = ()

    def signature(self) -> str:
        parts = [f"{name}={json.dumps(value)}" for name, value in self.fixed.items()]
        parts += [name + _hint(self._schema(name)) for name in self.asked]
        parts += [f"{name}?{_hint(self._schema(name))}" for name in self.optional]
        return f"{self.tool.name}({', '.join(parts)})"

    def rule(self, request: str) -> str:
        always = [_literal(f'"{name}": {json.dumps(value)}') for name, value in self.fixed.items()]
        always += [self._member(name, request) or self._member(name, "") for name in self.asked]
        maybe = list(filter(None, (self._member(name, request) for name in self.optional)))

        def then_any_of(members: Sequence[str]) -> str:
            return "".join(f' (", " {member})?' for member in members)

        if always:
            arguments = ' ", " '.join(always) + then_any_of(maybe)
        else:
            starts = [member + then_any_of(maybe[at + 1 :]) for at, member in enumerate(maybe)]
            arguments = f"({' | '.join(starts)})?" if starts else ""
        opening = _literal(f'{{"name": "{self.tool.name}", "arguments": {{')
        return f'{opening} {arguments} "}}}}"'

    def _member(self, name: str, request: str) -> str:
        """Empty if the request holds no value for it."""
        schema = self._schema(name)
        value = _value(schema)
        if _WORD.search(request) and "enum" not in schema:
            if schema["type"] == "string":
                value = "quotation"
            elif schema["type"] == "integer":
                allowed = range(int(schema["minimum"]), int(schema["maximum"]) + 1)
                if not (mentioned := [n for n in _numbers_in(request) if n in allowed]):
                    return ""
                value = _one_of(mentioned)
        return _literal(f'"{name}": ') + " " + value

    def _schema(self, name: str) -> Schema:
        schema = self.tool.schema["properties"][name]
        # A parameter that may be null is simply left out by the model.
        choices: list[Schema] = schema.get("anyOf", [schema])
        return next(each for each in choices if each.get("type") != "null")


def call_grammar(forms: Sequence[Form], request: str = "") -> str:
    request = " ".join(request[-LONGEST_QUOTABLE:].split())
    calls = " | ".join(f"({form.rule(request)})" for form in forms)
    return "\n".join(
        [
            f"root ::= {_literal(OPEN)} ({calls}) {_literal(CLOSE)}",
            r'char ::= [^"\\\x00-\x1f] | "\\" ["\\n]',
            *_quotation_rules(request),
        ]
    )


def _quotation_rules(request: str) -> Iterator[str]:
    """A quotation starts at any word, and after each word may go on to the next."""
    words = list(_WORD.finditer(request))
    for number, word in enumerate(words):
        rule = f"word{number} ::= {_in_json(word[0])}"
        if number + 1 < len(words):
            between = request[word.end() : words[number + 1].start()]
            rule += f" ({_in_json(between)} word{number + 1})?"
        yield rule
    if words:
        starts = " | ".join(f"word{number}" for number in range(len(words)))
        yield rf'quotation ::= "\"" ({starts}) "\""'


def _numbers_in(request: str) -> list[int]:
    spelled = {word: number for number, word in enumerate(NUMBER_WORDS.split(), 1)}
    words = re.findall(r"\d{1,9}|[a-z]+", request.lower())
    return sorted(
        {int(w) if w.isdecimal() else spelled[w] for w in words if w.isdecimal() or w in spelled}
    )


def _in_json(text: str) -> str:
    return _literal(json.dumps(text, ensure_ascii=False)[1:-1])


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _hint(schema: Schema) -> str:
    if "enum" in schema:
        return ": " + "|".join(map(str, schema["enum"]))
    return {
        "integer": ": number",
        "number": ": number",
        "boolean": ": true|false",
        "array": "[]",
    }.get(schema["type"], "")


def _value(schema: Schema) -> str:
    if "enum" in schema:
        return _one_of(schema["enum"])
    match schema["type"]:
        case "boolean":
            return _one_of([True, False])
        case "string":
            longest = min(LONGEST_TEXT, schema.get("maxLength", LONGEST_TEXT))
            return rf'"\"" char{{{schema.get("minLength", 0)},{longest}}} "\""'
        case "integer" | "number":
            return _number(schema)
        case "array":
            item = _value(schema["items"])
            more = min(MOST_ITEMS, schema.get("maxItems", MOST_ITEMS)) - 1
            return f'"[" {item} (", " {item}){{0,{more}}} "]"'
    raise TypeError(f"the model cannot be asked for a value of type {schema['type']}")


def _number(schema: Schema) -> str:
    """Left unbounded, a small model can go on writing zeros for ever."""
    if "minimum" not in schema or "maximum" not in schema:
        raise TypeError("a number that the model is asked for needs both bounds")
    low, high = int(schema["minimum"]), int(schema["maximum"])
    if high - low < LISTED_INTEGERS:
        whole = _one_of(range(low, high + 1))
    else:
        digits = len(str(max(abs(low), abs(high))))
        sign = '"-"? ' if low < 0 else ""
        whole = f"({sign}[1-9] [0-9]{{0,{digits - 1}}}" + (' | "0")' if low <= 0 else ")")
    return whole if schema["type"] == "integer" else f'{whole} ("." [0-9]{{1,2}})?'


def _one_of(values: Sequence[object]) -> str:
    return (
        "(" + " | ".join(_literal(json.dumps(value, ensure_ascii=False)) for value in values) + ")"
    )
