"""Finds a drawn clip in an edit of itself: to check an installation, and to load or compile the kernels."""

import tempfile
import threading
import uuid
from pathlib import Path

import cv2
import numpy as np

from framefuse.arrays import Pixels
from framefuse.catalog.places import Place
from framefuse.catalog.store import Edition, Store
from framefuse.demo.editing import write
from framefuse.library import Catalog
from framefuse.results import Copy

_lock = threading.Lock()
_warm: set[str] = set()


def warm_up(edition: Edition) -> None:
    """Once for each process and edition, so that no caller waits for it."""
    with _lock:
        if edition.name not in _warm:
            with tempfile.TemporaryDirectory(prefix="framefuse-") as folder:
                Store.create(Place.parse(folder), edition).database.close()
                with Catalog(folder) as catalog:
                    round_trip(catalog, seconds=2)
            _warm.add(edition.name)


def round_trip(catalog: Catalog, seconds: int) -> list[Copy]:
    """The reference has a collection of its own, and is removed again."""
    name, frames = f"selftest-{uuid.uuid4().hex}", [_frame(number) for number in range(25 * seconds)]
    with tempfile.TemporaryDirectory(prefix="framefuse-") as folder:
        catalog.add(write(Path(folder, "reference.mp4"), frames), name, collection=name, check=False)
        try:
            query = write(Path(folder, "query.mp4"), [frame[4:-4, 8:] for frame in frames[5:]])
            return list(catalog.detect(query, collections=[name]))
        finally:
            catalog.remove(name)


def _frame(number: int) -> Pixels:
    """A backdrop that changes every two seconds, and something that crosses it."""
    blotches = np.random.default_rng(number // 50).integers(256, size=(2, 14, 24, 3), dtype=np.uint8)
    backdrop, thing = (
        np.asarray(cv2.resize(each, (256, 144), interpolation=cv2.INTER_CUBIC), np.uint8) for each in blotches
    )
    top, left = 40 + round(30 * np.sin(number / 6)), 3 * (number % 50)
    backdrop[top : top + 50, left : left + 60] = thing[:50, :60]
    return backdrop
