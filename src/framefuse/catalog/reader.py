"""Answers queries from a catalog, and follows its changes while they run."""

import logging
import threading
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from framefuse.arrays import Arrays, Integers
from framefuse.catalog.files import File, MissingFileError, checksum_of
from framefuse.catalog.schema import files, references, segments, tombstones
from framefuse.catalog.store import FILE_COLUMNS, Store, rebuilt, state_of
from framefuse.clues import Candidates, Moment, Shortlist
from framefuse.indexes import FRAMES, LENSES, Indexes, questions
from framefuse.packing import unpack
from framefuse.stages import Searcher

_POLL_SECONDS = 0.5


class Shard(NamedTuple):
    """One of `count` parts of a catalog. No stored data depends on the count."""

    number: int = 0
    of: int = 1

    def owns(self, segment: str, *, is_settled: bool) -> bool:
        """The small segments, which every add rewrites, stay together. The rest move little when `of` changes."""
        if not is_settled:
            return self.number == 0
        return self.number == max(range(self.of), key=lambda number: checksum_of(f"{number} {segment}".encode()))


@dataclass(frozen=True)
class _Held:
    members: Integers
    summary: Arrays
    loaded: dict[str, Any] | None
    """None if another shard owns it."""


@dataclass(frozen=True)
class Snapshot:
    generation: int = -1
    edition: str = ""
    layout: str = ""
    """Shards whose layouts are equal cover the catalog exactly once between them, whatever their generations."""
    index_bytes: int = 0
    indexes: Indexes | None = None
    searchers: dict[str, Searcher[Any]] = field(default_factory=dict)
    segments: dict[str, _Held] = field(default_factory=dict)
    owned: Sequence[tuple[dict[str, Any], Integers]] = ()

    def without(self, reference: int) -> Snapshot:
        """For a reference that is compared with all others. With 0, which is no reference's number, it is this one."""
        if not reference:
            return self
        assert self.indexes
        owned = [(loaded, np.where(numbers == reference, -1, numbers)) for loaded, numbers in self.owned]
        return replace(self, searchers=self.indexes.open(owned, [each.summary for each in self.segments.values()]))

    def shortlists(self, kind: str, asked: Sequence[Any]) -> list[Shortlist]:
        return [self.searchers[kind].search(each) for each in asked]

    def search(self, moment: Moment) -> Candidates:
        """Where this one shard is all."""
        assert self.indexes
        return self.indexes.conclude({kind: [self.shortlists(kind, each)] for kind, each in questions(moment).items()})


class Reader:
    """Follows the enabled references of some collections, or of all. Queries in many threads can share one."""

    def __init__(
        self,
        store: Store,
        collections: Collection[str] = (),
        shard: Shard | None = None,
        kinds: Iterable[str] = (FRAMES, LENSES),
    ) -> None:
        self._store, self._collections, self._shard, self._kinds = store, set(collections), shard or Shard(), kinds
        self.snapshot = Snapshot()
        self.refreshed_at = 0.0
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1, "framefuse-reader")
        self._refreshing: Future[Snapshot] | None = None

    def latest(self, edition: str, generation: int = 0) -> Snapshot:
        """The newest that is loaded, and no older than `generation`.

        Later changes are loaded beside the query, which so never waits for them.
        """
        if self.snapshot.generation < generation:
            self.refresh()
        elif (refreshing := self._refreshing) and refreshing.done():
            self._refreshing = None
            refreshing.result()
        elif not refreshing and time.monotonic() > self.refreshed_at + _POLL_SECONDS:
            self._refreshing = self._background.submit(self.refresh)
        if (snapshot := self.snapshot).edition != edition:
            raise rebuilt()
        return snapshot

    def refresh(self) -> Snapshot:
        """Sees every change that was acknowledged before this call."""
        with self._lock:
            missing = None
            while True:
                try:
                    self.snapshot, self.refreshed_at = self._load(), time.monotonic()
                    return self.snapshot
                except MissingFileError as error:
                    if error.name == missing:  # The records still name it, so no compaction took it.
                        raise
                    missing = error.name

    def _load(self) -> Snapshot:
        old, store = self.snapshot, self._store
        with store.database.reading() as connection:
            state = state_of(connection)
            if state.generation == old.generation:
                return old
            listed = sa.select(*FILE_COLUMNS, segments.c.summary.is_not(None))
            listed = listed.join_from(segments, files, segments.c.file == files.c.name)
            rows = connection.execute(listed.where(segments.c.edition == state.edition).order_by(files.c.name))
            settled = {File(*row[:3]): bool(row[3]) for row in rows}
            is_new = segments.c.file.in_([file.name for file in settled if file.name not in old.segments])
            new = {row.file: row for row in connection.execute(segments.select().where(is_new))}
            hidden = connection.scalars(self._hidden()).all()
        indexes = Indexes(store.edition(state.edition).preset, self._kinds)
        held = {file.name: old.segments.get(file.name) or self._hold(file, new[file.name], indexes) for file in settled}
        if not held and (old.segments or old.indexes is None) and self._shard.of == 1:
            logging.getLogger("framefuse").warning("the catalog has no reference, so nothing can match")
        store.files.release_all_but(held)
        owned = [
            (each.loaded, np.where(np.isin(each.members, hidden), -1, each.members))
            for each in held.values()
            if each.loaded is not None
        ]
        return Snapshot(
            state.generation,
            state.edition,
            checksum_of(" ".join(file.name for file, is_settled in settled.items() if is_settled).encode()),
            sum(file.size for file in settled if held[file.name].loaded is not None),
            indexes,
            indexes.open(owned, [each.summary for each in held.values()]),
            held,
            owned,
        )

    def _hold(self, file: File, row: sa.Row[Any], indexes: Indexes) -> _Held:
        members, is_settled = np.frombuffer(row.members, "<i8"), row.summary is not None
        is_own = self._shard.owns(file.name, is_settled=is_settled)
        if is_settled and not is_own:
            return _Held(members, unpack(row.summary), None)
        key = (file.name, is_own, *indexes.by_kind)
        if (held := self._store.loaded.get(key)) is None:
            arrays = unpack(self._store.files.map(file))
            held = _Held(members, indexes.summarise(arrays), indexes.load(arrays) if is_own else None)
            self._store.loaded[key] = held
        return held

    def _hidden(self) -> sa.CompoundSelect[int]:
        is_hidden = references.c.enabled == sa.false()
        if self._collections:
            is_hidden |= references.c.collection.not_in(self._collections)
        return sa.union_all(sa.select(tombstones.c.number), sa.select(references.c.number).where(is_hidden))
