"""Decodes packets, in any order that starts at a key frame."""

import math
from collections.abc import Iterator
from contextlib import suppress

import av

from framefuse.limits import Limits
from framefuse.video import watchdog
from framefuse.video.container import check_pixels, decoder_pixel_limit
from framefuse.video.damage import Damage
from framefuse.video.packets import Packets, Slot

_LONGEST_DELAY = 40  # Packets. No codec holds a frame back for longer.
_LONGEST_SILENCE = 0.25  # Seconds.


def twin_of(codec: av.VideoCodecContext) -> av.VideoCodecContext:
    """Another decoder for the same stream."""
    twin = av.CodecContext.create(codec.codec)
    assert isinstance(twin, av.VideoCodecContext)
    twin.extradata, twin.width, twin.height = codec.extradata, codec.width, codec.height
    twin.bits_per_coded_sample = codec.bits_per_coded_sample
    with suppress(ValueError):  # A few codecs tell their variants by the tag, and those tags are text.
        twin.codec_tag = codec.codec_tag
    if codec.pix_fmt:
        twin.pix_fmt = codec.pix_fmt
    return twin


class Decoder:
    def __init__(
        self, codec: av.VideoCodecContext, packets: Packets, limits: Limits, damage: Damage, *, rough: bool
    ) -> None:
        """A `rough` decoder leaves out the deblocking filter, whose work shrinking does again."""
        self._codec, self._packets, self._limits, self._damage = codec, packets, limits, damage
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(decoder_pixel_limit(limits))}
        if codec.name == "hevc":  # Unlike the others, it conceals nothing and flags nothing unless told to fail.
            self._codec.options["err_detect"] = "explode"
        if rough:
            self._codec.options["skip_loop_filter"] = "all"
        self._waiting: dict[int | None, tuple[Slot, bool]] = {}
        self._unanswered: list[float] = []  # The times of wanted frames that have not come.
        self._answered = self._last_key = -math.inf
        self._has_had_key = self._is_spoilt = False

    def feed(self, slot: Slot, *, wanted: bool) -> Iterator[tuple[Slot, av.VideoFrame]]:
        """A frame that is not `wanted` is decoded only if others depend on it."""
        # AV1's decoder keeps for good the setting that it is opened with.
        self._codec.skip_frame = "DEFAULT" if wanted or not self._codec.is_open else "NONREF"
        if slot.is_key:
            self._has_had_key, self._last_key, self._is_spoilt = True, slot.time, False
        if self._is_spoilt:
            self._note_damage(slot)
        if slot.is_shown:
            self._waiting[slot.packet.pts] = (slot, wanted)
            if len(self._waiting) > _LONGEST_DELAY:
                del self._waiting[next(iter(self._waiting))]
            if wanted and self._has_had_key and slot.time > self._answered:
                self._unanswered.append(slot.time)
        return self._decode(slot)

    def drain(self) -> Iterator[tuple[Slot, av.VideoFrame]]:
        """Gives the frames that were held back. The next packet must be a key frame."""
        if self._codec.is_open:
            yield from self._decode(None)
            self._codec.flush_buffers()
        self._waiting.clear()
        self._note_silence(math.inf)

    def owes(self, slot: Slot) -> bool:
        """Whether a wanted frame is still to come."""
        return self._waiting.get(slot.packet.pts) == (slot, True)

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
            if number in self._waiting:
                slot, _ = self._waiting.pop(number)
                self._note_silence(slot.time)
                self._answered = max(self._answered, slot.time)
                if frame.is_corrupt:
                    self._note_damage(slot)
                yield slot, frame

    def _note_damage(self, slot: Slot) -> None:
        """It spreads to the frames that follow, up to the next key frame."""
        if self._has_had_key:  # A capture may begin anywhere.
            self._damage.note(slot.time, slot.time + self._packets.frame_seconds)
            self._is_spoilt = self._is_spoilt or slot.time >= self._last_key

    def _note_silence(self, time: float) -> None:
        """Some decoders drop what they cannot decode, and say nothing. A lone packet may rightly hold no frame."""
        lost = [each for each in self._unanswered if each < time]
        self._unanswered = [each for each in self._unanswered if each > time]
        if lost and max(lost) - min(lost) > _LONGEST_SILENCE:
            self._damage.note(min(lost), max(lost) + self._packets.frame_seconds)
