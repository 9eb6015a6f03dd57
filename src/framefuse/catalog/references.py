"""The records of references: adding, finding, changing and removing them."""

import json
import os
import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from framefuse.catalog import journal
from framefuse.catalog.journal import Actor
from framefuse.catalog.schema import editions, labels, records, references, segments, tombstones
from framefuse.catalog.store import Store, rebuilt, retire, state_of
from framefuse.errors import CatalogError, ConflictError, UnknownReferenceError
from framefuse.results import Added, Change, Reference


@dataclass(frozen=True)
class Registration:
    """What the caller says of a reference."""

    id: str
    source: str | None
    collection: str
    labels: Mapping[str, str]
    replace: bool
    actor: Actor


@dataclass(frozen=True)
class Contents:
    """What the pipeline made of its video, ready to store."""

    edition: str
    segment: bytes
    record: bytes
    seconds: float
    digest: str
    can_match: bool
    blank: Sequence[tuple[float, float]] = ()


class _AlreadyThereError(Exception):
    """Rolls a change back."""


def add(store: Store, registration: Registration, contents: Contents) -> Added:
    files = ("segments", contents.segment), ("pictures", contents.record)
    try:
        with store.changing_with(*files) as (connection, names):
            state = state_of(connection)
            if state.edition != contents.edition:
                raise rebuilt()
            old = connection.execute(references.select().where(references.c.id == registration.id)).first()
            if old and registration.actor.scope and old.collection not in registration.actor.scope:
                raise conflict(registration.id)
            if old and old.digest == contents.digest:
                raise _AlreadyThereError
            if old and not registration.replace:
                raise conflict(registration.id)
            if old:
                _erase(connection, old.number)
            row = {
                "number": state.generation,
                "id": registration.id,
                "digest": contents.digest,
                "seconds": contents.seconds,
                "can_match": contents.can_match,
                "enabled": old.enabled if old else True,
                "collection": registration.collection,
                "added_at": time.time(),
                "excluded": "[]",  # The old ranges are of another video.
                "uploaders": old.uploaders if old else "[]",
            }
            connection.execute(references.insert(), row)
            _describe(connection, state.generation, registration)
            attach(connection, state.generation, contents.edition, *names)
            _log(connection, registration, "replace" if old else "add", contents.digest)
            change = Change.REPLACED if old else Change.ADDED
            return Added(load(connection, registration.id), change, tuple(contents.blank))
    except _AlreadyThereError:
        return add_again(store, registration)


def add_again(store: Store, registration: Registration) -> Added:
    """For the video that the id already has. Only replacing changes what is said of it."""
    with store.database.changing() if registration.replace else store.database.reading() as connection:
        before = load(connection, registration.id, registration.actor.scope)
        if registration.replace:
            _describe(connection, number_of(connection, registration.id), registration)
        if (after := load(connection, registration.id)) != before and registration.replace:
            _log(connection, registration, "replace", after.digest)
    return Added(after, Change.UNCHANGED if after == before else Change.REPLACED)


def attach(connection: sa.Connection, number: int, edition: str, segment: str, record: str) -> None:
    """Makes two adopted files a reference's description in an edition."""
    if connection.scalar(sa.select(editions.c.name).where(editions.c.name == edition)) is None:
        raise CatalogError("another rebuild of the catalog has begun")
    connection.execute(records.insert(), {"number": number, "edition": edition, "file": record})
    members = number.to_bytes(8, "little")
    connection.execute(segments.insert(), {"file": segment, "edition": edition, "members": members})


def conflict(reference_id: str) -> ConflictError:
    return ConflictError(f"another video has the id {reference_id!r}; choose another id, or ask to replace it")


def remove(store: Store, ids: Sequence[str], actor: Actor) -> None:
    """All of them, or none if one is unknown."""
    with store.database.changing() as connection:
        for number in _logged(connection, ids, actor, "remove"):
            _erase(connection, number)


def set_enabled(store: Store, ids: Sequence[str], actor: Actor, *, enabled: bool) -> None:
    with store.database.changing() as connection:
        for number in _logged(connection, ids, actor, "enable" if enabled else "disable"):
            connection.execute(references.update().where(references.c.number == number).values(enabled=enabled))


