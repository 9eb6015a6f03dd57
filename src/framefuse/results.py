"""What the library returns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from framefuse.errors import FramefuseError, UsageError


@dataclass(frozen=True)
class Region:
    """A rectangle in shares of the picture as a player shows it; (0, 0) is the top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(0.0, self.right - self.left) * max(0.0, self.bottom - self.top)

    def overlap(self, other: Region) -> float:
        """The share of the smaller rectangle that lies in the other."""
        common = Region(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )
        return common.area / max(min(self.area, other.area), 1e-9)


class Waiver(StrEnum):
    ALLOWED = "allowed"
    """The reference names the query's uploader."""
    DISMISSED = "dismissed"
    """Someone marked this pair as wrong."""


@dataclass(frozen=True)
class Copy:
    """A stretch of a query that shows a stretch of a reference. Times are a player's seconds."""

    reference: str
    query_start: float
    query_end: float
    reference_start: float
    reference_end: float
    score: float
    """Mean correlation of the two pictures' detail, up to 1. It is no probability."""
    speed: float
    """Seconds of the reference for each second of the query."""
    mirrored: bool
    """The reference was flipped left to right, before any rotation."""
    rotation: float
    """Clockwise degrees, above -180 and up to 180."""
    query_region: Region
    """Where the copy shows. If it moves, this is its place in the middle of its span."""
    reference_region: Region
    """The part of the reference's picture that the copy shows."""
    moves: bool
    """The copy's place or size in the query changes while it plays."""
    waived: Waiver | None = None
    """Why it does not count. Such a copy comes only to a caller who asks for it."""


class Verdict(StrEnum):
    """The answer for a query that was read in full. Anything else is an error."""

    MATCH = "match"
    NO_MATCH = "no match"
    TOO_LITTLE_PICTURE = "too little picture to judge"
    INCOMPLETE = "no match in the shards that answered"
    """Only for a caller who asked a server for partial results."""


class Action(StrEnum):
    """From the mildest to the hardest."""

    ALLOW = "allow"
    REVIEW = "review"
    BLOCK = "block"


@dataclass(frozen=True)
class Rule:
    """It fits a `Coverage` that has at least all of these values."""

    action: Action
    seconds: float = 0.0
    query_share: float = 0.0
    reference_share: float = 0.0
    score: float = 0.0

    def __post_init__(self) -> None:
        shares = (self.query_share, self.reference_share, self.score)
        if (
            self.action not in list(Action)
            or not 0 <= self.seconds < math.inf
            or not all(0 <= each <= 1 for each in shares)
        ):
            raise UsageError("a rule needs an action, seconds from 0 on, and shares and a score from 0 to 1")

    def fits(self, seconds: float, query_share: float, reference_share: float, score: float) -> bool:
        are_shares_enough = query_share >= self.query_share and reference_share >= self.reference_share
        return seconds >= self.seconds and are_shares_enough and score >= self.score


@dataclass(frozen=True)
class Coverage:
    """The copies of one reference that count, taken together."""

    reference: str
    collection: str
    seconds: float
    """Of the query."""
    query_share: float
    reference_share: float
    score: float
    """The best."""
    action: Action
    """By the collection's first rule that fits, or else `REVIEW`."""


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    seconds: float
    """Of the query that were examined."""
    generation: int
    """Of the catalog, which each change raises. The whole query saw every change up to this one."""
    unreachable: tuple[str, ...] = ()
    """The shards that partial results lack."""
    digest: str = ""
    """SHA-256 of the query's compressed video stream, by which a pair is dismissed."""
    coverage: tuple[Coverage, ...] = ()
    action: Action = Action.REVIEW
    """The hardest of the coverage's. With none it is `ALLOW`, unless the query could not be judged in full."""


