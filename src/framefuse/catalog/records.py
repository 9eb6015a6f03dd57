"""What a verifier asks of a catalog."""

from collections.abc import Collection

import sqlalchemy as sa

from framefuse import names
from framefuse.arrays import Arrays
from framefuse.catalog.files import File, MissingFileError
from framefuse.catalog.schema import files, records, references
from framefuse.catalog.store import FILE_COLUMNS, Store, rebuilt, state_of
from framefuse.errors import AccessError, UsageError
from framefuse.packing import unpack


class Records:
    """The `References` of one edition."""

    def __init__(self, store: Store, edition: str) -> None:
        self._store, self._edition = store, edition

    def id_of(self, reference: int) -> str | None:
        with self._store.database.reading() as connection:
            found: str | None = connection.scalar(sa.select(references.c.id).filter_by(number=reference, enabled=True))
        return found

    def record_of(self, reference: int) -> Arrays | None:
        file = self._file_of(reference)
        try:
            return unpack(self._store.files.read(file)) if file else None
        except MissingFileError:
            if self._file_of(reference):
                raise
            return None

    def _file_of(self, reference: int) -> File | None:
        query = sa.select(*FILE_COLUMNS).join_from(records, files, records.c.file == files.c.name)
        query = query.where(records.c.number == reference, records.c.edition == self._edition)
        with self._store.database.reading() as connection:
            row = connection.execute(query).first()
            if row is None and state_of(connection).edition != self._edition:
                raise rebuilt()
        return File(*row) if row else None


def check_scope(collections: Collection[str], scope: Collection[str]) -> None:
    if scope and (outside := set(collections).difference(scope)):
        raise AccessError(f"the collection {min(outside)!r} is not among yours")


def searchable(connection: sa.Connection, named: Collection[str], scope: Collection[str]) -> frozenset[str]:
    """The collections that a query searches, or none for all. A misspelt name must not pass as "no match"."""
    check_scope(named, scope)
    chosen = frozenset(names.checked("a collection", each) for each in named or scope)
    one_of = sa.select(references.c.number).limit(1)
    empty = [name for name in sorted(chosen) if connection.scalar(one_of.filter_by(collection=name)) is None]
    if empty and (named or len(empty) == len(chosen)):
        raise UsageError(f"no reference is in the collection {empty[0]!r}")
    return chosen
