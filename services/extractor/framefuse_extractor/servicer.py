import io
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cached_property
from typing import BinaryIO, cast

import grpc

from framefuse.catalog.store import Edition
from framefuse.duplicates.comparison import compare
from framefuse.errors import UsageError
from framefuse.fingerprints.reading import Fingerprint
from framefuse.library import Catalog
from framefuse.local import LocalStages, Wanted
from framefuse.names import Source
from framefuse.querying import LocalQuery
from framefuse.results import VideoRead
from framefuse.video import watchdog
from framefuse.video.allowance import check_source
from framefuse.warming import warm_up
from framefuse_api.v1 import clues_pb2
from framefuse_api.v1 import extractor_pb2_grpc as rpc
from framefuse_api.v1.extractor_pb2 import DESCRIPTOR, ExtractRequest, ExtractResponse
from framefuse_server import metrics
from framefuse_server.conversation import Conversation
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right
from framefuse_wire.channels import CHUNK
from framefuse_wire.clues import write_footage, write_moment
from framefuse_wire.duplicates import write_group, write_video_read
from framefuse_wire.results import write_spans

Talk = Conversation[ExtractRequest, ExtractResponse]


class ExtractorService(rpc.ExtractorServiceServicer):
    descriptor = DESCRIPTOR.services_by_name["ExtractorService"]
    rights: Mapping[str, Right] = {}

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._limits, self._catalog, self._frames = settings.limits, catalog, metrics.Frames("extractor")
        watchdog.enable()  # A decoder that hangs ends this worker, and the supervisor starts another.

    @cached_property
    def _stages(self) -> LocalStages:
        return LocalStages(self._catalog.store, self._limits)

    def add_to(self, server: grpc.Server) -> None:
        rpc.add_ExtractorServiceServicer_to_server(self, server)

    def tend(self) -> None:
        warm_up(self._catalog.store.edition())

    def close(self) -> None:
        """It keeps nothing."""

    def Extract(
        self, request_iterator: Iterator[ExtractRequest], context: grpc.ServicerContext
    ) -> Iterator[ExtractResponse]:
        talk = Talk(request_iterator)
        return talk.run(lambda: self._extract(talk), context)

    def _extract(self, talk: Talk) -> None:
        start = talk.hear().start
        if start.purpose not in ExtractRequest.Purpose.values()[1:]:
            raise UsageError("the first request must be a start, with a purpose")
        if start.source or start.purpose == ExtractRequest.PURPOSE_LIVE:
            check_source(start.source, self._limits)
        source = start.source or cast(BinaryIO, _Upload(talk))
        edition = self._catalog.store.edition(start.edition)
        talk.say(ExtractResponse(accepted=edition.name))
        if start.purpose == ExtractRequest.PURPOSE_DIGEST:
            digest = self._stages.digest_of(source, lambda *_: talk.check())
            talk.say(ExtractResponse(described=ExtractResponse.Described(digest=digest)))
        elif start.purpose == ExtractRequest.PURPOSE_FINGERPRINT:
            self._fingerprint(talk, source, edition, Wanted(start.pictures, not start.reference_only))
        elif start.purpose == ExtractRequest.PURPOSE_DUPLICATES:
            self._compare(talk)
        elif start.purpose == ExtractRequest.PURPOSE_REFERENCE:
            self._describe(talk, source, edition)
        else:
            is_live = start.purpose == ExtractRequest.PURPOSE_LIVE
            with self._stages.examine(source, edition, lambda *_: talk.check(), is_live=is_live) as query:
                talk.say(ExtractResponse(opened=ExtractResponse.Opened(has_pictures=query.footage.has_pictures)))
                self._answer(talk, query)

    def _describe(self, talk: Talk, source: Source, edition: Edition) -> None:
        reported = time.monotonic()

        def progress(seconds: float, _total: float | None) -> None:
            nonlocal reported
            if time.monotonic() > reported + 1:
                reported = time.monotonic()
                talk.say(ExtractResponse(progress=seconds))

        made = self._stages.describe(source, edition, progress)
        for start in range(0, max(len(made.segment), len(made.record)), CHUNK):
            part = slice(start, start + CHUNK)
            talk.say(ExtractResponse(part=ExtractResponse.Part(segment=made.segment[part], record=made.record[part])))
        described = ExtractResponse.Described(
            seconds=made.seconds, digest=made.digest, can_match=made.can_match, blank=write_spans(made.blank)
        )
        talk.say(ExtractResponse(described=described))

    def _fingerprint(self, talk: Talk, source: Source, edition: Edition, wanted: Wanted) -> None:
        held = bytearray()

        def send(data: bytes, least: int = CHUNK) -> None:
            held.extend(data)
            while len(held) >= least:
                talk.ask(ExtractResponse(fingerprint=bytes(held[:CHUNK])))  # A slow reader holds this back.
                del held[:CHUNK]

        self._stages.fingerprint(source, edition, wanted, send)
        send(b"", least=1)
        talk.say(ExtractResponse(described=ExtractResponse.Described()))

    def _compare(self, talk: Talk) -> None:
        def videos() -> Iterator[tuple[str, Source]]:
            while (turn := (request := talk.hear()).WhichOneof("turn")) != "conclude":
                if turn != "video":
                    raise UsageError(f"{turn} came out of turn")
                if request.video.source:
                    check_source(request.video.source, self._limits)
                yield request.video.name, request.video.source or cast(BinaryIO, _Upload(talk))

        with closing(compare(videos(), self._limits, talk.check)) as news:
            for each in news:
                if isinstance(each, VideoRead):
                    talk.say(ExtractResponse(video_read=write_video_read(each)))
                else:
                    talk.say(ExtractResponse(group=write_group(each)))
        talk.say(ExtractResponse(described=ExtractResponse.Described()))

    def _answer(self, talk: Talk, query: LocalQuery | Fingerprint) -> None:
        while (turn := (request := talk.hear()).WhichOneof("turn")) != "conclude":
            if turn == "read":
                with self._frames.timed() as counts:
                    moments = query.read(request.read.explained)
                    counts.append(len(moments))
                stretch = ExtractResponse.Stretch(
                    moments=map(write_moment, moments),
                    seconds=query.footage.seconds,
                    damaged=write_spans(query.take_damage()),
                )
                talk.say(ExtractResponse(stretch=stretch))
            elif turn == "footage":
                for part in _footage(request.footage, query):
                    talk.say(ExtractResponse(footage=part))
            else:
                raise UsageError(f"{turn} came out of turn")
        concluded = ExtractResponse.Concluded(has_picture=query.conclude(), digest=query.digest)
        talk.say(ExtractResponse(concluded=concluded))


