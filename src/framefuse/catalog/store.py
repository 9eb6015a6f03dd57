"""A catalog's database and files together, and the life of a file in them.

A file is announced in the database, then written, then adopted by the transaction that makes use of
it. So a crash at any point leaves only announced files, which expire and are swept.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import sqlalchemy as sa

from framefuse import trained
from framefuse.catalog import schema
from framefuse.catalog.database import Database
from framefuse.catalog.files import File, Files, FolderFiles, checksum_of, make_folder
from framefuse.catalog.places import DATABASE_NAME, Place
from framefuse.errors import CatalogError, NoCatalogError, UsageError
from framefuse.packing import Data, pack
from framefuse.presets import Preset

WRITING_SECONDS = 3600.0
"""How long a writer has between announcing a file and adopting it."""

FILE_COLUMNS = (schema.files.c.name, schema.files.c.size, schema.files.c.checksum)


@dataclass(frozen=True)
class Edition:
    """The settings and the vocabulary with which references are described."""

    preset: Preset
    vocabulary: bytes
    """All that was trained, packed."""

    @classmethod
    def of(cls, preset: Preset, vocabulary: bytes | None = None) -> Edition:
        return cls(preset.in_full(), pack(trained.gather(preset, vocabulary)))

    @cached_property
    def name(self) -> str:
        return checksum_of(self.preset.to_json().encode() + self.vocabulary)

    def insert(self, connection: sa.Connection) -> None:
        row = {"name": self.name, "preset": self.preset.to_json(), "vocabulary": self.vocabulary}
        connection.execute(schema.editions.insert(), row)


class Store:
    def __init__(self, place: Place, database: Database) -> None:
        self.place, self.database = place, database
        self._editions: dict[str, Edition] = {}
        self.loaded: WeakValueDictionary[object, Any] = WeakValueDictionary()
        """The segments that any reader holds, so that the others need not load them again."""
        with database.reading() as connection:
            state = state_of(connection)
        self.files = open_files(place, state.files, state.identity)

    @classmethod
    def open(cls, place: Place) -> Store:
        if place.folder is None or _has_database(place.folder):
            database = Database(place)
            if database.exists():
                return cls(place, database)
        raise NoCatalogError(f"there is no catalog at {place.name}; adding a reference creates it")

    @classmethod
    def create(cls, place: Place, edition: Edition) -> Store:
        """If another process comes first, this opens the catalog that it made."""
        database = prepare(place)
        with database.migrating() as connection:
            if connection.execute(schema.state.select()).first() is None:
                edition.insert(connection)
                connection.execute(schema.state.insert(), first_state(place, edition.name))
        return cls(place, database)

    def edition(self, name: str | None = None) -> Edition:
        """By default, the one that answers queries."""
        if name in self._editions:
            return self._editions[name]
        with self.database.reading() as connection:
            name = name or state_of(connection).edition
            if name not in self._editions:
                row = connection.execute(schema.editions.select().where(schema.editions.c.name == name)).first()
                if row is None:
                    raise rebuilt()
                edition = Edition(Preset.from_json(row.preset), row.vocabulary)
                if checksum_of(row.preset.encode() + row.vocabulary) != name:
                    raise CatalogError(f"the settings in the database of the catalog {self.place.name} are damaged")
                self._editions[name] = edition
        return self._editions[name]

    @contextmanager
    def changing_with(self, *contents: tuple[str, Data]) -> Iterator[tuple[sa.Connection, list[str]]]:
        """Writes files, each given with its kind, and opens the change that adopts them. Gives their names."""
        files = [File(_new_name(kind), len(data), checksum_of(data)) for kind, data in contents]
        names = [file.name for file in files]
        is_announced = schema.files.c.name.in_(names) & (schema.files.c.expires_at > 0)
        with self.database.writing() as connection:
            rows = [{**file._asdict(), "expires_at": time.time() + WRITING_SECONDS} for file in files]
            connection.execute(schema.files.insert(), rows)
        try:
            for name, (_, data) in zip(names, contents, strict=True):
                self.files.put(name, data)
            with self.database.changing() as connection:
                adopted = connection.execute(schema.files.update().where(is_announced).values(expires_at=None))
                if adopted.rowcount != len(names):
                    raise CatalogError("writing the catalog's files took too long, and they were swept; try again")
                yield connection, names
        except Exception:
            # The commit may have gone through unheard, so the database decides what is obsolete.
            with suppress(CatalogError):
                with self.database.writing() as connection:
                    connection.execute(schema.files.update().where(is_announced).values(expires_at=0))
                self.sweep()
            raise

    def sweep(self) -> None:
        """Deletes the files that are obsolete, or that a writer announced and never adopted."""
        table = schema.files
        has_expired = table.c.expires_at < time.time()
        with self.database.reading() as connection:
            expired = connection.execute(sa.select(table.c.name, table.c.expires_at).where(has_expired)).all()
        names = [row.name for row in expired]
        if any(row.expires_at for row in expired):
            with self.database.writing() as connection:  # Now no late writer can adopt them.
                condemn = table.update().where(has_expired).values(expires_at=0).returning(table.c.name)
                names = list(connection.scalars(condemn))
        for name in names:
            self.files.delete(name)
        if names:
            with self.database.writing() as connection:
                forget = table.delete().where(table.c.name == sa.bindparam("gone"))
                connection.execute(forget, [{"gone": name} for name in names])


def state_of(connection: sa.Connection) -> sa.Row[Any]:
    return connection.execute(schema.state.select()).one()


def rebuilt() -> CatalogError:
    return CatalogError("the catalog was rebuilt meanwhile; try again")


def is_in_use() -> sa.ColumnElement[bool]:
    return schema.files.c.expires_at.is_(None)


def retire(connection: sa.Connection, names: Sequence[str] | sa.Select[Any]) -> None:
    connection.execute(schema.files.update().where(schema.files.c.name.in_(names)).values(expires_at=0))


def prepare(place: Place) -> Database:
    """The database of a catalog that is about to be created."""
    if place.files is None:
        raise UsageError("a new shared catalog needs a place for its files: add ?files=s3://BUCKET/PREFIX to its URL")
    if place.folder:
        try:
            make_folder(place.folder)
        except OSError as error:
            raise CatalogError(f"the folder {place.name} cannot be made: {error.strerror}") from error
    return Database(place)


def first_state(place: Place, edition: str) -> dict[str, Any]:
    # An embedded catalog records no path, so its folder can be moved.
    files = None if place.folder else place.files
    return {"generation": 0, "identity": uuid.uuid4().hex, "edition": edition, "files": files}


def open_files(place: Place, recorded: str | None, identity: str) -> Files:
    """Each catalog has a folder of its own, so two that are given one place never sweep each other's files."""
    where = f"{(recorded or place.files or '').rstrip('/')}/{identity}"
    if where.startswith("s3://"):
        from framefuse.catalog.bucket import BucketFiles

        return BucketFiles(where, identity)
    return FolderFiles(Path(where))


def _new_name(kind: str) -> str:
    name = uuid.uuid4().hex
    return f"{kind}/{name[:2]}/{name[2:]}" if kind == "pictures" else f"{kind}/{name}"


def _has_database(folder: Path) -> bool:
    """`Path.is_file` would take a folder that may not be read for one with no catalog."""
    try:
        (folder / DATABASE_NAME).stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    except OSError as error:
        raise CatalogError(f"the catalog {folder} cannot be opened: {error.strerror}") from error
    return True