@dataclass(frozen=True)
class Ruling:
    """What a stretch of a query adds to the findings."""

    complete: Sequence[Copy]
    ongoing: Sequence[Copy] = ()
    """Of a live stream: the copies that are proved, and may still grow."""
    damaged: Sequence[tuple[float, float]] = ()
    """Of a live stream: the spans that were lost."""
    seconds: float = 0.0
    """Read so far."""
    generation: int = 0
    explained: Sequence[float] = ()
    """The times of coming looks that need no close examination."""


class Phase(StrEnum):
    STARTED = "started"
    UPDATED = "updated"
    ENDED = "ended"


@dataclass(frozen=True)
class LiveCopy:
    """Each id has one `STARTED`, any number of `UPDATED`, and one `ENDED`."""

    id: str
    phase: Phase
    copy: Copy
    is_withdrawn: bool = False
    """It ended because it became part of another copy, was explained better, or its reference was removed."""


@dataclass(frozen=True)
class Gap:
    """A span of a live stream that was not examined."""

    start: float
    end: float
    cause: str
    is_over: bool
    """If not, the stream is still away, and `end` is now."""


@dataclass(frozen=True)
class Watched:
    """Says every few seconds that a live stream is being examined."""

    seconds: float
    lag: float
    """Seconds by which the examination has fallen behind since the stream was connected."""
    generation: int


LiveEvent = LiveCopy | Gap | Watched


@dataclass(frozen=True)
class Reference:
    """A video that a catalog recognises."""

    id: str
    seconds: float
    collection: str
    labels: Mapping[str, str]
    enabled: bool
    can_match: bool
    """False if it is too short or too blank ever to be found."""
    source: str | None
    """The path or URL that it was read from, for a rebuild."""
    digest: str
    """SHA-256 of its compressed video stream."""
    added_at: datetime
    excluded: tuple[tuple[float, float], ...] = ()
    """Ranges of which no copy is reported."""
    uploaders: tuple[str, ...] = ()
    """Who may use it."""


class Change(StrEnum):
    ADDED = "added"
    REPLACED = "replaced"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Added:
    reference: Reference
    change: Change
    blank: tuple[tuple[float, float], ...] = ()
    """The spans in which it has too little picture ever to be found."""
    overlaps: tuple[Copy, ...] | None = None
    """Where it shows other references. None if that was not checked."""
    check_error: str | None = None
    """Why the check failed. The reference was added all the same."""


@dataclass(frozen=True)
class Entry:
    """One change in a catalog's log."""

    number: int
    time: datetime
    actor: str
    """A token's name, or without a server the user's."""
    action: str
    collection: str
    reference: str
    detail: str


class Kind(StrEnum):
    WHOLE = "whole"
    """Each is all of the other."""
    CLIP = "clip"
    """The first is a part of the second."""
    OVERLAP = "overlap"


@dataclass(frozen=True)
class Link:
    """Two videos that share footage. `first` has the larger share of itself in the other."""

    first: str
    second: str
    kind: Kind
    seconds: float
    first_share: float
    second_share: float
    spans: list[tuple[float, float, float, float]]
    """A start and an end in the first, and then in the second."""


@dataclass(frozen=True)
class Group:
    videos: list[str]
    links: list[Link]


@dataclass(frozen=True)
class VideoRead:
    name: str
    can_match: bool
    """False if it is too short or too blank ever to be found, or could not be read."""
    error: FramefuseError | None = None


@dataclass(frozen=True)
class Duplicates:
    groups: list[Group]
    left_out: list[VideoRead]
    """The videos that could not be compared, and so are in no group."""

    @classmethod
    def of(cls, news: Iterable[VideoRead | Group], *, skips_unreadable: bool) -> Duplicates:
        found = cls([], [])
        for each in news:
            if isinstance(each, Group):
                found.groups.append(each)
            elif each.error and not skips_unreadable:
                raise type(each.error)(f"{each.name}: {each.error}") from each.error
            elif not each.can_match:
                found.left_out.append(each)
        return found
