"""Reports fused paths as they are, with no look at the pictures: Wei et al.'s pruning and localisation (V-B)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from framefuse.arrays import Arrays
from framefuse.clues import Path
from framefuse.results import Copy, Region
from framefuse.stages import Footage, References
from framefuse.video.picture import Picture
from framefuse.video.shots import Shots

_WHOLE = Region(0, 0, 1, 1)
_HELD_SECONDS = 30.0  # In which a longer path to the same clip may still end.


@dataclass(frozen=True)
class PathVerifier:
    needs_correlation: bool = True
    """Equation 21 must be positive."""
    by_shots: bool = True
    """A copy spans whole shots of the reference. If not, it spans its nodes."""
    shortest_copy: float = 1.5

    def record(self) -> CutRecorder:
        return CutRecorder()

    def pictures(self, record: Arrays, times: Sequence[float]) -> Sequence[Picture]:
        return ()

    def start(self, query: Footage, references: References) -> PathVerification:
        return PathVerification(self, query, references)


class CutRecorder:
    def __init__(self) -> None:
        self._shots, self._starts = Shots(), [0.0]

    def push(self, picture: Picture) -> None:
        if self._shots.push(picture) == len(self._starts):
            self._starts.append(picture.time)

    def finish(self, seconds: float) -> Arrays:
        return {"bounds": np.array([*self._starts, seconds], "<f4")}


@dataclass(frozen=True)
class _Found:
    reference: int
    length: int
    copy: Copy

    def yields_to(self, other: _Found) -> bool:
        """Of the paths that give one stretch of the query the same clip, only the longest stays."""
        mine, theirs = self.copy, other.copy
        return (
            other.reference == self.reference
            and (other.length, theirs.score) > (self.length, mine.score)
            and max(mine.query_start, theirs.query_start) < min(mine.query_end, theirs.query_end)
            and max(mine.reference_start, theirs.reference_start) < min(mine.reference_end, theirs.reference_end)
        )


class PathVerification:
    def __init__(self, settings: PathVerifier, query: Footage, references: References) -> None:
        self._settings, self._query, self._references = settings, query, references
        self._held: list[_Found] = []

    def push(self, time: float, paths: Sequence[Path]) -> list[Copy]:
        if found := [each for path in paths if self._survives(path) and (each := self._located(path))]:
            known = self._held + found
            self._held = [each for each in known if not any(each.yields_to(other) for other in known)]
        due = [each for each in self._held if each.copy.query_end + _HELD_SECONDS < time]
        self._held = [each for each in self._held if each.copy.query_end + _HELD_SECONDS >= time]
        return self._named(due)

    def explained(self) -> Sequence[float]:
        return ()

    def ongoing(self) -> list[Copy]:
        return self._named(self._held)

    def finish(self, paths: Sequence[Path]) -> list[Copy]:
        return self.push(math.inf, paths)

    def _survives(self, path: Path) -> bool:
        is_in_order = path.correlation > 0 or not self._settings.needs_correlation
        return path.has_ended and is_in_order

    def _located(self, path: Path) -> _Found | None:
        last = path.nodes[-1]
        query_end = last.query_end if last.query_end > last.query_start else self._query.end_of(last.query_time)
        if query_end - path.query_start < self._settings.shortest_copy:
            return None
        if (record := self._references.record_of(last.reference)) is None:
            return None
        start, end = path.reference_start, path.reference_end
        if self._settings.by_shots and (bounds := record.get("bounds")) is not None:
            end = min(end, float(bounds[-1]))
            start, end = bounds[[bounds.searchsorted(start, "right") - 1, bounds.searchsorted(end)]].tolist()
        times = round(path.query_start, 3), round(query_end, 3), round(start, 3), round(end, 3)
        score, turns = round(path.score / path.length, 3), (0.0, 90.0, 180.0, -90.0)
        copy = Copy("", *times, score, 1.0, last.pose >= 4, turns[last.pose % 4], _WHOLE, _WHOLE, moves=False)
        return _Found(last.reference, path.length, copy)

    def _named(self, found: Sequence[_Found]) -> list[Copy]:
        named = ((each.copy, self._references.id_of(each.reference)) for each in found)
        copies = [replace(copy, reference=name) for copy, name in named if name is not None]
        return sorted(copies, key=lambda copy: (copy.query_start, copy.reference))
