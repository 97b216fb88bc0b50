"""Reads the theme before the first paint, which should not wait for SQLAlchemy to import."""

import json
import sqlite3
from contextlib import closing

from nestdesktop.base.lock import OwnedFolder


def stored_theme(folder: OwnedFolder) -> str:
    address = f"{folder.paths.database.as_uri()}?mode=rw"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            row = connection.execute("SELECT value FROM settings WHERE key = 'theme'").fetchone()
    except sqlite3.Error:
        row = None  # No database yet, or a fault that opening it properly will report.
    return str(json.loads(row[0])) if row else "system"
