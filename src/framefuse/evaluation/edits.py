"""The edits that a copier makes. t1 to t10 follow the TRECVID 2008 copy detection task; the rest are today's reposts.

An edit draws its strength from `random`, and gives a function that changes each frame in turn.
"""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np

from framefuse.arrays import Pixels
from framefuse.demo.editing import captioned, cropped, pasted
from framefuse.results import Region


class Frame(NamedTuple):
    pixels: Pixels
    time: float
    backdrop: Callable[[], Pixels]
    """Gives the next frame of some unrelated footage."""


Change = Callable[[Frame], Any]
"""Gives the new pixels."""
Edit = Callable[[Random], Change]

_PHRASES = ("WAIT FOR IT", "follow for part 2", "TOP 10 MOMENTS", "link in bio", "FULL EPISODE HD")


def _box(random: Random, width: float, height: float) -> Region:
    left, top = random.uniform(0, 1 - width), random.uniform(0, 1 - height)
    return Region(left, top, left + width, top + height)


def _square(random: Random, low: float, high: float) -> Region:
    side = random.uniform(low, high)
    return _box(random, side, side)


def _centred(width: float, height: float) -> Region:
    return Region((1 - width) / 2, (1 - height) / 2, (1 + width) / 2, (1 + height) / 2)


def _on_black(pixels: Pixels, region: Region) -> Pixels:
    return pasted(pixels, np.zeros_like(pixels), region)


def _toned(curve: Callable[[Any], Any]) -> Change:
    table = (255 * curve(np.arange(256) / 255)).clip(0, 255).astype(np.uint8)
    return lambda frame: cv2.LUT(frame.pixels, table)


def untouched(_: Random) -> Change:
    return lambda frame: frame.pixels


def blur(random: Random) -> Change:
    sigma = random.uniform(1.2, 3.5)
    return lambda frame: cv2.GaussianBlur(frame.pixels, (0, 0), sigma)


def gamma(random: Random) -> Change:
    power = random.choice([random.uniform(0.45, 0.7), random.uniform(1.5, 2.4)])
    return _toned(lambda level: level**power)


def contrast(random: Random) -> Change:
    gain = random.choice([random.uniform(0.5, 0.75), random.uniform(1.3, 1.8)])
    return _toned(lambda level: 0.5 + gain * (level - 0.5))


def drop_frames(random: Random) -> Change:
    share, dice = random.uniform(0.2, 0.55), Random(random.random())
    held: list[Pixels] = []

    def change(frame: Frame) -> Pixels:
        if not held or dice.random() > share:
            held[:] = [frame.pixels]
        return held[0]

    return change


def shrink(random: Random) -> Change:
    share = random.uniform(0.35, 0.55)

    def change(frame: Frame) -> Any:
        small = cv2.resize(frame.pixels, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, frame.pixels.shape[1::-1])

    return change


def ratio(random: Random) -> Change:
    share = random.uniform(0.7, 0.85)
    region = random.choice([_centred(share, 1), _centred(1, share)])
    return lambda frame: _on_black(frame.pixels, region)


def noise(random: Random, low: float = 7, high: float = 17) -> Change:
    dice = np.random.default_rng(random.getrandbits(32))
    grain = dice.normal(0, random.uniform(low, high), 1 << 20).astype(np.int16).repeat(3)

    def change(frame: Frame) -> Any:
        start = 3 * dice.integers(1 << 18)
        added = grain[start : start + frame.pixels.size].reshape(frame.pixels.shape)
        return cv2.add(frame.pixels, added, dtype=cv2.CV_8U)

    return change


def crop(random: Random) -> Change:
    width, height = random.uniform(0.65, 0.9), random.uniform(0.65, 0.9)
    region = _box(random, width, height)
    return lambda frame: _on_black(cropped(frame.pixels, region), _centred(width, height))


def shift(random: Random) -> Change:
    x, y = (random.choice([-1, 1]) * random.uniform(0.06, 0.18) for _ in range(2))

    def change(frame: Frame) -> Any:
        height, width = frame.pixels.shape[:2]
        return cv2.warpAffine(frame.pixels, np.array([[1, 0, x * width], [0, 1, y * height]]), (width, height))

    return change


def caption(random: Random) -> Change:
    text, height = random.choice(_PHRASES), random.uniform(0.15, 0.9)
    return lambda frame: captioned(frame.pixels, text, height)


def flip(_: Random) -> Change:
    return lambda frame: cv2.flip(frame.pixels, 1)


def pattern(random: Random) -> Change:
    region, colour = _square(random, 0.25, 0.4), [random.randrange(256) for _ in range(3)]
    corners = np.array(
        [(random.uniform(region.left, region.right), random.uniform(region.top, region.bottom)) for _ in range(9)]
    )
    return lambda frame: cv2.fillPoly(
        frame.pixels.copy(), [(corners * frame.pixels.shape[1::-1]).astype(np.int32)], colour
    )


def inset(random: Random) -> Change:
    """The copy plays in a small window in front of other footage."""
    region = _square(random, 0.3, 0.5)
    return lambda frame: pasted(frame.pixels, frame.backdrop(), region)


