"""The work that a worker does for one input. The caller's process need not import the engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from framefuse import names
from framefuse.batch.inputs import Input
from framefuse.limits import Limits
from framefuse.results import Added, Copy, Outcome

if TYPE_CHECKING:
    from framefuse.catalog.editions import Pending
    from framefuse.library import Catalog

Result_co = TypeVar("Result_co", covariant=True)


Target = str | Callable[[], Any]
"""A catalog's place, or what makes a client of a server."""


@dataclass(frozen=True)
class Listener:
    progress: Callable[[float, float | None], None] | None = None
    found: Callable[[Copy], None] = lambda _: None


class Job(Protocol[Result_co]):
    @property
    def input(self) -> Input: ...

    @property
    def limits(self) -> Limits: ...

    def run(self, source: names.Source, listener: Listener) -> Result_co: ...


@dataclass(frozen=True)
class Detect:
    input: Input
    place: Target
    limits: Limits
    collections: tuple[str, ...] = ()

    def run(self, source: names.Source, listener: Listener) -> Outcome:
        catalog = open_target(self.place, self.limits)
        detection = catalog.detect(source, collections=self.collections, progress=listener.progress)
        for copy in detection:
            listener.found(copy)
        return detection.outcome


@dataclass(frozen=True)
class Add:
    input: Input
    place: Target
    limits: Limits
    replace: bool = False

    def run(self, source: names.Source, listener: Listener) -> Added:
        return open_target(self.place, self.limits).add(
            source,
            self.input.id,
            collection=self.input.collection or names.DEFAULT_COLLECTION,
            labels=self.input.labels,
            replace=self.replace,
            progress=listener.progress,
        )


@dataclass(frozen=True)
class Redo:
    reference: "Pending"
    place: str
    limits: Limits
    edition: str

    @property
    def input(self) -> Input:
        return Input(self.reference.source or "<stream>", self.reference.id)

    def run(self, source: names.Source, listener: Listener) -> None:
        from framefuse.library import Rebuild

        Rebuild(_catalog(self.place, self.limits), self.edition).redo(self.reference, listener.progress)


@lru_cache(1)
def open_target(target: Target, limits: Limits) -> "Catalog":
    """A client has the same methods as a catalog."""
    return _catalog(target, limits) if isinstance(target, str) else cast("Catalog", target())


@lru_cache(1)
def _catalog(place: str, limits: Limits) -> "Catalog":
    from framefuse.library import Catalog

    return Catalog(place, limits=limits)
