"""Motion words: Affinity Propagation over the histograms of trajectories, and their tf-idf (equations 2 and 3)."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources

import numpy as np

from framefuse.arrays import Arrays, Floats, Integers, kernel
from framefuse.clues import Trajectories
from framefuse.errors import InputError, UsageError
from framefuse.lenses import motion
from framefuse.sampling import fair_sample

_MOST_LENSES, _MOST_TRAJECTORIES = 2000, 400  # In the sample that gives the idf.
_MOST_TRIES = 20


@dataclass(frozen=True)
class AffinityWords:
    poses: int = 1
    """Under how many poses a query's lens is tried: 1, or 8 for mirrored and turned copies."""
    words: int = 82
    """The paper's K. This and the next matter only for training."""
    samples: int = 2000
    """Affinity Propagation needs about 48 bytes times the square of this."""

    def shipped(self) -> bytes:
        return resources.files(__package__).joinpath("words.npz").read_bytes()

    def train(self, lenses: Iterable[Trajectories], random: np.random.Generator) -> Arrays:
        def padded(histograms: Floats) -> Floats:
            rows = np.zeros((1, _MOST_TRAJECTORIES, motion.KINDS), np.float32)
            rows[0, : len(histograms)] = histograms[:_MOST_TRAJECTORIES]
            return rows

        batches = (padded(lens.histograms) for lens in lenses if len(lens.histograms))
        documents = [rows[rows.any(axis=1)] for rows in fair_sample([batches], _MOST_LENSES, 2, random)]
        # Equal points keep the messages from settling.
        histograms = np.unique(random.permutation(np.concatenate(documents))[: self.samples], axis=0)
        centres = steered_affinity_propagation(histograms, self.words, random)
        holding = np.bincount(np.concatenate([np.unique(_nearest(each, centres)) for each in documents]))
        # The idf is frozen with the words: if it followed the catalog, every add would outdate the graphs.
        return {"centres": centres, "idf": np.log((len(documents) + 1) / holding).astype(np.float32)}

    def load(self, trained: Arrays) -> MotionWords:
        return MotionWords(trained["centres"], trained["idf"], self.poses)


@dataclass(frozen=True)
class MotionWords:
    centres: Floats
    idf: Floats
    poses: int

    @property
    def words(self) -> int:
        return len(self.idf)

    def weigh(self, histograms: Floats, poses: int) -> tuple[Integers, Floats]:
        orders = motion.PERMUTATIONS[: min(poses, self.poses)]
        labels = np.array([_nearest(histograms.take(order, axis=1), self.centres) for order in orders])
        weights = np.array([np.bincount(row, minlength=len(self.idf)) for row in labels], np.float32) * self.idf
        return labels, weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)


def steered_affinity_propagation(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Exactly `count` exemplars, by bisecting the preference as Wang and Zheng do."""
    try:
        from sklearn.cluster import affinity_propagation
    except ImportError as error:
        raise UsageError("training motion words needs the extra: pip install 'framefuse[lenses]'") from error
    squares = (points.astype(float) ** 2).sum(axis=1)
    similarities = 2 * points @ points.T - squares - squares[:, None]
    too_many, too_few, best = -8.0, 4.0, None  # Logarithms of the cost of one more exemplar.
    for _ in range(_MOST_TRIES):
        middle = (too_many + too_few) / 2
        with warnings.catch_warnings(action="ignore"):  # A try that does not settle still steers the next.
            exemplars, owners = affinity_propagation(
                similarities, preference=-np.exp(middle), damping=0.8, random_state=int(random.integers(1 << 31))
            )
        if len(exemplars) < count:
            too_few = middle
            continue
        too_many = middle
        if best is None or len(exemplars) <= len(best):
            best = exemplars[np.argsort(-np.bincount(owners), kind="stable")]
        if len(exemplars) == count:
            break
    if best is None:
        raise InputError(f"the footage has too little motion for {count} words: give more, or ask for fewer")
    return np.ascontiguousarray(points[best[:count]])  # Should the count be jumped over, the smallest clusters go.


@kernel
def _nearest(histograms: Floats, centres: Floats) -> Integers:
    labels = np.empty(len(histograms), np.int16)
    for n in range(len(histograms)):
        least = np.float32(1e30)
        for word in range(len(centres)):
            distance = np.float32(0)
            for k in range(centres.shape[1]):
                distance += (histograms[n, k] - centres[word, k]) ** 2
            if distance < least:
                labels[n], least = word, distance
    return labels