def covered(random: Random) -> Change:
    """Other footage plays in a window in front of the copy."""
    region = _square(random, 0.3, 0.5)
    return lambda frame: pasted(frame.backdrop(), frame.pixels, region)


def drifting(random: Random) -> Change:
    side, pace_x, pace_y = random.uniform(0.22, 0.35), random.uniform(0.2, 0.6), random.uniform(0.2, 0.6)

    def change(frame: Frame) -> Pixels:
        left, top = ((1 - side) * (1 + math.sin(frame.time * pace)) / 2 for pace in (pace_x, pace_y))
        return pasted(frame.pixels, frame.backdrop(), Region(left, top, left + side, top + side))

    return change


def _askew(random: Random) -> Change:
    square = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], float)
    seen = square + (1 - 2 * square) * [[random.uniform(0.02, 0.14) for _ in range(2)] for _ in range(4)]

    def change(frame: Frame) -> Any:
        size = frame.pixels.shape[1::-1]
        shake = 6 * np.sin(frame.time * np.array([2.1, 1.3]))
        warp = cv2.getPerspectiveTransform((square * size).astype("f4"), (seen * size + shake).astype("f4"))
        return cv2.GaussianBlur(cv2.warpPerspective(frame.pixels, warp, size), (0, 0), 1.1)

    return change


def vertical(random: Random) -> Change:
    """Keeps a third of the width."""
    left = random.uniform(0.24, 0.44)

    def change(frame: Frame) -> Pixels:
        width = frame.pixels.shape[1]
        return frame.pixels[:, round(left * width) :][:, : width // 6 * 2]

    return change


def blur_pad(_: Random) -> Change:
    """In front of a blurred enlargement of itself."""

    def change(frame: Frame) -> Pixels:
        tiny = cv2.GaussianBlur(cv2.resize(frame.pixels, (46, 80), interpolation=cv2.INTER_AREA), (0, 0), 2)
        backdrop = np.asarray(cv2.resize(tiny, (360, 640)), np.uint8)
        height, width = frame.pixels.shape[:2]
        return pasted(frame.pixels, backdrop, _centred(1, min(360 * height / width / 640, 0.8)))

    return change


def zoom(random: Random) -> Change:
    region = _square(random, 0.6, 0.85)
    return lambda frame: cropped(frame.pixels, region)


def rotate(random: Random) -> Change:
    if random.random() < 0.35:
        turn = random.choice([cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_90_COUNTERCLOCKWISE])
        return lambda frame: cv2.rotate(frame.pixels, turn)
    degrees = random.choice([-1, 1]) * random.uniform(4, 20)

    def change(frame: Frame) -> Any:
        height, width = frame.pixels.shape[:2]
        return cv2.warpAffine(
            frame.pixels, cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1), (width, height)
        )

    return change


def border(random: Random) -> Change:
    side, level = random.uniform(0.55, 0.75), random.choice([0, 255])
    return lambda frame: pasted(frame.pixels, np.full_like(frame.pixels, level), _centred(side, side))


def chain(*edits: Edit) -> Edit:
    def edit(random: Random) -> Change:
        changes = [each(random) for each in edits]

        def change(frame: Frame) -> Pixels:
            for each in changes:
                frame = frame._replace(pixels=each(frame))
            return frame.pixels

        return change

    return edit


def some(count: int, pool: Sequence[Edit]) -> Edit:
    return lambda random: chain(*random.sample(pool, count))(random)


_QUALITY: list[Edit] = [blur, gamma, drop_frames, contrast, shrink, ratio, noise]
_POST_PRODUCTION: list[Edit] = [crop, shift, contrast, caption, flip, pattern, covered]
_CAMCORD = chain(_askew, gamma, lambda random: noise(random, 4, 6))

# The last four differ in their timeline: see `exam`.
EDITS: dict[str, Edit] = {
    "plain": untouched,
    "t1-camcord": _CAMCORD,
    "t2-inset": inset,
    "t3-pattern": pattern,
    "t4-reencode": shrink,
    "t5-gamma": gamma,
    "t6-quality3": some(3, _QUALITY),
    "t7-quality5": some(5, _QUALITY),
    "t8-post3": some(3, _POST_PRODUCTION),
    "t9-post5": some(5, _POST_PRODUCTION),
    "t10-any5": some(5, list(dict.fromkeys(_QUALITY + _POST_PRODUCTION))),
    "vertical": vertical,
    "blur-pad": chain(blur_pad, caption),
    "mirror-zoom": chain(flip, zoom),
    "rotate": rotate,
    "meme": chain(border, caption),
    "drifting": drifting,
    "reposted": chain(flip, zoom, some(1, [_CAMCORD, pattern, covered]), some(1, [blur_pad, border]), caption),
    "glimpse": some(2, [crop, caption, flip, gamma, shrink]),
    "speed": caption,
    "montage": contrast,
    "splice": gamma,
}

COMPRESSION = {"t4-reencode": 38, "t7-quality5": 33, "t10-any5": 32, "reposted": 32}
"""x264's constant rate factor, where it is not 27."""
