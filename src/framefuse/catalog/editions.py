"""A rebuild's bookkeeping: a second edition fills up beside the one that answers, and then takes over."""

import os
from dataclasses import dataclass

import sqlalchemy as sa

from framefuse.catalog.references import Contents, attach
from framefuse.catalog.schema import editions, records, references, segments, state, tombstones
from framefuse.catalog.store import Edition, Store, retire, state_of


@dataclass(frozen=True)
class Pending:
    """A reference that an edition lacks."""

    number: int
    id: str
    source: str | None
    digest: str


class _NotNeededError(Exception):
    """Rolls a change back."""


def begin(store: Store, edition: Edition) -> None:
    """Keeps what an earlier rebuild to the same edition has done, and drops any other unfinished one."""
    with store.database.changing() as connection:
        _drop_all_but(connection, state_of(connection).edition, edition.name)
        if connection.scalar(sa.select(editions.c.name).filter_by(name=edition.name)) is None:
            edition.insert(connection)
    store.sweep()


def pending(store: Store, edition: str) -> list[Pending]:
    with store.database.reading() as connection:
        rows = connection.execute(_lacking(edition).order_by(references.c.id)).all()
    return [Pending(row.number, row.id, row.source and os.fsdecode(row.source), row.digest) for row in rows]


def fill(store: Store, number: int, contents: Contents) -> None:
    """Does nothing if the reference has been removed meanwhile, or another process came first."""
    try:
        with store.changing_with(("segments", contents.segment), ("pictures", contents.record)) as (connection, names):
            if not connection.execute(_lacking(contents.edition).where(references.c.number == number)).first():
                raise _NotNeededError
            attach(connection, number, contents.edition, *names)
    except _NotNeededError:
        pass


def switch(store: Store, edition: str) -> bool:
    """False, and no change, if the edition lacks a reference."""
    store.edition(edition)
    with store.database.changing() as connection:
        is_there = connection.scalar(sa.select(editions.c.name).filter_by(name=edition))
        if not is_there or connection.execute(_lacking(edition).limit(1)).first():
            return False
        connection.execute(state.update().values(edition=edition))
        _drop_all_but(connection, edition)
    store.sweep()
    return True


def _lacking(edition: str) -> sa.Select[*tuple[object, ...]]:
    has_record = sa.exists().where(records.c.number == references.c.number, records.c.edition == edition)
    return references.select().where(~has_record)


def _drop_all_but(connection: sa.Connection, *kept: str) -> None:
    for table in (records, segments):
        retire(connection, sa.select(table.c.file).where(table.c.edition.not_in(kept)))
    for table in (records, segments, tombstones):
        connection.execute(table.delete().where(table.c.edition.not_in(kept)))
    connection.execute(editions.delete().where(editions.c.name.not_in(kept)))
