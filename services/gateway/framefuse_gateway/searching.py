"""Asks every shard, and merges their answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import grpc

from framefuse.clues import Candidates, Moment, Shortlist
from framefuse.errors import BusyError, CatalogError, UnavailableError
from framefuse.indexes import FRAMES, LENSES, Indexes, questions
from framefuse.local import Question
from framefuse_api.v1 import clues_pb2, indexer_pb2, indexer_pb2_grpc, lens_pb2, lens_pb2_grpc
from framefuse_gateway.calls import Calls
from framefuse_wire.clues import read_shortlist
from framefuse_wire.errors import calling

_MOST_ROUNDS = 8
_PATIENCE = 120.0  # Seconds for one search. A replica may first have to load segments.


class _Kind(NamedTuple):
    role: str
    method_of: Callable[[grpc.Channel], Any]
    request: Callable[[clues_pb2.Scope, Sequence[Any]], Any]


KINDS = {
    FRAMES: _Kind(
        "indexer",
        lambda channel: indexer_pb2_grpc.IndexerServiceStub(channel).Search,
        lambda scope, asked: indexer_pb2.SearchRequest(scope=scope, views=asked),
    ),
    LENSES: _Kind(
        "lens",
        lambda channel: lens_pb2_grpc.LensServiceStub(channel).Match,
        lambda scope, asked: lens_pb2.MatchRequest(scope=scope, lenses=asked),
    ),
}


class RemoteSearch:
    """The views and lenses of its moments are still messages: the gateway passes them on unread."""

    def __init__(self, calls: Calls, question: Question, *, may_be_partial: bool) -> None:
        self._calls, self._question, self._may_be_partial = calls, question, may_be_partial
        self._indexes = Indexes(question.edition.preset)
        self._connected: dict[tuple[str, int, int], tuple[grpc.Channel, Any]] = {}
        self.generation = question.generation
        self.unreachable: set[str] = set()

    def candidates(self, moments: Sequence[Moment]) -> list[Candidates]:
        asked = [questions(moment) for moment in moments]
        shards = {
            kind: [map(read_shortlist, response.shortlists) for response in self._ask_all(KINDS[kind], together)]
            for kind in self._indexes.by_kind
            if (together := [each for some in asked for each in some.get(kind, ())])
        }

        def answers(kind: str, count: int) -> list[list[Shortlist]]:
            return [[next(shard) for _ in range(count)] for shard in shards[kind]]

        return [
            self._indexes.conclude({kind: answers(kind, len(each)) for kind, each in some.items()}) for some in asked
        ]

    def close(self) -> None:
        while self._connected:
            self._calls.disconnect(self._connected.popitem()[1][0])

    def _ask_all(self, kind: _Kind, asked: Sequence[Any]) -> list[Any]:
        """A compaction can move references between shards. Answers from before and after it must not be mixed."""
        for _ in range(_MOST_ROUNDS):
            responses = self._round(kind, asked)
            generations = [each.coverage.generation for each in responses]
            if len({each.coverage.layout for each in responses}) == 1:
                self.generation = min(generations)
                return responses
            self.generation = max(generations)
        raise UnavailableError(f"the shards of the {kind.role} do not agree on the catalog's layout")

    def _round(self, kind: _Kind, asked: Sequence[Any]) -> list[Any]:
        shards, question, options = self._calls.discovery.shards(kind.role), self._question, self._calls.options
        options["timeout"] = min(options["timeout"] or _PATIENCE, _PATIENCE)
        started = []
        for number in range(len(shards)):
            scope = clues_pb2.Scope(
                edition=question.edition.name,
                min_generation=self.generation,
                collections=question.collections,
                shard=number,
                shard_count=len(shards),
                left_out=question.left_out,
            )
            key, request = (kind.role, number, len(shards)), kind.request(scope, asked)
            method = self._connected[key][1] if key in self._connected else None
            # A future costs gRPC a thread, so the last shard is asked in this one.
            started.append((key, request, method and number < len(shards) - 1 and method.future(request, **options)))
        responses, missing = [], None
        for key, request, future in reversed(started):
            try:
                responses.append(self._answer(kind, key, shards[key[1]], request, future, options))
            except (UnavailableError, CatalogError) as error:
                if not self._may_be_partial or isinstance(error, BusyError):
                    raise
                missing = error
                self.unreachable.add(f"{kind.role}/{key[1]}")
        if missing and not responses:
            raise missing
        if any(len(each.shortlists) != len(asked) for each in responses):
            raise UnavailableError(f"a shard of the {kind.role} did not answer every question")
        return responses

    def _answer(
        self, kind: _Kind, key: tuple[str, int, int], replicas: Sequence[str], request: Any, future: Any, options: Any
    ) -> Any:
        """From the replica that answered last time, or else from any."""
        name = f"shard {key[1]} of the {kind.role}"
        if key in self._connected:
            try:
                with calling(name):
                    return future.result() if future else self._connected[key][1](request, **options)
            except UnavailableError, CatalogError:
                self._calls.disconnect(self._connected.pop(key)[0])
        channel, response = self._calls.with_any(name, replicas, lambda each: kind.method_of(each)(request, **options))
        self._connected[key] = (channel, kind.method_of(channel))
        return response
