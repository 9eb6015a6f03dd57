import grpc

from framefuse.indexes import FRAMES
from framefuse_api.v1 import indexer_pb2 as pb
from framefuse_api.v1 import indexer_pb2_grpc as rpc
from framefuse_server.shard import ShardService
from framefuse_wire.clues import read_evidence


class IndexerService(ShardService, rpc.IndexerServiceServicer):
    descriptor = pb.DESCRIPTOR.services_by_name["IndexerService"]
    kind, role = FRAMES, "indexer"

    def add_to(self, server: grpc.Server) -> None:
        rpc.add_IndexerServiceServicer_to_server(self, server)

    def Search(self, request: pb.SearchRequest, context: grpc.ServicerContext) -> pb.SearchResponse:
        return pb.SearchResponse(**self.answer(request.scope, [read_evidence(each) for each in request.views]))
