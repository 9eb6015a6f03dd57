from collections.abc import Iterator, Mapping

import grpc

from framefuse.catalog.records import Records
from framefuse.errors import UsageError
from framefuse.library import Catalog
from framefuse.pipeline import LocalJudge
from framefuse.video.picture import Picture
from framefuse.warming import warm_up
from framefuse_api.v1 import fuser_pb2_grpc as rpc
from framefuse_api.v1.clues_pb2 import Footage, FootageRequest
from framefuse_api.v1.fuser_pb2 import DESCRIPTOR, FuseRequest, FuseResponse
from framefuse_server import metrics
from framefuse_server.conversation import Conversation
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right
from framefuse_wire.clues import read_candidates, read_pictures
from framefuse_wire.results import write_copy

Talk = Conversation[FuseRequest, FuseResponse]


class FuserService(rpc.FuserServiceServicer):
    descriptor = DESCRIPTOR.services_by_name["FuserService"]
    rights: Mapping[str, Right] = {}

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._catalog, self._frames = catalog, metrics.Frames("fuser")

    def add_to(self, server: grpc.Server) -> None:
        rpc.add_FuserServiceServicer_to_server(self, server)

    def tend(self) -> None:
        warm_up(self._catalog.store.edition())

    def close(self) -> None:
        """It keeps nothing."""

    def Fuse(self, request_iterator: Iterator[FuseRequest], context: grpc.ServicerContext) -> Iterator[FuseResponse]:
        talk = Talk(request_iterator)
        return talk.run(lambda: self._fuse(talk), context)

    def _fuse(self, talk: Talk) -> None:
        request, store = talk.hear(), self._catalog.store
        if request.WhichOneof("turn") != "start":
            raise UsageError("the first request must be a start")
        edition, footage = store.edition(request.start.edition), _RemoteFootage(talk, request.start)
        judge = LocalJudge(edition.preset, footage, Records(store, edition.name))
        talk.say(FuseResponse(accepted=edition.name))
        turn = None
        while turn != "finish":
            turn = (request := talk.hear()).WhichOneof("turn")
            if turn not in ("push", "finish"):
                raise UsageError(f"{turn} came out of turn")
            push = request.push if turn == "push" else request.finish
            footage.seconds = push.seconds
            with self._frames.timed() as counts:
                moments = [(each.time, read_candidates(each.candidates)) for each in push.moments]
                ruling = judge.push(moments) if turn == "push" else judge.finish()
                counts.append(len(moments))
            complete, ongoing = map(write_copy, ruling.complete), map(write_copy, ruling.ongoing)
            said = FuseResponse.Ruling(complete=complete, ongoing=ongoing, explained=ruling.explained)
            talk.say(FuseResponse(ruling=said))


class _RemoteFootage:
    """The way back: the caller passes each request on to the extractor that holds the query."""

    def __init__(self, talk: Talk, start: FuseRequest.Start) -> None:
        self._talk, self.is_live, self.has_pictures, self.seconds = talk, start.is_live, start.has_pictures, 0.0

    def glances(self, start: float, end: float) -> list[Picture]:
        return self._pictures(FootageRequest(kind=FootageRequest.KIND_LOOKS, start=start, end=end))

    def pictures(self, start: float, end: float, longest_hole: float) -> list[Picture]:
        kind = FootageRequest.KIND_FRAMES
        return self._pictures(FootageRequest(kind=kind, start=start, end=end, longest_hole=longest_hole))

    def end_of(self, time: float) -> float:
        return list(self._parts(FootageRequest(kind=FootageRequest.KIND_END_OF_FRAME, start=time)))[-1].frame_end

    def _pictures(self, wanted: FootageRequest) -> list[Picture]:
        return [picture for part in self._parts(wanted) for picture in read_pictures(part)]

    def _parts(self, wanted: FootageRequest) -> Iterator[Footage]:
        self._talk.say(FuseResponse(wants_footage=wanted))
        has_more = True
        while has_more:
            request = self._talk.hear()
            if request.WhichOneof("turn") != "footage":
                raise UsageError("wants_footage must be answered by footage")
            has_more, self.seconds = request.footage.has_more, request.footage.seconds
            yield request.footage
