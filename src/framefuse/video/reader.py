"""Looks at a video cheaply, and goes back for every frame of a span when asked."""

import math
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain

import av
from av.video.frame import PictureType

from framefuse.errors import InputError, NotVideoError
from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video import history, watchdog
from framefuse.video.container import Opened, open_container
from framefuse.video.cutting import Cut
from framefuse.video.damage import Damage
from framefuse.video.decoder import Decoder, twin_of
from framefuse.video.packets import Packets, Slot
from framefuse.video.picture import Display, Picture, shrink
from framefuse.video.streams import open_live

LOOK_AREA = 640 * 360
SMALL_AREA = 320 * 180

_LARGE = 1280 * 800  # Pixels. From here on, decoding costs far more than all that follows.
_ROUGH = 3.4 * LOOK_AREA  # Pixels. Looks are then halved, which hides the edges of blocks.
_BLIND_SECONDS = 0.85  # Of a large video, so that a copy of one second meets a look wherever it lies.
_BLIND_SHARE = 0.6  # Of a group of frames, or its looks would bunch at its start and all show the same.
_FEWER_LOOKS = 1.4  # In a large video, whose frames are dear to shrink too.
_CLOSEST_FRAMES = 1 / 64
_MOST_AHEAD = 256  # Packets.

Progress = Callable[[float, float | None], None]
"""Takes the seconds read so far, and the seconds in all if the file states them."""


