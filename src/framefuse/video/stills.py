"""Single frames in colour, for people to look at."""

from collections.abc import Iterator, Sequence
from typing import Any

import av
import cv2

from framefuse.limits import Limits
from framefuse.names import Source
from framefuse.video.container import open_container
from framefuse.video.damage import Damage
from framefuse.video.decoder import Decoder
from framefuse.video.packets import Packets, Slot
from framefuse.video.picture import Display

AREA = 320 * 180
_REORDERED = 17  # Packets. The frame that shows at a time is among so many before the first that comes later.
_LEAD = 0.5  # Seconds before a wanted time from which frames are decoded.
_MOST_HELD = 1000  # Packets.


def jpeg(pixels: Any) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()


def stills(source: Source, limits: Limits, times: Sequence[float]) -> tuple[list[bytes], str]:
    """A JPEG of the frame that shows at each time, and the video's digest. It decodes only the groups that it needs."""
    waiting, found = sorted(set(times), reverse=True), {}
    with open_container(source, limits) as opened:
        packets, pixel_aspect = Packets(opened, limits, Damage()), float(opened.stream.sample_aspect_ratio or 1)
        decoder = Decoder(opened.stream.cctx, packets, limits, Damage(), rough=False)

        def decoded(held: list[Slot]) -> Iterator[tuple[Slot, av.VideoFrame]]:
            for number, slot in enumerate(held, -len(held)):
                yield from decoder.feed(slot, wanted=number >= -_REORDERED)

        def frames() -> Iterator[tuple[Slot, av.VideoFrame]]:
            held: list[Slot] = []
            for slot in packets:
                if slot.is_key and held and slot.time <= (waiting or [slot.time])[-1]:
                    yield from decoder.drain()
                    held = []
                held += [slot] * bool(waiting)
                if waiting and (slot.time > waiting[-1] - _LEAD or len(held) > _MOST_HELD):
                    yield from decoded(held)
                    held = []
            yield from decoded(held)
            yield from decoder.drain()

        display, shown = None, None
        for slot, frame in frames():
            display = display or Display(frame, pixel_aspect)
            while waiting and waiting[-1] < slot.time - 1e-3:
                found[waiting.pop()] = jpeg(display.in_colour(shown or frame, AREA))
            shown = frame
        if display and shown:
            found |= dict.fromkeys(waiting, jpeg(display.in_colour(shown, AREA)))
        return [found[time] for time in times if found], packets.digest.hexdigest()
