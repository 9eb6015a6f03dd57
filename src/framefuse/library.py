"""The library's front door."""

import logging
import os
import threading
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import suppress
from typing import Self

from framefuse import names, presets
from framefuse.catalog import compaction, editions, maintenance, references
from framefuse.catalog.places import Place
from framefuse.catalog.reader import Reader
from framefuse.catalog.records import Records, check_collections
from framefuse.catalog.references import Contents, Registration
from framefuse.catalog.store import Edition, Store
from framefuse.clues import Candidates, Moment
from framefuse.errors import CatalogError, InputError, NoCatalogError, UnknownReferenceError, UsageError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.packing import pack, unpack
from framefuse.pipeline import Extraction, LocalJudge, Ruling, detect
from framefuse.presets import Preset
from framefuse.results import Added, Copy, Reference, Verdict
from framefuse.video.reader import Progress, open_video

LARGEST_PAGE = 1000
_KEPT_READERS = 4

_log = logging.getLogger("framefuse")


class Detection(Iterator[Copy]):
    """Yields a query's copies while the video is being read.

    If part of the video cannot be read, the copies in the rest come first, and then a `DamagedError`.
    """

    def __init__(self, rulings: Generator[Ruling, None, Verdict]) -> None:
        self._rulings = rulings
        self._ready: deque[Copy] = deque()
        self._verdict: Verdict | None = None

    def __next__(self) -> Copy:
        try:
            while not self._ready:
                self._ready += next(self._rulings).complete
            return self._ready.popleft()
        except StopIteration as end:
            self._verdict = self._verdict or end.value
            raise

    @property
    def verdict(self) -> Verdict:
        """Known once the iteration has ended without an error."""
        if self._verdict is None:
            raise UsageError("there is no verdict before the whole query has been read without an error")
        return self._verdict

    def close(self) -> None:
        """Stops reading."""
        self._rulings.close()


