"""Plain SQL, for the word index and for queries where the ORM's overhead would show."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, func
from sqlmodel import Session, col, select


def rows(session: Session, statement: str, *parameters: object) -> list[Any]:
    connection = session.connection().connection.driver_connection
    assert isinstance(connection, sqlite3.Connection)
    return connection.execute(statement, parameters).fetchall()


def id_list(ids: Iterable[int]) -> str:
    """One parameter for `IN (SELECT value FROM json_each(?))`, however many ids there are."""
    return json.dumps(list(ids))


def among(column: Any, ids: Iterable[int]) -> ColumnElement[bool]:
    return col(column).in_(select(func.json_each(id_list(ids)).table_valued("value").c.value))
