"""Loads an edition's kernels, or compiles them, by finding a drawn clip in itself. No caller then waits for that."""

import tempfile
import threading
from pathlib import Path

import cv2
import numpy as np

from framefuse.arrays import Pixels
from framefuse.catalog.places import Place
from framefuse.catalog.store import Edition, Store
from framefuse.demo.editing import write
from framefuse.library import Catalog

_lock = threading.Lock()
_warm: set[str] = set()


def warm_up(edition: Edition) -> None:
    with _lock:
        if edition.name in _warm:
            return
        with tempfile.TemporaryDirectory(prefix="framefuse-") as folder:
            Store.create(Place.parse(folder), edition).database.close()
            with Catalog(folder) as catalog:
                catalog.add(write(Path(folder, "reference.mp4"), [_frame(n) for n in range(60)]))
                list(
                    catalog.detect(
                        write(Path(folder, "query.mp4"), [_frame(n * 5 // 4)[4:-4, ::-1] for n in range(44)])
                    )
                )
        _warm.add(edition.name)


def _frame(number: int) -> Pixels:
    """A backdrop, and something that crosses it."""
    blotches = np.random.default_rng(0).integers(256, size=(2, 12, 20, 3), dtype=np.uint8)
    backdrop, thing = (
        np.asarray(cv2.resize(each, (192, 108), interpolation=cv2.INTER_CUBIC), np.uint8) for each in blotches
    )
    top, left = 30 + round(20 * np.sin(number / 6)), 2 * number
    backdrop[top : top + 40, left : left + 50] = thing[:40, :50]
    return backdrop
