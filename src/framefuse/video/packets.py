"""Reads a stream's packets, and puts them on a player's clock."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.format import Flags

from framefuse.errors import LimitError
from framefuse.limits import Limits
from framefuse.video import watchdog
from framefuse.video.container import Opened
from framefuse.video.damage import Damage
from framefuse.video.picture import Picture

_JUMP = 10.0  # Seconds. In a broadcast stream, FFmpeg too takes a longer step for a new clock.
_DECODING_ORDER_ONLY = ("avi", "asf")


@dataclass(slots=True, eq=False)
class Slot:
    """One packet, and what has become of it."""

    packet: "av.Packet[av.VideoStream]"
    time: float
    is_key: bool
    is_shown: bool
    """An edit list hides some frames, which others still depend on."""
    is_look: bool = False
    is_skipped: bool = False
    picture: Picture | None = None


class Packets:
    def __init__(self, opened: Opened, limits: Limits, damage: Damage) -> None:
        self._opened, self._limits, self._damage = opened, limits, damage
        container, stream = opened.container, opened.stream
        self._tick = float(stream.time_base or 1)
        self._origin = (container.start_time or 0) / av.time_base
        self._may_jump = bool(container.format.flags & Flags.ts_discont.value)
        self.frame_seconds = 1 / float(stream.guessed_rate or 25)
        self._last_decoding_time: float | None = None
        self._deadline = time.monotonic() + limits.max_time
        self._others_end = 0.0
        self._count = 0
        self.digest = hashlib.sha256()
        """Of the compressed video, so the same in any container and from any kind of source."""
        self.in_display_order = container.format.name not in _DECODING_ORDER_ONLY
        """False if a packet's time is its place in the file, not the time of its own frame."""
        self.end = 0.0
        """Where the last frame read so far ends."""
        self.stated_seconds = container.duration / av.time_base if container.duration else None
        if stream.duration and stream.frames:  # Without a count of frames, it may be a guess.
            self._check_duration(stream.duration * self._tick)

    def __iter__(self) -> Iterator[Slot]:
        stream = self._opened.stream
        try:
            for packet in self._opened.container.demux():
                watchdog.beat()
                if not packet.size:
                    continue
                if packet.stream_index == stream.index:
                    yield self._slot(packet)
                elif packet.pts is not None and packet.time_base:
                    end = float((packet.pts + (packet.duration or 0)) * packet.time_base) - self._origin
                    self._others_end = max(self._others_end, end)
        except (av.FFmpegError, OSError) as error:
            self._damage.stop(self.end, self.stated_seconds, f"reading failed: {error.strerror}")
        self._check_end()

    def _slot(self, packet: "av.Packet[av.VideoStream]") -> Slot:
        duration = packet.duration * self._tick if packet.duration else self.frame_seconds
        if packet.pts is None:
            self.in_display_order = False
        shown_at = self._place(packet, duration)
        is_shown = not packet.is_discard
        if is_shown:
            self.end = max(self.end, shown_at + duration)
            self._check_duration(self.end)
        if packet.is_corrupt:
            self._damage.note(shown_at, shown_at + duration)
        if time.monotonic() > self._deadline:
            raise self._limits.too_slow()
        self.digest.update(packet)
        # The decoder copies this number to the frame, which finds its slot by it.
        packet.pts, packet.dts = self._count, None
        self._count += 1
        return Slot(packet, shown_at if is_shown else self.end, packet.is_keyframe, is_shown)

    def _place(self, packet: "av.Packet[av.VideoStream]", duration: float) -> float:
        stamp = packet.pts if self.in_display_order else packet.dts
        if stamp is None:
            return self.end
        if packet.dts is not None:
            decoding_time = packet.dts * self._tick
            if self._last_decoding_time is not None:
                step = decoding_time - self._last_decoding_time
                if self._may_jump and not -1 < step < _JUMP:
                    self._origin = stamp * self._tick - self.end
            self._last_decoding_time = decoding_time
        return max(0.0, stamp * self._tick - self._origin)

    def _check_duration(self, seconds: float) -> None:
        if seconds > self._limits.max_duration:
            raise LimitError(f"it is longer than the limit of {self._limits.max_duration:g} s (max_duration)")

    def _check_end(self) -> None:
        """FFmpeg ends a cut-off file as quietly as a whole one, so compare with what it promised."""
        opened = self._opened
        if opened.spool and (failure := opened.spool.failure):
            if isinstance(failure, LimitError):
                raise failure
            self._damage.stop(self.end, self.stated_seconds, str(failure))
