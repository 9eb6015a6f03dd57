"""The work that a worker does for one input. The caller's process need not import the engine."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from framefuse import names
from framefuse.batch.events import Listener
from framefuse.batch.inputs import Input
from framefuse.errors import NoCatalogError, UsageError
from framefuse.limits import Limits
from framefuse.results import Added, Copy, Outcome, Reference

if TYPE_CHECKING:
    from framefuse.catalog.editions import Pending
    from framefuse.duplicates.comparison import Comparison
    from framefuse.evidence.exhibits import Case
    from framefuse.library import Catalog

Target = str | Callable[[], Any]
"""A catalog's place, or what makes a client of a server."""


@dataclass(frozen=True)
class Detect:
    input: Input
    place: Target
    limits: Limits
    collections: tuple[str, ...] = ()
    uploader: str | None = None
    waived: bool = False
    jobs: int = 1
    """Processes over which it may spread a long file."""

    def run(self, source: names.Source, listener: Listener) -> Outcome:
        detection = open_target(self.place, self.limits).detect(
            source,
            collections=self.collections,
            uploader=self.uploader,
            waived=self.waived,
            progress=listener.progress,
            jobs=self.jobs,
        )
        for copy in detection:
            listener.found(copy)
        return detection.outcome


@dataclass(frozen=True)
class Exhibit:
    """As `Detect`, and then it gathers the evidence, for which it reads the query again."""

    input: Input
    place: Target
    limits: Limits
    collections: tuple[str, ...] = ()
    uploader: str | None = None
    jobs: int = 1

    def run(self, source: names.Source, listener: Listener) -> Case:
        from framefuse.evidence.exhibits import Case, exhibits
        from framefuse.video.replay import replayable

        copies: list[Copy] = []

        def found(copy: Copy) -> None:
            copies.append(copy)
            listener.found(copy)

        detect = Detect(self.input, self.place, self.limits, self.collections, self.uploader, True, self.jobs)
        with replayable(source, self.limits) as (first, again):
            outcome = detect.run(first, Listener(listener.progress, found))
            gathered = exhibits(open_target(self.place, self.limits), again(), copies, self.limits)
        return Case(self.input.name, outcome, gathered)


@dataclass(frozen=True)
class Add:
    input: Input
    place: Target
    limits: Limits
    replace: bool = False
    check: bool = False
    jobs: int = 1

    def run(self, source: names.Source, listener: Listener) -> Added:
        return open_target(self.place, self.limits).add(
            source,
            self.input.id,
            collection=self.input.collection or names.DEFAULT_COLLECTION,
            labels=self.input.labels,
            replace=self.replace,
            check=self.check,
            jobs=self.jobs,
            progress=listener.progress,
        )


@dataclass(frozen=True)
class Fingerprint:
    input: Input
    place: Target
    limits: Limits
    path: str
    pictures: bool = False
    reference_only: bool = False
    preset: str | None = None
    vocabulary: bytes | None = None

    def run(self, source: names.Source, listener: Listener) -> None:
        """The file appears only once it is whole."""
        try:
            with tempfile.TemporaryDirectory(prefix=".framefuse-", dir=os.path.dirname(self.path)) as folder:
                with open(part := os.path.join(folder, "part"), "wb") as out:
                    self._maker(folder).fingerprint(
                        source, out, pictures=self.pictures, reference_only=self.reference_only
                    )
                os.replace(part, self.path)
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}") from error

    def _maker(self, folder: str) -> Catalog:
        """With no catalog, or with settings of its own, an empty catalog lends them."""
        catalog = open_target(self.place, self.limits)
        if not isinstance(self.place, str):
            return catalog
        if not self.preset and self.vocabulary is None:
            with suppress(NoCatalogError):
                catalog.page(1)
                return catalog
        (catalog := _catalog(os.path.join(folder, "catalog"), self.limits)).create(self.preset, self.vocabulary)
        return catalog


@dataclass(frozen=True)
class Keep:
    """The first step of a comparison."""

    input: Input
    place: str
    limits: Limits

    def run(self, source: names.Source, listener: Listener) -> Reference:
        return _comparison(self.place, self.limits).keep(self.input.name, source)


@dataclass(frozen=True)
class Others:
    """The second step, for a video that was kept."""

    input: Input
    place: str
    limits: Limits

    def run(self, source: names.Source, listener: Listener) -> None:
        for copy in _comparison(self.place, self.limits).others_in(self.input.id or ""):
            listener.found(copy)


@dataclass(frozen=True)
class Redo:
    reference: Pending
    place: str
    limits: Limits
    edition: str

    @property
    def input(self) -> Input:
        return Input(self.reference.source or "<stream>", self.reference.id)

    def run(self, source: names.Source, listener: Listener) -> None:
        _catalog(self.place, self.limits).rebuild(self.edition).redo(self.reference, listener.progress)


@lru_cache(1)
def open_target(target: Target, limits: Limits) -> Catalog:
    """A client has the same methods as a catalog."""
    return _catalog(target, limits) if isinstance(target, str) else cast("Catalog", target())


@lru_cache(1)
def _catalog(place: str, limits: Limits) -> Catalog:
    from framefuse.library import Catalog

    return Catalog(place, limits=limits)


@lru_cache(1)
def _comparison(folder: str, limits: Limits) -> Comparison:
    from framefuse.duplicates.comparison import Comparison

    return Comparison(folder, limits)
