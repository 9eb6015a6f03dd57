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
from framefuse.video.completeness import Completeness
from framefuse.video.container import Opened
from framefuse.video.damage import Damage
from framefuse.video.picture import Picture

_JUMP = 10.0  # Seconds. In a broadcast stream, FFmpeg too takes a longer step for a new clock.
_SUSPECT_PACKETS = 4
_DECODING_ORDER_ONLY = ("avi", "asf")


@dataclass(slots=True, eq=False)
class Slot:
    """One packet, and what has become of it."""

    packet: av.Packet[av.stream.Stream]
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
        self.is_broadcast = bool(container.format.flags & Flags.ts_discont.value)
        self.frame_seconds = 1 / float(stream.guessed_rate or 25)
        self._last_decoding_time: float | None = None
        self._deadline = time.monotonic() + limits.max_time
        self._count = 0
        self._suspects: list[tuple[int, float, float]] = []
        self.digest = hashlib.sha256()
        """Of the compressed video, so the same in any container and from any kind of source."""
        self.in_display_order = container.format.name not in _DECODING_ORDER_ONLY
        """False if a packet's time is its place in the file, not the time of its own frame."""
        self.end = 0.0
        """Where the last frame read so far ends."""
        self._completeness = Completeness(opened, damage, self._origin, self.frame_seconds)
        self.stated_seconds = self._completeness.stated_seconds
        if stream.duration and stream.frames and container.format.name != "avi":  # Others may be guesses.
            self._check_duration(stream.duration * self._tick)

    def __iter__(self) -> Iterator[Slot]:
        index = self._opened.stream.index
        try:
            for packet in self._opened.container.demux():
                watchdog.beat()
                if time.monotonic() > self._deadline:
                    raise self._limits.too_slow()
                if packet.size:
                    self._completeness.note(packet)
                    if packet.stream_index == index:
                        yield self._slot(packet)
        except (av.FFmpegError, OSError) as error:
            self._completeness.check_end(self.end)
            self._completeness.stop(self.end, f"reading failed: {error.strerror}")
        else:
            self._completeness.check_end(self.end)
        self._settle_suspects(self._count)

    def _slot(self, packet: av.Packet[av.stream.Stream]) -> Slot:
        duration = packet.duration * self._tick if packet.duration else self.frame_seconds
        if packet.pts is None:
            self.in_display_order = False
        shown_at = self._place(packet, duration)
        is_shown = not packet.is_discard
        if is_shown:
            self._completeness.note_frame(shown_at, self.end)
            self.end = max(self.end, shown_at + duration)
            self._check_duration(self.end)
        self._settle_suspects(self._count - _SUSPECT_PACKETS)
        if packet.is_corrupt:
            self._suspects.append((self._count, shown_at, shown_at + duration))
        self.digest.update(packet)
        # The decoder copies this number to the frame, which finds its slot by it.
        packet.pts, packet.dts = self._count, None
        self._count += 1
        return Slot(packet, shown_at if is_shown else self.end, packet.is_keyframe, is_shown)

    def _place(self, packet: av.Packet[av.stream.Stream], duration: float) -> float:
        stamp = packet.pts if self.in_display_order else packet.dts
        if stamp is None:
            return self.end
        if packet.dts is not None:
            decoding_time = packet.dts * self._tick
            if self._last_decoding_time is not None:
                step = decoding_time - self._last_decoding_time
                if self.is_broadcast and not -1 < step < _JUMP:
                    self._origin = stamp * self._tick - self.end
                    self._suspects.clear()
            self._last_decoding_time = decoding_time
        return max(0.0, stamp * self._tick - self._origin)

    def _settle_suspects(self, up_to: int) -> None:
        """Where two recordings were joined, a sound packet is flagged as corrupt just before the clock jumps."""
        while self._suspects and self._suspects[0][0] <= up_to:
            self._damage.note(*self._suspects.pop(0)[1:])

    def _check_duration(self, seconds: float) -> None:
        if seconds > self._limits.max_duration:
            raise LimitError(f"it is longer than the limit of {self._limits.max_duration:g} s (max_duration)")