class Catalog:
    """The references at one place. Threads and processes may use a catalog at the same time.

    `place` is a folder, or a PostgreSQL URL. The first `add` creates the catalog.
    """

    def __init__(self, place: str | os.PathLike[str] | None = None, *, limits: Limits | None = None) -> None:
        self._place = Place.parse(names.default_place() if place is None else place)
        self._limits = limits or Limits()
        self._opened: Store | None = None
        self._extractions: dict[str, Extraction] = {}
        self._readers: dict[frozenset[str], Reader] = {}
        self._lock = threading.Lock()

    def create(self, preset: Preset | str | None = None, vocabulary: bytes | None = None) -> None:
        """Makes the catalog if there is none. One that exists must have been made as is asked for here."""
        wanted = presets.resolve(preset or presets.DEFAULT)
        try:
            store = self._store
        except NoCatalogError:
            store = self._opened = Store.create(self._place, Edition.of(wanted, vocabulary))
        if preset or vocabulary is not None:
            edition = store.edition()
            is_named_alike = isinstance(preset, str) and preset == edition.preset.name
            if (preset and not is_named_alike and wanted.in_full() != edition.preset) or (
                vocabulary is not None and Edition.of(edition.preset, vocabulary).vocabulary != edition.vocabulary
            ):
                raise UsageError(
                    f"the catalog was made with other settings (preset {edition.preset.name!r}); "
                    "leave the preset out, or rebuild the catalog"
                )

    def add(
        self,
        source: Source,
        id: str | None = None,
        *,
        collection: str = names.DEFAULT_COLLECTION,
        labels: Mapping[str, str] | None = None,
        replace: bool = False,
        progress: Progress | None = None,
    ) -> Added:
        """Registers a video, by default under its file name. Once this returns, the reference is durable."""
        registration = Registration(
            names.checked("an id", names.default_id(source) if id is None else id),
            names.to_record(source),
            names.checked("a collection", collection),
            names.checked_labels(labels or {}),
            replace,
        )
        self.create()
        if not replace and (known := self._known(registration.id)):
            with open_video(source, self._limits, progress) as video:
                video.skim()
            if video.digest != known.digest:
                raise references.conflict(registration.id)
            return references.add_again(self._store, registration)
        added = references.add(self._store, registration, self._contents(source, self._store.edition(), progress))
        self._tidy()
        return added

    def detect(
        self, source: Source, *, collections: Collection[str] = (), progress: Progress | None = None
    ) -> Detection:
        """Looks for the references of some collections, or of all, in a video."""
        chosen = frozenset([collections] if isinstance(collections, str) else collections)
        reader, store = self._reader(chosen), self._store
        edition = store.edition(reader.refresh().edition)
        check_collections(store, chosen)
        extraction = self._extraction(edition)

        def search(moment: Moment) -> Candidates:
            return reader.latest(edition.name).search(moment)

        def rulings() -> Generator[Ruling, None, Verdict]:
            with open_video(source, self._limits, progress, rough=True) as video:
                judge = LocalJudge(edition.preset, video, Records(store, edition.name))
                return (yield from detect(extraction.moments(video), search, judge, video))

        return Detection(rulings())

    def get(self, id: str) -> Reference:
        return references.get(self._store, names.printable_bytes(id))

    def page(
        self,
        size: int = LARGEST_PAGE,
        *,
        after: str | None = None,
        collection: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> list[Reference]:
        """Up to `size` references in the order of their ids. For the next page, pass the last id as `after`."""
        if not 0 < size <= LARGEST_PAGE:
            raise UsageError(f"a page holds from 1 to {LARGEST_PAGE} references")
        return references.page(self._store, size, after, collection, names.checked_labels(labels or {}))

    def references(
        self, *, after: str | None = None, collection: str | None = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Reference]:
        """Every page in turn."""
        while page := self.page(after=after, collection=collection, labels=labels):
            yield from page
            after = page[-1].id

    def remove(self, *ids: str) -> None:
        """All of them, or none if one is unknown."""
        references.remove(self._store, [names.printable_bytes(each) for each in ids])
        self._tidy()

    def disable(self, *ids: str) -> None:
        """Keeps the references, and reports no copy of them."""
        references.set_enabled(self._store, [names.printable_bytes(each) for each in ids], enabled=False)

    def enable(self, *ids: str) -> None:
        references.set_enabled(self._store, [names.printable_bytes(each) for each in ids], enabled=True)

    def statistics(self) -> maintenance.Statistics:
        return maintenance.statistics(self._store)

    def check(self) -> list[str]:
        """Reads every file against its checksum, and returns what is wrong."""
        return list(maintenance.problems(self._store))

    def compact(self) -> None:
        """Erases now all that was removed, and merges the index as far as it goes."""
        compaction.compact(self._store, self._store.edition().name, fully=True)
        maintenance.delete_strays(self._store)

    def copy_to(self, place: str | os.PathLike[str]) -> None:
        """A backup, or the move between an embedded and a shared catalog."""
        maintenance.copy(self._store, Place.parse(place))

    def begin_rebuild(self, preset: Preset | str = "default", vocabulary: bytes | None = None) -> "Rebuild":
        """Starts to describe all references anew, or resumes that. Queries use the old settings meanwhile."""
        edition = Edition.of(presets.resolve(preset), vocabulary)
        self._extraction(edition)
        editions.begin(self._store, edition)
        return Rebuild(self, edition.name)

    def close(self) -> None:
        """Frees the connections and the mapped index. Any later call opens the catalog again."""
        if self._opened:
            self._opened.database.close()
        self._opened, self._readers = None, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _store(self) -> Store:
        with self._lock:
            self._opened = self._opened or Store.open(self._place)
            return self._opened

    def _known(self, reference_id: str) -> Reference | None:
        with suppress(UnknownReferenceError):
            return references.get(self._store, reference_id)
        return None

    def _reader(self, collections: frozenset[str]) -> Reader:
        store = self._store
        with self._lock:
            reader = self._readers.pop(collections, None) or Reader(store, collections)
            self._readers = dict([*self._readers.items(), (collections, reader)][-_KEPT_READERS:])
        return reader

    def _extraction(self, edition: Edition) -> Extraction:
        if edition.name not in self._extractions:
            self._extractions[edition.name] = Extraction(edition.preset, unpack(edition.vocabulary))
        return self._extractions[edition.name]

    def _contents(self, source: Source, edition: Edition, progress: Progress | None) -> Contents:
        extraction = self._extraction(edition)
        with open_video(source, self._limits, progress) as video:
            digested = extraction.digest(video)
        segment, record = pack(digested.segment), pack(digested.record)
        return Contents(edition.name, segment, record, video.seconds, video.digest, digested.can_match)

    def _tidy(self, edition: str | None = None) -> None:
        """Follows a change that is already durable, so its failure is not that change's."""
        try:
            compaction.compact(self._store, edition or self._store.edition().name)
        except CatalogError as error:
            _log.warning("compaction failed, and the next change tries again: %s", error)


class Rebuild:
    """Call `redo` for all that is `pending`, in any process, and then `switch`."""

    def __init__(self, catalog: Catalog, edition: str) -> None:
        self._catalog = catalog
        self.edition = edition

    def pending(self) -> list[editions.Pending]:
        return editions.pending(self._catalog._store, self.edition)

    def redo(self, reference: editions.Pending, progress: Progress | None = None) -> None:
        catalog = self._catalog
        if reference.source is None:
            raise InputError("it was read from a stream, so its source is not recorded")
        contents = catalog._contents(reference.source, catalog._store.edition(self.edition), progress)
        if contents.digest != reference.digest:
            raise InputError("its source now holds another video")
        editions.fill(catalog._store, reference.number, contents)
        catalog._tidy(self.edition)

    def switch(self) -> bool:
        """Lets the new descriptions answer, in one step. False, and no change, while any is pending."""
        return editions.switch(self._catalog._store, self.edition)
