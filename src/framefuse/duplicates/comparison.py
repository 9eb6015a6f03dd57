"""Compares videos with each other. Each is read once, into a fingerprint, which is then added and looked for."""

import hashlib
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from framefuse import names, presets
from framefuse.catalog import compaction, references
from framefuse.catalog.journal import Actor
from framefuse.catalog.places import Place
from framefuse.catalog.store import Edition, Store, state_of
from framefuse.detection import Detection
from framefuse.duplicates.grouping import groups
from framefuse.errors import CatalogError, InputError, LimitError
from framefuse.limits import Limits
from framefuse.local import LocalStages, Question, Wanted, rulings
from framefuse.names import Source
from framefuse.results import Group, Reference, VideoRead


@contextmanager
def workplace() -> Iterator[str]:
    """The folder of one `Comparison`."""
    with tempfile.TemporaryDirectory(prefix="framefuse-") as folder:
        Store.create(Place.parse(folder), Edition.of(presets.DEFAULT)).database.close()
        yield folder


class Comparison:
    """Several processes may each have one for the same folder."""

    def __init__(self, folder: str, limits: Limits, on_write: Callable[[int], None] = lambda _: None) -> None:
        self._folder, self._store, self._on_write = Path(folder), Store.open(Place.parse(folder)), on_write
        self._stages, self._edition = LocalStages(self._store, limits), self._store.edition()

    def keep(self, name: str, source: Source) -> Reference:
        path, wanted = self._path(name), Wanted(pictures=True, query=True)
        try:
            with path.open("wb") as file:
                self._stages.fingerprint(source, self._edition, wanted, lambda data: self._on_write(file.write(data)))
        except OSError as error:
            raise CatalogError(f"writing in {self._folder} failed: {error.strerror}") from error
        registration = references.Registration(name, None, names.DEFAULT_COLLECTION, {}, False, Actor(""))
        added = references.add(self._store, registration, self._stages.describe(path, self._edition, None))
        compaction.compact(self._store, self._edition.name)
        return added.reference

    def others_in(self, name: str) -> Detection:
        with self._store.database.reading() as connection:
            generation, number = state_of(connection).generation, references.number_of(connection, name)
        return Detection(rulings(self._stages, self._path(name), Question(self._edition, generation, left_out=number)))

    def close(self) -> None:
        self._store.database.close()

    def _path(self, name: str) -> Path:
        return self._folder / hashlib.sha256(name.encode()).hexdigest()


def compare(
    videos: Iterable[tuple[str, Source]], limits: Limits, go_on: Callable[[], None] = lambda: None
) -> Generator[VideoRead | Group]:
    """In this process. A video is reported before the next is asked for. `go_on` may raise, to stop the work."""
    room, lengths = limits.max_spool_bytes, dict[str, float]()

    def on_write(size: int) -> None:
        nonlocal room
        go_on()
        if (room := room - size) < 0:
            raise LimitError(f"the fingerprints take more than {limits.max_spool_bytes} bytes (max_spool_bytes)")

    with workplace() as folder, closing(Comparison(folder, limits, on_write)) as comparison:
        for name, source in videos:
            try:
                kept = comparison.keep(names.new_name(name, lengths), source)
            except InputError as error:
                if room < 0:
                    raise
                yield VideoRead(name, can_match=False, error=error)
            else:
                lengths[kept.id] = kept.seconds
                yield VideoRead(name, kept.can_match)
        copies = []
        for name in lengths:
            go_on()
            copies += [(name, copy) for copy in comparison.others_in(name)]
    yield from groups(lengths, copies)
