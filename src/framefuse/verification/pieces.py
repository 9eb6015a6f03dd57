"""Joins the verified pieces of a query into copies."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from framefuse.arrays import Doubles
from framefuse.results import Copy, Region

_WHOLE = Region(0, 0, 1, 1)
_MOST_WAYPOINTS = 64


@dataclass(frozen=True)
class Piece:
    """A stretch that agrees with a reference."""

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
    waypoints: Sequence[tuple[float, Doubles]]
    """Placements by their time in the query."""

    def placement_at(self, time: float) -> Doubles:
        index = bisect_left(self.waypoints, time, key=lambda waypoint: waypoint[0])
        return self.waypoints[min(index, len(self.waypoints) - 1)][1]

    def sits_at(self, time: float, placement: Doubles) -> bool:
        """Whether another placement of the same reference means this place on the screen."""
        own, other = footprint(self.placement_at(time)), footprint(placement)
        return own.overlap(other) > 0.4 and max(own.area, other.area) < 3 * min(own.area, other.area)

    def leads_to(self, later: "Piece", longest_gap: float) -> bool:
        """Whether `later` resumes where this left off, or where it would be had it played on."""
        gap, skipped = later.query_start - self.query_end, later.reference_start - self.reference_end
        if later.reference != self.reference or not -0.1 < gap <= longest_gap:
            return False
        is_in_place = self.sits_at(self.query_end, later.placement_at(later.query_start))
        return -0.6 < skipped < gap * self.speed + 0.6 and (is_in_place or gap < 0.5)

    def joined(self, later: "Piece") -> "Piece":
        seconds = self.seconds + later.seconds
        share = later.seconds / seconds
        waypoints = [*self.waypoints, *later.waypoints]
        if len(waypoints) > _MOST_WAYPOINTS:  # Thin the old ones evenly in time, and keep the recent.
            old, recent = waypoints[: -_MOST_WAYPOINTS // 2], waypoints[-_MOST_WAYPOINTS // 2 :]
            step = (later.query_end - self.query_start) / (_MOST_WAYPOINTS // 2)
            waypoints = [*{(time - self.query_start) // step: (time, at) for time, at in old}.values(), *recent]
        return replace(
            self,
            query_end=later.query_end,
            reference_end=max(self.reference_end, later.reference_end),
            seconds=seconds,
            likeness=self.likeness + share * (later.likeness - self.likeness),
            speed=self.speed + share * (later.speed - self.speed),
            region=later.region if share > 0.5 else self.region,
            waypoints=waypoints,
        )

    def echoes(self, other: "Piece") -> bool:
        """Whether this is only a backdrop made from `other`, such as a blurred enlargement."""
        start, end = max(self.query_start, other.query_start), min(self.query_end, other.query_end)
        return (
            other.reference == self.reference
            and other.likeness > self.likeness
            and end - start > 0.5 * (self.query_end - self.query_start)
            and abs(self._reference_at(start) - other._reference_at(start)) < 1
            and footprint(self.placement_at(start)).overlap(footprint(other.placement_at(start))) > 0.5
        )

    def _reference_at(self, time: float) -> float:
        return self.reference_start + (time - self.query_start) * self.speed

    def as_copy(self, reference_id: str, query_aspect: float) -> Copy:
        placement = self.placement_at((self.query_start + self.query_end) / 2)
        corners = _corners(placement, self.region) * (query_aspect, 1)
        across = (corners[1] - corners[0] + corners[3] - corners[2]) / (self.region.right - self.region.left)
        down = (corners[2] - corners[0] + corners[3] - corners[1]) / (self.region.bottom - self.region.top)
        mirrored = bool(across[0] * down[1] < across[1] * down[0])
        across *= (-1 if mirrored else 1) / self.reference_aspect
        degrees = round(math.degrees(math.atan2(across[1] - down[0], across[0] + down[1])))
        shown = footprint(placement, self.region)
        travel = np.ptp([_corners(each, self.region) for _, each in self.waypoints], axis=0).max()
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
            query_region=_rounded(shown),
            reference_region=_rounded(self.region),
            moves=bool(travel > 0.08),
        )


def footprint(placement: Doubles, region: Region = _WHOLE) -> Region:
    """The box around a region of the reference, as far as it is in the query's picture."""
    xs, ys = _corners(placement, region).clip(0, 1).T.tolist()
    return Region(min(xs), min(ys), max(xs), max(ys))


def _corners(placement: Doubles, region: Region) -> Doubles:
    corners = [(x, y, 1) for y in (region.top, region.bottom) for x in (region.left, region.right)] @ placement.T
    return corners[:, :2] / corners[:, 2:]


def _rounded(region: Region) -> Region:
    return Region(round(region.left, 3), round(region.top, 3), round(region.right, 3), round(region.bottom, 3))


class Pieces:
    """The pieces that may still grow, and those that were lately completed."""

    def __init__(self, longest_gap: float, memory: float) -> None:
        self._longest_gap, self._memory = longest_gap, memory
        self.open: list[Piece] = []
        self._completed: list[Piece] = []

    def add(self, piece: Piece) -> None:
        gap = self._longest_gap
        if before := [each for each in self.open if each.leads_to(piece, gap)]:
            nearest = max(before, key=lambda each: each.query_end)
            self.open = [each for each in self.open if each is not nearest]
            piece = nearest.joined(piece)
        if after := [each for each in self.open if piece.leads_to(each, gap)]:
            nearest = min(after, key=lambda each: each.query_start)
            self.open = [each for each in self.open if each is not nearest]
            piece = piece.joined(nearest)
        self.open.append(piece)

    def free_span(self, reference: int, time: float, placement: Doubles) -> tuple[float, float] | None:
        """The span around `time` in which no piece shows this reference at this place."""
        start, end = 0.0, math.inf
        for piece in (*self._completed, *self.open):
            if piece.reference == reference and piece.sits_at(time, placement):
                if piece.query_end <= time + 1e-6:
                    start = max(start, piece.query_end)
                elif piece.query_start > time:
                    end = min(end, piece.query_start)
                else:
                    return None
        return start, end

    def complete(self, time: float) -> list[Piece]:
        """The pieces that nothing after `time` could resume."""
        known = [*self._completed, *self.open]
        done = [piece for piece in self.open if piece.query_end + self._longest_gap < time]
        self.open = [piece for piece in self.open if piece.query_end + self._longest_gap >= time]
        self._completed = [piece for piece in (*self._completed, *done) if piece.query_end + self._memory > time]
        kept = (piece for piece in done if not any(piece.echoes(other) for other in known))
        return sorted(kept, key=lambda piece: (piece.query_start, piece.reference))
