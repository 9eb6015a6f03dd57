"""Nister and Stewenius's vocabulary tree, by hierarchical k-means, as Wei et al. use it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources

import numpy as np

from framefuse.arrays import Arrays, Floats, Integers, kernel
from framefuse.clues import Words
from framefuse.sampling import fair_sample
from framefuse.stages import FeatureExtractor
from framefuse.video.picture import Picture, resize, size_for
from framefuse.vocabulary.clustering import k_means

_SCALE = 127  # A descriptor has a length of 1, so a centre fits in signed bytes.
_AREA, _POINTS = 320 * 180, 2000


@dataclass(frozen=True)
class TreeVocabularies:
    """The settings matter only for training."""

    leaves: int = 10_000
    """Rounded to a whole number of branches: 100,000 gives 18 ** 4."""
    levels: int = 4
    samples: int = 1_000_000

    def shipped(self) -> bytes:
        return resources.files(__package__).joinpath("tree.npz").read_bytes()

    def train(
        self, videos: Sequence[Iterable[Picture]], features: FeatureExtractor, random: np.random.Generator
    ) -> Arrays:
        def descriptors(picture: Picture) -> Floats:
            return features.extract(resize(picture.pixels, *size_for(_AREA, picture.aspect)), _POINTS).descriptors

        branches = max(2, round(self.leaves ** (1 / self.levels)))
        batches = (map(descriptors, video) for video in videos)
        points = fair_sample(batches, self.samples // len(videos), branches**self.levels, random)
        groups, nodes = [np.arange(len(points))], []
        for _ in range(self.levels):
            parents, groups = groups, []
            for members in parents:
                centres, owners = k_means(points[members], branches, random)
                nodes.append(centres)
                groups += [members[owners == branch] for branch in range(branches)]
        return {"nodes": np.round(_SCALE * np.array(nodes)).astype(np.int8)}

    def load(self, trained: Arrays) -> Tree:
        return Tree(trained["nodes"])


@dataclass(frozen=True)
class Tree:
    nodes: Integers
    """Node by branch by element, level after level."""

    @property
    def stems(self) -> int:
        count, branches, _ = self.nodes.shape
        return int(count * (branches - 1) + 1)

    def quantise(self, descriptors: Floats, words_each: int) -> Words:
        """One word for each, with no pose and no signature."""
        stems = _leaves(descriptors, self.nodes)
        return Words(stems, np.zeros(stems.shape, np.uint8), np.zeros(stems.shape, np.uint32))


@kernel
def _leaves(descriptors: Floats, nodes: Integers) -> Integers:
    count, branches, size = nodes.shape
    leaves = np.empty((len(descriptors), 1), np.int32)
    for n in range(len(descriptors)):
        node = 0
        while node < count:
            best, least = 0, np.float32(1e30)
            for branch in range(branches):
                distance = np.float32(0)
                for k in range(size):
                    distance += (np.float32(_SCALE) * descriptors[n, k] - np.float32(nodes[node, branch, k])) ** 2
                if distance < least:
                    best, least = branch, distance
            node = node * branches + best + 1
        leaves[n, 0] = node - count
    return leaves
