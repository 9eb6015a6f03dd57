"""Gathers aligned pairs of frames for a query's copies."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from framefuse.errors import AccessError, InputError, UnknownReferenceError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.results import Copy, Outcome

_MOST_PAIRS, _FEWEST_PAIRS = 16, 3  # For a copy.
_PAIRS_A_QUERY = 400


@dataclass(frozen=True)
class Pair:
    query_time: float
    reference_time: float
    query_picture: bytes | None = None
    reference_picture: bytes | None = None
    """JPEG."""


@dataclass(frozen=True)
class Exhibit:
    copy: Copy
    pairs: Sequence[Pair] = ()


@dataclass(frozen=True)
class Case:
    """One query."""

    name: str
    outcome: Outcome | None
    exhibits: Sequence[Exhibit] = field(default_factory=list)
    error: str | None = None


class Pictures(Protocol):
    """A catalog, or a client of a server."""

    def pictures(self, id: str, times: Sequence[float]) -> list[bytes]: ...


def exhibits(catalog: Pictures, query: Source, copies: Sequence[Copy], limits: Limits | None = None) -> list[Exhibit]:
    """It reads the query again. A side has no pictures if it is a fingerprint, is gone, or may not be seen."""
    from framefuse.video.stills import stills

    copies = sorted(copies, key=lambda copy: (copy.query_start, copy.reference))
    count = max(_FEWEST_PAIRS, min(_MOST_PAIRS, _PAIRS_A_QUERY // max(len(copies), 1)))
    times = [_times(copy, count) for copy in copies]
    wanted: dict[str, list[float]] = defaultdict(list)
    for copy, pairs in zip(copies, times, strict=True):
        wanted[copy.reference] += [time for _, time in pairs]
    in_query: dict[float, bytes] = {}
    in_references: dict[tuple[str, float], bytes] = {}
    with suppress(InputError):
        asked = [time for pairs in times for time, _ in pairs]
        in_query = dict(zip(asked, stills(query, limits or Limits(), asked)[0] if asked else (), strict=False))
    for reference, asked in wanted.items():
        with suppress(AccessError, UnknownReferenceError):
            in_references |= {
                (reference, time): each for time, each in zip(asked, catalog.pictures(reference, asked), strict=False)
            }
    return [
        Exhibit(copy, [Pair(a, b, in_query.get(a), in_references.get((copy.reference, b))) for a, b in pairs])
        for copy, pairs in zip(copies, times, strict=True)
    ]


def _times(copy: Copy, count: int) -> list[tuple[float, float]]:
    shares = [(number + 0.5) / count for number in range(count)]
    spans = (copy.query_start, copy.query_end), (copy.reference_start, copy.reference_end)
    (a, b), (c, d) = spans
    return [(round(a + share * (b - a), 3), round(c + share * (d - c), 3)) for share in shares]
