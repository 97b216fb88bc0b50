"""Every setting, declared once with its type, default and meaning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nestdesktop.base.errors import NestError
from nestdesktop.base.events import Event

MAX_NAME_LENGTH = 60
NOT_SET_UP = "There is no companion yet. Open NESTdesktop, or run `nestdesktop setup`."


def _tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    return name


Name = Annotated[str, AfterValidator(_tidy_name)]
Theme = Literal["system", "light", "dark"]
CONTEXT_TOKENS = Field(ge=1024, le=131_072)
UNLOAD_MINUTES = Field(ge=0, le=1440)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    companion_name: Name = Field(default="", description="What the companion is called.")
    carrier_name: Name = Field(default="", description="What the companion calls you.")
    chat_model: str = Field(default="", description="A catalogue id or the path of a model.")
    embedder: str = Field(default="", description="The same, for the model that finds memories.")
    theme: Theme = Field(default="system", description="The colours.")
    context_tokens: Annotated[int, CONTEXT_TOKENS] = Field(
        default=4096, description="How much the model keeps in view at once."
    )
    unload_after_minutes: Annotated[int, UNLOAD_MINUTES] = Field(
        default=15,
        description="Idle time after which the model leaves memory; 0 keeps it loaded.",
    )
    setup_complete: bool = Field(default=False, description="Whether set-up has finished.")

    def require_names(self) -> None:
        if not (self.companion_name and self.carrier_name):
            raise NestError(NOT_SET_UP)

    def require_setup(self) -> None:
        if not self.setup_complete:
            raise NestError(NOT_SET_UP)


@dataclass(frozen=True)
class SettingsChanged(Event):
    before: Settings
    after: Settings
