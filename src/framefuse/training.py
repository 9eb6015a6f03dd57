"""Learns a preset's vocabulary and motion words from footage."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from framefuse import names, presets, trained
from framefuse.arrays import Arrays
from framefuse.clues import Trajectories
from framefuse.errors import InputError
from framefuse.limits import Limits
from framefuse.presets import Preset
from framefuse.video.picture import Picture
from framefuse.video.reader import open_video

_LOOK_SECONDS = 0.5


def train(
    sources: Sequence[names.Source],
    preset: Preset | str = "default",
    *,
    seed: int = 0,
    limits: Limits | None = None,
    on_read: Callable[[names.Source], object] = lambda _: None,
) -> bytes:
    """A file for `Catalog.create` or `begin_rebuild`. Memory does not grow with the footage."""
    preset, random = presets.resolve(preset), np.random.default_rng(seed)
    features, tracker = preset.create("features"), preset.create("tracker")

    def looks(source: names.Source, interval: float) -> Iterator[Picture]:
        try:
            with open_video(source, limits or Limits()) as video:
                yield from video.looks(interval)
                video.check_whole()
        except InputError as error:
            raise InputError(f"{names.name_of(source)}: {error}") from error
        on_read(source)

    def lenses() -> Iterator[Trajectories]:
        for source in sources:
            tracking, time = tracker.start(features, is_query=False), 0.0
            for picture in looks(source, 0):
                yield from tracking.push(picture)
                time = picture.time
            yield from tracking.finish(time)

    parts: dict[str, Arrays] = {}
    if vocabularies := preset.create("vocabulary"):
        parts["vocabulary"] = vocabularies.train([looks(each, _LOOK_SECONDS) for each in sources], features, random)
    if motion_words := preset.create("motion_words"):
        parts["motion_words"] = motion_words.train(lenses(), random)
    return trained.dump(preset, parts)
