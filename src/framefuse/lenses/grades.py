"""The grade match (Bao et al., IV): word frequencies first, and descriptors only where those leave a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from framefuse import poses
from framefuse.arrays import Arrays, Doubles, Floats, Integers, kernel
from framefuse.clues import Candidates, Lens, Shortlist, joined, no_candidates
from framefuse.errors import UsageError
from framefuse.lenses import graph
from framefuse.lenses.words import MotionWords

_LENS = np.dtype([("reference", "<u4"), ("start", "<f4"), ("end", "<f4"), ("shot", "<u4"), ("count", "<u4")])
_PER_TRAJECTORY = ("labels", "places", "descriptors")
_FEWEST = 8  # Trajectories. With fewer, one chance match would be a large share.


@dataclass(frozen=True)
class GradeIndex:
    top: int = 30
    """The paper's N."""
    clear_ratio: float = 0.5
    """The best lens is accepted at once if the second's cosine is less than this share of its own."""
    distance: float = 0.2
    """Within which two mean descriptors of length 1 match."""
    frequency_share: float = 0.02
    """Equation 5's gamma. Its eta is the rest."""
    least_score: float = 0.06
    weight: float = 1.0
    """Multiplies a candidate's score, for a fuser that also takes those of frames."""

    def build(self, reference: Sequence[Lens], vocabulary: MotionWords) -> Arrays:
        lenses = [lens for lens in reference if len(lens.trajectories.places) >= _FEWEST]
        rows = [(0, (t := lens.trajectories).start, t.end, t.shot, len(t.places)) for lens in lenses]
        columns = []
        for lens in lenses:  # Sorted by label, as in the paper.
            order, own = np.argsort(lens.labels[0], kind="stable"), lens.trajectories
            columns.append((lens.labels[0][order], own.places[order], own.descriptors[order]))
        frequencies = np.array([lens.frequencies[0] for lens in lenses], np.float32).reshape(-1, len(vocabulary.idf))
        return _segment(np.array(rows, _LENS), frequencies, columns)

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        lenses, frequencies, columns, references = [], [], [], 0
        for segment, numbers in segments:
            is_live = (numbers >= 0)[segment["lenses"]["reference"]]
            lenses.append(segment["lenses"][is_live])
            lenses[-1]["reference"] = (np.cumsum(numbers >= 0) - 1 + references)[lenses[-1]["reference"]]
            references += int((numbers >= 0).sum())
            frequencies.append(segment["frequencies"][is_live])
            if is_live.any():
                kept = np.repeat(is_live, segment["lenses"]["count"])
                columns.append(tuple(segment[name][kept] for name in _PER_TRAJECTORY))
        return _segment(np.concatenate(lenses), np.concatenate(frequencies), columns)

    def summarise(self, segment: Arrays) -> Arrays:
        """Nothing, since the idf is frozen."""
        return {}

    def load(self, segment: Arrays) -> _Loaded:
        bounds = np.concatenate([[0], np.cumsum(segment["lenses"]["count"], dtype=np.int64)])
        return _Loaded(segment, bounds, graph.Graph(segment["graph"], segment["frequencies"]))

    def open(self, segments: Sequence[tuple[_Loaded, Integers]], summaries: Sequence[Arrays]) -> LensShard:
        return LensShard(self, segments)

    def conclude(self, shortlists: Sequence[Shortlist]) -> Candidates:
        """The ratio is applied here, since the best two lenses may be in two shards."""
        found = joined([each.candidates for each in shortlists])
        found = found.take(_order(found)[: self.top])
        if len(found) > 1 and found["rank"][1] < self.clear_ratio * found["rank"][0]:
            best = found[:1]
            best["score"] = best["rank"]
        else:
            found["score"] = self.frequency_share * found["rank"] + (1 - self.frequency_share) * found["score"]
            best = found.take(np.argsort(-found["score"], kind="stable")[:1])
            best = best[best["score"] >= self.least_score]
        best["score"] *= self.weight
        return best


def _order(found: Candidates) -> Integers:
    return np.lexsort((found["pose"], found["reference_time"], found["reference"], -found["rank"]))


