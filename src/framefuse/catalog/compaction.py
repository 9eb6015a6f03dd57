"""Merges small segments, and erases the postings of removed references.

Any process may compact at any time. Of two that merge the same segment, the second finds it gone
and drops its work.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from framefuse.arrays import Integers
from framefuse.catalog.files import File, MissingFileError
from framefuse.catalog.schema import files, segments, tombstones
from framefuse.catalog.store import FILE_COLUMNS, Store, retire
from framefuse.errors import CatalogError
from framefuse.indexes import Indexes
from framefuse.packing import pack, unpack

LARGEST = 256 << 20
"""Bytes of a merged segment. Merging takes about five times that in memory."""
SETTLED = 4 << 20
"""Bytes from which a merged segment changes seldom, and so can go to any shard."""

_SMALL = 256 << 10  # Cheaper to rewrite with every change than to search apart.
_GROWTH = 3  # A segment is merged once the smaller ones come to a third of it.
_CHEAP_TO_ERASE = 16 << 20
_ERASE_SHARE = 0.1
_ERASE_SECONDS = 3600.0


@dataclass(frozen=True)
class _Segment:
    file: File
    members: Integers
    numbers: Integers
    """As `members`, with -1 for those that were removed."""
    is_due: bool
    """For erasing."""


class _RaceLostError(Exception):
    """Rolls a change back."""


def compact(store: Store, edition: str, *, fully: bool = False) -> None:
    """Does what is due. `fully` erases all that was removed, and merges all that fits together."""
    while chosen := _choose(_survey(store, edition, fully), fully):
        with suppress(_RaceLostError):
            _merge(store, edition, chosen)
        store.sweep()
    store.sweep()


def tidy(store: Store, edition: str | None = None) -> None:
    """Follows a change that is already durable, so its failure is not that change's."""
    try:
        compact(store, edition or store.edition().name)
    except CatalogError as error:
        logging.getLogger("framefuse").warning("compaction failed, and the next change tries again: %s", error)


def _survey(store: Store, edition: str, fully: bool) -> list[_Segment]:
    query = sa.select(*FILE_COLUMNS, segments.c.members).join_from(segments, files, segments.c.file == files.c.name)
    with store.database.reading() as connection:
        rows = connection.execute(query.where(segments.c.edition == edition).order_by(files.c.size)).all()
        removed = connection.execute(tombstones.select().where(tombstones.c.edition == edition)).all()
    overdue = [row.number for row in removed if fully or row.removed_at < time.time() - _ERASE_SECONDS]
    found = []
    for row in rows:
        members = numbers = np.frombuffer(row.members, "<i8")
        is_due = False
        if removed and (is_dead := np.isin(members, [each.number for each in removed])).any():
            numbers = np.where(is_dead, -1, members)
            is_worth_it = row.size < _CHEAP_TO_ERASE or is_dead.mean() > _ERASE_SHARE
            is_due = bool(is_worth_it or np.isin(members, overdue).any())
        found.append(_Segment(File(*row[:3]), members, numbers, is_due))
    return found


def _choose(by_size: Sequence[_Segment], fully: bool) -> Sequence[_Segment]:
    """Sizes then grow geometrically, so there are few segments and a posting is rewritten few times."""
    total = count = 0
    for index, segment in enumerate(by_size):
        size = segment.file.size
        if total + size > LARGEST:
            break
        if fully or size <= max(_SMALL, _GROWTH * total):
            count = index + 1
        total += size
    return by_size[:count] if count > 1 else [segment for segment in by_size if segment.is_due][:1]


def _merge(store: Store, edition: str, chosen: Sequence[_Segment]) -> None:
    members, numbers = np.concatenate([(each.members, each.numbers) for each in chosen], axis=1)
    names = [each.file.name for each in chosen]
    try:
        parts = [(unpack(store.files.map(each.file)), each.numbers) for each in chosen if each.numbers.max() >= 0]
    except MissingFileError as error:
        with store.database.reading() as connection:
            if connection.scalar(sa.select(segments.c.file).where(segments.c.file == error.name)):
                raise
        raise _RaceLostError from None

    def drop_old(connection: sa.Connection) -> None:
        if connection.execute(segments.delete().where(segments.c.file.in_(names))).rowcount != len(names):
            raise _RaceLostError
        retire(connection, names)
        if erased := [{"erased": number} for number in members[numbers < 0].tolist()]:
            is_erased = (tombstones.c.number == sa.bindparam("erased")) & (tombstones.c.edition == edition)
            connection.execute(tombstones.delete().where(is_erased), erased)

    if not parts:
        with store.database.changing() as connection:
            drop_old(connection)
        return
    indexes = Indexes(store.edition(edition).preset)
    merged = indexes.merge(parts)
    data = pack(merged)
    summary = pack(indexes.summarise(merged)) if len(data) >= SETTLED else None
    with store.changing_with(("segments", data)) as (connection, (name,)):
        drop_old(connection)
        kept = numbers[numbers >= 0].astype("<i8")
        row = {"file": name, "edition": edition, "members": kept.tobytes(), "summary": summary}
        connection.execute(segments.insert(), row)
