"""Statistics, checks, and copies of a whole catalog."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from framefuse.catalog import schema
from framefuse.catalog.files import File, Files, MissingFileError, checksum_of
from framefuse.catalog.places import Place
from framefuse.catalog.schema import editions, files, records, references, segments, tombstones
from framefuse.catalog.store import FILE_COLUMNS, Store, first_state, is_in_use, open_files, prepare, state_of
from framefuse.errors import CatalogError


@dataclass(frozen=True)
class Statistics:
    format_version: int
    preset: str
    references: int
    disabled: int
    hours: float
    collections: dict[str, int]
    segments: int
    index_bytes: int
    picture_bytes: int
    awaiting_erasure: int
    """Removed references whose postings a segment still holds."""
    is_rebuilding: bool


def statistics(store: Store) -> Statistics:
    count = sa.select(sa.func.count())
    with store.database.reading() as connection:
        edition = state_of(connection).edition

        def size_of(table: sa.Table) -> int:
            total = sa.select(sa.func.sum(files.c.size)).join_from(table, files, table.c.file == files.c.name)
            return int(connection.scalar(total.where(table.c.edition == edition)) or 0)

        def number(query: sa.Select[int]) -> int:
            return connection.execute(query).scalar_one()

        by_collection = sa.select(references.c.collection, sa.func.count()).group_by(references.c.collection)
        return Statistics(
            format_version=schema.FORMAT_VERSION,
            preset=store.edition(edition).preset.name,
            references=number(count.select_from(references)),
            disabled=number(count.where(references.c.enabled == sa.false())),
            hours=(connection.scalar(sa.select(sa.func.sum(references.c.seconds))) or 0) / 3600,
            collections=dict(sorted((row[0], row[1]) for row in connection.execute(by_collection))),
            segments=number(count.where(segments.c.edition == edition)),
            index_bytes=size_of(segments),
            picture_bytes=size_of(records),
            awaiting_erasure=number(count.select_from(tombstones)),
            is_rebuilding=number(count.select_from(editions)) > 1,
        )


def problems(store: Store) -> Iterator[str]:
    """Reads every file. Yields nothing for a sound catalog."""
    with store.database.reading() as connection:
        if store.place.folder:
            faults = connection.exec_driver_sql("PRAGMA integrity_check").scalars().all()
            found = [f"the database is damaged: {fault}" for fault in faults if fault != "ok"]
        else:
            found = []
        edition = state_of(connection).edition
        in_use = [File(*row) for row in connection.execute(sa.select(*FILE_COLUMNS).where(is_in_use()))]
        ids = {row.number: row.id for row in connection.execute(sa.select(references.c.number, references.c.id))}
        owners = {row.file: row.number for row in connection.execute(records.select().filter_by(edition=edition))}
        members = connection.scalars(sa.select(segments.c.members).filter_by(edition=edition))
        indexed = Counter(np.frombuffer(b"".join(members), "<i8").tolist())
    yield from found
    store.edition(edition)
    recorded = set(owners.values())
    for number, reference_id in ids.items():
        if indexed[number] != 1 or number not in recorded:
            yield f"the database's records of the reference {reference_id!r} are incomplete"
    for file in in_use:
        try:
            store.files.read(file)
        except CatalogError as error:
            if _is_in_use(store, file):
                yield f"{error} (reference {ids[owners[file.name]]!r})" if file.name in owners else str(error)


def delete_strays(store: Store) -> None:
    """Deletes files that no record names. Only a writer that stalls for an hour and then dies leaves one."""
    present = set(store.files.names())  # Listed first: a file is announced before it is written.
    with store.database.reading() as connection:
        present.difference_update(connection.scalars(sa.select(files.c.name)))
    for name in present:
        store.files.delete(name)


def copy(store: Store, place: Place) -> None:
    """Copies one generation, while others may write. The copy appears in one step, once it is whole."""
    database = prepare(place)
    if database.exists():
        raise CatalogError(f"there is a catalog at {place.name} already")
    with store.database.reading() as connection:
        # The same for a second attempt, which so writes over what the first one left.
        identity = checksum_of(f"{state_of(connection).identity} {place.database!r}".encode(errors="replace"))
    target = open_files(place, None, identity)
    copied: set[File] = set()
    while True:
        with store.database.reading() as connection:
            queries = {table: table.select() for table in schema.metadata.sorted_tables if table is not schema.notes}
            queries[files] = queries[files].where(is_in_use())
            tables = {table: connection.execute(query).all() for table, query in queries.items()}
        wanted = {File(row.name, row.size, row.checksum) for row in tables[files]}
        copied.update(file for file in wanted - copied if _copy_file(store, file, target))
        if wanted <= copied:
            break
    (state,) = tables.pop(schema.state)
    with database.migrating() as connection:
        if connection.execute(schema.state.select()).first():
            raise CatalogError(f"there is a catalog at {place.name} already")
        first = {**first_state(place, state.edition), "identity": identity, "generation": state.generation}
        connection.execute(schema.state.insert(), first)
        for table, rows in tables.items():
            if rows:
                connection.execute(table.insert(), [row._asdict() for row in rows])
    delete_strays(Store(place, database))


def _copy_file(store: Store, file: File, target: Files) -> bool:
    """False if the file has become obsolete."""
    try:
        target.put(file.name, store.files.read(file))
    except MissingFileError:
        if _is_in_use(store, file):
            raise
        return False
    return True


def _is_in_use(store: Store, file: File) -> bool:
    with store.database.reading() as connection:
        return connection.scalar(sa.select(files.c.name).where(files.c.name == file.name, is_in_use())) is not None
