"""The index of the `default` and `frame-fusion` presets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Arrays, Doubles, Floats, Integers
from framefuse.clues import Candidates, Description, Evidence, Shortlist, joined, no_candidates
from framefuse.errors import UsageError
from framefuse.index import bm25, geometry, segment
from framefuse.index.segment import POSE_BITS, Segment
from framefuse.stages import Vocabulary

_CHANCE_PER_BIT = 2.2  # The factor by which one bit less of distance thins out chance matches.
_ANY_DISTANCE = 32
_FOR_EVER = 1e9  # Seconds.


@dataclass(frozen=True)
class InvertedIndex:
    k: float = 2.0
    b: float = 0.4
    k3: float = 1.0
    """Saturates a word that the query repeats, as lettering and borders do."""
    top: int = 15
    """Wei's M: the documents that BM25 passes on."""
    weighs_words: bool = True
    """If not, a rare word counts as much as a common one."""
    uses_signatures: bool = True
    """If not, a posting holds its word's frequency, as in plain BM25."""
    hamming_limit: int = 10
    hamming_width: float = 8.0
    burst: float = 0.5
    prior_documents: int = 2000
    """Added to the catalog's own. Among a few keyframes of one scene, every word would look common."""
    longest_list: float = 500.0
    """Times the square root of the mean list. A word with more postings is dear, says little, and is left out."""
    crowded_list: int = 150
    """From this length on, a list asks for ever closer signatures, so that its chance matches stay few."""
    checks_geometry: bool = True
    """If not, a candidate has no placement, and its score is BM25's, normalised."""
    unit: float = 4.0
    """The BM25 score that counts as 1 after the check of geometry, about that of one good match."""

    def build(self, reference: Description, vocabulary: Vocabulary) -> Arrays:
        return segment.build(reference, vocabulary.stems, self.uses_signatures)._asdict()

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        return segment.merge(segments)._asdict()

    def summarise(self, segment: Arrays) -> Arrays:
        lengths = segment["keyframes"]["length"]
        totals = np.array([len(lengths), lengths.sum()], "<i8")
        return {"holding": Segment(**segment).holding().astype("<u4"), "totals": totals}

    def load(self, segment: Arrays) -> Segment:
        return Segment(**segment)

    def open(self, segments: Sequence[tuple[Segment, Integers]], summaries: Sequence[Arrays]) -> Shard:
        return Shard(self, Statistics.of(summaries, self), [each for each in segments if len(each[0].keyframes)])

    def conclude(self, shortlists: Sequence[Shortlist]) -> Candidates:
        candidates = joined([each.candidates for each in shortlists])
        if not self.checks_geometry:
            # The paper does not say how it normalises. Here the best that is left out is 0, and the query itself is 1.
            floor = _best([each.ranks for each in shortlists], self.top + 1).min()
            candidates = candidates[candidates["rank"] > floor]
            own = candidates["rank"] / candidates["score"]
            candidates["score"] = (candidates["rank"] - floor) / np.maximum(own - floor, candidates["rank"] - floor)
        elif len(shortlists) > 1:
            candidates = candidates[candidates["rank"] >= _best([each.ranks for each in shortlists], self.top).min()]
        if len(candidates) < 2:
            return candidates
        keys = (candidates["pose"], candidates["reference_time"], candidates["reference"], -candidates["score"])
        return candidates.take(np.lexsort(keys))


