"""Finds the detail that stays put whenever the rest of the picture changes: a logo, a banner, bars."""

import cv2
import numpy as np

from framefuse.arrays import Flags, Floats, Pixels
from framefuse.verification.detail import detail_of

_EVERY = 5  # Frames.
_NEW_SCENE = 0.5  # Share of the picture that must have changed.


class Overlay:
    def __init__(self, width: int, height: int) -> None:
        self._anchor: Floats = np.zeros((height, width), np.float32)
        self._sum, self._squares = np.zeros((2, height, width))
        self._scenes = self._frames = 0

    def push(self, pixels: Pixels) -> None:
        self._frames += 1
        if self._frames % _EVERY != 1:
            return
        detail = np.empty_like(self._anchor)
        detail_of(pixels, detail.reshape(-1))
        change, energy = (
            cv2.blur(each, (5, 5)) for each in ((detail - self._anchor) ** 2, detail**2 + self._anchor**2)
        )
        is_new = (change > 0.6 * energy + 0.05).mean() > _NEW_SCENE or not self._scenes
        if is_new and detail.any():
            self._anchor = detail
            self._sum += detail
            self._squares += detail * detail
            self._scenes += 1

    def mask(self) -> Flags:
        """True where a pixel is no overlay."""
        everywhere = np.ones(self._anchor.shape, bool)
        if self._scenes < 3:
            return everywhere
        steady, total = self._sum**2 / self._scenes, self._squares + 0.1 * self._scenes
        # Among few scenes, more agrees by chance.
        overlay = cv2.blur(steady, (3, 3)) > (0.55 + 0.75 / self._scenes) * cv2.blur(total, (3, 3))
        free: Flags = cv2.dilate(overlay.astype(np.uint8), np.ones((5, 5), np.uint8)) == 0
        return free if free.mean() > 0.55 else everywhere
