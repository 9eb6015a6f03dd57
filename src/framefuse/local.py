"""The stages that a catalog needs for reading video, and those stages in this process."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

from framefuse.catalog.reader import Reader, Shard
from framefuse.catalog.records import Records
from framefuse.catalog.references import Contents
from framefuse.catalog.store import Edition, Store
from framefuse.clues import Candidates, Moment
from framefuse.errors import DamagedError, InputError
from framefuse.extracting import Extraction
from framefuse.fingerprints import writing
from framefuse.fingerprints.contents import dialect_of
from framefuse.fingerprints.reading import Fingerprint
from framefuse.fingerprints.records import SIGNATURE
from framefuse.indexes import FRAMES, LENSES
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.packing import pack, unpack
from framefuse.pipeline import Judge, LocalJudge, Query, Search, detect
from framefuse.querying import LocalQuery
from framefuse.results import Outcome, Ruling
from framefuse.video import watchdog
from framefuse.video.reader import Progress, Video, open_video
from framefuse.video.replay import peeked
from framefuse.video.spool import Spool

_KEPT_READERS = 8


class Question(NamedTuple):
    """What a query runs against."""

    edition: Edition
    generation: int
    collections: frozenset[str] = frozenset()
    is_live: bool = False
    left_out: int = 0
    """The number of a reference that is not searched."""


class Wanted(NamedTuple):
    """What a fingerprint is to hold."""

    pictures: bool
    query: bool


class Stages(Protocol):
    def digest_of(self, source: Source, progress: Progress | None) -> str:
        """Decodes nothing."""

    def describe(self, source: Source, edition: Edition, progress: Progress | None, cores: int = 1) -> Contents: ...

    def fingerprint(self, source: Source, edition: Edition, wanted: Wanted, out: Callable[[bytes], object]) -> None: ...

    def searcher(self, question: Question) -> Search: ...

    def open(
        self, source: Source, question: Question, progress: Progress | None
    ) -> AbstractContextManager[tuple[Query, Judge]]: ...


def rulings(
    stages: Stages, source: Source, question: Question, progress: Progress | None = None
) -> Generator[Ruling, None, Outcome]:
    """What is wrong with the catalog is raised at once, not at the first ruling."""
    search = stages.searcher(question)

    def run() -> Generator[Ruling, None, Outcome]:
        with stages.open(source, question, progress) as (query, judge):
            return (yield from detect(query, search, judge))

    return run()


class LocalStages:
    """Threads may share one. `kinds` are the indexes that it loads."""

    def __init__(self, store: Store, limits: Limits, kinds: Iterable[str] = (FRAMES, LENSES)) -> None:
        self._store, self._limits, self._lock = store, limits, threading.Lock()
        self._readers = lru_cache(_KEPT_READERS)(partial(Reader, store, kinds=kinds))
        self._extractions: dict[str, Extraction] = {}

    def digest_of(self, source: Source, progress: Progress | None) -> str:
        with self._opened(source, self._store.edition(), progress) as opened:
            opened.skim()
        return opened.digest

    def describe(self, source: Source, edition: Edition, progress: Progress | None, cores: int = 1) -> Contents:
        with self._opened(source, edition, progress) as opened:
            if isinstance(opened, Fingerprint):
                made = opened.as_reference()
            else:
                made = self.extraction(edition).digest(opened, cores)
        segment, record = pack(made.segment), pack(made.record)
        return Contents(edition.name, segment, record, opened.seconds, opened.digest, made.can_match, made.blank)

    def fingerprint(self, source: Source, edition: Edition, wanted: Wanted, out: Callable[[bytes], object]) -> None:
        with self._opened(source, edition, None) as video:
            if isinstance(video, Fingerprint):
                raise InputError("it is a fingerprint already")
            writing.write(video, self.extraction(edition), _dialect(edition), out, **wanted._asdict())

    def searcher(self, question: Question) -> Search:
        return _LocalSearch(self.reader(question.collections, Shard()), question)

    @contextmanager
    def open(self, source: Source, question: Question, progress: Progress | None) -> Iterator[tuple[Query, Judge]]:
        edition = question.edition
        with self.examine(source, edition, progress, is_live=question.is_live) as query:
            yield query, LocalJudge(edition.preset, query.footage, Records(self._store, edition.name))

    @contextmanager
    def examine(
        self, source: Source, edition: Edition, progress: Progress | None, *, is_live: bool
    ) -> Iterator[LocalQuery | Fingerprint]:
        extraction = self.extraction(edition)
        if is_live:
            with open_video(source, self._limits, progress, rough=True, is_live=True) as video:
                yield LocalQuery(extraction, video)
        else:
            with self._opened(source, edition, progress, rough=True) as opened:
                yield opened if isinstance(opened, Fingerprint) else LocalQuery(extraction, opened)

    @contextmanager
    def _opened(
        self, source: Source, edition: Edition, progress: Progress | None, *, rough: bool = False
    ) -> Iterator[Video | Fingerprint]:
        """The content decides which it is."""
        limits = self._limits
        with ExitStack() as stack:
            with watchdog.watching(limits.max_stall + 1):
                start, whole = stack.enter_context(peeked(source, limits, len(SIGNATURE)))
            if start == SIGNATURE:
                stack.enter_context(watchdog.watching(limits.max_stall + 1))
                spool = Spool(whole, limits)  # For its limit on bytes, and its errors.
                spool.forget()
                try:
                    yield Fingerprint(spool.read, self.extraction(edition), _dialect(edition), limits)
                except DamagedError as error:
                    raise spool.failure or error from None
            else:
                yield stack.enter_context(open_video(whole, limits, progress, rough=rough))

    def reader(self, collections: frozenset[str], shard: Shard) -> Reader:
        with self._lock:
            return self._readers(collections, shard)

    def extraction(self, edition: Edition) -> Extraction:
        if edition.name not in self._extractions:
            self._extractions[edition.name] = Extraction(edition.preset, unpack(edition.vocabulary))
        return self._extractions[edition.name]


def _dialect(edition: Edition) -> str:
    return dialect_of(edition.preset, unpack(edition.vocabulary))


class _LocalSearch:
    unreachable = ()

    def __init__(self, reader: Reader, question: Question) -> None:
        self._reader, self._edition, self._left_out = reader, question.edition.name, question.left_out
        self.generation = reader.latest(self._edition, question.generation).generation

    def candidates(self, moments: Sequence[Moment]) -> list[Candidates]:
        snapshot = self._reader.latest(self._edition).without(self._left_out)
        self.generation = snapshot.generation
        return [snapshot.search(moment) for moment in moments]
