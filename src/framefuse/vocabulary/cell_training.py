"""The plugin for a `CellVocabulary`, and how one is learned."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from importlib import resources

import numpy as np

from framefuse import poses
from framefuse.arrays import Arrays, Doubles, Floats, Integers
from framefuse.errors import UsageError
from framefuse.sampling import fair_sample
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import Picture
from framefuse.vocabulary import cells
from framefuse.vocabulary.cells import AXES, COARSE_AXES, HALF, SPLITS, CellVocabulary
from framefuse.vocabulary.clustering import k_means, means
from framefuse.vocabulary.edited import pairs_in

_LEFT_RIGHT, _UPSIDE_DOWN, _TRANSPOSED = 4, 6, 7


@dataclass(frozen=True)
class CellVocabularies:
    """The settings matter only for training."""

    cells: int = 128
    """Each gives 1,024 stems, and eight times as many words."""
    samples: int = 400_000

    def shipped(self) -> bytes:
        return resources.files(__package__).joinpath("cells.npz").read_bytes()

    def train(
        self, videos: Sequence[Iterable[Picture]], features: FeatureExtractor, random: np.random.Generator
    ) -> Arrays:
        if len(features.permutations) != poses.COUNT:
            raise UsageError("these features cannot be mirrored and turned, so they need the vocabulary 'tree'")
        if not 0 < self.cells <= cells.MOST_CELLS:
            raise UsageError(f"a vocabulary has from 1 to {cells.MOST_CELLS} cells")
        batches = ((pairs_in(picture, features, random) for picture in video) for video in videos)
        pairs = fair_sample(batches, self.samples // len(videos), max(1000, 4 * SPLITS * self.cells), random)
        return asdict(learn(pairs, features.permutations, self.cells, random))

    def load(self, trained: Arrays) -> CellVocabulary:
        return CellVocabulary(**trained)


def learn(pairs: Floats, permutations: Integers, count: int, random: np.random.Generator) -> CellVocabulary:
    """With `count` cells. A pair describes one point, before and after an edit."""
    mean = pairs[:, 0].mean(axis=0)[permutations].mean(axis=0)
    projection = _axes(pairs[:, 0] - mean, pairs[:, 0] - pairs[:, 1], permutations).astype(np.float32)
    # How each pose acts on the axes: every row of these matrices is one sign and zeros.
    actions = np.array([np.linalg.lstsq(projection, projection[np.argsort(p)])[0].T for p in permutations])
    sources = abs(actions).argmax(axis=2)
    signs = np.sign(np.take_along_axis(actions, sources[..., None], axis=2)[..., 0]).astype(np.float32)
    points = pairs.reshape(-1, len(mean)) @ projection - mean @ projection
    centres = points[random.choice(len(points), count, replace=False)]
    for _ in range(30):
        nearest = cells.nearest_cells(points, cells.in_all_poses(centres, sources, signs))[:, 0]
        owners, undo = nearest // poses.COUNT, poses.INVERSE[nearest % poses.COUNT]
        upright = np.take_along_axis(points, sources[undo], axis=1) * signs[undo]
        centres = means(upright, owners, centres)
    splits = [_split(upright[owners == cell] - centre, random) for cell, centre in enumerate(centres)]
    rotations, codebooks = (np.array(each, np.float32) for each in zip(*splits, strict=True))
    return CellVocabulary(mean, projection, sources, signs, centres, rotations, codebooks)


def _split(offsets: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A cell's principal axes, dealt in turn to two codebooks, and the centroids of those."""
    by_strength = np.linalg.eigh(offsets.T @ offsets)[1][:, ::-1]
    rotation = np.hstack([by_strength[:, ::2], by_strength[:, 1::2]])
    local = offsets @ rotation
    return rotation, np.vstack([k_means(half, SPLITS, random)[0].T for half in (local[:, :HALF], local[:, HALF:])])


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
    parts: list[list[Doubles]] = [[], []]
    for _, axes in sorted(found, key=lambda each: -each[0]):  # A pair stays in one part.
        for part, size in zip(parts, (COARSE_AXES, AXES - COARSE_AXES), strict=True):
            if len(part) + len(axes) <= size:
                part += axes
                break
    return np.array(parts[0] + parts[1]).T
