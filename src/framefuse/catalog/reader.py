"""Answers queries from a catalog, and follows its changes while they run."""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from framefuse.arrays import Integers
from framefuse.catalog.files import File, MissingFileError
from framefuse.catalog.packing import unpack
from framefuse.catalog.schema import files, records, references, segments, tombstones
from framefuse.catalog.store import FILE_COLUMNS, Store, state_of
from framefuse.errors import CatalogError, UsageError
from framefuse.stages import Arrays, Candidate, Evidence, Index, Searcher

_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class _Snapshot:
    generation: int = -1
    edition: str = ""
    searcher: Searcher | None = None
    segments: dict[str, tuple[Arrays, Integers]] = field(default_factory=dict)


class Reader:
    """Follows the enabled references of some collections, or of all. Queries in many threads can share one."""

    def __init__(self, store: Store, collections: Collection[str] = ()) -> None:
        self.store = store
        self._collections = set(collections)
        self._snapshot = _Snapshot()
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1, "framefuse-reader")
        self._refreshing: Future[None] | None = None
        self._refreshed_at = 0.0

    def start_query(self) -> "View":
        """Sees every change that was acknowledged before this call."""
        self._refresh()
        with self.store.database.reading() as connection:
            for name in sorted(self._collections):
                if connection.scalar(sa.select(references.c.number).filter_by(collection=name).limit(1)) is None:
                    raise UsageError(f"no reference is in the collection {name!r}")
        return View(self, self._snapshot.edition)

    def searcher(self, edition: str) -> Searcher:
        """The newest that is loaded. Loading goes on beside the query, which so never waits for it."""
        if (refreshing := self._refreshing) and refreshing.done():
            self._refreshing = None
            refreshing.result()
        elif not refreshing and time.monotonic() > self._refreshed_at + _POLL_SECONDS:
            self._refreshing = self._background.submit(self._refresh)
        snapshot = self._snapshot
        if snapshot.edition != edition or snapshot.searcher is None:
            raise _rebuilt()
        return snapshot.searcher

    def _refresh(self) -> None:
        with self._lock:
            missing = None
            while True:
                try:
                    self._snapshot = self._load()
                    break
                except MissingFileError as error:
                    if error.name == missing:  # The records still name it, so no compaction took it.
                        raise
                    missing = error.name
            self._refreshed_at = time.monotonic()

    def _load(self) -> _Snapshot:
        old = self._snapshot
        with self.store.database.reading() as connection:
            state = state_of(connection)
            if state.generation == old.generation:
                return old
            listed = sa.select(*FILE_COLUMNS).join_from(segments, files, segments.c.file == files.c.name)
            listed = listed.where(segments.c.edition == state.edition).order_by(files.c.name)
            live = [File(*row) for row in connection.execute(listed)]
            new = segments.c.file.in_([file.name for file in live if file.name not in old.segments])
            members = {row.file: row.members for row in connection.execute(segments.select().where(new))}
            hidden = connection.scalars(self._hidden()).all()
        loaded = {
            file.name: old.segments.get(file.name)
            or (unpack(self.store.files.map(file)), np.frombuffer(members[file.name], "<i8"))
            for file in live
        }
        if not loaded and (old.segments or old.searcher is None):
            logging.getLogger("framefuse").warning("the catalog has no reference, so nothing can match")
        self.store.files.release_all_but(loaded)
        index: Index = self.store.edition(state.edition).preset.create("index")
        parts = [(arrays, np.where(np.isin(numbers, hidden), -1, numbers)) for arrays, numbers in loaded.values()]
        return _Snapshot(state.generation, state.edition, index.open(parts), loaded)

    def _hidden(self) -> sa.CompoundSelect[int]:
        is_hidden = references.c.enabled == sa.false()
        if self._collections:
            is_hidden |= references.c.collection.not_in(self._collections)
        return sa.union_all(sa.select(tombstones.c.number), sa.select(references.c.number).where(is_hidden))


class View:
    """The catalog as one query sees it: its `Searcher` and its `References`."""

    def __init__(self, reader: Reader, edition: str) -> None:
        self._reader, self._store = reader, reader.store
        self.edition = edition

    def search(self, evidence: Evidence) -> Sequence[Candidate]:
        return self._reader.searcher(self.edition).search(evidence)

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
        query = query.where(records.c.number == reference, records.c.edition == self.edition)
        with self._store.database.reading() as connection:
            row = connection.execute(query).first()
            if row is None and state_of(connection).edition != self.edition:
                raise _rebuilt()
        return File(*row) if row else None


def _rebuilt() -> CatalogError:
    return CatalogError("the catalog was rebuilt while this query ran; run it again")
