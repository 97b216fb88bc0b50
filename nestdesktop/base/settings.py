"""Every setting, declared once with its type, default and meaning."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nestdesktop.base.events import Event

MAX_NAME_LENGTH = 60


def _tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise ValueError(f"a name needs 1 to {MAX_NAME_LENGTH} characters")
    return name


Name = Annotated[str, AfterValidator(_tidy_name)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    companion_name: Name = Field(default="", description="What the companion is called.")
    carrier_name: Name = Field(default="", description="What the companion calls you.")
    chat_model: str = Field(default="", description="A catalogue id or the path of a model.")
    embedder: str = Field(default="", description="The same, for the model that finds memories.")
    theme: Literal["system", "light", "dark"] = Field(default="system", description="The colours.")
    context_tokens: int = Field(
        default=4096, ge=1024, le=131_072, description="How much the model keeps in view at once."
    )
    unload_after_minutes: int = Field(
        default=15,
        ge=0,
        le=1440,
        description="Idle time after which the model leaves memory; 0 keeps it loaded.",
    )
    setup_complete: bool = Field(default=False, description="Whether set-up has finished.")


@dataclass(frozen=True)
class SettingsChanged(Event):
    before: Settings
    after: Settings
