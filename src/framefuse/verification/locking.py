"""Finds the very frame of a reference that a look shows."""

from framefuse.arrays import Doubles
from framefuse.verification.alignment import align
from framefuse.verification.laying import Layer, Step
from framefuse.verification.placements import whole_picture

_BEFORE, _AFTER = 1.5, 1.0  # Seconds.
_PLAINLY_ALIKE = 0.75


def lock(layer: Layer, placement: Doubles, time: float, until: float) -> Step | None:
    """Searches the reference around `time`, and as far as `until`.

    `placement` fits the frame at `time`. If the camera moves, it fits no other, so the search
    carries it along from frame to frame.
    """
    thumbnails = layer.thumbnails
    best = first = align(layer.lay(placement).against(thumbnails.frame_at(time)), 3, reach=2)
    if first.likeness < 0.6 * first.chance:
        return None
    start, end = time - _BEFORE, max(until, time + _AFTER)
    # In fast motion there is no way from frame to frame, but a copy that fills the picture needs none.
    if (whole := whole_picture(placement, 0.35)) is not None:
        plain = layer.lay(whole).best(thumbnails.frame_at(start), thumbnails.frame_at(end))
        if plain.likeness > max(first.likeness, _PLAINLY_ALIKE):
            return align(plain, 1)
    for direction, limit in ((1, end), (-1, start)):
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
