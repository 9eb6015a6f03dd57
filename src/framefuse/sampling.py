"""A random sample of a stream of rows, in bounded memory."""

from collections.abc import Iterable

import numpy as np

from framefuse.arrays import Floats
from framefuse.errors import InputError


def sample(batches: Iterable[Floats], most: int, random: np.random.Generator) -> Floats | None:
    """Every row is as likely as any other to be among them. None if there is none."""
    kept: Floats | None = None
    seen = 0
    for batch in batches:
        if kept is None:
            kept = np.empty((most, *batch.shape[1:]), np.float32)
        numbers = seen + np.arange(len(batch))
        places = np.where(numbers < most, numbers, random.integers(numbers + 1))
        kept[places[places < most]] = batch[places < most]
        seen += len(batch)
    return None if kept is None else kept[:seen].copy()


def fair_sample(videos: Iterable[Iterable[Floats]], each: int, least: int, random: np.random.Generator) -> Floats:
    """At most `each` rows from a video, so that a long one does not drown the rest."""
    parts = [part for video in videos if (part := sample(video, max(each, 1), random)) is not None]
    if (count := sum(map(len, parts))) < least:
        raise InputError(
            f"the footage gave {count} samples, and training needs {least}: give more, or ask for fewer words"
        )
    return np.concatenate(parts)