class Video:
    """One pass over a source, with a short memory. A file is a live stream that ends."""

    has_pictures = True

    def __init__(
        self, opened: Opened, limits: Limits, progress: Progress | None, *, rough: bool, is_live: bool, cut: Cut | None
    ) -> None:
        codec = opened.stream.cctx
        self._pixel_aspect = float(opened.stream.sample_aspect_ratio or 1)
        self.is_large = codec.width * codec.height >= _LARGE
        self.damage = Damage()
        self._packets = packets = Packets(opened, limits, self.damage)
        rough = rough and codec.width * codec.height >= _ROUGH
        self._decoder = Decoder(codec, packets, limits, self.damage, rough=rough)
        self._history = history.History(
            lambda: Decoder(twin_of(codec), packets, limits, Damage(), rough=rough), self._keep
        )
        self._display: Display | None = None
        self._progress = progress
        self.is_live = is_live
        self._can_end = not is_live or opened.spool is not None  # Of live streams, only a playlist can.
        self._cut, self._unread = cut, cut.of(packets) if cut else iter(packets)
        self._ahead: deque[Slot] = deque()
        self._looks: deque[Picture] = deque()
        self._interval = math.inf
        self._last_look = self._newest = self._shown = self._restarted_at = -math.inf
        self._group_seconds, self._last_key = 1.0, 0.0
        self._is_idle = False  # The rest of this group of frames is being passed over.
        self._keys_are_whole: bool | None = None  # Some encoders flag frames that are not.

    @property
    def seconds(self) -> float:
        """How much has been read."""
        return self._packets.end

    @property
    def digest(self) -> str:
        return self._packets.digest.hexdigest()

    def looks(self, interval: float) -> Iterator[Picture]:
        """A picture about every `interval` seconds, or fewer where they are dear to decode. With 0, every frame."""
        self.is_large = self.is_large and interval > 0
        self._interval = interval * (_FEWER_LOOKS if self.is_large else 1)
        more = True
        while more:
            more = self._step()
            while self._looks:
                yield self._looks.popleft()

    def every_frame(self, *, for_looks: bool = False) -> Iterator[Picture]:
        """All frames, in place of `looks`: as small pictures, or in the size of looks."""
        decoded = (self._decoder.feed(slot, wanted=True) for slot in self._unread)
        for slot, frame in chain(chain.from_iterable(decoded), self._decoder.drain()):
            if slot.time > self._shown:
                self._advance_to(slot.time)
                yield self._show(slot, frame, LOOK_AREA if for_looks else SMALL_AREA)

    def skim(self) -> None:
        """Reads to the end and decodes nothing, for the `digest`."""
        for slot in self._unread:
            self._advance_to(slot.time)
        if error := self.damage.error():
            raise error

    def glances(self, start: float, end: float) -> list[Picture]:
        """The looks in a span, as small pictures. It reads ahead if it must."""
        self._read_to(end - 1e-3)
        return _pictures_of(slot for slot in self._history.slots(start, end) if slot.is_look)

    def pictures(self, start: float, end: float, longest_hole: float) -> list[Picture]:
        """The frames in a span, as small pictures. It reads ahead if it must."""
        self._read_to(end)
        if self._history.longest_hole(start, end) >= longest_hole:
            self._history.recover(start, end)
        return _pictures_of(self._history.slots(start, end))

    def end_of(self, time: float) -> float:
        """When the frame that appears at `time` gives way to the next."""
        self._read_to(time + 1e-6)
        later = (slot.time for slot in self._history.slots(time + 1e-6, math.inf) if slot.is_shown)
        return min(later, default=self.seconds)

    def check_whole(self) -> None:
        """Call at the end: raises if any of it could not be read. A part's damage is for its caller to add up."""
        if self._shown < 0 and (not self._cut or self._cut.is_first):
            raise NotVideoError("no frame of its video could be decoded")
        if not self._can_end:
            raise InputError("the stream stopped")
        if self._packets.is_broadcast:
            self.damage.forgive_last_frame(self.seconds, self._packets.frame_seconds)
        if not self._cut and (error := self.damage.error()):
            raise error

    def take_damage(self) -> list[tuple[float, float]]:
        """The spans that were lost since the last call. `check_whole` then knows nothing of them."""
        return self.damage.take_spans()

    def close(self) -> None:
        """Frees the frames now. They hang in a cycle of references, which Python collects only now and then."""
        del self._history, self._decoder, self._unread

    def _read_to(self, time: float) -> None:
        while self._shown < time and self._step():
            pass

    def _step(self) -> bool:
        """Handles one packet. False once there is none."""
        slot = self._ahead.popleft() if self._ahead else next(self._unread, None)
        if slot is None:
            self._take(self._decoder.drain())
            return False
        is_whole = slot.is_key and self._keys_are_whole is not False
        self._history.append(slot, is_whole=is_whole)
        if is_whole:
            self._group_seconds, self._last_key = max(slot.time - self._last_key, 1.0), slot.time
        if is_whole and (self._is_idle or (self._cut and not self._cut.is_first and self._newest < 0)):
            self._is_idle, self._restarted_at = False, slot.time
        is_exact = not self._history.can_restart or not self._packets.in_display_order
        if not is_exact and not self._is_idle and self._key_comes_by(self._last_look + self._blind_seconds):
            self._take(self._decoder.drain())
            self._is_idle = True
        if self._interval == 0:
            slot.is_look = slot.is_shown and self._is_worth_keeping(slot)
        elif slot.is_shown and slot.time > self._newest:
            if not self._is_idle and self._is_time_to_look(slot.time):
                slot.is_look, self._last_look = True, slot.time
            self._newest = slot.time
        needs_group_before = slot.is_shown and slot.time < self._restarted_at
        is_passed_over = self._is_idle or needs_group_before
        slot.is_skipped = slot.is_shown and (is_passed_over or not (is_exact or slot.is_look))
        if not is_passed_over:
            self._take(self._decoder.feed(slot, wanted=not slot.is_skipped))
        return True

    @property
    def _blind_seconds(self) -> float:
        return max(self._interval, min(_BLIND_SECONDS, _BLIND_SHARE * self._group_seconds) if self.is_large else 0)

    def _is_time_to_look(self, time: float) -> bool:
        """In a large video, also where a look lets the rest of the group go undecoded."""
        if time >= self._last_look + self._interval:
            return True
        return self.is_large and self._packets.in_display_order and self._key_comes_by(time + self._blind_seconds)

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

    def _take(self, decoded: Iterator[tuple[Slot, av.VideoFrame]]) -> None:
        for slot, frame in decoded:
            if slot.is_key and self._keys_are_whole is None and self._shown >= 0:
                self._keys_are_whole = frame.pict_type == PictureType.I
                if not self._keys_are_whole:
                    self._history.dissolve_groups_from(slot.time)
            self._advance_to(slot.time)
            if slot.is_look:
                look = self._show(slot, frame, LOOK_AREA)
                self._looks.append(look)
                slot.picture = Picture(look.time, shrink(look.pixels, SMALL_AREA), look.aspect)
            else:  # Others depend on it. To shrink it now costs far less than to come back for it.
                self._keep(slot, frame)

    def _keep(self, slot: Slot, frame: av.VideoFrame) -> None:
        slot.is_skipped = False
        if self._is_worth_keeping(slot):
            slot.picture = self._show(slot, frame, SMALL_AREA)

    def _is_worth_keeping(self, slot: Slot) -> bool:
        return slot.time % _CLOSEST_FRAMES < self._packets.frame_seconds or self._packets.frame_seconds < 1e-3

    def _show(self, slot: Slot, frame: av.VideoFrame, area: int) -> Picture:
        self._display = self._display or Display(frame, self._pixel_aspect)
        return self._display.show(frame, slot.time, area)

    def _advance_to(self, time: float) -> None:
        self._shown = max(self._shown, time)
        if self._progress:
            self._progress(self._shown, self._packets.stated_seconds)


def _pictures_of(slots: Iterable[Slot]) -> list[Picture]:
    return sorted((slot.picture for slot in slots if slot.picture), key=lambda picture: picture.time)


@contextmanager
def open_video(
    source: Source,
    limits: Limits,
    progress: Progress | None = None,
    *,
    rough: bool = False,
    is_live: bool = False,
    cut: Cut | None = None,
) -> Iterator[Video]:
    if is_live:
        limits = replace(limits, max_duration=math.inf, max_time=math.inf, max_bytes=sys.maxsize)
    with (
        watchdog.watching(limits.max_stall + 1),  # A download that stalls says so first, and keeps its copies.
        open_live(str(source), limits) if is_live else open_container(source, limits) as opened,
        closing(Video(opened, limits, progress, rough=rough, is_live=is_live, cut=cut)) as video,
    ):
        yield video
