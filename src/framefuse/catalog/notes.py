"""Values that expire, by which the processes of one catalog take turns and remember answers."""

import time
from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from framefuse.catalog.database import Database
from framefuse.catalog.schema import notes


def claim(database: Database, key: str, value: bytes, seconds: float) -> bool:
    """Sets or renews a note, unless another value holds the key and has not expired."""
    now = time.time()
    with database.writing() as connection:
        dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
        row = {"value": value, "expires_at": now + seconds}
        is_free = (notes.c.value == value) | (notes.c.expires_at < now)
        upsert = dialect.insert(notes).values(key=key, **row)
        upsert = upsert.on_conflict_do_update(index_elements=[notes.c.key], set_=row, where=is_free)
        return connection.execute(upsert.returning(notes.c.key)).first() is not None


def read(database: Database, keys: Collection[str]) -> dict[str, bytes]:
    with database.reading() as connection:
        rows = connection.execute(sa.select(notes).where(notes.c.key.in_(keys), notes.c.expires_at >= time.time()))
        return {row.key: row.value for row in rows}


def sweep(database: Database) -> None:
    with database.writing() as connection:
        connection.execute(notes.delete().where(notes.c.expires_at < time.time()))
