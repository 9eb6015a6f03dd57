"""What the indexer and the lens service both are: one shard of one kind of index."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from framefuse.catalog.reader import Shard
from framefuse.errors import UsageError
from framefuse.library import Catalog
from framefuse.local import LocalStages
from framefuse.warming import warm_up
from framefuse_api.v1 import clues_pb2 as pb
from framefuse_server import metrics
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right
from framefuse_wire.clues import write_shortlist

_MOST_SHARDS = 1024


class ShardService:
    kind: str
    role: str
    rights: Mapping[str, Right] = {}

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog = settings, catalog
        self._frames, self._current_at = metrics.Frames(self.role), time.monotonic()

    @cached_property
    def _stages(self) -> LocalStages:
        return LocalStages(self._catalog.store, self._settings.limits, [self.kind])

    def tend(self) -> None:
        try:
            snapshot = self._stages.reader(frozenset(), Shard(self._settings.shard, self._settings.shards)).refresh()
            self._current_at = time.monotonic()
        finally:
            metrics.INDEX_AGE.labels(self.role).set(time.monotonic() - self._current_at)
        metrics.INDEX_BYTES.labels(self.role).set(snapshot.index_bytes if snapshot.searchers else 0)
        if snapshot.searchers:
            warm_up(self._catalog.store.edition(snapshot.edition))

    def close(self) -> None:
        """It holds nothing that cannot be rebuilt."""

    def answer(self, scope: pb.Scope, questions: Sequence[Any]) -> dict[str, Any]:
        """The fields of the response."""
        shard = Shard(scope.shard, scope.shard_count or 1)
        if not 0 <= shard.number < shard.of <= _MOST_SHARDS:
            raise UsageError(f"a shard counts from 0, and there are at most {_MOST_SHARDS}")
        reader = self._stages.reader(frozenset(scope.collections), shard)
        snapshot = reader.latest(scope.edition or self._catalog.store.edition().name, scope.min_generation)
        snapshot = snapshot.without(scope.left_out)
        if self.kind not in snapshot.searchers:
            raise UsageError(f"the catalog's preset makes no use of the {self.role} service")
        with self._frames.timed() as counts:
            shortlists = snapshot.shortlists(self.kind, questions)
            counts.append(len({getattr(each, "time", id(each)) for each in questions}))
        coverage = pb.Coverage(generation=snapshot.generation, layout=snapshot.layout)
        return {"shortlists": map(write_shortlist, shortlists), "coverage": coverage}
