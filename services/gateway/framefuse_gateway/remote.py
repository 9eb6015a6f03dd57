"""The pipeline's stages, as calls to the inner services."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, cast

from framefuse.catalog.references import Contents
from framefuse.catalog.store import Edition
from framefuse.clues import Candidates, Moment
from framefuse.local import Question, Wanted
from framefuse.names import Source
from framefuse.results import Ruling
from framefuse.video.reader import Progress
from framefuse_api.v1 import extractor_pb2_grpc, fuser_pb2_grpc
from framefuse_api.v1.clues_pb2 import Footage, FootageRequest
from framefuse_api.v1.duplicates_pb2 import DuplicateGroup, VideoRead
from framefuse_api.v1.extractor_pb2 import ExtractRequest, ExtractResponse
from framefuse_api.v1.fuser_pb2 import FuseRequest, FuseResponse
from framefuse_gateway.calls import Calls, Dialogue
from framefuse_gateway.searching import RemoteSearch
from framefuse_wire.channels import CHUNK
from framefuse_wire.clues import write_candidates
from framefuse_wire.results import read_copy, read_spans


@dataclass
class RemoteStages:
    """A source is a URL or a path, which only the extractor opens, or an upload."""

    calls: Calls
    may_be_partial: bool = False
    _search: RemoteSearch | None = None

    def digest_of(self, source: Source, progress: Progress | None) -> str:
        with _extracting(self.calls, source, purpose=ExtractRequest.PURPOSE_DIGEST) as extractor:
            digest = extractor.hear().described.digest
            extractor.dialogue.end()
        return digest

    def describe(self, source: Source, edition: Edition, progress: Progress | None, cores: int = 1) -> Contents:
        segment, record = bytearray(), bytearray()
        with _extracting(
            self.calls, source, purpose=ExtractRequest.PURPOSE_REFERENCE, edition=edition.name
        ) as extractor:
            while not (response := extractor.hear()).HasField("described"):
                segment += response.part.segment
                record += response.part.record
            extractor.dialogue.end()
        said = response.described
        return Contents(
            edition.name,
            bytes(segment),
            bytes(record),
            said.seconds,
            said.digest,
            said.can_match,
            read_spans(said.blank),
        )

    def fingerprint(self, source: Source, edition: Edition, wanted: Wanted, out: Callable[[bytes], object]) -> None:
        for chunk in self.fingerprint_chunks(source, edition, wanted):
            out(chunk)

    def fingerprint_chunks(self, source: Source, edition: Edition, wanted: Wanted) -> Iterator[bytes]:
        fields = {"edition": edition.name, "pictures": wanted.pictures, "reference_only": not wanted.query}
        with _extracting(self.calls, source, purpose=ExtractRequest.PURPOSE_FINGERPRINT, **fields) as extractor:
            response = extractor.hear()
            while not response.HasField("described"):
                yield response.fingerprint
                response = extractor.ask(ExtractRequest(read=ExtractRequest.Read()))
            extractor.dialogue.end()

    def duplicates(self, videos: Iterable[tuple[str, Source]]) -> Iterator[VideoRead | DuplicateGroup]:
        with _extracting(self.calls, "", purpose=ExtractRequest.PURPOSE_DUPLICATES) as extractor:
            for name, source in videos:
                video = ExtractRequest.Video(name=name, source=source if isinstance(source, str) else "")
                yield _Extractor(extractor.dialogue, source).ask(ExtractRequest(video=video)).video_read
            response = extractor.ask(ExtractRequest(conclude=ExtractRequest.Signal()))
            while response.HasField("group"):
                yield response.group
                response = extractor.hear()
            extractor.dialogue.end()

    def searcher(self, question: Question) -> RemoteSearch:
        if self._search:  # A watch asks again at each reconnection.
            self._search.close()
        self._search = RemoteSearch(self.calls, question, may_be_partial=self.may_be_partial)
        return self._search

    @contextmanager
    def open(self, source: Source, question: Question, progress: Progress | None) -> Iterator[tuple[_Query, _Judge]]:
        purpose = ExtractRequest.PURPOSE_LIVE if question.is_live else ExtractRequest.PURPOSE_QUERY
        with _extracting(self.calls, source, purpose=purpose, edition=question.edition.name) as extractor:
            has_pictures = extractor.hear().opened.has_pictures
            start = FuseRequest.Start(
                edition=question.edition.name, is_live=question.is_live, has_pictures=has_pictures
            )
            with Dialogue[FuseRequest, FuseResponse](self.calls, "fuser", _fuse, FuseRequest(start=start)) as fuser:
                query = _Query(extractor, progress)
                yield query, _Judge(fuser, query)


def _fuse(channel: Any) -> Any:
    return fuser_pb2_grpc.FuserServiceStub(channel).Fuse


def _extract(channel: Any) -> Any:
    return extractor_pb2_grpc.ExtractorServiceStub(channel).Extract


@dataclass
class _Extractor:
    dialogue: Dialogue[ExtractRequest, ExtractResponse]
    upload: Any

    def ask(self, request: ExtractRequest) -> ExtractResponse:
        self.dialogue.say(request)
        return self.hear()

    def hear(self) -> ExtractResponse:
        while (response := self.dialogue.hear()).wants_bytes:
            self.dialogue.say(ExtractRequest(chunk=self.upload.read(CHUNK)))
        return response


@contextmanager
def _extracting(calls: Calls, source: Source, **fields: Any) -> Iterator[_Extractor]:
    start = ExtractRequest.Start(source=source if isinstance(source, str) else "", **fields)
    if isinstance(source, io.IOBase) and source.seekable():  # It may have been read before.
        source.seek(0)
    with Dialogue[ExtractRequest, ExtractResponse](
        calls, "extractor", _extract, ExtractRequest(start=start)
    ) as dialogue:
        yield _Extractor(dialogue, source)


class _Query:
    def __init__(self, extractor: _Extractor, progress: Progress | None) -> None:
        self._extractor, self._progress, self.seconds, self.digest = extractor, progress, 0.0, ""
        self._damaged: list[tuple[float, float]] = []

    def read(self, explained: Sequence[float]) -> list[Moment]:
        stretch = self._extractor.ask(ExtractRequest(read=ExtractRequest.Read(explained=explained))).stretch
        self.seconds = stretch.seconds
        if self._progress:
            self._progress(self.seconds, None)
        self._damaged += read_spans(stretch.damaged)
        return cast(list[Moment], list(stretch.moments))  # The messages have a moment's fields.

    def take_damage(self) -> list[tuple[float, float]]:
        damaged, self._damaged = self._damaged, []
        return damaged

    def conclude(self) -> bool:
        concluded = self._extractor.ask(ExtractRequest(conclude=ExtractRequest.Signal())).concluded
        self.digest = concluded.digest
        self._extractor.dialogue.end()
        return concluded.has_picture

    def footage(self, wanted: FootageRequest) -> Iterator[Footage]:
        yield (part := self._extractor.ask(ExtractRequest(footage=wanted)).footage)
        while part.has_more:
            yield (part := self._extractor.hear().footage)
        self.seconds = part.seconds


@dataclass
class _Judge:
    fuser: Dialogue[FuseRequest, FuseResponse]
    query: _Query

    def push(self, moments: Sequence[tuple[float, Candidates]]) -> Ruling:
        listed = (FuseRequest.Listed(time=time, candidates=write_candidates(each)) for time, each in moments)
        return self._ruling(FuseRequest(push=FuseRequest.Push(moments=listed, seconds=self.query.seconds)))

    def finish(self) -> Ruling:
        ruling = self._ruling(FuseRequest(finish=FuseRequest.Push(seconds=self.query.seconds)))
        self.fuser.end()
        return ruling

    def _ruling(self, request: FuseRequest) -> Ruling:
        self.fuser.say(request)
        while (response := self.fuser.hear()).HasField("wants_footage"):
            for part in self.query.footage(response.wants_footage):
                self.fuser.say(FuseRequest(footage=part))
        complete, ongoing = (list(map(read_copy, each)) for each in (response.ruling.complete, response.ruling.ongoing))
        return Ruling(complete, ongoing, explained=response.ruling.explained)
