"""A tool is a typed method, declared once. Its schema and validation are derived from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic_core import to_jsonable_python

from nestdesktop.base.errors import NestError
from nestdesktop.base.validation import describe_invalid
from nestdesktop.base.work import Cancel, Report

RowId = Annotated[int, Field(ge=1, le=999_999_999)]
Limit = Annotated[int, Field(ge=1, le=100)]
Words = Annotated[str, Field(min_length=1, max_length=200, pattern=r"\S")]


class Caller(StrEnum):
    CARRIER = "carrier"
    MODEL = "model"
    DAEMON = "daemon"
    CLIENT = "client"


@dataclass(frozen=True)
class Call:
    caller: Caller
    message_id: int | None = None  # The message being answered, if the model is calling.
    report: Report = lambda _progress: None
    cancel: Cancel = field(default_factory=Cancel)


class Access(Enum):
    READ = auto()
    WRITE = auto()
    CONSENT = auto()  # From anyone but the carrier, the call becomes a proposal.
    CARRIER = auto()  # Nobody else may even ask.


@dataclass(frozen=True)
class Outcome:
    text: str
    data: Any = None
    quotes: tuple[int, ...] = ()  # Feelings whose words are in the text, which forgetting follows.
    proposed: bool = False  # It was not run, and waits for consent.

    def as_json(self) -> dict[str, Any]:
        return {"text": self.text, "data": to_jsonable_python(self.data)}


@dataclass(frozen=True)
class Declaration:
    title: str
    access: Access | Mapping[str, Access]


Method = TypeVar("Method", bound=Callable[..., Outcome])


def tool(title: str, access: Access | Mapping[str, Access]) -> Callable[[Method], Method]:
    """Marks a method as a tool, named after it and described by its docstring.

    `title` says what it does in plain words, for the window. `access` may depend on the `action`
    argument. A parameter named `call` is filled in by the gateway.
    """

    def declare(method: Method) -> Method:
        vars(method)["declaration"] = Declaration(title, access)
        return method

    return declare


class Tool:
    def __init__(self, method: Callable[..., Outcome], declaration: Declaration) -> None:
        self.name = method.__name__
        self.title = declaration.title
        self.description = inspect.getdoc(method) or ""
        self._access = declaration.access
        self._method = method
        self._parameters = inspect.signature(method).parameters

    @cached_property
    def schema(self) -> dict[str, Any]:
        return self._arguments.model_json_schema()

    @cached_property
    def _arguments(self) -> type[BaseModel]:
        """Built on first use: a hundred of these would slow every launch."""
        hints = get_type_hints(self._method, include_extras=True)
        fields: dict[str, Any] = {
            name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
            for name, parameter in self._parameters.items()
            if name != "call"
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)

    def validate(self, arguments: object) -> BaseModel:
        if not isinstance(arguments, Mapping):
            raise NestError(f"The arguments of {self.name} must be a JSON object.")
        try:
            return self._arguments.model_validate(arguments)
        except ValidationError as error:
            raise NestError(f"{self.name} was not run. {describe_invalid(error)}") from None

    def access(self, arguments: BaseModel) -> Access:
        access = self._access
        return access if isinstance(access, Access) else access[dict(arguments)["action"]]

    def run(self, arguments: BaseModel, call: Call) -> Outcome:
        context = {"call": call} if "call" in self._parameters else {}
        return self._method(**dict(arguments), **context)
