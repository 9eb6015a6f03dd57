"""A verified stretch of a query, and how it relates to others."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Doubles, Flags
from framefuse.results import Copy, Region
from framefuse.verification.finding import Finding
from framefuse.verification.laying import Step
from framefuse.verification.timing import Line

_WHOLE = Region(0, 0, 1, 1)
_SAMPLES = np.array([(x, y, 1) for x in np.linspace(0.1, 0.9, 5) for y in np.linspace(0.1, 0.9, 5)])
_EDGE = 1.0  # Seconds.
_RECENT_WAYPOINTS, _OLD_WAYPOINTS = 160, 32


class Waypoint(NamedTuple):
    time: float
    reference_time: float
    placement: Doubles
    likeness: float
    """What another explanation must reach here."""


@dataclass(frozen=True, eq=False)
class Piece:
    reference: int
    reference_aspect: float
    query_start: float
    query_end: float
    reference_start: float
    reference_end: float
    seconds: float
    """Of the query that agree: the span without inserted frames."""
    likeness: float
    speed: float
    region: Region
    explained: Flags
    waypoints: Sequence[Waypoint]
    is_timed: bool
    is_certain: bool
    """No other part of the reference could explain it better."""

    @classmethod
    def of(cls, reference: int, finding: Finding, steps: Sequence[Step], end: float) -> Piece:
        line = finding.fit.line
        thumbnails, start = steps[0].laid.layer.thumbnails, steps[0].time
        margin = (0.07 if finding.is_timed else 0) - 0.04 * finding.fit.moves
        return cls(
            reference,
            thumbnails.aspect,
            start,
            end,
            max(0.0, line.at(start) + _stray([step for step in steps if step.time < start + _EDGE], line)),
            min(thumbnails.seconds, line.at(end) + _stray([step for step in steps if step.time > end - _EDGE], line)),
            end - start,
            finding.likeness,
            line.speed,
            finding.region,
            finding.explained,
            [Waypoint(step.time, line.at(step.time), step.placement, step.likeness + margin) for step in steps],
            is_timed=finding.is_timed,
            is_certain=finding.is_certain,
        )

    def _waypoint(self, time: float) -> Waypoint:
        index = bisect_left(self.waypoints, time - 1e-6, key=lambda waypoint: waypoint.time)
        return self.waypoints[min(index, len(self.waypoints) - 1)]

    def placement_at(self, time: float) -> Doubles:
        return self._waypoint(time).placement

    def likeness_at(self, time: float) -> float:
        """Between two waypoints a cut may lie anywhere, so only the lower is sure."""
        before = bisect_left(self.waypoints, time + 1e-6, key=lambda waypoint: waypoint.time) - 1
        return min(self._waypoint(time).likeness, self.waypoints[max(before, 0)].likeness)

    def reference_at(self, time: float) -> float:
        waypoint = self._waypoint(time)
        return waypoint.reference_time + (time - waypoint.time) * self.speed

    def spans(self, time: float) -> bool:
        return self.query_start - 1e-6 <= time < self.query_end - 1e-6

    def sits_at(self, time: float, placement: Doubles) -> bool:
        """Whether another placement of the same reference means this place on the screen."""
        own, other = footprint(self.placement_at(time)), footprint(placement)
        return own.overlap(other) > 0.4 and max(own.area, other.area) < 3 * min(own.area, other.area)

    def covers(self, reference: int, time: float, placement: Doubles) -> bool:
        return reference == self.reference and self.spans(time) and self.sits_at(time, placement)

    def explains(self, time: float, box: Region) -> bool:
        """Whether this piece accounts for what the query shows in a box, leaving no room for an inset."""
        points = _SAMPLES * (box.right - box.left, box.bottom - box.top, 1) + (box.left, box.top, 0)
        x, y, w = np.linalg.solve(self.placement_at(time), points.T)
        height, width = self.explained.shape
        rows, columns = np.floor(y / w * height).astype(int), np.floor(x / w * width).astype(int)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        return bool(self.explained[rows[inside], columns[inside]].sum() > 0.6 * len(points))

    def without(self, other: Piece) -> list[Piece]:
        """What is left of this piece where `other` does not take its place."""
        start, end = max(self.query_start, other.query_start), min(self.query_end, other.query_end)
        if start >= end or not self.covers(other.reference, start, other.placement_at(start)):
            return [self]
        parts = (self._part(self.query_start, start), self._part(end, self.query_end))
        return [part for part in parts if part.waypoints and part.seconds > 0]

    def _part(self, start: float, end: float) -> Piece:
        return replace(
            self,
            query_start=start,
            query_end=end,
            reference_start=self.reference_start if start == self.query_start else max(0, self.reference_at(start)),
            reference_end=min(self.reference_end, self.reference_at(end)),
            seconds=self.seconds * (end - start) / (self.query_end - self.query_start),
            waypoints=[each for each in self.waypoints if start - 1e-6 <= each.time < end - 1e-6],
        )

    def leads_to(self, later: Piece, longest_gap: float) -> bool:
        """Whether `later` resumes where this left off, or where it would be had it played on."""
        gap, skipped = later.query_start - self.query_end, later.reference_start - self.reference_end
        if later.reference != self.reference or not -0.1 < gap <= longest_gap:
            return False
        is_in_place = self.sits_at(self.query_end, later.placement_at(later.query_start))
        return -0.6 < skipped < gap * self.speed + 0.6 and (is_in_place or gap < 0.5)

    def joined(self, later: Piece) -> Piece:
        seconds = self.seconds + later.seconds
        share = later.seconds / seconds
        waypoints = [*self.waypoints, *later.waypoints]
        old, recent = waypoints[:-_RECENT_WAYPOINTS], waypoints[-_RECENT_WAYPOINTS:]
        step = (later.query_end - self.query_start) / _OLD_WAYPOINTS
        thinned = {(each.time - self.query_start) // step: each for each in old}  # Evenly in time.
        return replace(
            self,
            query_end=later.query_end,
            reference_end=max(self.reference_end, later.reference_end),
            seconds=seconds,
            likeness=self.likeness + share * (later.likeness - self.likeness),
            speed=self.speed + share * (later.speed - self.speed),
            region=later.region if share > 0.5 else self.region,
            waypoints=[*thinned.values(), *recent],
            is_timed=self.is_timed and later.is_timed,
            is_certain=later.is_certain and (self.is_certain or share > 0.8),
        )

    def echoes(self, other: Piece) -> bool:
        """Whether this is only `other` again: its blurred backdrop, or a part of its scene taken for another."""
        start, end = max(self.query_start, other.query_start), min(self.query_end, other.query_end)
        is_mostly_within = end - start > 0.5 * (self.query_end - self.query_start)
        if other.reference != self.reference or other.likeness <= self.likeness or not is_mostly_within:
            return False
        time = (start + end) / 2
        own, theirs = (footprint(piece.placement_at(time), piece.region) for piece in (self, other))
        is_in_step = abs(self.reference_at(time) - other.reference_at(time)) < 1
        is_behind = own.area > theirs.area and own.overlap(theirs) > 0.5
        return other.explains(time, own) or (is_behind and (is_in_step or self.likeness < 0.6 * other.likeness))

    def as_copy(self, reference_id: str, query_aspect: float) -> Copy:
        placement = self.placement_at((self.query_start + self.query_end) / 2)
        corners = _corners(placement, self.region) * (query_aspect, 1)
        across = (corners[1] - corners[0] + corners[3] - corners[2]) / (self.region.right - self.region.left)
        down = (corners[2] - corners[0] + corners[3] - corners[1]) / (self.region.bottom - self.region.top)
        mirrored = bool(across[0] * down[1] < across[1] * down[0])
        across *= (-1 if mirrored else 1) / self.reference_aspect
        degrees = round(math.degrees(math.atan2(across[1] - down[0], across[0] + down[1])))
        shown = footprint(placement, self.region)
        travel = np.ptp([_corners(each.placement, self.region) for each in self.waypoints], axis=0).max()
        return Copy(
            reference=reference_id,
            query_start=round(self.query_start, 3),
            query_end=round(self.query_end, 3),
            reference_start=round(self.reference_start, 3),
            reference_end=round(self.reference_end, 3),
            score=round(self.likeness, 3),
            speed=round(self.speed, 2),
            mirrored=mirrored,
            rotation=float(180 if degrees == -180 else degrees),
            query_region=rounded(shown),
            reference_region=rounded(self.region),
            moves=bool(travel > 0.05),
        )


def _stray(steps: Sequence[Step], line: Line) -> float:
    """How far all of these steps are off the line, as they are after a few frames were put in or taken out."""
    strays = [float(step.laid.layer.thumbnails.times[step.frame]) - line.at(step.time) for step in steps]
    if len(strays) < 3 or not (min(strays) > 0.05 or max(strays) < -0.05):
        return 0.0
    return min(strays, key=abs)


def footprint(placement: Doubles, region: Region = _WHOLE) -> Region:
    """The box around a region of the reference, as far as it is in the query's picture."""
    xs, ys = _corners(placement, region).clip(0, 1).T.tolist()
    return Region(min(xs), min(ys), max(xs), max(ys))


def _corners(placement: Doubles, region: Region) -> Doubles:
    corners = [(x, y, 1) for y in (region.top, region.bottom) for x in (region.left, region.right)] @ placement.T
    return corners[:, :2] / corners[:, 2:]


def rounded(region: Region) -> Region:
    return Region(round(region.left, 3), round(region.top, 3), round(region.right, 3), round(region.bottom, 3))
