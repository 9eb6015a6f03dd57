import grpc

from framefuse.indexes import LENSES
from framefuse_api.v1 import lens_pb2 as pb
from framefuse_api.v1 import lens_pb2_grpc as rpc
from framefuse_server.shard import ShardService
from framefuse_wire.clues import read_lens


class LensService(ShardService, rpc.LensServiceServicer):
    descriptor = pb.DESCRIPTOR.services_by_name["LensService"]
    kind, role = LENSES, "lens"

    def add_to(self, server: grpc.Server) -> None:
        rpc.add_LensServiceServicer_to_server(self, server)

    def Match(self, request: pb.MatchRequest, context: grpc.ServicerContext) -> pb.MatchResponse:
        return pb.MatchResponse(**self.answer(request.scope, [read_lens(each) for each in request.lenses]))
