"""Hessian-Affine regions with SIFT descriptors, as Wei et al. use them."""

from dataclasses import dataclass

import numpy as np
import pyhesaff

from framefuse.arrays import Integers, Pixels
from framefuse.clues import Features
from framefuse.features.foreign import SMALLEST_SIDE, no_features, strongest

_SIZE = 128


@dataclass(frozen=True)
class HessianAffineFeatures:
    """With the library's default settings, as in the paper."""

    @property
    def permutations(self) -> Integers:
        return np.arange(_SIZE)[None]

    def extract(self, pixels: Pixels, count: int) -> Features:
        if min(pixels.shape) < SMALLEST_SIDE:
            return no_features(_SIZE)
        regions, descriptors = pyhesaff.detect_feats_in_image(np.ascontiguousarray(pixels))
        radii = np.sqrt(regions[:, 2] * regions[:, 4])  # Each region is an ellipse, as a triangular matrix.
        return strongest(regions[:, :2], radii, radii, descriptors, count)  # It reports no strength.
