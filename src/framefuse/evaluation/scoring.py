"""Scores detections against the truth. It imports no detector, so it can judge any."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from framefuse.spans import covered

FALSE_ALARM_COST = 200.0
"""Bao's equation 9: equal costs, and 0.005 copies expected in an hour."""
ALL = "all"


class Span(NamedTuple):
    """A copy, true or detected."""

    reference: str
    query_start: float
    query_end: float
    reference_start: float
    reference_end: float
    score: float = 0.0

    @classmethod
    def of(cls, copy: object) -> Span:
        """From anything that has these fields."""
        return cls(*(getattr(copy, name) for name in cls._fields))

    @property
    def sides(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return (self.query_start, self.query_end), (self.reference_start, self.reference_end)

    def meets(self, other: Span, side: int) -> bool:
        (start, end), (other_start, other_end) = self.sides[side], other.sides[side]
        return self.reference == other.reference and min(end, other_end) > max(start, other_start)


class Query(NamedTuple):
    name: str
    edit: str
    seconds: float
    copies: Sequence[Span]


@dataclass(frozen=True)
class Scores:
    """None stands for a figure that has nothing to rest on."""

    copies: int
    misses: int
    false_alarms: int
    misplaced: int
    """Results with the right reference at the right time, but the wrong part of it. The rates count them as false."""
    miss_rate: float | None
    false_alarm_rate: float | None
    """Wei's equations 22 and 23."""
    query_overlap: float | None
    reference_overlap: float | None
    """Wei's equations 24 and 25, over the copies that were found."""
    query_iou: float | None
    reference_iou: float | None
    ndcr: float | None
    """Bao's equation 8."""
    micro_ap: float | None
    mean_seconds: float | None
    """Bao's equation 10, in CPU time."""
    times_real_time: float | None


@dataclass
class _Tally:
    copies: int = 0
    false_alarms: int = 0
    misplaced: int = 0
    right: int = 0
    """Results. A copy that is reported in pieces has several."""
    found: list[tuple[float, float, float, float]] = field(default_factory=list)
    """For each copy: both overlaps, then both IoUs."""
    ranked: list[tuple[float, bool]] = field(default_factory=list)
    """The score of each wrong result, and of the best result for each copy."""

    def add(self, query: Query, results: Sequence[Span]) -> None:
        self.copies += len(query.copies)
        for copy in query.copies:
            if hits := [each for each in results if each.meets(copy, 0) and each.meets(copy, 1)]:
                (a, b), (c, d) = (_agreement(copy.sides[side], [hit.sides[side] for hit in hits]) for side in (0, 1))
                self.found.append((a, c, b, d))
                self.ranked.append((max(hit.score for hit in hits), True))
        for result in results:
            named = [copy for copy in query.copies if result.meets(copy, 0)]
            if any(result.meets(copy, 1) for copy in named):
                self.right += 1
            else:
                self.misplaced += bool(named)
                self.false_alarms += not named
                self.ranked.append((result.score, False))


def score(
    truth: Sequence[Query], results: Mapping[str, Sequence[Span]], seconds: Mapping[str, float] | None = None
) -> dict[str, Scores]:
    """For each edit, and for them all. `results` and `seconds`, the time taken, go by the names of the queries."""
    groups: dict[str, list[Query]] = defaultdict(list)
    for query in sorted(truth, key=lambda query: (query.edit.split("-")[0].zfill(20), query.edit)):
        groups[query.edit].append(query)
    return {edit: _scores(queries, results, seconds) for edit, queries in {**groups, ALL: truth}.items()}


def _scores(
    queries: Sequence[Query], results: Mapping[str, Sequence[Span]], seconds: Mapping[str, float] | None
) -> Scores:
    tally = _Tally()
    for query in queries:
        tally.add(query, results.get(query.name, ()))
    wrong, misses = tally.false_alarms + tally.misplaced, tally.copies - len(tally.found)
    length, miss_rate = sum(query.seconds for query in queries), _share(misses, tally.copies)
    taken = seconds and sum(seconds[query.name] for query in queries)
    means: list[float | None] = [fmean(column) for column in zip(*tally.found, strict=True)]
    query_overlap, reference_overlap, query_iou, reference_iou = means or [None] * 4
    return Scores(
        copies=tally.copies,
        misses=misses,
        false_alarms=tally.false_alarms,
        misplaced=tally.misplaced,
        miss_rate=miss_rate,
        false_alarm_rate=_share(wrong, wrong + tally.right),
        query_overlap=query_overlap,
        reference_overlap=reference_overlap,
        query_iou=query_iou,
        reference_iou=reference_iou,
        ndcr=None if miss_rate is None else miss_rate + FALSE_ALARM_COST * wrong / (length / 3600),
        micro_ap=_share(_summed_precision(tally.ranked), tally.copies),
        mean_seconds=taken / len(queries) if taken else None,
        times_real_time=length / taken if taken else None,
    )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _summed_precision(ranked: Sequence[tuple[float, bool]]) -> float:
    """Among equal scores the wrong ones come first, so that a detector gains nothing from a tie."""
    total, right = 0.0, 0
    for place, (_, is_right) in enumerate(sorted(ranked, key=lambda each: (-each[0], each[1])), 1):
        right += is_right
        total += is_right * right / place
    return total


def _agreement(true: tuple[float, float], said: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The share of the true span that is covered, and the intersection over the union."""
    union = covered([true, *said])
    common = covered([true]) + covered(said) - union
    return common / covered([true]), common / union
