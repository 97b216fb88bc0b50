"""Brings a database to the version that this release writes."""

from pathlib import Path

from sqlalchemy import Connection, Engine, inspect

from nestdesktop.base.errors import NestError

# Compared without Alembic, whose import would slow every launch.
REVISION = "0001"
MIGRATIONS = Path(__file__).with_name("migrations")


def bring_up_to_date(engine: Engine) -> None:
    """Migrates in one transaction, so that a failure leaves the file as it was."""
    with engine.begin() as connection:
        found = _revision(connection)
        if found == REVISION:
            return
        if found > REVISION:
            raise NestError(
                "This companion was saved by a newer NESTdesktop and has been left untouched. "
                "Update NESTdesktop to open it."
            )
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, REVISION)


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one())
