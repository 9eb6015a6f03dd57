"""Ways to look at a query's frame.

Upright features bear only a little rotation or stretch, and a small inset needs a large picture.
Trying everything on every frame would be dear, so successive frames take turns.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from framefuse.arrays import Doubles, Pixels
from framefuse.clues import Evidence
from framefuse.stages import FeatureExtractor, Vocabulary
from framefuse.video.picture import Picture, resize, size_for

_UNNOTICED = 4  # Grey levels.


@dataclass(frozen=True)
class View:
    area: float
    count: int
    """Points to take."""
    stretch: float = 1.0
    degrees: float = 0.0

    def evidence(
        self, picture: Picture, features: FeatureExtractor, vocabulary: Vocabulary, words_each: int
    ) -> Evidence:
        pixels, to_picture = self._of(picture)
        found = features.extract(pixels, self.count)
        unit = pixels.size**0.5
        to_picture[:, :2] *= unit
        words = vocabulary.quantise(found.descriptors, words_each)
        return Evidence(picture.time, found.points / unit, words, to_picture)

    def _of(self, picture: Picture) -> tuple[Pixels, Doubles]:
        """The pixels, and the 3x3 map from positions among them to shares of the picture."""
        width, height = size_for(self.area, picture.aspect * self.stretch)
        pixels = resize(picture.pixels, width, height)
        to_picture = np.diag([1 / width, 1 / height, 1.0])
        if self.degrees:
            turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), self.degrees, 1)
            pixels = cast(Pixels, cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE))
            back = cv2.getRotationMatrix2D((width / 2, height / 2), -self.degrees, 1)
            to_picture = to_picture @ np.vstack([back, (0, 0, 1)])
        return pixels, to_picture


class Still:
    """Takes no view twice while the picture stands still, as a slide does."""

    def __init__(self, take: Callable[[View, Picture], Evidence]) -> None:
        self._take = take
        self._shown = Picture(0, np.zeros((0, 0), np.uint8), 1)
        self._taken: dict[View, Evidence] = {}

    def evidence(self, picture: Picture, views: Sequence[View]) -> list[Evidence]:
        has_same_shape = (picture.pixels.shape, picture.aspect) == (self._shown.pixels.shape, self._shown.aspect)
        if not has_same_shape or cv2.norm(picture.pixels, self._shown.pixels, cv2.NORM_INF) > _UNNOTICED:
            self._shown, self._taken = picture, {}
        self._taken |= {view: self._take(view, picture) for view in views if view not in self._taken}
        return [replace(self._taken[view], time=picture.time) for view in views]
