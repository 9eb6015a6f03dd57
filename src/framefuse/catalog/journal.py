"""Who changed what, and when. An entry is written in the transaction of its change."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from framefuse.catalog.schema import journal
from framefuse.catalog.store import Store
from framefuse.results import Entry


class Actor(NamedTuple):
    name: str
    scope: frozenset[str] = frozenset()
    """The collections that they may touch, or none for all."""


def note(connection: sa.Connection, actor: Actor, action: str, collection: str, subject: str, detail: str = "") -> None:
    """Only within a change, where writers take turns."""
    number = (connection.scalar(sa.select(sa.func.max(journal.c.number))) or 0) + 1
    values = {"actor": actor.name, "action": action, "collection": collection, "reference": subject, "detail": detail}
    connection.execute(journal.insert(), {"number": number, "time": time.time(), **values})


def page(store: Store, actor: Actor, size: int, after: int) -> list[Entry]:
    query = journal.select().where(journal.c.number > after).order_by(journal.c.number).limit(size)
    with store.database.reading() as connection:
        rows = connection.execute(query.where(journal.c.collection.in_(actor.scope)) if actor.scope else query)
        return [Entry(**{**row._asdict(), "time": datetime.fromtimestamp(row.time, UTC)}) for row in rows]
