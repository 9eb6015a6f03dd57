"""Verifies with no pictures, by the geometry of a path's candidates alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from framefuse.arrays import Arrays
from framefuse.clues import Candidate, Path
from framefuse.results import Copy
from framefuse.stages import Footage, References
from framefuse.verification.piece import footprint, rounded
from framefuse.video.picture import Picture

_MOST_NODES = 256
_MIDDLE_SHARE = 0.15  # With less in the middle, it is a logo, and chance has added the rest.
_EDGE = 0.17  # Seconds: half the time between two looks.


@dataclass(frozen=True)
class GeometryVerifier:
    """It cannot tell a copy from another moment of the same scene, and its edges are as coarse as its looks."""

    least_proof: float = 9.0
    """The summed score of matches in the middle of the reference's picture."""
    least_peak: float = 4.0
    """The same for the best single look. Chance matches add up in a long scene, but stay small."""
    least_breadth: float = 8.0
    least_middle_breadth: float = 3.5
    """Enough in place of those two: the best scores of distinct keyframes, summed, and their middle part.

    A chance match comes back to one keyframe again and again, where a copy moves on.
    """
    shortest_copy: float = 0.8
    longest_insertion: float = 5.0

    def record(self) -> NoRecorder:
        return NoRecorder()

    def pictures(self, record: Arrays, times: Sequence[float]) -> Sequence[Picture]:
        return ()

    def start(self, query: Footage, references: References) -> GeometryVerification:
        return GeometryVerification(self, query, references)


class NoRecorder:
    def push(self, picture: Picture) -> None:
        """Nothing of it is kept."""

    def finish(self, seconds: float) -> Arrays:
        return {}


@dataclass
class _Run:
    """The best candidate of each look, along one path or several that continue each other."""

    nodes: dict[float, Candidate] = field(default_factory=dict)

    def add(self, nodes: Sequence[Candidate]) -> None:
        for node in nodes:
            if node.query_time not in self.nodes or node.score > self.nodes[node.query_time].score:
                self.nodes[node.query_time] = node
        if len(self.nodes) > _MOST_NODES:  # The ends stay dense, since they give the edges.
            ordered = sorted(self.nodes.items(), key=lambda item: item[0])
            self.nodes = dict(ordered[:32] + ordered[32:-32:2] + ordered[-32:])

    @property
    def best(self) -> Candidate:
        return max(self.nodes.values(), key=lambda node: node.middle)

    @property
    def proof(self) -> float:
        return sum(node.middle for node in self.nodes.values())

    def is_strong(self, settings: GeometryVerifier) -> bool:
        return self.proof >= settings.least_proof and self.best.middle >= settings.least_peak

    def is_beside(self, other: _Run) -> bool:
        """Whether they claim one reference at one time. The weaker is then mostly a like moment of the same scene."""
        is_at_once = max(min(self.nodes), min(other.nodes)) <= min(max(self.nodes), max(other.nodes))
        return is_at_once and self.best.reference == other.best.reference

    def is_proved(self, settings: GeometryVerifier) -> bool:
        if self.is_strong(settings):
            return True
        bests = {node.reference_time: node for node in sorted(self.nodes.values(), key=lambda node: node.middle)}
        breadth, middle = np.sum([(node.score, node.middle) for node in bests.values()], axis=0).tolist()
        least_middle = max(settings.least_middle_breadth, _MIDDLE_SHARE * breadth)
        return bool(breadth >= settings.least_breadth and middle >= least_middle)

    def solid(self) -> list[Candidate]:
        """Without the faint nodes at its ends, which a logo or a like scene may have added."""
        ordered, least = [self.nodes[time] for time in sorted(self.nodes)], min(0.15 * self.best.middle, 1.5)
        strong = [n for n, node in enumerate(ordered) if node.middle >= least]
        return ordered[strong[0] : strong[-1] + 1]

    def line(self) -> tuple[float, float]:
        """The speed, and the reference's time at the query's time 0. A look is most like the nearest keyframe."""
        x, y, weights = np.array([(n.query_time, n.reference_time, n.score**2 + 1e-9) for n in self.solid()]).T
        speed = 1.0
        if np.ptp(x) > 2.5 and len(np.unique(y)) > 2:
            fitted = np.polyfit(x, y, 1, w=weights**0.5)[0]
            errors = [
                np.average(abs(y - each * x - _median(y - each * x, weights)), weights=weights) for each in (1, fitted)
            ]
            speed = float(fitted) if 0.4 < fitted < 3.2 and errors[1] < 0.5 * errors[0] - 0.1 else 1.0
        return speed, _median(y - speed * x, weights)

    def is_one_with(self, other: _Run, longest_gap: float) -> bool:
        """Whether they share a place on the screen, and overlap or continue each other."""
        first, second = sorted((self, other), key=lambda run: min(run.nodes))
        last, next_one = first.solid()[-1], second.solid()[0]
        gap = next_one.query_time - last.query_time
        if last.reference != next_one.reference or gap > longest_gap:
            return False
        if footprint(first.best.placement).overlap(footprint(second.best.placement)) < 0.4:
            return False
        return gap < 0 or -2.5 < next_one.reference_time - last.reference_time < gap * first.line()[0] + 3


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


