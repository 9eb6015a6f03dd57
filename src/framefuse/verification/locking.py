"""Finds the very frame of a reference that a look shows."""

from framefuse.arrays import Doubles
from framefuse.verification.alignment import align
from framefuse.verification.laying import Layer, Step


def lock(layer: Layer, placement: Doubles, time: float, until: float) -> Step | None:
    """Searches the reference around `time`, and as far as `until`.

    `placement` fits the frame at `time`. If the camera moves, it fits no other, so the search
    carries it along from frame to frame.
    """
    thumbnails = layer.thumbnails
    best = first = align(layer.lay(placement).against(thumbnails.frame_at(time)), 3, reach=2)
    if first.likeness < 0.6 * first.chance:
        return None
    for direction, limit in ((1, max(until, time + 1.0)), (-1, time - 1.5)):
        step, at = first, time
        while (limit - at) * direction > 0 and step.likeness > 0.75 * best.likeness - 0.02:
            at += direction * (0.4 if step.likeness > 0.9 * best.likeness > 0.6 else 0.12)
            if (frame := thumbnails.frame_at(at)) != step.frame:
                step = align(step.laid.against(frame), 1, reach=2)
                best = step if step.likeness > best.likeness else best
    if best.likeness < best.chance:
        return None
    for direction in (0, 1, -1):
        while 0 <= (frame := best.frame + direction) < len(thumbnails.times):
            step = align(best.laid.against(frame), 3)
            if step.likeness <= best.likeness + 1e-3:
                break
            best = step
    return best if best.likeness > 1.4 * best.chance else None
