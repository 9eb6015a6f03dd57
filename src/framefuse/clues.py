"""What passes between the stages of the pipeline.

Positions are shares of the picture as shown unless a field says otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from framefuse.arrays import Doubles, Floats, Integers


@dataclass(frozen=True)
class Features:
    points: Floats
    """A row for each: x and y in pixels from the corner, and size, which is 1 for the finest."""
    strengths: Floats
    descriptors: Floats
    """Of length 1 each."""


@dataclass(frozen=True)
class Words:
    """A row for each point, and a column for each of its nearest words."""

    stems: Integers
    """The word, whatever its pose."""
    poses: Integers
    signatures: Integers
    """32 bits on where the point lies within its word."""


@dataclass(frozen=True)
class Keyframe:
    """A frame that stands for its reference from `time` until the next keyframe."""

    time: float
    shot: int
    points: Floats
    """A row for each: x, y, and size as a share of the square root of the picture's area."""
    words: Words


@dataclass(frozen=True)
class Description:
    """What the index is told of a reference."""

    aspect: float
    keyframes: Sequence[Keyframe]


@dataclass(frozen=True)
class Evidence:
    """What the index is asked about a moment of a query."""

    time: float
    points: Floats
    """As in a keyframe, but x and y are in the unit of size too, in a view that may be skewed."""
    words: Words
    to_picture: Doubles
    """The 3x3 map from that view to the picture."""


@dataclass(frozen=True)
class Trajectories:
    """The points that could be followed through one lens, which is Bao et al.'s word for a shot. A row for each."""

    start: float
    middle: float
    """The time of the frame halfway through."""
    end: float
    shot: int
    places: Floats
    """The mean x and y."""
    descriptors: Integers
    """The mean, scaled to a length of 255 and held in signed bytes."""
    histograms: Floats
    """Of the 25 kinds of step."""


@dataclass(frozen=True)
class Lens:
    """Trajectories, put into motion words. The other fields have a row for each pose that is tried."""

    trajectories: Trajectories
    labels: Integers
    """The word of each trajectory."""
    frequencies: Floats
    """The tf-idf of each word, scaled to a length of 1."""
    permutations: Integers
    """The order that turns a descriptor into that of the posed picture."""


@dataclass(frozen=True)
class Moment:
    """What a query shows at `time`. A lens comes late, once it has ended."""

    time: float
    views: Sequence[Evidence]
    lenses: Sequence[Lens]


class Candidate(NamedTuple):
    """A keyframe or a lens of a reference that a stretch of the query may show."""

    query_time: float
    query_start: float
    query_end: float
    """For a single frame, these three are one."""
    reference: int
    reference_time: float
    reference_until: float
    shot: int
    pose: int
    rank: float
    """The score by which it came onto a shortlist."""
    score: float
    middle: float
    """The part of the score that comes from the middle of the reference's picture, where no logo or banner is."""
    placement: Doubles
    """The 3x3 map from the reference's picture to the query's, at `query_time`."""


CANDIDATE = np.dtype(
    [
        (name, kind) if kind in (int, float) else (name, float, (3, 3))
        for name, kind in Candidate.__annotations__.items()
    ]
)
Candidates = np.ndarray
"""Many, as an array of `CANDIDATE`. A moment may have hundreds."""


def no_candidates(count: int = 0) -> Candidates:
    return np.zeros(count, CANDIDATE)


def joined(parts: Sequence[Candidates]) -> Candidates:
    """NumPy is slow to concatenate records, and most parts are empty."""
    filled = [part for part in parts if len(part)] or [no_candidates()]
    return filled[0] if len(filled) == 1 else np.concatenate(filled, dtype=CANDIDATE)


class Shortlist(NamedTuple):
    """One shard's answer to one question. Lists merge before any cut, so the number of shards changes nothing."""

    ranks: Floats
    """The best scores of the first, cheap step."""
    candidates: Candidates
    """What a closer look made of those."""


@dataclass(frozen=True)
class Path:
    """Candidates that follow each other in both videos."""

    number: int
    """The same while the path grows."""
    score: float
    nodes: Sequence[Candidate]
    """The latest ones, oldest first. The fields below are of them all."""
    has_ended: bool
    length: int
    query_start: float
    reference_start: float
    reference_end: float
    correlation: float
    """Pearson's, between the times in the query and those in the reference. 0 if either is constant."""
