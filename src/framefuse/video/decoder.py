"""Decodes packets, in any order that starts at a key frame."""

from collections.abc import Iterator

import av

from framefuse.limits import Limits
from framefuse.video import watchdog
from framefuse.video.container import check_pixels, decoder_pixel_limit
from framefuse.video.damage import Damage
from framefuse.video.packets import Packets, Slot
from framefuse.video.picture import Display, Picture

_LONGEST_DELAY = 40  # Packets. No codec holds a frame back for longer.


class Decoder:
    def __init__(
        self, stream: av.VideoStream, packets: Packets, limits: Limits, damage: Damage, *, rough: bool
    ) -> None:
        """A `rough` decoder leaves out the deblocking filter, whose work shrinking does again."""
        self._stream, self._packets, self._limits, self._damage = stream, packets, limits, damage
        self._codec = stream.codec_context
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(decoder_pixel_limit(limits))}
        if rough:
            self._codec.options["skip_loop_filter"] = "all"
        self._waiting: dict[int | None, Slot] = {}
        self._display: Display | None = None
        self.has_shown = False

    def feed(self, slot: Slot, *, wanted: bool) -> Iterator[tuple[Slot, av.VideoFrame]]:
        """A frame that is not `wanted` is decoded only if others depend on it."""
        self._codec.skip_frame = "DEFAULT" if wanted else "NONREF"
        if slot.is_shown:
            self._waiting[slot.packet.pts] = slot
            if len(self._waiting) > _LONGEST_DELAY:
                del self._waiting[next(iter(self._waiting))]
        return self._decode(slot)

    def drain(self) -> Iterator[tuple[Slot, av.VideoFrame]]:
        """Gives the frames that were held back. The next packet must be a key frame."""
        if self._codec.is_open:
            yield from self._decode(None)
            self._codec.flush_buffers()
        self._waiting.clear()

    def show(self, slot: Slot, frame: av.VideoFrame, area: int) -> Picture:
        if self._display is None:
            self._display = Display(frame, float(self._stream.sample_aspect_ratio or 1))
        return self._display.show(frame, slot.time, area)

    def _decode(self, fed: Slot | None) -> Iterator[tuple[Slot, av.VideoFrame]]:
        watchdog.beat()
        try:
            frames = self._codec.decode(fed.packet if fed else None)
        except av.FFmpegError:
            check_pixels(self._codec.width, self._codec.height, self._limits)
            if fed:
                self._note_damage(fed)
            return
        for frame in frames:
            check_pixels(frame.width, frame.height, self._limits)
            number = frame.pts if self._packets.in_display_order else next(iter(self._waiting), None)
            if slot := self._waiting.pop(number, None):
                self.has_shown = True
                if frame.is_corrupt:
                    self._note_damage(slot)
                yield slot, frame

    def _note_damage(self, slot: Slot) -> None:
        self._damage.note(slot.time, slot.time + self._packets.frame_seconds)
