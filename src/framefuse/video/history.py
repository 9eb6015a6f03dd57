"""The last stretch of a video, as compressed packets, and the way back into it."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice
from operator import itemgetter

import av

from framefuse.video.decoder import Decoder
from framefuse.video.packets import Slot

SECONDS = 24.0
"""How far behind the newest frame it reaches."""

_BYTES = 128 << 20
_LONGEST_GROUP = 12.0  # Seconds. Past that, going back to the key frame costs more than it saved.
_LEEWAY = 0.8  # Seconds before a request that are decoded with it, since the next often asks for them.


@dataclass(slots=True, eq=False)
class _Group:
    """The packets from one key frame up to the next."""

    time: float
    can_restart: bool
    slots: list[Slot] = field(default_factory=list)
    size: int = 0
    was_revisited: bool = False


class History:
    def __init__(self, make_decoder: Callable[[], Decoder], keep: Callable[[Slot, av.VideoFrame], None]) -> None:
        """`keep` takes each frame that going back yields, and marks it as no longer skipped."""
        self._make_decoder, self._keep = make_decoder, keep
        self._groups: deque[_Group] = deque()
        self._decoder: Decoder | None = None  # Its own, so that the first look goes on undisturbed.
        self._cursor: tuple[_Group, int] | None = None  # The next packet for that decoder.
        self._wanted_from = 0.0

    @property
    def can_restart(self) -> bool:
        """Whether a frame that is skipped now could be decoded later."""
        return self._groups[-1].can_restart

    def append(self, slot: Slot, *, is_whole: bool) -> None:
        """`is_whole` says that decoding can start at this packet."""
        if is_whole or not self._groups:
            self._start_group(slot.time, can_restart=True)
        elif (last := self._groups[-1]).time + _LONGEST_GROUP < slot.time or last.size > _BYTES // 2:
            self.recover(last.time, math.inf)  # There will be no way back.
            self._start_group(slot.time, can_restart=False)
        self._groups[-1].slots.append(slot)
        self._groups[-1].size += slot.packet.size

    def dissolve_groups_from(self, time: float) -> None:
        """Their first packets have turned out to be no key frames."""
        while len(self._groups) > 1 and self._groups[-1].time >= time:
            false = self._groups.pop()
            self._groups[-1].slots += false.slots
            self._groups[-1].size += false.size
        self._cursor = None

    def slots(self, start: float, end: float) -> Iterator[Slot]:
        # A group's frames end before the next one's key frame, and may begin before its own.
        first = max(bisect_right(self._groups, start, key=lambda group: group.time) - 1, 0)
        for group in islice(self._groups, first, None):
            yield from (slot for slot in group.slots if start <= slot.time < end)
            if group.time >= end:
                return

    def longest_hole(self, start: float, end: float) -> float:
        """Seconds from the first to the last frame of a run of skipped ones."""
        shown = sorted((slot.time, slot.is_skipped) for slot in self.slots(start, end) if slot.is_shown)
        runs = (list(run) for is_skipped, run in groupby(shown, itemgetter(1)) if is_skipped)
        return max((run[-1][0] - run[0][0] for run in runs), default=0.0)

    def recover(self, start: float, end: float) -> None:
        """Decodes what was skipped in a span."""
        missing = {slot for slot in self.slots(start, end) if slot.is_skipped}
        if not missing:
            return
        start = min(slot.time for slot in missing)
        self._wanted_from = start - _LEEWAY
        self._decoder = decoder = self._decoder or self._make_decoder()
        groups = list(self._groups)
        key = max((n for n, group in enumerate(groups) if group.can_restart and group.time <= start), default=0)
        if not self._cursor or self._cursor[0] not in groups[key:] or missing.intersection(self._fed(groups[key:])):
            self._take(decoder.drain())
            self._cursor = (groups[key], 0)
            if groups[key].was_revisited:  # So that there is no third time.
                self._wanted_from = groups[key].time
            groups[key].was_revisited = True
        for slot in self._unfed(groups):
            if slot.is_shown and slot.time < groups[key].time:
                continue  # It leads an open group, and needs the group before.
            self._take(decoder.feed(slot, wanted=slot.is_skipped and slot.time >= self._wanted_from))
            if not any(each.is_skipped for each in missing):
                return
        self._take(decoder.drain())
        self._cursor = None
        for slot in missing:
            slot.is_skipped = False  # It cannot be had, so there is no use in coming back for it.

    def _fed(self, groups: list[_Group]) -> Iterator[Slot]:
        """Those that the decoder has gone past without keeping them in hand."""
        assert self._cursor
        assert self._decoder
        last, count = self._cursor
        for group in groups[: groups.index(last) + 1]:
            slots = group.slots[:count] if group is last else group.slots
            yield from (slot for slot in slots if not self._decoder.owes(slot))

    def _unfed(self, groups: list[_Group]) -> Iterator[Slot]:
        assert self._cursor
        first, count = self._cursor
        for group in groups[groups.index(first) :]:
            for index in range(count if group is first else 0, len(group.slots)):
                self._cursor = (group, index + 1)
                yield group.slots[index]

    def _take(self, decoded: Iterator[tuple[Slot, av.VideoFrame]]) -> None:
        for slot, frame in decoded:
            if slot.is_skipped:
                self._keep(slot, frame)

    def _start_group(self, time: float, *, can_restart: bool) -> None:
        groups = self._groups
        groups.append(_Group(max(time, groups[-1].time) if groups else time, can_restart))
        size = sum(group.size for group in groups)
        while len(groups) > 2 and (groups[1].time < time - SECONDS or size > _BYTES):
            size -= groups.popleft().size
