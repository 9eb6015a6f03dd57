"""A feature extractor of your own. Install it beside framefuse: pip install examples/plugin"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from framefuse.arrays import Integers, Pixels
from framefuse.clues import Features
from framefuse.presets import GRADE_MATCH, Choice


@dataclass(frozen=True)
class CornerFeatures:
    """Its fields are its settings. A catalog stores them, so they must be numbers, text or booleans."""

    side: int = 8
    """Of a patch, in samples."""
    quality: float = 0.005

    @property
    def permutations(self) -> Integers:
        return np.arange(self.side**2)[None]

    def extract(self, pixels: Pixels, count: int) -> Features:
        smooth = cv2.GaussianBlur(pixels, (0, 0), 1.5).astype(np.float32)
        found = cv2.goodFeaturesToTrack(smooth, count, self.quality, 4) if min(pixels.shape) > 2 * self.side else None
        corners = np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)
        patches = np.empty((len(corners), self.side**2), np.float32)
        for patch, corner in zip(patches, corners.tolist(), strict=True):
            patch[:] = cv2.getRectSubPix(smooth, (2 * self.side, 2 * self.side), corner)[::2, ::2].ravel()
        patches -= patches.mean(axis=1, keepdims=True)
        strengths = np.linalg.norm(patches, axis=1) + np.float32(1e-6)
        points = np.column_stack([corners + 0.5, np.ones(len(corners), np.float32)])
        return Features(points, strengths, patches / strengths[:, None])


CORNER_MATCH = replace(GRADE_MATCH, name="corner-match", features=Choice("corners"))