def _footage(request: clues_pb2.FootageRequest, query: LocalQuery | Fingerprint) -> Iterator[clues_pb2.Footage]:
    video = query.footage
    if math.isnan(request.start + request.end) or not request.kind:
        raise UsageError("a request for footage needs a kind and a span")
    if request.kind == request.KIND_END_OF_FRAME:
        return iter([clues_pb2.Footage(frame_end=video.end_of(request.start), seconds=video.seconds)])
    if request.kind == request.KIND_LOOKS:
        return write_footage(video.glances(request.start, request.end), video.seconds)
    return write_footage(video.pictures(request.start, request.end, request.longest_hole), video.seconds)


class _Upload:
    """The caller's bytes, asked for only when the decoder needs them. So a fast sender fills no memory here."""

    def __init__(self, talk: Talk) -> None:
        self._talk, self._chunk, self._has_ended = talk, io.BytesIO(), False

    def read(self, size: int, /) -> bytes:
        if not (data := self._chunk.read(size)) and not self._has_ended:
            request = self._talk.ask(ExtractResponse(wants_bytes=True))
            if request.WhichOneof("turn") != "chunk":
                raise UsageError("wants_bytes must be answered by a chunk")
            self._chunk = io.BytesIO(request.chunk)
            data = self._chunk.read(size)
            self._has_ended = not data
        return data

    def seekable(self) -> bool:
        return False
