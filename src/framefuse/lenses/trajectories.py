"""Follows features from frame to frame, and ends a lens where they are lost (Bao et al., III-A and equation 1)."""

from dataclasses import dataclass

import numpy as np

from framefuse.arrays import Doubles, Floats, Integers, kernel
from framefuse.clues import Trajectories
from framefuse.lenses import motion
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import Picture, resize, size_for
from framefuse.video.shots import Shots

_LOOSE_FRAMES = 15
# A row of the table: a trajectory, or a loose feature, which is one of length 1.
_X, _Y, _SIZE, _TIME, _FRAME, _LENGTH, _SUM_X, _SUM_Y, _COLUMNS = range(9)


@dataclass(frozen=True)
class TrajectoryTracker:
    area: int = 224 * 126
    points: int = 160
    """In each frame."""
    likeness: float = 0.9
    """The least cosine between two descriptors of one point."""
    reach: float = 0.06
    """The longest step, as a share of the square root of the picture's area."""
    boundary: float = 0.2
    """A lens ends when the share of its trajectories that go on, and of the frame's points that do, are both less."""
    shortest: int = 3
    """Frames of a trajectory that is kept."""
    most: int = 400
    """Trajectories of a lens: the longest."""
    slow: float = 0.1
    medium: float = 0.25
    fast: float = 0.6
    """The speeds at which the three lengths of step begin, in the unit of `reach` for each second."""
    longest_lens: float = 3.0
    longest_query_lens: float = 1.5
    """Seconds. Without a cap, a copy from the middle of a long shot would resemble no lens, and be reported late."""

    def start(self, features: FeatureExtractor, *, is_query: bool) -> TrajectoryTracking:
        return TrajectoryTracking(self, features, self.longest_query_lens if is_query else self.longest_lens)


