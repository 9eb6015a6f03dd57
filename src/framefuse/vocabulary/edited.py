"""Describes the same points before and after a random edit, so that training can tell content from noise."""

import cv2
import numpy as np

from framefuse.arrays import Floats
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import Picture, resize, size_for

_POINTS = 300


def pairs_in(picture: Picture, features: FeatureExtractor, random: np.random.Generator) -> Floats:
    """Point by (before, after) by element."""
    pixels = resize(picture.pixels, *size_for(random.uniform(170, 300) ** 2 * 9 / 16, picture.aspect))
    height, width = pixels.shape
    zoom = random.uniform(0.84, 1.19)
    warp = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), random.normal(0, 5), zoom), np.float64)
    warp[:, :2] += random.normal(0, 0.05, (2, 2))
    edited = cv2.warpAffine(pixels, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    edited = cv2.GaussianBlur(edited, (0, 0), random.uniform(0.1, 1.0))
    toned = 255 * (edited / 255) ** np.exp(random.normal(0, 0.35)) + random.normal(0, 2, edited.shape)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(25, 90))]
    jpeg = cv2.imencode(".jpg", toned.clip(0, 255).astype(np.uint8), quality)[1]
    compressed = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8)
    before, after = features.extract(pixels, _POINTS), features.extract(compressed, 2 * _POINTS)
    if not len(after.points):
        return np.empty((0, 2, before.descriptors.shape[1]), np.float32)
    expected = (before.points[:, :2] - 0.5) @ warp[:, :2].T + warp[:, 2] + 0.5
    sizes = before.points[:, 2:]
    distances = np.linalg.norm(expected[:, None] - after.points[:, :2], axis=2) / sizes
    distances[sizes != after.points[:, 2]] = np.inf
    found = distances.min(axis=1) < 1.2
    return np.stack([before.descriptors[found], after.descriptors[distances.argmin(axis=1)[found]]], axis=1)