class Statistics(NamedTuple):
    """Of the whole catalog, so that no score depends on what else a shard holds."""

    weights: Doubles
    limits: Integers
    """Both for each stem. The limit is the largest Hamming distance that counts, and -1 if none does."""
    mean_length: float

    @classmethod
    def of(cls, summaries: Sequence[Arrays], settings: InvertedIndex) -> Statistics:
        keyframes, words = sum((each["totals"] for each in summaries), np.zeros(2, int)).tolist()
        if not keyframes:
            return cls(np.zeros(0), np.zeros(0, np.int8), 1.0)
        holding = sum((each["holding"] for each in summaries), np.zeros(1, np.int64))
        weights = bm25.rsj_weight(keyframes + settings.prior_documents, holding)
        if not settings.weighs_words:
            weights[:] = np.average(weights, weights=holding)
        weights[holding > settings.longest_list * holding.mean() ** 0.5] = 0
        crowding = np.log(np.maximum(holding / settings.crowded_list, 1)) / np.log(_CHANCE_PER_BIT)
        limits = (settings.hamming_limit - np.floor(crowding)).clip(0) if settings.uses_signatures else _ANY_DISTANCE
        return cls(weights, np.where(weights > 0, limits, -1).astype(np.int8), words / keyframes)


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
        distances = np.arange(settings.hamming_limit + 1 if settings.uses_signatures else 0, dtype=np.float32)
        self._frequencies = np.exp(-((distances / settings.hamming_width) ** 2))

    def search(self, question: Evidence) -> Shortlist:
        rankings = self.rank(question)
        best = _best(
            [ranking.scores for ranking in rankings], self._settings.top + (not self._settings.checks_geometry)
        )
        cut, candidates = best.min(), []
        for (part, numbers), ranking in zip(self._segments, rankings, strict=True):
            if len(top := np.flatnonzero(ranking.scores >= cut)):
                candidates.append(self._candidates(question, part, numbers, ranking, top))
        return Shortlist(best, joined(candidates))

    def rank(self, evidence: Evidence) -> list[Ranking]:
        if not self._segments:
            return []
        stems = evidence.words.stems.ravel()
        if stems.size and not 0 <= stems.min() <= stems.max() < len(self._statistics.weights):
            raise UsageError("a word is not in the catalog's vocabulary")
        weights = self._statistics.weights[stems] * bm25.query_shares(stems, float(self._settings.k3))
        limits = self._statistics.limits[stems]
        return [self._rank(evidence, weights, limits, part, numbers) for part, numbers in self._segments]

    def _rank(
        self, evidence: Evidence, weights: Doubles, limits: Integers, part: Segment, numbers: Integers
    ) -> Ranking:
        settings, words = self._settings, evidence.words
        fewest = geometry.FEWEST_MATCHES if settings.checks_geometry else 1
        spans = bm25.locate(words.stems.ravel(), part.directory, part.shape[1], part.entries)
        matches = bm25.match(
            bm25.scan(spans, limits, words.signatures.ravel(), part.signatures, part.entries),
            weights,
            words.signatures,
            words.poses,
            part.signatures,
            part.entries,
            part.keyframes,
            numbers,
            self._frequencies,
            float(settings.k),
            float(settings.b),
            self._statistics.mean_length,
            float(settings.burst),
            fewest,
        )
        return Ranking(*bm25.score(matches, fewest), matches)

    def _candidates(
        self, evidence: Evidence, part: Segment, numbers: Integers, ranking: Ranking, top: Integers
    ) -> Candidates:
        if self._settings.checks_geometry:
            documents, heads = ranking.documents[top], ranking.heads[top]
            tables = (part.places, part.keyframes, part.references)
            which, weights, maps = geometry.check(
                documents, heads, ranking.previous, ranking.matches, evidence.points, *tables
            )
            if not len(which):
                return no_candidates()
            top, scores, placements = top[which], weights / self._settings.unit, evidence.to_picture @ maps
        else:
            scores, placements = ranking.scores[top, None] / self._own_score(evidence), np.eye(3)
        chosen, poses = np.divmod(ranking.documents[top], 1 << POSE_BITS)
        keyframes, following = part.keyframes.take(chosen), part.keyframes.take(chosen + 1, mode="clip")
        is_last = (following["reference"] != keyframes["reference"]) | (chosen + 1 == len(part.keyframes))
        found = no_candidates(len(top))
        found["query_time"] = found["query_start"] = found["query_end"] = evidence.time
        found["reference"], found["shot"], found["pose"] = numbers[keyframes["reference"]], keyframes["shot"], poses
        found["reference_time"] = keyframes["time"]
        found["reference_until"] = np.where(is_last, _FOR_EVER, following["time"])
        found["rank"], found["placement"] = ranking.scores[top], placements
        found["score"], found["middle"] = scores[:, 0], scores[:, -1]
        return found

    def _own_score(self, evidence: Evidence) -> float:
        """What the query would score as a document."""
        k, b, statistics = self._settings.k, self._settings.b, self._statistics
        stems, counts = np.unique(evidence.words.stems, return_counts=True)
        saturation = k * (1 - b + b * counts.sum() / statistics.mean_length)
        in_query = counts * (self._settings.k3 + 1) / (self._settings.k3 + counts)
        return float((statistics.weights[stems] * in_query * counts * (k + 1) / (counts + saturation)).sum())
