"""Transactions, alike on SQLite and PostgreSQL, and the format version."""

import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from framefuse.catalog import schema
from framefuse.catalog.places import Place
from framefuse.errors import CatalogError

_WAIT = 60  # Seconds, for another writer.
_CREATION_LOCK = 0x66726D66


class Database:
    def __init__(self, place: Place) -> None:
        self._name = place.name
        self._is_sqlite = place.folder is not None
        if self._is_sqlite:
            # The driver would start transactions late, and none for reads or for changes of the schema.
            self._engine = sa.create_engine(place.database, connect_args={"timeout": _WAIT, "isolation_level": None})
            sa.event.listen(self._engine, "connect", _prepare_sqlite)
        else:
            url = place.database.update_query_dict({"connect_timeout": "10", **place.database.query})
            try:
                self._engine = sa.create_engine(url, pool_pre_ping=True)
            except ImportError as error:
                raise CatalogError("a shared catalog needs the extra: pip install 'framefuse[postgres]'") from error
        self.close = weakref.finalize(self, self._engine.dispose)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Sees one generation throughout."""
        return self._transaction("BEGIN" if self._is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """For bookkeeping that readers need not notice."""
        return self._transaction("BEGIN IMMEDIATE" if self._is_sqlite else "SET LOCAL synchronous_commit = on")

    @contextmanager
    def changing(self) -> Iterator[sa.Connection]:
        """Makes the next generation, alone among all writers."""
        with self.writing() as connection:
            connection.execute(schema.state.update().values(generation=schema.state.c.generation + 1))
            yield connection

    def exists(self) -> bool:
        """Whether there is a catalog. One of an older format is migrated."""
        with self.reading() as connection:
            version = self._version(connection)
        if version is not None and version < schema.FORMAT_VERSION:
            with self.migrating():
                pass
        return version is not None

    @contextmanager
    def migrating(self) -> Iterator[sa.Connection]:
        """Brings the tables to today's format, in the same transaction as what the caller adds."""
        from alembic import command, config  # Slow to import, and seldom needed.

        with self.writing() as connection:
            if not self._is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
            self._version(connection)
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            command.upgrade(settings, "head")
            yield connection

    def _version(self, connection: sa.Connection) -> int | None:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        version: str = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or ""
        if not version.isdecimal():
            raise CatalogError(f"the database {self._name} belongs to another program")
        if int(version) > schema.FORMAT_VERSION:
            raise CatalogError(
                f"the catalog {self._name} has format {version}, and this release reads up to "
                f"{schema.FORMAT_VERSION}: upgrade framefuse"
            )
        return int(version)

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(opening)
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise CatalogError(f"the database of the catalog {self._name} failed: {cause}") from error


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    # The rollback journal stays: with a write-ahead log, a catalog on a read-only mount would not open.
    connection.execute("PRAGMA synchronous = EXTRA")
    connection.execute("PRAGMA secure_delete = ON")
