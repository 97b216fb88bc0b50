"""Reads and writes the app's notes to itself."""

from sqlmodel import Session

from nestdesktop.store.tables import Marker


def marker(session: Session, key: str) -> str | None:
    row = session.get(Marker, key)
    return row.value if row else None


def set_marker(session: Session, key: str, value: str | None) -> None:
    if value is not None:
        session.merge(Marker(key=key, value=value))
    elif row := session.get(Marker, key):
        session.delete(row)
