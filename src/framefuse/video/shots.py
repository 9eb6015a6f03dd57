"""Finds the cuts in a video."""

import cv2

from framefuse.arrays import Pixels
from framefuse.video.picture import Picture, resize

_SIZE = (32, 18)
_LEAST_CHANGE = 8.0  # Grey levels.
_SUDDENNESS = 3.0  # Times the recent change, so that a fast pan is no cut.


class Shots:
    def __init__(self) -> None:
        self._previous: Pixels | None = None
        self._usual_change = 0.0
        self._shot = 0

    def push(self, picture: Picture) -> int:
        """The number of the shot that this frame belongs to."""
        tiny = resize(picture.pixels, *_SIZE)
        if self._previous is not None:
            change = cv2.norm(tiny, self._previous, cv2.NORM_L1) / tiny.size
            self._shot += change > max(_LEAST_CHANGE, _SUDDENNESS * self._usual_change)
            self._usual_change += 0.25 * (change - self._usual_change)
        self._previous = tiny
        return self._shot