class GeometryVerification:
    def __init__(self, settings: GeometryVerifier, query: Footage, references: References) -> None:
        self._settings, self._query, self._references = settings, query, references
        self._growing: dict[int, _Run] = {}
        self._ended: list[_Run] = []

    def push(self, time: float, paths: Sequence[Path]) -> list[Copy]:
        for path in paths:
            self._growing.setdefault(path.number, _Run()).add(path.nodes)
            if path.has_ended and (run := self._growing.pop(path.number)).best.middle >= self._settings.least_peak / 2:
                self._ended = self._joined([*self._ended, run])
        if not self._ended:
            return []
        gap = self._settings.longest_insertion
        waited_for = {run.best.reference for run in self._growing.values() if run.proof > 0}
        is_due = [max(run.nodes) + gap * (1 + 3 * (run.best.reference in waited_for)) < time for run in self._ended]
        due = [run for run, each in zip(self._ended, is_due, strict=True) if each]
        self._ended = [run for run, each in zip(self._ended, is_due, strict=True) if not each]
        return self._copies(due)

    def explained(self) -> Sequence[float]:
        return ()

    def ongoing(self) -> list[Copy]:
        growing = [run for run in self._growing.values() if run.best.middle >= self._settings.least_peak / 2]
        return self._copies(self._joined([*self._ended, *growing]))

    def finish(self, paths: Sequence[Path]) -> list[Copy]:
        return [*self.push(-math.inf, paths), *self.push(math.inf, ())]

    def _joined(self, runs: Sequence[_Run]) -> list[_Run]:
        kept: list[_Run] = []
        for run in sorted(runs, key=lambda run: -run.proof):
            stronger = next((each for each in kept if each.is_one_with(run, self._settings.longest_insertion)), None)
            if stronger:
                stronger.add(run.solid())
            elif run.is_strong(self._settings) or not any(each.is_beside(run) for each in kept):
                kept.append(_Run(dict(run.nodes)))
        return kept

    def _copies(self, runs: Sequence[_Run]) -> list[Copy]:
        proved = (run for run in runs if run.is_proved(self._settings))
        named = ((self._as_copy(run), self._references.id_of(run.best.reference)) for run in proved)
        copies = [replace(copy, reference=name) for copy, name in named if name is not None]
        return sorted(copies, key=lambda copy: (copy.query_start, copy.reference))

    def _as_copy(self, run: _Run) -> Copy:
        nodes, best, (speed, offset) = run.solid(), run.best, run.line()
        first, last = nodes[0].query_time, nodes[-1].query_time
        edge = max(_EDGE, (self._settings.shortest_copy - (last - first)) / 2)  # A hard edit may show in one look only.
        start, end = max(first - edge, 0), min(last + edge, self._query.seconds)
        offset = max(offset, -speed * start)
        shown = footprint(np.linalg.pinv(best.placement))
        strong = [node.placement @ (0.5, 0.5, 1) for node in nodes if node.score > best.score / 2]
        mean = run.proof / len(run.nodes)
        return Copy(
            reference="",
            query_start=round(start, 3),
            query_end=round(end, 3),
            reference_start=round(offset + speed * start, 3),
            reference_end=round(offset + speed * end, 3),
            score=round(mean / (mean + 5), 3),
            speed=round(speed, 2),
            mirrored=best.pose >= 4,
            rotation=(0.0, 90.0, 180.0, -90.0)[best.pose % 4],
            query_region=rounded(footprint(best.placement)),
            reference_region=rounded(shown),
            moves=bool(strong and np.ptp(strong, axis=0).max() > 0.25),
        )
