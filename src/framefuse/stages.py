"""What each stage of the pipeline must do.

A plugin is a frozen dataclass: its fields are its settings, and it has the methods of one of the
protocols here.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from framefuse.arrays import Arrays, Floats, Integers, Pixels
from framefuse.clues import Candidates, Description, Evidence, Features, Path, Shortlist, Trajectories, Words
from framefuse.results import Copy
from framefuse.video.picture import Picture


class Footage(Protocol):
    """A query that is being read, as a verifier sees it."""

    @property
    def seconds(self) -> float:
        """How much has been read."""

    @property
    def is_live(self) -> bool:
        """Whether asking for a coming span means waiting for it."""

    @property
    def has_pictures(self) -> bool:
        """A fingerprint may have none."""

    def glances(self, start: float, end: float) -> list[Picture]:
        """The looks of a recent or coming span, as small pictures. They cost no more decoding."""

    def pictures(self, start: float, end: float, longest_hole: float) -> list[Picture]:
        """The frames of a recent or coming span, as small pictures.

        Runs of frames that span less than `longest_hole` seconds may be missing, which saves decoding the span again.
        """

    def end_of(self, time: float) -> float:
        """When the recent frame that appears at `time` ends."""


class References(Protocol):
    """The references that a query runs against, by the numbers that the index uses."""

    def id_of(self, reference: int) -> str | None:
        """None if it has just been removed or disabled."""

    def record_of(self, reference: int) -> Arrays | None:
        """What the verifier stored. Empty if it came as a fingerprint with no pictures, and None if it is gone."""


class FeatureExtractor(Protocol):
    """Entry point group `framefuse.features`."""

    @property
    def permutations(self) -> Integers:
        """For each pose, the order that turns a descriptor into that of the posed picture.

        Descriptors that have no such orders give one row, for the pose that changes nothing.
        """

    def extract(self, pixels: Pixels, count: int) -> Features: ...


class Vocabulary(Protocol):
    @property
    def stems(self) -> int: ...

    def quantise(self, descriptors: Floats, words_each: int) -> Words: ...


class Vocabularies(Protocol):
    """Entry point group `framefuse.vocabulary`."""

    def shipped(self) -> bytes:
        """A file as `framefuse train` writes it."""

    def train(
        self, videos: Sequence[Iterable[Picture]], features: FeatureExtractor, random: np.random.Generator
    ) -> Arrays:
        """In bounded memory."""

    def load(self, trained: Arrays) -> Vocabulary: ...


Examiner = Callable[[Picture, bool], Sequence[Evidence]]
"""Takes each look in turn and whether it is `explained`, and gives one or more views of it."""


class Extractor(Protocol):
    """Entry point group `framefuse.extractor`. It chooses the frames that it needs."""

    @property
    def look_seconds(self) -> float:
        """Between two looks at a query."""

    def describe(self, pictures: Iterable[Picture], features: FeatureExtractor, vocabulary: Vocabulary) -> Description:
        """Takes every frame of a reference."""

    def examiner(self, features: FeatureExtractor, vocabulary: Vocabulary) -> Examiner:
        """For one query."""


class Tracking(Protocol):
    def push(self, picture: Picture) -> Sequence[Trajectories]:
        """Takes every frame. Gives the lenses that have now ended."""

    def finish(self, seconds: float) -> Sequence[Trajectories]: ...


class Tracker(Protocol):
    """Entry point group `framefuse.tracker`."""

    def start(self, features: FeatureExtractor, *, is_query: bool) -> Tracking: ...


class MotionVocabulary(Protocol):
    @property
    def words(self) -> int: ...

    def weigh(self, histograms: Floats, poses: int) -> tuple[Integers, Floats]:
        """A `Lens`'s labels and frequencies, for at most the first `poses` poses."""


class MotionVocabularies(Protocol):
    """Entry point group `framefuse.motion_words`."""

    def shipped(self) -> bytes: ...

    def train(self, lenses: Iterable[Trajectories], random: np.random.Generator) -> Arrays: ...

    def load(self, trained: Arrays) -> MotionVocabulary: ...


class Searcher[Asked](Protocol):
    def search(self, question: Asked) -> Shortlist: ...


class Index[Stored, Asked](Protocol):
    """A segment holds whole references and never changes.

    In the group `framefuse.index` it stores a `Description` and is asked about `Evidence`. In
    `framefuse.lens_index` it stores a sequence of `Lens` and is asked about one.
    """

    def build(self, reference: Stored, vocabulary: Any) -> Arrays:
        """A segment with one reference."""

    def merge(self, segments: Sequence[tuple[Arrays, Integers]]) -> Arrays:
        """One segment from many. Each comes with its references' numbers, -1 for those to drop."""

    def summarise(self, segment: Arrays) -> Arrays:
        """What a shard must know of a segment that another shard holds. It should be small."""

    def load(self, segment: Arrays) -> Any:
        """Whatever `open` needs of a segment. It is kept for as long as the segment is."""

    def open(self, segments: Sequence[tuple[Any, Integers]], summaries: Sequence[Arrays]) -> Searcher[Asked]:
        """One shard. Dropped references are never candidates. `summaries` are of all segments of all shards."""

    def conclude(self, shortlists: Sequence[Shortlist]) -> Candidates:
        """From every shard's answer to one question."""


class Fusion(Protocol):
    def push(self, time: float, candidates: Candidates) -> Sequence[Path]:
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

    def explained(self) -> Sequence[float]:
        """The times of coming looks that are known to show one reference, whole, and nothing else."""

    def ongoing(self) -> Sequence[Copy]:
        """The copies that are proved and may still grow."""

    def finish(self, paths: Sequence[Path]) -> Sequence[Copy]: ...


class Verifier(Protocol):
    """Entry point group `framefuse.verifier`."""

    @property
    def shortest_copy(self) -> float:
        """In seconds."""

    def record(self) -> Recorder:
        """Collects from a reference's frames what verifying will need."""

    def pictures(self, record: Arrays, times: Sequence[float]) -> Sequence[Picture]:
        """What a record shows at these times, for people to look at. It is not asked of an empty one."""

    def start(self, query: Footage, references: References) -> Verification: ...
