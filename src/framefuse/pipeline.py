"""The one way of a query through the stages.

The library gives `detect` its three parts in this process. The gateway gives it remote ones of the same shape.
"""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace
from typing import Protocol

from framefuse.clues import Candidates, Moment
from framefuse.presets import Preset
from framefuse.remembered import RememberedFootage
from framefuse.results import Outcome, Ruling, Verdict
from framefuse.stages import Footage, Fuser, References, Verifier


class Query(Protocol):
    """A video that is being read."""

    @property
    def seconds(self) -> float:
        """How much has been read."""

    @property
    def digest(self) -> str:
        """Of its compressed video stream, once it is concluded."""

    def read(self, explained: Sequence[float]) -> Sequence[Moment]:
        """The next few moments. None at the end. `explained` is from the last ruling."""

    def take_damage(self) -> Sequence[tuple[float, float]]:
        """Of a live stream: the spans that were lost since the last call."""

    def conclude(self) -> bool:
        """Whether it showed enough to be recognised. Raises if any part could not be read."""


class Search(Protocol):
    @property
    def generation(self) -> int:
        """Of the catalog. The latest search saw every change up to it."""

    @property
    def unreachable(self) -> Collection[str]:
        """The shards that were left out, if the caller allowed that."""

    def candidates(self, moments: Sequence[Moment]) -> Sequence[Candidates]: ...


class Judge(Protocol):
    def push(self, moments: Sequence[tuple[float, Candidates]]) -> Ruling: ...

    def finish(self) -> Ruling: ...


def detect(query: Query, search: Search, judge: Judge) -> Generator[Ruling, None, Outcome]:
    """Damage is raised last, after the copies in the rest."""
    has_copy, has_ended, generation, ruling = False, False, search.generation, Ruling(())
    while not has_ended:
        if moments := query.read(ruling.explained):
            ruling = judge.push(list(zip((each.time for each in moments), search.candidates(moments), strict=True)))
        else:
            ruling, has_ended = judge.finish(), True
        has_copy = has_copy or bool(ruling.complete)
        yield replace(ruling, seconds=query.seconds, generation=search.generation, damaged=query.take_damage())
    has_picture = query.conclude()
    if has_copy:
        verdict = Verdict.MATCH
    elif has_picture:
        verdict = Verdict.INCOMPLETE if search.unreachable else Verdict.NO_MATCH
    else:
        verdict = Verdict.TOO_LITTLE_PICTURE
    return Outcome(verdict, round(query.seconds, 3), generation, tuple(sorted(search.unreachable)), query.digest)


class LocalJudge:
    """Fuses one query's candidates into paths, and verifies those."""

    def __init__(self, preset: Preset, query: Footage, references: References) -> None:
        fuser: Fuser = preset.create("fuser")
        verifier: Verifier = preset.create("verifier")
        query = query if query.is_live else RememberedFootage(query)
        self._fusion, self._verification, self._query = fuser.start(), verifier.start(query, references), query

    def push(self, moments: Sequence[tuple[float, Candidates]]) -> Ruling:
        complete = [
            copy
            for time, candidates in moments
            for copy in self._verification.push(time, self._fusion.push(time, candidates))
        ]
        ongoing = self._verification.ongoing() if self._query.is_live else ()
        return Ruling(complete, ongoing, explained=self._verification.explained())

    def finish(self) -> Ruling:
        return Ruling(self._verification.finish(self._fusion.finish()))
