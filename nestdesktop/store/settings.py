"""Settings, kept in the database and mirrored in memory."""

import threading

from pydantic import ValidationError
from sqlmodel import select

from nestdesktop.base.errors import NestError
from nestdesktop.base.events import EventBus
from nestdesktop.base.settings import Settings, SettingsChanged
from nestdesktop.base.validation import describe_invalid
from nestdesktop.store.database import Database
from nestdesktop.store.tables import Setting


class SettingsStore:
    def __init__(self, database: Database, events: EventBus) -> None:
        self._database = database
        self._events = events
        self._lock = threading.Lock()
        with database.read() as session:
            stored = {row.key: row.value for row in session.exec(select(Setting))}
        self.current = Settings.model_validate(stored)

    def change(self, **changes: object) -> Settings:
        with self._lock:
            before = self.current
            try:
                after = Settings.model_validate(before.model_dump(exclude_unset=True) | changes)
            except ValidationError as error:
                raise NestError(f"Nothing was changed. {describe_invalid(error)}") from None
            with self._database.write() as session:
                for key in changes:
                    session.merge(Setting(key=key, value=getattr(after, key)))
            self.current = after
        self._events.publish(SettingsChanged(before, after))
        return after
