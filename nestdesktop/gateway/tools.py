"""Tools for the settings and the choice of models."""

from typing import Annotated, Literal

from pydantic import Field

from nestdesktop.base.settings import CONTEXT_TOKENS, UNLOAD_MINUTES, Name, Theme
from nestdesktop.models.catalogue import Kind
from nestdesktop.models.library import Library
from nestdesktop.store.settings import SettingsStore
from nestdesktop.toolkit.tool import Access, Call, Outcome, tool

SETTING_FOR = {Kind.CHAT: "chat_model", Kind.EMBEDDER: "embedder"}


class SettingsTools:
    def __init__(self, settings: SettingsStore, library: Library) -> None:
        self._settings = settings
        self._library = library

    @tool("Read the settings", Access.READ)
    def settings_read(self) -> Outcome:
        """Read the settings: names, models and theme."""
        settings = self._settings.current
        return Outcome(
            f"Chat model: {self._library.name_of(settings.chat_model)}. "
            f"Memory model: {self._library.name_of(settings.embedder)}. Theme: {settings.theme}.",
            settings,
        )

    @tool("Change a setting", Access.CONSENT)
    def settings_change(
        self,
        companion_name: Name | None = None,
        carrier_name: Name | None = None,
        theme: Theme | None = None,
        context_tokens: Annotated[int, CONTEXT_TOKENS] | None = None,
        unload_after_minutes: Annotated[int, UNLOAD_MINUTES] | None = None,
    ) -> Outcome:
        """Change the settings that are given."""
        given = {
            "companion_name": companion_name,
            "carrier_name": carrier_name,
            "theme": theme,
            "context_tokens": context_tokens,
            "unload_after_minutes": unload_after_minutes,
        }
        changes = {name: value for name, value in given.items() if value is not None}
        return Outcome("Saved.", self._settings.change(**changes))

    @tool("Change a model", Access.CONSENT)
    def model_choose(
        self,
        call: Call,
        kind: Literal["chat", "embedder"],
        model: Annotated[str, Field(min_length=1, max_length=4096)],
    ) -> Outcome:
        """Use a catalogue id or a file as the chat model or embedder, fetching it if need be."""
        context_tokens = self._settings.current.context_tokens
        choice = self._library.install(model, Kind(kind), context_tokens, call.report, call.cancel)
        self._settings.change(**{SETTING_FOR[Kind(kind)]: choice})
        return Outcome(f"{self._library.name_of(choice)} is ready.", {"model": choice})
