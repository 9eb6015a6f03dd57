"""What a job is, and what a running batch tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from framefuse import names
from framefuse.batch.inputs import Input
from framefuse.errors import FramefuseError, NotVideoError
from framefuse.limits import Limits
from framefuse.results import Copy


@dataclass(frozen=True)
class Listener:
    progress: Callable[[float, float | None], None] | None = None
    found: Callable[[Copy], None] = lambda _: None


class Job[Result](Protocol):
    @property
    def input(self) -> Input: ...

    @property
    def limits(self) -> Limits: ...

    def run(self, source: names.Source, listener: Listener) -> Result: ...


@dataclass(frozen=True)
class Progressed:
    """These come in no order."""

    index: int
    """Of the job."""
    share: float | None
    """None if the length of the video is unknown."""
    seconds: float


@dataclass(frozen=True)
class Found:
    input: Input
    copy: Copy


@dataclass(frozen=True)
class Finished[Result]:
    """One for each job, in the order of the jobs, after its `Found` events."""

    input: Input
    result: Result | None
    error: FramefuseError | None = None

    @property
    def is_skipped(self) -> bool:
        """It is one of a folder's files that are no video."""
        return isinstance(self.error, NotVideoError) and not self.input.must_be_video


type Event[Result] = Progressed | Found | Finished[Result]
