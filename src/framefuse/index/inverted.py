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

_CHANCE_PER_BIT = 2.5  # The factor by which one bit less of distance thins out chance matches.


@dataclass(frozen=True)
class InvertedIndex:
    k: float = 2.0
    b: float = 0.4
    k3: float = 1.0
    """Saturates a word that the query repeats, as lettering and borders do."""
    top: int = 15
    """Wei's M: the documents that BM25 passes on."""
    hamming_limit: int = 8
    hamming_width: float = 6.0
    burst: float = 0.5
    prior_documents: int = 2000
    """Added to the catalog's own. Among a few keyframes of one scene, every word would look common."""
    longest_list: float = 500.0
    """Times the square root of the mean list. A word with more postings is dear, says little, and is left out."""
    crowded_list: int = 500
    """From this length on, a list asks for ever closer signatures, so that its chance matches stay few."""
    shards: int = 1
    """Searchers among which the segments are divided. Their number changes no answer."""
    unit: float = 4.0
    """The BM25 score that counts as 1, about that of one good match."""

    def build(self, description: Description, vocabulary: Vocabulary) -> Arrays:
        return segment.build(description, vocabulary.stems)._asdict()

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        return segment.merge(segments)._asdict()

    def open(self, segments: Sequence[tuple[Arrays, Integers]]) -> "Bm25Searcher":
        parts = [(Segment(**arrays), numbers) for arrays, numbers in segments if len(arrays["keyframes"])]
        statistics = Statistics.of([part for part, _ in parts], self)
        return Bm25Searcher(self, [Shard(self, statistics, parts[n :: self.shards]) for n in range(self.shards)])


class Statistics(NamedTuple):
    """Of the whole catalog, so that no score depends on what else a shard holds."""

    weights: Doubles
    limits: Integers
    """Both for each stem. The limit is the largest Hamming distance that counts."""
    mean_length: float

    @classmethod
    def of(cls, segments: Sequence[Segment], settings: InvertedIndex) -> "Statistics":
        if not segments:
            return cls(np.zeros(0), np.zeros(0, np.uint8), 1.0)
        holding = sum((part.holding() for part in segments[1:]), segments[0].holding())
        keyframes = sum(len(part.keyframes) for part in segments)
        weights = bm25.rsj_weight(keyframes + settings.prior_documents, holding)
        weights[holding > settings.longest_list * holding.mean() ** 0.5] = 0
        crowding = np.log(np.maximum(holding / settings.crowded_list, 1)) / np.log(_CHANCE_PER_BIT)
        limits = (settings.hamming_limit - np.floor(crowding)).clip(0).astype(np.uint8)
        return cls(weights, limits, float(holding.sum()) / keyframes)


class Shortlist(NamedTuple):
    """A shard's answer."""

    scores: Floats
    """BM25's best."""
    candidates: list[tuple[float, Candidate]]
    """Those of them that passed the check of geometry, each with its BM25 score."""


class Bm25Searcher:
    def __init__(self, settings: InvertedIndex, shards: Sequence["Shard"]) -> None:
        self._top, self.shards = settings.top, shards

    def search(self, evidence: Evidence) -> list[Candidate]:
        shortlists = [shard.shortlist(evidence) for shard in self.shards]
        cut = _best([each.scores for each in shortlists], self._top).min()
        candidates = (candidate for each in shortlists for score, candidate in each.candidates if score >= cut)
        return sorted(candidates, key=lambda each: (-each.score, each.reference, each.reference_time, each.pose))


def _best(scores: Sequence[Floats], count: int) -> Floats:
    return np.partition(np.concatenate([np.zeros(count, np.float32), *scores]), -count)[-count:]


class Ranking(NamedTuple):
    """The documents of one segment that share words with a query, as `bm25.score` gives them."""

    documents: Integers
    scores: Floats
    heads: Integers
    previous: Integers
    matches: np.ndarray


class Shard:
    def __init__(
        self, settings: InvertedIndex, statistics: Statistics, segments: Sequence[tuple[Segment, Integers]]
    ) -> None:
        self._settings, self._statistics, self._segments = settings, statistics, segments
        distances = np.arange(settings.hamming_limit + 1, dtype=np.float32)
        self._frequencies = np.exp(-((distances / settings.hamming_width) ** 2))

    def shortlist(self, evidence: Evidence) -> Shortlist:
        rankings = self.rank(evidence)
        best = _best([ranking.scores for ranking in rankings], self._settings.top)
        cut, candidates = best.min(), []
        for (part, numbers), ranking in zip(self._segments, rankings, strict=True):
            if not (top := ranking.scores >= cut).any():
                continue
            scores = dict(zip(ranking.documents[top].tolist(), ranking.scores[top].tolist(), strict=True))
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
            placements = evidence.to_picture @ maps
            for document, weight, placement in zip(documents.tolist(), weights.tolist(), placements, strict=True):
                candidate = self._candidate(evidence.time, part, numbers, document, weight, placement)
                candidates.append((scores[document], candidate))
        return Shortlist(best, candidates)

    def rank(self, evidence: Evidence) -> list[Ranking]:
        if not self._segments:
            return []
        stems = evidence.words.stems.ravel()
        weights = self._statistics.weights[stems] * bm25.query_shares(stems, self._settings.k3)
        limits = self._statistics.limits[stems]
        return [self._rank(evidence, weights, limits, part, numbers) for part, numbers in self._segments]

    def _rank(
        self, evidence: Evidence, weights: Doubles, limits: Integers, part: Segment, numbers: Integers
    ) -> Ranking:
        settings, room, count = self._settings, 1 << 13, -1
        spans = bm25.locate(evidence.words.stems.ravel(), part.directory, part.shape[1], part.entries)
        while count < 0:
            room *= 4
            matches = np.empty(room, bm25.MATCH)
            count = bm25.match(
                spans,
                weights,
                limits,
                evidence.words.signatures,
                evidence.words.poses,
                part.signatures,
                part.entries,
                part.keyframes,
                numbers,
                self._frequencies,
                settings.k,
                settings.b,
                self._statistics.mean_length,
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
