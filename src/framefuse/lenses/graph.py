"""The lenses of a segment, searched by cosine with hnswlib."""

import tempfile

import hnswlib
import numpy as np

from framefuse.arrays import Flags, Floats, Integers

_BREADTH = 120


def build(vectors: Floats) -> Integers:
    """The graph as hnswlib saves it, which it does only to a named file."""
    graph = hnswlib.Index("ip", vectors.shape[1])  # The vectors have a length of 1.
    graph.init_index(max(len(vectors), 1), ef_construction=_BREADTH)
    if len(vectors):
        graph.add_items(vectors, num_threads=1)
    with tempfile.NamedTemporaryFile(prefix="framefuse-") as file:
        graph.save_index(file.name)
        return np.fromfile(file.name, np.uint8)


class Graph:
    def __init__(self, saved: Integers, vectors: Floats) -> None:
        self._vectors = vectors
        self._graph = hnswlib.Index("ip", vectors.shape[1])
        with tempfile.NamedTemporaryFile(prefix="framefuse-") as file:
            saved.tofile(file.name)
            self._graph.load_index(file.name)
        self._graph.set_ef(_BREADTH)

    def nearest(self, vector: Floats, count: int, is_live: Flags | None) -> tuple[Integers, Floats]:
        """Up to `count` live lenses, and their cosines."""
        count = min(count, len(self._vectors) if is_live is None else int(is_live.sum()))
        only = None if is_live is None else is_live.item
        try:
            found = self._graph.knn_query(vector, count, num_threads=1, filter=only)[0][0].astype(np.int64)
        except RuntimeError:  # It found too few: many equal vectors, as still scenes give, cut a graph apart.
            live = np.arange(len(self._vectors)) if is_live is None else np.flatnonzero(is_live)
            found = live[np.argsort(-(self._vectors[live] * vector).sum(axis=1), kind="stable")[:count]]
        return found, (self._vectors[found] * vector).sum(axis=1)
