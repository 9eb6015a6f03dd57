"""The index of the `default` preset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Doubles, Floats, Integers
from framefuse.index import bm25, geometry, segment
from framefuse.index.segment import POSE_BITS, Segment
from framefuse.stages import Arrays, Candidate, Description, Evidence, Vocabulary


@dataclass(frozen=True)
class InvertedIndex:
    k: float = 2.0
    b: float = 0.4
    top: int = 15
    """Wei's M: the documents that BM25 passes on."""
    hamming_limit: int = 8
    hamming_width: float = 6.0
    burst: float = 0.5
    prior_documents: int = 2000
    """Added to the catalog's own. Among a few keyframes of one scene, every word would look common."""
    unit: float = 4.0
    """The BM25 score that counts as 1, about that of one good match."""

    def build(self, description: Description, vocabulary: Vocabulary) -> Arrays:
        return segment.build(description, vocabulary.stems)._asdict()

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        return segment.merge(segments)._asdict()

    def open(self, segments: Sequence[tuple[Arrays, Integers]]) -> "Bm25Searcher":
        return Bm25Searcher(self, [(Segment(**arrays), numbers) for arrays, numbers in segments])


class Ranking(NamedTuple):
    """The documents of one segment that share words with a query, as `bm25.score` gives them."""

    documents: Integers
    scores: Floats
    heads: Integers
    previous: Integers
    matches: np.ndarray


class Bm25Searcher:
    def __init__(self, settings: InvertedIndex, segments: Sequence[tuple[Segment, Integers]]) -> None:
        self._settings = settings
        self._segments = [(part, numbers) for part, numbers in segments if len(part.keyframes)]
        keyframes = sum(len(part.keyframes) for part, _ in self._segments)
        self._documents = keyframes + settings.prior_documents
        self._mean_length = sum(len(part.entries) for part, _ in self._segments) / max(keyframes, 1)
        distances = np.arange(settings.hamming_limit + 1, dtype=np.float32)
        self._frequencies = np.exp(-((distances / settings.hamming_width) ** 2))

    def search(self, evidence: Evidence) -> list[Candidate]:
        rankings = self.rank(evidence)
        scores = np.concatenate([np.zeros(self._settings.top), *(ranking.scores for ranking in rankings)])
        cut = np.partition(scores, -self._settings.top)[-self._settings.top]
        candidates = []
        for (part, numbers), ranking in zip(self._segments, rankings, strict=True):
            top = ranking.scores >= cut
            documents, weights, maps = geometry.check(
                ranking.documents[top],
                ranking.heads[top],
                ranking.previous,
                ranking.matches,
                evidence.points,
                part.places,
                part.keyframes,
                part.references,
            )
            for document, weight, placement in zip(
                documents.tolist(), weights.tolist(), evidence.to_picture @ maps, strict=True
            ):
                candidates.append(self._candidate(evidence.time, part, numbers, document, weight, placement))
        return sorted(candidates, key=lambda each: (-each.score, each.reference, each.reference_time))

    def rank(self, evidence: Evidence) -> list[Ranking]:
        stems = evidence.words.stems.ravel()
        spans = [bm25.locate(stems, part.directory, part.shape[1], part.entries) for part, _ in self._segments]
        holding = sum((span[:, 1] - span[:, 0] for span in spans), np.zeros(len(stems), np.int64))
        weights = bm25.rsj_weight(self._documents, holding)
        return [self._rank(evidence, weights, span, *part) for span, part in zip(spans, self._segments, strict=True)]

    def _rank(self, evidence: Evidence, weights: Doubles, spans: Integers, part: Segment, numbers: Integers) -> Ranking:
        settings, room, count = self._settings, 1 << 12, -1
        while count < 0:
            room *= 4
            matches = np.empty(room, bm25.MATCH)
            count = bm25.match(
                spans,
                weights,
                evidence.words.signatures,
                evidence.words.poses,
                part.signatures,
                part.entries,
                part.keyframes,
                numbers,
                self._frequencies,
                settings.k,
                settings.b,
                self._mean_length,
                settings.burst,
                matches,
            )
        return Ranking(*bm25.score(matches[:count], geometry.FEWEST_MATCHES), matches)

    def _candidate(
        self, time: float, part: Segment, numbers: Integers, document: int, weight: float, placement: Doubles
    ) -> Candidate:
        keyframe, pose = divmod(document, 1 << POSE_BITS)
        (reference, start, shot, _), *following = part.keyframes[keyframe : keyframe + 2].tolist()
        until = following[0][1] if following and following[0][0] == reference else math.inf
        score = weight / self._settings.unit
        return Candidate(time, int(numbers[reference]), start, until, shot, pose, score, placement)
