"""The library's front door."""

import copy
import os
import re
import threading
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace as replaced
from typing import BinaryIO, Self

from framefuse import live, names, parts, presets
from framefuse.batch.inputs import Named, named
from framefuse.catalog import compaction, editions, journal, maintenance, references, terms
from framefuse.catalog.journal import Actor
from framefuse.catalog.places import Place
from framefuse.catalog.records import Records, check_scope, searchable
from framefuse.catalog.references import Registration
from framefuse.catalog.store import Edition, Store, state_of
from framefuse.claims import Claims
from framefuse.detection import Detection
from framefuse.duplicates.comparison import compare
from framefuse.errors import FramefuseError, InputError, NoCatalogError, UnknownReferenceError, UsageError
from framefuse.limits import Limits
from framefuse.local import LocalStages, Question, Stages, Wanted, rulings
from framefuse.names import LARGEST_PAGE, Source
from framefuse.presets import Preset
from framefuse.rebuilding import Rebuild
from framefuse.results import Added, Copy, Duplicates, Entry, LiveEvent, Outcome, Reference, Rule, Ruling
from framefuse.video.picture import resize, size_for
from framefuse.video.reader import Progress
from framefuse.video.replay import replayable
from framefuse.video.stills import AREA, jpeg, stills


class Catalog:
    """The references at one place. Threads and processes may use a catalog at the same time.

    `place` is a folder, or a PostgreSQL URL. The first `add` creates the catalog.
    """

    def __init__(self, place: str | os.PathLike[str] | None = None, *, limits: Limits | None = None) -> None:
        self._place = Place.parse(names.default_place() if place is None else place)
        self._limits = limits or Limits()
        self._opened: Store | None = None
        self._chosen_stages: Stages | None = None
        self._actor = Actor(names.user())
        self._is_local = True
        self._lock = threading.Lock()

    def create(self, preset: Preset | str | None = None, vocabulary: bytes | None = None) -> None:
        """Makes the catalog if there is none. One that exists must have been made as is asked for here."""
        wanted = presets.resolve(preset or presets.DEFAULT)
        try:
            store = self.store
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
        check: bool = True,
        progress: Progress | None = None,
        jobs: int = 1,
    ) -> Added:
        """Registers a video, by default under its file name. Once this returns, the reference is durable.

        With `check`, it then reads the video again, to say where that shows other references: as `detect` would,
        with `jobs`. With more than one, the first reading of a small picture takes two threads.
        """
        registration = Registration(
            names.checked("an id", names.default_id(source) if id is None else id),
            names.to_record(source),
            names.checked("a collection", collection),
            names.checked_labels(labels or {}),
            replace,
            self._actor,
        )
        check_scope([registration.collection], self._actor.scope)
        self.create()
        if not replace and (known := self._known(registration.id)):
            if self._stages.digest_of(source, progress) != known.digest:
                raise references.conflict(registration.id)
            return references.add_again(self.store, registration)
        with replayable(source, self._limits) if check else nullcontext((source, None)) as (first, again):
            contents = self._stages.describe(first, self.store.edition(), progress, jobs)
            added = references.add(self.store, registration, contents)
            self._tidy()
            try:
                return replaced(added, overlaps=self._overlaps(again(), registration.id, jobs)) if again else added
            except FramefuseError as error:
                return replaced(added, check_error=str(error))

    def detect(
        self,
        source: Source,
        *,
        collections: Collection[str] = (),
        uploader: str | None = None,
        waived: bool = False,
        progress: Progress | None = None,
        jobs: int = 1,
    ) -> Detection:
        """Looks for the references of some collections, or of all. With `waived`, copies that do not count come too.

        A long file is spread over up to `jobs` new processes, which import the program's main module.
        """
        claims = Claims(self.store, uploader, shows_waived=waived, is_live=False)
        return Detection(claims.apply(self._rulings(source, self._question(collections), progress, jobs)))

    def watch(
        self, url: str, *, collections: Collection[str] = (), uploader: str | None = None, waived: bool = False
    ) -> Generator[LiveEvent]:
        """Follows an RTSP, RTMP or HLS stream, through any drop, until it is closed or a playlist ends."""
        claims = Claims(self.store, uploader, shows_waived=waived, is_live=True)
        return live.watch(lambda: claims.apply(self._rulings(url, self._question(collections)._replace(is_live=True))))

    def duplicates(self, sources: Named, *, skip_unreadable: bool = False) -> Duplicates:
        """Groups videos by the footage that they share. The catalog has no part in it, and need not exist."""
        return Duplicates.of(compare(named(sources).items(), self._limits), skips_unreadable=skip_unreadable)

    def fingerprint(
        self, source: Source, out: BinaryIO, *, pictures: bool = False, reference_only: bool = False
    ) -> None:
        """Writes a file that this catalog, and any with the same settings, takes in place of the video."""
        self._stages.fingerprint(source, self.store.edition(), Wanted(pictures, not reference_only), out.write)

    def digest_of(self, source: Source) -> str:
        """Reads it, and decodes nothing."""
        return self._stages.digest_of(source, None)

    def pictures(self, id: str, times: Sequence[float]) -> list[bytes]:
        """A JPEG for each time: from the original if that is a file at hand, else from the catalog, or else none."""
        reference, edition = self.get(id), self.store.edition()
        if self._is_local and reference.source and os.path.isfile(reference.source):
            with suppress(InputError):
                found, digest = stills(reference.source, self._limits, times)
                if digest == reference.digest:
                    return found
        with self.store.database.reading() as connection:
            number = references.number_of(connection, reference.id)
        record, verifier = Records(self.store, edition.name).record_of(number), edition.preset.create("verifier")
        pictures = verifier.pictures(record, times) if record else ()
        return [jpeg(resize(each.pixels, *size_for(AREA, each.aspect))) for each in pictures]

    def set_terms(
        self,
        id: str,
        *,
        excluded: Sequence[tuple[float, float]] | None = None,
        uploaders: Collection[str] | None = None,
    ) -> Reference:
        """Replaces the ranges of which no copy is reported, or the uploaders who may use it. None changes nothing."""
        chosen = [uploaders] if isinstance(uploaders, str) else uploaders
        return terms.change(self.store, self._actor, names.printable_bytes(id), excluded, chosen)

    def dismiss(self, digest: str, id: str, *, undo: bool = False) -> None:
        """Marks a reference as wrongly found in the query that has this digest."""
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise UsageError("a query's digest has 64 hexadecimal digits")
        terms.set_dismissed(self.store, self._actor, digest, names.printable_bytes(id), dismissed=not undo)

    def policy(self, collection: str) -> list[Rule]:
        check_scope([collection], self._actor.scope)
        return terms.policy(self.store, names.checked("a collection", collection))

    def set_policy(self, collection: str, rules: Sequence[Rule]) -> None:
        """Replaces the collection's rules. The first that fits a coverage decides."""
        check_scope([collection], self._actor.scope)
        terms.set_policy(self.store, self._actor, names.checked("a collection", collection), rules)

    def log(self, after: int = 0) -> Iterator[Entry]:
        """Every change after the one with this number."""
        while entries := journal.page(self.store, self._actor, LARGEST_PAGE, after):
            yield from entries
            after = entries[-1].number

    def get(self, id: str) -> Reference:
        return references.get(self.store, names.printable_bytes(id), self._actor.scope)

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
        after, collection = (each and names.checked("a name", each) for each in (after, collection))
        return references.page(
            self.store, size, after, collection, names.checked_labels(labels or {}), self._actor.scope
        )

    def references(
        self, *, after: str | None = None, collection: str | None = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Reference]:
        """Every page in turn."""
        while page := self.page(after=after, collection=collection, labels=labels):
            yield from page
            after = page[-1].id

    def remove(self, *ids: str) -> None:
        """All of them, or none if one is unknown."""
        references.remove(self.store, [names.printable_bytes(each) for each in ids], self._actor)
        self._tidy()

    def disable(self, *ids: str) -> None:
        """Keeps the references, and reports no copy of them."""
        references.set_enabled(self.store, [names.printable_bytes(each) for each in ids], self._actor, enabled=False)

    def enable(self, *ids: str) -> None:
        references.set_enabled(self.store, [names.printable_bytes(each) for each in ids], self._actor, enabled=True)

    def statistics(self) -> maintenance.Statistics:
        return maintenance.statistics(self.store)

    def check(self) -> list[str]:
        """Reads every file against its checksum, and returns what is wrong."""
        return list(maintenance.problems(self.store))

    def compact(self) -> None:
        """Erases now all that was removed, and merges the index as far as it goes."""
        compaction.compact(self.store, self.store.edition().name, fully=True)
        maintenance.delete_strays(self.store)

    def copy_to(self, place: str | os.PathLike[str]) -> None:
        """A backup, or the move between an embedded and a shared catalog."""
        maintenance.copy(self.store, Place.parse(place))

    def begin_rebuild(self, preset: Preset | str = "default", vocabulary: bytes | None = None) -> Rebuild:
        """Starts to describe all references anew, or resumes that. Queries use the old settings meanwhile."""
        edition = Edition.of(presets.resolve(preset), vocabulary)
        LocalStages(self.store, self._limits).extraction(edition)  # So that settings which cannot work change nothing.
        editions.begin(self.store, edition)
        return self.rebuild(edition.name)

    def rebuild(self, edition: str) -> Rebuild:
        """One that has been begun, for another process to take part in."""
        return Rebuild(self.store, self._stages, edition)

    def served(self, stages: Stages, actor: Actor) -> Self:
        """This catalog as one caller of a server sees it. It opens no video, and leaves compaction to the server."""
        view = copy.copy(self)
        view._opened, view._chosen_stages, view._actor, view._is_local = self.store, stages, actor, False
        return view

    def close(self) -> None:
        """Frees the connections and the mapped index. Any later call opens the catalog again."""
        if self._opened:
            self._opened.database.close()
        self._opened = self._chosen_stages = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def store(self) -> Store:
        """For the services. It is no stable interface."""
        with self._lock:
            self._opened = self._opened or Store.open(self._place)
            return self._opened

    @property
    def _stages(self) -> Stages:
        store = self.store
        with self._lock:
            self._chosen_stages = self._chosen_stages or LocalStages(store, self._limits)
            return self._chosen_stages

    def _question(self, collections: Collection[str]) -> Question:
        chosen, store = [collections] if isinstance(collections, str) else collections, self.store
        with store.database.reading() as connection:
            state, searched = state_of(connection), searchable(connection, chosen, self._actor.scope)
        return Question(store.edition(state.edition), state.generation, searched)

    def _rulings(
        self, source: Source, question: Question, progress: Progress | None = None, jobs: int = 1
    ) -> Generator[Ruling, None, Outcome]:
        if divided := parts.divide(source, self._place, self._limits, question, jobs if self._is_local else 1):
            return parts.rulings(divided, jobs, progress)
        return rulings(self._stages, source, question, progress)

    def _overlaps(self, source: Source, reference_id: str, jobs: int) -> tuple[Copy, ...]:
        with self.store.database.reading() as connection:
            number = references.number_of(connection, reference_id, self._actor.scope)
        claims = Claims(self.store, None, shows_waived=False, is_live=False)
        question = self._question(())._replace(left_out=number)
        return tuple(Detection(claims.apply(self._rulings(source, question, None, jobs))))

    def _known(self, reference_id: str) -> Reference | None:
        with suppress(UnknownReferenceError):
            return references.get(self.store, reference_id, self._actor.scope)
        return None

    def _tidy(self) -> None:
        if self._is_local:
            compaction.tidy(self.store)
