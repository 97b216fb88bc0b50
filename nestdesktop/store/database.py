"""Opens the SQLite file and hands out transactions."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session

from nestdesktop.base.errors import DISK_FULL, NestError
from nestdesktop.store.schema import bring_up_to_date


def make_engine(path: Path, *, foreign_keys: bool = True) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        hide_parameters=True,
        max_overflow=-1,
        # The driver's own transactions leave DDL out; the "begin" event below starts real ones.
        connect_args={"isolation_level": None, "timeout": 30},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._write_lock = threading.Lock()
        if not path.exists():
            path.touch(mode=0o600)
        with self._plain_errors():
            # With foreign keys on, rebuilding a table would delete the rows that refer to it.
            migrator = make_engine(path, foreign_keys=False)
            try:
                bring_up_to_date(migrator)
            finally:
                migrator.dispose()
            self._reader = make_engine(path)
            self._writer = self._reader.execution_options(writes=True)
            self._outside_transaction("PRAGMA journal_mode = WAL")

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._plain_errors(), Session(self._reader) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on disk when the block ends, or else did not happen."""
        with (
            self._write_lock,
            self._plain_errors(),
            Session(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def rewrite(self) -> bool:
        """Leaves no deleted text in the file or its log. False if a reader got in the way.

        `secure_delete` is not enough: splitting a page leaves stale copies of its rows behind.
        """
        with self._write_lock, self._plain_errors():
            self._outside_transaction("VACUUM")
            [(busy, *_)] = self._outside_transaction("PRAGMA wal_checkpoint(TRUNCATE)")
            return not busy

    def damage(self) -> list[str]:
        with self._plain_errors():
            found = [row[0] for row in self._outside_transaction("PRAGMA integrity_check(5)")]
            orphans = {row[0] for row in self._outside_transaction("PRAGMA foreign_key_check")}
        # Newer SQLite also reports on the word index here; that can be rebuilt, so it is no damage.
        return [str(line) for line in found if line != "ok" and "FTS5" not in str(line)] + [
            f"rows of {table} refer to rows that are gone" for table in orphans
        ]

    def close(self) -> None:
        self._reader.dispose()

    def _outside_transaction(self, statement: str) -> list[tuple[object, ...]]:
        with closing(self._reader.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(statement)
            return list(cursor.fetchall())

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_FULL:
                raise NestError(DISK_FULL) from error
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise NestError(
                    f"The companion's database, {self.path}, is damaged. It has been left as it "
                    "is. Copy the whole folder somewhere safe before trying any repair."
                ) from error
            if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY):
                raise NestError(
                    f"The companion's database, {self.path}, could not be read or written. "
                    "Check that its disk is connected and has room, then try again."
                ) from error
            raise