def _logged(connection: sa.Connection, ids: Sequence[str], actor: Actor, action: str) -> list[int]:
    numbers = {each: number_of(connection, each, actor.scope) for each in ids}
    for each, number in numbers.items():
        collection = connection.execute(sa.select(references.c.collection).filter_by(number=number)).scalar_one()
        journal.note(connection, actor, action, collection, each)
    return list(numbers.values())


def get(store: Store, reference_id: str, scope: Collection[str]) -> Reference:
    with store.database.reading() as connection:
        return load(connection, reference_id, scope)


def page(
    store: Store,
    size: int,
    after: str | None,
    collection: str | None,
    wanted: Mapping[str, str],
    scope: Collection[str],
) -> list[Reference]:
    """In the order of their ids."""
    query = references.select().where(_is_within(scope)).order_by(references.c.id).limit(size)
    if after is not None:
        query = query.where(references.c.id > after)
    if collection is not None:
        query = query.where(references.c.collection == collection)
    for key, value in wanted.items():
        labelled = sa.select(labels.c.number).where(labels.c.key == key, labels.c.value == value)
        query = query.where(references.c.number.in_(labelled))
    with store.database.reading() as connection:
        return _load(connection, query)


def load(connection: sa.Connection, reference_id: str, scope: Collection[str] = ()) -> Reference:
    number = number_of(connection, reference_id, scope)
    return _load(connection, references.select().where(references.c.number == number))[0]


def _is_within(scope: Collection[str]) -> sa.ColumnElement[bool]:
    return references.c.collection.in_(scope) if scope else sa.true()


def number_of(connection: sa.Connection, reference_id: str, scope: Collection[str] = ()) -> int:
    is_it = sa.false() if "\0" in reference_id else references.c.id == reference_id  # PostgreSQL takes no NUL.
    number: int | None = connection.scalar(sa.select(references.c.number).where(is_it, _is_within(scope)))
    if number is None:
        raise UnknownReferenceError(f"no reference has the id {reference_id!r}")
    return number


def _load(connection: sa.Connection, query: sa.Select[*tuple[object, ...]]) -> list[Reference]:
    rows = connection.execute(query).all()
    labels_of: dict[int, dict[str, str]] = defaultdict(dict)
    chosen = labels.select().where(labels.c.number.in_([row.number for row in rows])).order_by(labels.c.key)
    for label in connection.execute(chosen):
        labels_of[label.number][label.key] = label.value
    return [
        Reference(
            id=row.id,
            seconds=round(row.seconds, 3),
            collection=row.collection,
            labels=labels_of[row.number],
            enabled=row.enabled,
            can_match=row.can_match,
            source=None if row.source is None else os.fsdecode(row.source),
            digest=row.digest,
            added_at=datetime.fromtimestamp(row.added_at, UTC),
            excluded=tuple(map(tuple, json.loads(row.excluded))),
            uploaders=tuple(json.loads(row.uploaders)),
        )
        for row in rows
    ]


def _log(connection: sa.Connection, registration: Registration, action: str, digest: str) -> None:
    journal.note(connection, registration.actor, action, registration.collection, registration.id, digest)


def _describe(connection: sa.Connection, number: int, registration: Registration) -> None:
    source = None if registration.source is None else os.fsencode(registration.source)
    said = references.update().values(source=source, collection=registration.collection)
    connection.execute(said.where(references.c.number == number))
    connection.execute(labels.delete().where(labels.c.number == number))
    if rows := [{"number": number, "key": key, "value": value} for key, value in registration.labels.items()]:
        connection.execute(labels.insert(), rows)


def _erase(connection: sa.Connection, number: int) -> None:
    described = connection.execute(records.select().where(records.c.number == number)).all()
    retire(connection, [row.file for row in described])
    rows = [{"number": number, "edition": row.edition, "removed_at": time.time()} for row in described]
    connection.execute(tombstones.insert(), rows)
    for table in (records, labels, references):
        connection.execute(table.delete().where(table.c.number == number))
