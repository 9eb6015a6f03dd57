"""The stages that a catalog needs for reading video, and those stages in this process."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

from framefuse.catalog.reader import Reader, Shard
from framefuse.catalog.records import Records
from framefuse.catalog.references import Contents
from framefuse.catalog.store import Edition, Store
from framefuse.clues import Candidates, Moment
from framefuse.extracting import Extraction, LocalQuery
from framefuse.indexes import FRAMES, LENSES
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.packing import pack, unpack
from framefuse.pipeline import Judge, LocalJudge, Query, Search
from framefuse.video.reader import Progress, open_video

_KEPT_READERS = 8


class Question(NamedTuple):
    """What a query runs against."""

    edition: Edition
    generation: int
    collections: frozenset[str] = frozenset()
    is_live: bool = False


class Stages(Protocol):
    def digest_of(self, source: Source, progress: Progress | None) -> str:
        """Decodes nothing."""

    def describe(self, source: Source, edition: Edition, progress: Progress | None) -> Contents: ...

    def searcher(self, question: Question) -> Search: ...

    def open(
        self, source: Source, question: Question, progress: Progress | None
    ) -> AbstractContextManager[tuple[Query, Judge]]: ...


class LocalStages:
    """Threads may share one. `kinds` are the indexes that it loads."""

    def __init__(self, store: Store, limits: Limits, kinds: Iterable[str] = (FRAMES, LENSES)) -> None:
        self._store, self._limits, self._lock = store, limits, threading.Lock()
        self._readers = lru_cache(_KEPT_READERS)(partial(Reader, store, kinds=kinds))
        self._extractions: dict[str, Extraction] = {}

    def digest_of(self, source: Source, progress: Progress | None) -> str:
        with open_video(source, self._limits, progress) as video:
            video.skim()
        return video.digest

    def describe(self, source: Source, edition: Edition, progress: Progress | None) -> Contents:
        extraction = self.extraction(edition)
        with open_video(source, self._limits, progress) as video:
            digested = extraction.digest(video)
        segment, record = pack(digested.segment), pack(digested.record)
        return Contents(edition.name, segment, record, video.seconds, video.digest, digested.can_match)

    def searcher(self, question: Question) -> Search:
        return _LocalSearch(self.reader(question.collections, Shard()), question)

    @contextmanager
    def open(self, source: Source, question: Question, progress: Progress | None) -> Iterator[tuple[LocalQuery, Judge]]:
        edition = question.edition
        with self.examine(source, edition, progress, is_live=question.is_live) as query:
            yield query, LocalJudge(edition.preset, query.footage, Records(self._store, edition.name))

    @contextmanager
    def examine(
        self, source: Source, edition: Edition, progress: Progress | None, *, is_live: bool
    ) -> Iterator[LocalQuery]:
        extraction = self.extraction(edition)
        with open_video(source, self._limits, progress, rough=True, is_live=is_live) as video:
            yield LocalQuery(extraction, video)

    def reader(self, collections: frozenset[str], shard: Shard) -> Reader:
        with self._lock:
            return self._readers(collections, shard)

    def extraction(self, edition: Edition) -> Extraction:
        if edition.name not in self._extractions:
            self._extractions[edition.name] = Extraction(edition.preset, unpack(edition.vocabulary))
        return self._extractions[edition.name]


class _LocalSearch:
    unreachable = ()

    def __init__(self, reader: Reader, question: Question) -> None:
        self._reader, self._edition = reader, question.edition.name
        self.generation = reader.latest(self._edition, question.generation).generation

    def candidates(self, moments: Sequence[Moment]) -> list[Candidates]:
        snapshot = self._reader.latest(self._edition)
        self.generation = snapshot.generation
        return [snapshot.search(moment) for moment in moments]
