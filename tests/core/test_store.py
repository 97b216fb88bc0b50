import logging
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlmodel import SQLModel

from nestdesktop.base.errors import NestError
from nestdesktop.base.lock import FolderInUse, OwnedFolder
from nestdesktop.base.logs import logging_to
from nestdesktop.base.paths import Paths
from nestdesktop.store import schema
from nestdesktop.store.database import Database


def test_the_migrations_build_exactly_the_tables(tmp_path):
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_current_head() == schema.REVISION
    with closing(Database(tmp_path / "100% ?#.db")) as database, database.read() as session:
        options = {"include_name": lambda name, *_: not str(name).startswith("passage_words")}
        context = MigrationContext.configure(session.connection(), opts=options)
        assert compare_metadata(context, SQLModel.metadata) == []
        pragmas = ("journal_mode", "synchronous", "foreign_keys")
        values = [session.connection().exec_driver_sql(f"PRAGMA {p}").scalar() for p in pragmas]
    assert values == ["wal", 2, 1]


def test_a_failed_migration_leaves_nothing_behind(tmp_path):
    with closing(sqlite3.connect(tmp_path / "nest.db")) as connection:
        connection.execute("CREATE TABLE vectors (in_the_way)")
        with pytest.raises(Exception, match="already exists"):
            Database(tmp_path / "nest.db")
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("vectors",)]


@pytest.mark.parametrize(
    ("state", "message"), [("newer", "newer NESTdesktop"), ("garbage", "damaged")]
)
def test_a_database_that_cannot_be_opened_is_left_untouched(world, state, message):
    world.sql("UPDATE alembic_version SET version_num = '9999'")
    world.close()
    path = world.paths.database
    if state == "garbage":
        path.write_bytes(b"not a database" + path.read_bytes()[14:])
    before = path.read_bytes()
    with pytest.raises(NestError, match=message):
        world.open()
    assert path.read_bytes() == before


def test_one_owner_at_a_time(world):
    with pytest.raises(FolderInUse, match="already running"):
        OwnedFolder(world.paths)
    world.close()
    OwnedFolder(world.paths).close()


def test_a_folder_that_others_could_read_is_made_private(tmp_path):
    (home := tmp_path / "home").mkdir()
    home.chmod(0o755)
    OwnedFolder(Paths(home, tmp_path)).close()
    assert home.stat().st_mode & 0o777 == 0o700


def test_a_shared_folder_is_refused_rather_than_closed_to_everyone(tmp_path):
    tmp_path.chmod(0o1777)
    with pytest.raises(NestError, match="shared by every user"):
        OwnedFolder(Paths(tmp_path, tmp_path))
    assert tmp_path.stat().st_mode & 0o777 == 0o777


def test_the_log_says_where_but_never_what(tmp_path):
    secret = "my " + "diagnosis"
    with logging_to(tmp_path):
        logging.getLogger("some.library").warning("could not handle %s", secret)
        try:
            try:
                raise KeyError(secret)
            except KeyError as error:
                raise ValueError(secret) from error
        except ValueError:
            logging.getLogger("nestdesktop.test").exception("A step failed")
    log = (tmp_path / "nest.log").read_text()
    assert secret not in log
    assert all(part in log for part in ("A step failed", "KeyError", "ValueError", "some.library"))


def test_a_bad_setting_changes_nothing(world):
    with pytest.raises(NestError, match="1 to 60 characters"):
        world.nest.call("settings_change", theme="dark", carrier_name=" \n")
    assert world.restart().nest.settings().theme == "system"
