"""Looks at a video cheaply, and goes back for every frame of a span when asked."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain

import av
from av.video.frame import PictureType

from framefuse.errors import NotVideoError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video import watchdog
from framefuse.video.container import Opened, open_container
from framefuse.video.damage import Damage
from framefuse.video.decoder import Decoder
from framefuse.video.packets import Packets, Slot
from framefuse.video.picture import Picture, shrink

LOOK_AREA = 640 * 360
SMALL_AREA = 320 * 180
HISTORY = 20.0
"""Seconds behind the newest frame that can still be asked for."""

_HISTORY_BYTES = 128 << 20
_LONGEST_GROUP = 12.0  # Seconds. Past that, going back to the key frame costs more than it saved.
_LARGE = 1280 * 800  # Pixels. From here on, decoding costs far more than all that follows.
_BLIND_SECONDS = 0.75  # Of a large video, so that a copy of one second meets two looks.
_LINGER = 1.5  # Seconds of exact decoding after the last request, since another often follows.
_CLOSEST_FRAMES = 1 / 64
_MOST_AHEAD = 256  # Packets.

Progress = Callable[[float, float | None], None]
"""Takes the seconds read so far, and the seconds in all if the file states them."""


@dataclass(slots=True)
class _Group:
    """The packets from one key frame up to the next."""

    time: float
    can_restart: bool
    slots: list[Slot] = field(default_factory=list)
    size: int = 0


class Video:
    """One pass over a source, with a short memory. A file is a live stream that ends."""

    def __init__(self, opened: Opened, limits: Limits, progress: Progress | None, *, rough: bool) -> None:
        codec = opened.stream.codec_context
        self._is_large = codec.width * codec.height >= _LARGE
        self._damage = Damage()
        self._packets = Packets(opened, limits, self._damage)
        self._decoder = Decoder(opened.stream, self._packets, limits, self._damage, rough=rough and self._is_large)
        self._progress = progress
        self._unread = iter(self._packets)
        self._ahead: deque[Slot] = deque()
        self._groups: deque[_Group] = deque()
        self._looks: deque[Picture] = deque()
        self._interval = math.inf
        self._last_look = self._newest = self._shown = self._exact_until = -math.inf
        self._restarted_at = -math.inf
        self._is_idle = False  # The rest of this group is being passed over.
        self._keys_are_whole: bool | None = None  # Some encoders flag frames that are not.

    @property
    def seconds(self) -> float:
        """How much has been read."""
        return self._packets.end

    @property
    def digest(self) -> str:
        return self._packets.digest.hexdigest()

    def looks(self, interval: float) -> Iterator[Picture]:
        """A picture about every `interval` seconds, or fewer where they are dear to decode."""
        self._interval = interval
        more = True
        while more:
            more = self._step()
            while self._looks:
                yield self._looks.popleft()

    def every_frame(self) -> Iterator[Picture]:
        """All frames as small pictures, in place of `looks`."""
        decoded = (self._decoder.feed(slot, wanted=True) for slot in self._unread)
        for slot, frame in chain(chain.from_iterable(decoded), self._decoder.drain()):
            if slot.time > self._shown:
                self._shown = slot.time
                self._report_progress()
                yield self._decoder.show(slot, frame, SMALL_AREA)

    def skim(self) -> None:
        """Reads to the end and decodes nothing, for the `digest`."""
        for slot in self._unread:
            self._shown = slot.time
            self._report_progress()
        if error := self._damage.error():
            raise error

    def look_at(self, time: float) -> Picture | None:
        """The small picture of an earlier look, which costs no decoding."""
        return next((slot.picture for slot in self._slots(time, time + 1e-6) if slot.picture), None)

    def pictures(self, start: float, end: float) -> list[Picture]:
        """Every frame in a span, as small pictures. It reads ahead of the looks if it must."""
        start = max(start, self._newest - HISTORY)
        if end > self._shown - _LINGER:
            self._exact_until = max(self._exact_until, end + _LINGER)
        self._replay(start, max(end, self._exact_until))
        while self._shown < end and self._step():
            pass
        return sorted((slot.picture for slot in self._slots(start, end) if slot.picture), key=lambda p: p.time)

    def end_of(self, time: float) -> float:
        """When the frame that appears at `time` gives way to the next."""
        later = (slot.time for slot in self._slots(time + 1e-6, math.inf) if slot.is_shown)
        return min(later, default=self.seconds)

    def check_whole(self) -> None:
        """Call at the end: raises if any part could not be read."""
        if not self._decoder.has_shown:
            raise NotVideoError("no frame of its video could be decoded")
        if error := self._damage.error():
            raise error

    def _slots(self, start: float, end: float) -> Iterator[Slot]:
        return (slot for group in self._groups for slot in group.slots if start <= slot.time < end)

    def _step(self) -> bool:
        """Handles one packet. False once there is none."""
        slot = self._ahead.popleft() if self._ahead else next(self._unread, None)
        if slot is None:
            self._take(self._decoder.drain())
            self._is_idle = True
            return False
        group = self._group_for(slot)
        is_exact = slot.time < self._exact_until or not group.can_restart or not self._packets.in_display_order
        is_newest = slot.is_shown and slot.time > self._newest
        if not is_exact and not self._is_idle and self._key_comes_by(self._last_look + self._blind_seconds):
            self._take(self._decoder.drain())
            self._is_idle = True
        if is_newest and not self._is_idle:
            slot.is_look = slot.time >= self._last_look + self._interval or (
                self._is_large and not is_exact and self._is_last_needed(slot)
            )
            if slot.is_look:
                self._last_look = slot.time
        group.slots.append(slot)
        group.size += slot.packet.size
        slot.is_skipped = slot.is_shown and (self._is_idle or not (is_exact or slot.is_look))
        if not self._is_idle:
            self._feed(slot)
        if is_newest:
            self._newest = slot.time
        return True

    @property
    def _blind_seconds(self) -> float:
        return max(self._interval, _BLIND_SECONDS if self._is_large else 0)

    def _is_last_needed(self, slot: Slot) -> bool:
        """A look here lets the rest of the group go undecoded."""
        return self._key_comes_by(slot.time + self._blind_seconds)

    def _key_comes_by(self, time: float) -> bool:
        if not self._keys_are_whole or time <= self._newest:
            return False
        for slot in self._ahead:
            if slot.is_key or slot.time > time:
                return slot.is_key and slot.is_shown and slot.time <= time
        while len(self._ahead) < _MOST_AHEAD and (next_slot := next(self._unread, None)):
            self._ahead.append(next_slot)
            if next_slot.is_key or next_slot.time > time:
                return self._key_comes_by(time)
        return False

    def _group_for(self, slot: Slot) -> _Group:
        if not self._groups or (slot.is_key and self._keys_are_whole is not False):
            if self._is_idle:
                self._is_idle, self._restarted_at = False, slot.time
            self._start_group(slot.time, can_restart=True)
        elif (last := self._groups[-1]).time + _LONGEST_GROUP < slot.time or last.size > _HISTORY_BYTES // 2:
            # There will be no way back, so all that was skipped is decoded now.
            self._replay(-math.inf, math.inf)
            self._start_group(slot.time, can_restart=False)
        return self._groups[-1]

    def _start_group(self, time: float, *, can_restart: bool) -> None:
        groups = self._groups
        groups.append(_Group(time, can_restart))
        size = sum(group.size for group in groups)
        while len(groups) > 2 and (groups[1].time < time - HISTORY or size > _HISTORY_BYTES):
            size -= groups.popleft().size

    def _feed(self, slot: Slot) -> None:
        if slot.is_shown and slot.time < self._restarted_at:
            slot.is_skipped = True  # It leads an open group, and needs the group before.
        else:
            self._take(self._decoder.feed(slot, wanted=not slot.is_skipped and slot.picture is None))

    def _replay(self, start: float, end: float) -> None:
        """Decodes what was skipped in a span, and leaves the decoder at the newest packet."""
        missing = [slot for slot in self._slots(start, end) if slot.is_skipped]
        if not missing or not self._groups[-1].can_restart:
            return
        earliest = min(slot.time for slot in missing)
        for slot in missing:
            slot.is_skipped = False
        groups = list(self._groups)
        first = max((i for i, g in enumerate(groups) if g.can_restart and g.time <= earliest), default=0)
        last = max(i for i, g in enumerate(groups) if i == first or missing[-1] in g.slots)
        runs = [groups[first:]] if last >= len(groups) - 2 else [groups[first : last + 1], groups[-1:]]
        for run in runs:
            self._take(self._decoder.drain())
            self._restarted_at = run[0].time
            for group in run:
                for slot in group.slots:
                    was_skipped = slot.is_skipped
                    self._feed(slot)
                    slot.is_skipped = was_skipped
        self._is_idle = False

    def _take(self, decoded: Iterator[tuple[Slot, av.VideoFrame]]) -> None:
        for slot, frame in decoded:
            if slot.is_key and self._keys_are_whole is None and slot is not self._groups[0].slots[0]:
                self._judge_key(slot, frame)
            self._shown = max(self._shown, slot.time)
            if slot.picture or slot.is_skipped:
                continue
            if slot.is_look:
                look = self._decoder.show(slot, frame, LOOK_AREA)
                self._looks.append(look)
                self._report_progress()
                slot.picture = Picture(look.time, shrink(look.pixels, SMALL_AREA), look.aspect)
            elif slot.time % _CLOSEST_FRAMES < self._packets.frame_seconds:
                slot.picture = self._decoder.show(slot, frame, SMALL_AREA)

    def _judge_key(self, slot: Slot, frame: av.VideoFrame) -> None:
        self._keys_are_whole = frame.pict_type == PictureType.I
        if not self._keys_are_whole:
            while len(self._groups) > 1 and self._groups[-1].time >= slot.time:
                false = self._groups.pop()
                self._groups[-1].slots += false.slots
                self._groups[-1].size += false.size

    def _report_progress(self) -> None:
        if self._progress:
            self._progress(self._shown, self._packets.stated_seconds)


@contextmanager
def open_video(
    source: Source, limits: Limits, progress: Progress | None = None, *, rough: bool = False
) -> Iterator[Video]:
    with watchdog.watching(limits.max_stall), open_container(source, limits) as opened:
        yield Video(opened, limits, progress, rough=rough)
