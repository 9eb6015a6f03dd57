"""What passes between the stages of the pipeline, and what each stage must do.

A plugin is a frozen dataclass: its fields are its settings, and it has the methods of one of the
protocols here. Positions are shares of the picture as shown unless a field says otherwise.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from numpy.typing import NDArray

from framefuse.arrays import Doubles, Floats, Integers, Pixels
from framefuse.results import Copy
from framefuse.video.picture import Picture

Arrays = Mapping[str, NDArray[Any]]
"""What a stage stores in a catalog."""


@dataclass(frozen=True)
class Features:
    points: Floats
    """A row for each: x and y in pixels from the corner, and size, which is 1 for the finest."""
    strengths: Floats
    descriptors: Floats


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
class Candidate:
    """A keyframe that a moment of the query may show."""

    query_time: float
    reference: int
    reference_time: float
    reference_until: float
    shot: int
    pose: int
    score: float
    placement: Doubles
    """The 3x3 map from the reference's picture to the query's."""

    @cached_property
    def centre(self) -> tuple[float, float]:
        """Where the middle of the reference's picture is in the query's."""
        x, y, w = (self.placement @ (0.5, 0.5, 1.0)).tolist()
        return x / w, y / w


@dataclass(frozen=True)
class Path:
    """Candidates that follow each other in both videos."""

    number: int
    """The same while the path grows."""
    score: float
    nodes: Sequence[Candidate]
    """The latest ones, oldest first."""
    has_ended: bool


class Footage(Protocol):
    """A query that is being read."""

    def looks(self, interval: float) -> Iterator[Picture]:
        """A picture about every `interval` seconds; with 0, every frame."""

    @property
    def seconds(self) -> float:
        """How much has been read."""

    def glances(self, start: float, end: float) -> list[Picture]:
        """The looks of a recent or coming span, as small pictures. They cost no more decoding."""

    def pictures(self, start: float, end: float) -> list[Picture]:
        """Every frame of a recent or coming span, as small pictures."""

    def end_of(self, time: float) -> float:
        """When the recent frame that appears at `time` ends."""


class References(Protocol):
    """The references that a query runs against, by the numbers that the index uses."""

    def id_of(self, reference: int) -> str | None:
        """None if it has just been removed or disabled."""

    def record_of(self, reference: int) -> Arrays | None:
        """What the verifier stored, or None if it has just been removed."""


class FeatureExtractor(Protocol):
    """Entry point group `framefuse.features`."""

    @property
    def permutations(self) -> Integers:
        """For each pose, the order that turns a descriptor into that of the posed picture."""

    def extract(self, pixels: Pixels, count: int) -> Features: ...


class Vocabulary(Protocol):
    @property
    def stems(self) -> int: ...

    def quantise(self, descriptors: Floats, words_each: int) -> Words: ...

    def rarity(self, words: Words) -> Floats:
        """For each point, the bits of information in its nearest word."""


class Vocabularies(Protocol):
    """Entry point group `framefuse.vocabulary`."""

    def shipped(self) -> bytes: ...

    def load(self, data: bytes) -> Vocabulary: ...


class Extractor(Protocol):
    """Entry point group `framefuse.extractor`. It chooses the frames that it needs."""

    def describe(self, pictures: Iterable[Picture], features: FeatureExtractor, vocabulary: Vocabulary) -> Description:
        """Takes every frame of a reference."""

    def examine(
        self, query: Footage, features: FeatureExtractor, vocabulary: Vocabulary
    ) -> Iterator[Sequence[Evidence]]:
        """Yields one or more views of each moment that it looks at."""


class Searcher(Protocol):
    def search(self, evidence: Evidence) -> Sequence[Candidate]: ...


class Index(Protocol):
    """Entry point group `framefuse.index`. A segment holds whole references and never changes."""

    def build(self, description: Description, vocabulary: Vocabulary) -> Arrays:
        """A segment with one reference."""

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        """One segment from many. Each comes with its references' numbers, -1 for those to drop."""

    def open(self, segments: Sequence[tuple[Arrays, Integers]]) -> Searcher:
        """Takes segments as `merge` does. The dropped references are never candidates."""


class Fusion(Protocol):
    def push(self, time: float, candidates: Sequence[Candidate]) -> Sequence[Path]:
        """The paths worth verifying that this moment extended or ended."""

    def finish(self) -> Sequence[Path]: ...


class Fuser(Protocol):
    """Entry point group `framefuse.fuser`."""

    def start(self) -> Fusion: ...


class Recorder(Protocol):
    def push(self, picture: Picture) -> None: ...

    def finish(self, seconds: float) -> Arrays: ...


class Verification(Protocol):
    def push(self, time: float, paths: Sequence[Path]) -> Sequence[Copy]:
        """The copies that are now complete."""

    def finish(self, paths: Sequence[Path]) -> Sequence[Copy]: ...


class Verifier(Protocol):
    """Entry point group `framefuse.verifier`."""

    @property
    def shortest_copy(self) -> float:
        """In seconds."""

    def record(self) -> Recorder:
        """Collects from a reference's frames what verifying will need."""

    def start(self, query: Footage, references: References) -> Verification: ...