class TrajectoryTracking:
    def __init__(self, settings: TrajectoryTracker, features: FeatureExtractor, longest: float) -> None:
        self._settings, self._features, self._longest = settings, features, longest
        self._rules = np.array([settings.likeness, settings.reach, settings.slow, settings.medium, settings.fast])
        self._shots, self._shot = Shots(), 0
        self._times: list[float] = []
        self._count = 0
        self._extent = np.ones(2)
        size = features.permutations.shape[1]
        # For each row: its figures, its latest descriptor, the sum of its descriptors, and its steps of each kind.
        self._tables = [np.zeros((0, width), np.float32) for width in (_COLUMNS, size, size, motion.KINDS)]

    def push(self, picture: Picture) -> list[Trajectories]:
        settings, shot = self._settings, self._shots.push(picture)
        pixels = resize(picture.pixels, *size_for(settings.area, picture.aspect))
        found = self._features.extract(pixels, settings.points)
        points = found.points / np.float32(pixels.size**0.5)
        figures, latest = self._tables[0][: self._count], self._tables[1]
        partners = match(points, found.descriptors, figures, latest, len(self._times), self._rules)
        ended = []
        if self._times and (picture.time >= self._times[0] + self._longest or self._is_boundary(partners)):
            ended, partners = self.finish(picture.time), np.full_like(partners, -1)
        if not self._times:
            self._shot, self._extent = shot, np.array(pixels.shape[::-1]) / pixels.size**0.5
        self._times.append(picture.time)
        self._make_room(len(points))
        now = (picture.time - self._times[0], len(self._times) - 1)
        self._count = _extend(points, found.descriptors, partners, *now, self._count, self._rules, *self._tables)
        return ended

    def finish(self, seconds: float) -> list[Trajectories]:
        """Step 4 of the paper."""
        times, count = self._times, self._count
        self._times, self._count = [], 0
        if not times:
            return []
        lengths = self._tables[0][:count, _LENGTH]
        longest = np.argsort(-lengths, kind="stable")[: self._settings.most]
        figures, _, sums, steps = (
            table[longest[lengths[longest] >= self._settings.shortest]] for table in self._tables
        )
        places = (figures[:, [_SUM_X, _SUM_Y]] / figures[:, [_LENGTH]] / self._extent).astype(np.float32)
        means = np.round(255 * sums / np.linalg.norm(sums, axis=1, keepdims=True)).clip(-127, 127).astype(np.int8)
        histograms = steps / steps.sum(axis=1, keepdims=True)
        return [Trajectories(times[0], times[len(times) // 2], seconds, self._shot, places, means, histograms)]

    def _is_boundary(self, partners: Integers) -> bool:
        """Step 3. The paper's n1 + n3 are the points that found a partner, and its n the trajectories so far."""
        lengths = self._tables[0][: self._count, _LENGTH]
        matched = partners[partners >= 0]
        trajectories = (lengths > 1).sum() + (lengths[matched] == 1).sum()
        least = self._settings.boundary
        return bool(len(matched) < least * trajectories and len(matched) < least * max(len(partners), 1))

    def _make_room(self, more: int) -> None:
        if self._count + more > len(self._tables[0]):
            size = 2 * (self._count + more)
            self._tables = [np.resize(table, (size, table.shape[1])) for table in self._tables]


@kernel
def match(points: Floats, descriptors: Floats, figures: Floats, latest: Floats, frame: int, rules: Doubles) -> Integers:
    """Step 2: for each point, the trajectory or the loose feature of the last 15 frames that it continues, or -1."""
    likeness, reach = rules[0], np.float32(rules[1])
    rows = np.flatnonzero((figures[:, _LENGTH] > 1) | (figures[:, _FRAME] >= frame - _LOOSE_FRAMES))
    rows = rows[np.argsort(figures[:, _X][rows])]
    xs, ys, sizes = figures[:, _X][rows], figures[:, _Y][rows], figures[:, _SIZE][rows]
    partners, merits = np.full(len(points), -1, np.int64), np.zeros(len(points))
    takers = np.full(len(figures), -1, np.int64)
    for n in range(len(points)):
        x, y, size = points[n, 0], points[n, 1], points[n, 2]
        for near in range(np.searchsorted(xs, x - reach), np.searchsorted(xs, x + reach)):
            if abs(ys[near] - y) < reach and 0.8 * size < sizes[near] < 1.25 * size:
                row, cosine = rows[near], np.float32(0)
                for k in range(descriptors.shape[1]):
                    cosine += descriptors[n, k] * latest[row, k]
                merit = cosine + (figures[row, _LENGTH] > 1)  # Trajectories are tried first.
                if cosine > likeness and merit > merits[n]:
                    partners[n], merits[n] = row, merit
    for n in range(len(points)):  # Of two points that want one row, the more alike gets it.
        wanted = partners[n]
        if wanted >= 0 and (takers[wanted] < 0 or merits[n] > merits[takers[wanted]]):
            takers[wanted] = n
    for n in range(len(points)):
        if partners[n] >= 0 and takers[partners[n]] != n:
            partners[n] = -1
    return partners


@kernel
def _extend(
    points: Floats,
    descriptors: Floats,
    partners: Integers,
    time: float,
    frame: int,
    count: int,
    rules: Doubles,
    figures: Floats,
    latest: Floats,
    sums: Floats,
    steps: Floats,
) -> int:
    """Adds a frame's points to their rows, or to new ones. Returns the number of rows."""
    for n in range(len(points)):
        x, y, row = points[n, 0], points[n, 1], partners[n]
        if row < 0:
            row, count = count, count + 1
            figures[row], sums[row], steps[row] = 0, 0, 0
        else:
            passed = max(time - figures[row, _TIME], 1e-3)
            steps[row, motion.kind_of((x - figures[row, _X]) / passed, (y - figures[row, _Y]) / passed, rules[2:])] += 1
        own = figures[row]
        own[_X], own[_Y], own[_SIZE], own[_TIME], own[_FRAME] = x, y, points[n, 2], time, frame
        own[_LENGTH], own[_SUM_X], own[_SUM_Y] = own[_LENGTH] + 1, own[_SUM_X] + x, own[_SUM_Y] + y
        for k in range(descriptors.shape[1]):
            latest[row, k] = descriptors[n, k]
            sums[row, k] += descriptors[n, k]
    return count
