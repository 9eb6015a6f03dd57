"""Asks for footage seldom and in large pieces. When another service holds the query, each request is dear."""

import math
from collections import deque

from framefuse.stages import Footage
from framefuse.video.history import SECONDS
from framefuse.video.picture import Picture

_BLOCK = 3.0  # Seconds.
_MARGIN = 0.01
_KEPT_SPANS = 12


class RememberedFootage:
    """Of a query that is not live, since it reads a little further ahead than it is asked to.

    One in this process goes through it too, so that both read alike and give the same copies.
    """

    is_live = False

    def __init__(self, query: Footage) -> None:
        self._query, self.has_pictures = query, query.has_pictures
        self._looks: dict[int, list[Picture]] = {}
        self._frames: deque[tuple[float, float, float, list[Picture]]] = deque(maxlen=_KEPT_SPANS)

    @property
    def seconds(self) -> float:
        return self._query.seconds

    def glances(self, start: float, end: float) -> list[Picture]:
        oldest = max(int((self.seconds - SECONDS) // _BLOCK), 0)
        self._looks = {block: looks for block, looks in self._looks.items() if block >= oldest}
        blocks = range(max(int(start // _BLOCK), oldest), math.ceil(end / _BLOCK))
        if missing := [block for block in blocks if block not in self._looks]:
            looks = self._query.glances(missing[0] * _BLOCK, (missing[-1] + 1) * _BLOCK + _MARGIN)
            self._looks |= {block: [each for each in looks if each.time // _BLOCK == block] for block in missing}
        return [each for block in blocks for each in self._looks[block] if start <= each.time < end]

    def pictures(self, start: float, end: float, longest_hole: float) -> list[Picture]:
        for first, last, hole, frames in self._frames:
            if first <= start and end <= last and hole <= longest_hole:
                return [each for each in frames if start <= each.time < end]
        frames = self._query.pictures(start, end, longest_hole)
        self._frames.append((start, end, longest_hole, frames))
        return list(frames)

    def end_of(self, time: float) -> float:
        return self._query.end_of(time)
