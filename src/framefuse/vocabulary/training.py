"""Trains a `ProductVocabulary`: python -m framefuse.vocabulary.training FOOTAGE... --output FILE"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from framefuse import poses
from framefuse.arrays import Doubles, Floats, Integers, Pixels
from framefuse.features.hessian import HessianFeatures
from framefuse.limits import Limits
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import resize, size_for
from framefuse.video.reader import open_video
from framefuse.vocabulary.product import AXES, HALF, ProductVocabulary, centroid_of, nearest_centroids

_POINTS = 300
_LEFT_RIGHT, _UPSIDE_DOWN, _TRANSPOSED = 4, 6, 7


def train(
    sources: Iterable[Path], features: FeatureExtractor, centroids: int, samples: int, seed: int = 0
) -> ProductVocabulary:
    """`centroids` is the size of each codebook, a multiple of 8. At most `samples` pairs are held."""
    random = np.random.default_rng(seed)
    paths = list(sources)
    pairs = np.concatenate([_pairs_of(path, features, samples // len(paths), random) for path in paths])
    permutations = features.permutations
    mean = pairs[:, 0].mean(axis=0)[permutations].mean(axis=0)
    projection = _axes(pairs[:, 0] - mean, pairs[:, 0] - pairs[:, 1], permutations)
    # How each pose acts on the axes: every row of these matrices is one sign and zeros.
    actions = np.array([np.linalg.lstsq(projection, projection[np.argsort(p)])[0].T for p in permutations])
    sources_of = abs(actions).argmax(axis=2)
    signs = np.sign(np.take_along_axis(actions, sources_of[..., None], axis=2)[..., 0]).astype(np.float32)
    projected = ((pairs.reshape(-1, len(mean)) - mean) @ projection).astype(np.float32)
    books = []
    for first in (0, HALF):
        half = slice(first, first + HALF)
        points = np.ascontiguousarray(projected[:, half])
        books.append(_symmetric_k_means(points, sources_of[:, half] - first, signs[:, half], centroids, random))
    vocabulary = ProductVocabulary(
        mean, projection.astype(np.float32), sources_of, signs, np.array(books), np.zeros(0, int)
    )
    return with_rarities(vocabulary, pairs.reshape(-1, len(mean)))


def with_rarities(vocabulary: ProductVocabulary, descriptors: Floats) -> ProductVocabulary:
    counts = np.bincount(vocabulary.quantise(descriptors, 2).stems.ravel(), minlength=vocabulary.stems) + 2
    return replace(vocabulary, rarities=np.round(-8 * np.log2(counts / counts.sum())).astype(np.uint8))


def _pairs_of(path: Path, features: FeatureExtractor, most: int, random: np.random.Generator) -> Floats:
    """Descriptors of the same points, before and after a random edit."""
    pairs = np.empty((0, 2, features.permutations.shape[1]), np.float32)
    draws = np.empty(0)
    with open_video(path, Limits()) as video:
        for look in video.looks(0.5):
            pixels = resize(look.pixels, *size_for(random.uniform(160, 320) ** 2 * 9 / 16, look.aspect))
            new = _pairs_in(pixels, features, random)
            pairs, draws = np.concatenate([pairs, new]), np.concatenate([draws, random.random(len(new))])
            kept = np.argsort(draws)[:most]
            pairs, draws = pairs[kept], draws[kept]
    return pairs


def _pairs_in(pixels: Pixels, features: FeatureExtractor, random: np.random.Generator) -> Floats:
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


def _axes(centred: Floats, changes: Floats, permutations: Integers) -> Doubles:
    """The directions in which points differ most from each other, for what edits change in them.

    They are sought within each symmetry class, which makes a pose a signed permutation of them.
    """
    spread, noise = (
        np.mean([covariance[p][:, p] for p in permutations], axis=0)
        for covariance in (np.cov(centred.T), np.cov(changes.T))
    )
    identity = np.eye(len(spread))
    noise += identity * 0.1 * np.trace(noise) / len(noise)
    across, down, swap = (identity[permutations[p]] for p in (_LEFT_RIGHT, _UPSIDE_DOWN, _TRANSPOSED))
    found: list[tuple[float, list[Doubles]]] = []
    for x, y, t in ((1, 1, 1), (1, 1, -1), (-1, -1, 1), (-1, -1, -1), (1, -1, 0)):
        weights, vectors = np.linalg.eigh((identity + x * across) @ (identity + y * down) @ (identity + t * swap))
        basis = vectors[:, weights > 1]
        weights, vectors = np.linalg.eigh(basis.T @ noise @ basis)
        white = basis @ vectors / np.sqrt(weights)
        weights, vectors = np.linalg.eigh(white.T @ spread @ white)
        for weight, axis in zip(weights, (white @ vectors).T, strict=True):
            found.append((weight, [axis] if t else [axis, swap @ axis]))
    # The strongest axes go to the two codebooks in turn; a pair stays together.
    parts: list[list[Doubles]] = [[], [], []]
    sizes = (HALF, HALF, AXES - 2 * HALF)
    for _, axes in sorted(found, key=lambda each: -each[0]):
        order = (*sorted((0, 1), key=lambda part: len(parts[part])), 2)
        if room := [part for part in order if len(parts[part]) + len(axes) <= sizes[part]]:
            parts[room[0]] += axes
    return np.array([axis for part in parts for axis in part]).T


def _symmetric_k_means(
    points: Floats, sources: Integers, signs: Floats, count: int, random: np.random.Generator
) -> Floats:
    def in_all_poses(stems: Floats) -> Floats:
        return np.ascontiguousarray(stems[:, sources] * signs).reshape(count, -1)

    stems = points[random.choice(len(points), count // poses.COUNT, replace=False)]
    for _ in range(40):
        stem, pose = np.divmod(centroid_of(nearest_centroids(points, 0, in_all_poses(stems))[:, 0]), poses.COUNT)
        undo = poses.INVERSE[pose]
        upright = np.take_along_axis(points, sources[undo], axis=1) * signs[undo]
        members = np.bincount(stem, minlength=len(stems))[:, None]
        sums = np.stack([np.bincount(stem, column, len(stems)) for column in upright.T], axis=1)
        stems = np.where(members > 0, sums / np.maximum(members, 1), stems).astype(np.float32)
    return in_all_poses(stems)


@click.command()
@click.argument("footage", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--centroids", default=1024, show_default=True, help="In each of the two codebooks.")
@click.option("--samples", default=300_000, show_default=True, help="Pairs of descriptors to learn from.")
def main(footage: tuple[Path, ...], output: Path, centroids: int, samples: int) -> None:
    """Trains a vocabulary on video files."""
    output.write_bytes(train(footage, HessianFeatures(), centroids, samples).dump())


if __name__ == "__main__":
    main()
