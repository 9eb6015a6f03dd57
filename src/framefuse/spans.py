"""Spans of time, as pairs of a start and an end."""

from collections.abc import Iterable

Pair = tuple[float, float]


def covered(spans: Iterable[Pair]) -> float:
    """The length of their union."""
    total, reach = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reach))
        reach = max(reach, end)
    return total


def without(span: Pair, holes: Iterable[Pair]) -> list[Pair]:
    rests, (reached, end) = [], span
    for first, last in [*sorted(holes), (end, end)]:
        if reached < min(first, end):
            rests.append((reached, min(first, end)))
        reached = max(reached, last)
    return rests