def _segment(lenses: np.ndarray, frequencies: Floats, columns: Sequence[tuple[np.ndarray, ...]]) -> Arrays:
    joined_columns = (np.concatenate(column) for column in zip(*columns, strict=True))
    per_trajectory = dict(zip(_PER_TRAJECTORY, joined_columns, strict=False))
    return {"lenses": lenses, "frequencies": frequencies, "graph": graph.build(frequencies), **per_trajectory}


class _Loaded(NamedTuple):
    segment: Arrays
    bounds: Integers
    """Where each lens's trajectories start."""
    graph: graph.Graph


class LensShard:
    def __init__(self, settings: GradeIndex, segments: Sequence[tuple[_Loaded, Integers]]) -> None:
        self._settings = settings
        self._parts = []
        for loaded, numbers in segments:
            is_live = (numbers >= 0)[loaded.segment["lenses"]["reference"]]
            if is_live.any():
                self._parts.append((loaded, numbers, None if is_live.all() else is_live))

    def search(self, question: Lens) -> Shortlist:
        """Candidates hold the cosine as their rank, and equation 4 as their score."""
        own, top = question.trajectories, self._settings.top
        parts, sources = [], []
        for loaded, numbers, is_live in self._parts if len(own.places) >= _FEWEST else ():
            shapes = (question.frequencies.shape[1:], own.descriptors.shape[1:])
            if shapes != (loaded.segment["frequencies"].shape[1:], loaded.segment["descriptors"].shape[1:]):
                raise UsageError("the lens has other motion words or other descriptors than the catalog")
            for pose, frequencies in enumerate(question.frequencies):
                nearest, cosines = loaded.graph.nearest(frequencies, top, is_live)
                lenses, found = loaded.segment["lenses"].take(nearest), no_candidates(len(nearest))
                found["query_time"], found["query_start"], found["query_end"] = own.middle, own.start, own.end
                found["reference"], found["shot"] = numbers[lenses["reference"]], lenses["shot"]
                found["reference_time"], found["reference_until"] = lenses["start"], lenses["end"]
                # The query was posed to look like the reference, so the copy has the opposite pose.
                found["pose"], found["rank"] = poses.INVERSE[pose], cosines
                parts.append(found)
                sources += [(loaded, lens, pose) for lens in nearest.tolist()]
        found = joined(parts)
        best = _order(found)[:top]
        found = found.take(best)
        for row, source in zip(found, best.tolist(), strict=True):
            row["score"], row["placement"] = self._compare(question, *sources[source])
        return Shortlist(found["rank"].astype(np.float32), found)

    def _compare(self, question: Lens, loaded: _Loaded, lens: int, pose: int) -> tuple[float, Doubles]:
        labels, places, descriptors = (
            loaded.segment[name][loaded.bounds[lens] : loaded.bounds[lens + 1]] for name in _PER_TRAJECTORY
        )
        own, limit = question.trajectories, round((255 * self._settings.distance) ** 2)
        posed = own.descriptors.take(question.permutations[pose], axis=1) if pose else own.descriptors
        partners = match_within_labels(question.labels[pose], posed, labels, descriptors, limit)
        matched = np.flatnonzero(partners >= 0)
        placement = np.eye(3)
        if len(matched) >= _FEWEST:
            affine, _ = cv2.estimateAffine2D(places[matched], own.places[partners[matched]], ransacReprojThreshold=0.02)
            if affine is not None and abs(np.linalg.det(affine[:, :2])) > 1e-3:
                placement[:2] = affine
        return len(matched) / min(len(labels), len(own.places)), placement


@kernel
def match_within_labels(
    labels: Integers, descriptors: Integers, sorted_labels: Integers, others: Integers, limit: int
) -> Integers:
    """For each of `others`, the descriptor that has it as its nearest of the same label and within `limit`, or -1."""
    partners = np.full(len(others), -1, np.int64)
    for n in range(len(labels)):
        best, least = -1, np.int32(limit)
        for other in range(np.searchsorted(sorted_labels, labels[n]), len(others)):
            if sorted_labels[other] != labels[n]:
                break
            distance = np.int32(0)
            for k in range(descriptors.shape[1]):
                step = np.int32(np.int32(descriptors[n, k]) - np.int32(others[other, k]))
                distance = np.int32(distance + step * step)
            if distance < least:
                best, least = other, distance
        if best >= 0:
            partners[best] = n
    return partners
