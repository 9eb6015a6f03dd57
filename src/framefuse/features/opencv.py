"""OpenCV's SIFT, KAZE, AKAZE and, on builds that have it, SURF."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from framefuse.arrays import Integers, Pixels
from framefuse.clues import Features
from framefuse.errors import UsageError
from framefuse.features.foreign import SMALLEST_SIDE, no_features, strongest

_ALGORITHMS = ("sift", "kaze", "akaze", "surf")
_KAZE_DESCRIPTOR = 3  # AKAZE's own is binary.


@dataclass(frozen=True)
class OpenCvFeatures:
    algorithm: str = "sift"

    def __post_init__(self) -> None:
        if self.algorithm not in _ALGORITHMS:
            raise UsageError(f"the algorithm must be one of {', '.join(_ALGORITHMS)}, not {self.algorithm!r}")
        try:
            self._detector()
        except (cv2.error, AttributeError) as error:
            raise UsageError(
                f"this build of OpenCV has no {self.algorithm.upper()}: "
                "install opencv-contrib, and for SURF build it with OPENCV_ENABLE_NONFREE=ON"
            ) from error

    @property
    def permutations(self) -> Integers:
        return np.arange(self._detector().descriptorSize())[None]

    def extract(self, pixels: Pixels, count: int) -> Features:
        detector = self._detector()  # One of its own for each call, since threads share a plugin.
        if min(pixels.shape) < SMALLEST_SIDE:
            return no_features(detector.descriptorSize())
        points, descriptors = detector.detectAndCompute(pixels, None)
        if not points:
            return no_features(detector.descriptorSize())
        table = np.array([(*point.pt, point.size / 2, point.response) for point in points])
        return strongest(table[:, :2], table[:, 2], table[:, 3], descriptors, count)

    def _detector(self) -> Any:
        name = f"{self.algorithm.upper()}_create"
        create = getattr(cv2, name, None) or getattr(cv2.xfeatures2d, name)  # OpenCV 5 moved KAZE and AKAZE.
        return create(_KAZE_DESCRIPTOR) if self.algorithm == "akaze" else create()
