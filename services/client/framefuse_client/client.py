import os
import sys
import uuid
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from itertools import batched, chain
from typing import Any, BinaryIO, Self

from framefuse import names
from framefuse.batch.inputs import Named, named
from framefuse.detection import Detection
from framefuse.errors import FramefuseError, InputError, UnavailableError, UsageError
from framefuse.names import LARGEST_PAGE, Source
from framefuse.results import Added, Copy, Duplicates, Entry, LiveEvent, Outcome, Reference, Rule, Ruling, VideoRead
from framefuse_api.v1 import gateway_pb2 as pb
from framefuse_api.v1.gateway_pb2_grpc import GatewayServiceStub
from framefuse_wire import results
from framefuse_wire.channels import CHUNK, MOST_PICTURES, Credentials
from framefuse_wire.duplicates import read_group, read_video_read
from framefuse_wire.errors import calling, error_from


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    id: str
    state: JobState
    url: str
    created_at: datetime
    copies: list[Copy]
    outcome: Outcome | None
    error: FramefuseError | None


class Client:
    """A file or a stream is uploaded. A URL is passed on, and the server fetches it if its operator allows that.

    Threads may share a client. It retries nothing: after an `UnavailableError`, any call may be made again.
    """

    def __init__(self, address: str, credentials: Credentials | None = None, *, timeout: float | None = None) -> None:
        """`timeout` is in seconds, for each call but `watch`."""
        credentials = credentials or Credentials(os.environ.get("FRAMEFUSE_TOKEN"))
        self._name, self._channel = f"the server at {address}", credentials.connect(address)
        self._stub = GatewayServiceStub(self._channel)
        self._options: dict[str, Any] = {"metadata": credentials.metadata, "timeout": timeout}

    def add(
        self,
        source: Source,
        id: str | None = None,
        *,
        collection: str = names.DEFAULT_COLLECTION,
        labels: Mapping[str, str] | None = None,
        replace: bool = False,
        check: bool = True,
        progress: object = None,
        jobs: int = 1,
    ) -> Added:
        start = pb.AddReferenceRequest(
            id=names.checked("an id", names.default_id(source) if id is None else id),
            collection=names.checked("a collection", collection),
            labels=names.checked_labels(labels or {}),
            replace=replace,
            skip_check=not check,
        )
        with self._sending(pb.UploadReferenceRequest, start, source, self._stub.UploadReference.future) as call:
            return results.read_added(call.result().added)

    def detect(
        self,
        source: Source,
        *,
        collections: Collection[str] = (),
        uploader: str | None = None,
        waived: bool = False,
        progress: object = None,
        jobs: int = 1,
        partial: bool = False,
    ) -> Detection:
        """With `partial`, a shard that is gone is no error, and the outcome names it."""

        def rulings() -> Generator[Ruling, None, Outcome]:
            start, outcome = (
                pb.DetectRequest(**_asked(collections, uploader, waived), return_partial_success=partial),
                None,
            )
            with self._sending(pb.StreamDetectRequest, start, source, self._stub.StreamDetect) as call:
                for response in call:
                    if response.HasField("copy"):
                        yield Ruling([results.read_copy(response.copy)])
                    elif response.HasField("outcome"):
                        outcome = results.read_outcome(response.outcome)
            if outcome is None:
                raise UnavailableError(f"{self._name} gave no verdict")
            return outcome

        return Detection(rulings())

    def watch(
        self, url: str, *, collections: Collection[str] = (), uploader: str | None = None, waived: bool = False
    ) -> Generator[LiveEvent]:
        call = self._stub.Watch(
            pb.WatchRequest(url=url, **_asked(collections, uploader, waived)), metadata=self._options["metadata"]
        )
        try:
            with calling(self._name):
                yield from filter(None, map(results.read_event, call))
        finally:
            call.cancel()

    def get(self, id: str) -> Reference:
        request = pb.GetReferenceRequest(id=names.printable_bytes(id))
        return results.read_reference(self._call(self._stub.GetReference, request).reference)

    def page(
        self,
        size: int = LARGEST_PAGE,
        *,
        after: str | None = None,
        collection: str | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> list[Reference]:
        if not 0 < size <= LARGEST_PAGE:
            raise UsageError(f"a page holds from 1 to {LARGEST_PAGE} references")
        request = pb.ListReferencesRequest(
            page_size=size,
            after=names.printable_bytes(after or ""),
            collection=names.printable_bytes(collection or ""),
            labels=names.checked_labels(labels or {}),
        )
        return [results.read_reference(each) for each in self._call(self._stub.ListReferences, request).references]

    def references(
        self, *, after: str | None = None, collection: str | None = None, labels: Mapping[str, str] | None = None
    ) -> Iterator[Reference]:
        while page := self.page(after=after, collection=collection, labels=labels):
            yield from page
            after = page[-1].id

    def remove(self, *ids: str) -> None:
        self._call(self._stub.DeleteReferences, pb.DeleteReferencesRequest(ids=_listed(ids)))

    def disable(self, *ids: str) -> None:
        self._call(self._stub.UpdateReferences, pb.UpdateReferencesRequest(ids=_listed(ids), enabled=False))

    def enable(self, *ids: str) -> None:
        self._call(self._stub.UpdateReferences, pb.UpdateReferencesRequest(ids=_listed(ids), enabled=True))

    def set_terms(
        self,
        id: str,
        *,
        excluded: Sequence[tuple[float, float]] | None = None,
        uploaders: Collection[str] | None = None,
    ) -> Reference:
        kind = pb.SetReferenceTermsRequest
        request = kind(
            id=names.printable_bytes(id),
            excluded=None if excluded is None else kind.Excluded(ranges=results.write_spans(excluded)),
            uploaders=None if uploaders is None else kind.Uploaders(names=_listed(uploaders)),
        )
        return results.read_reference(self._call(self._stub.SetReferenceTerms, request).reference)

    def dismiss(self, digest: str, id: str, *, undo: bool = False) -> None:
        self._call(self._stub.Dismiss, pb.DismissRequest(digest=digest, id=names.printable_bytes(id), undo=undo))

    def digest_of(self, source: Source) -> str:
        """The server examines the video for it."""
        deque(detection := self.detect(source), maxlen=0)
        return detection.outcome.digest

    def policy(self, collection: str) -> list[Rule]:
        request = pb.GetPolicyRequest(collection=names.printable_bytes(collection))
        return list(map(results.read_rule, self._call(self._stub.GetPolicy, request).rules))

    def set_policy(self, collection: str, rules: Sequence[Rule]) -> None:
        request = pb.SetPolicyRequest(
            collection=names.printable_bytes(collection), rules=map(results.write_rule, rules)
        )
        self._call(self._stub.SetPolicy, request)

    def log(self, after: int = 0) -> Iterator[Entry]:
        for response in self._pages(self._stub.ListLog, pb.ListLogRequest(after=after)):
            yield from map(results.read_entry, response.entries)

    def pictures(self, id: str, times: Sequence[float]) -> list[bytes]:
        """Always the catalog's own."""
        parts = batched(times, MOST_PICTURES, strict=False)
        requests = (pb.GetReferencePicturesRequest(id=names.printable_bytes(id), times=part) for part in parts)
        return [each for request in requests for each in self._call(self._stub.GetReferencePictures, request).pictures]

    def fingerprint(
        self, source: Source, out: BinaryIO, *, pictures: bool = False, reference_only: bool = False
    ) -> None:
        start = pb.FingerprintRequest.Start(pictures=pictures, reference_only=reference_only)
        with self._sending(pb.FingerprintRequest, start, source, self._stub.Fingerprint) as call:
            for response in call:
                out.write(response.chunk)

    def duplicates(self, sources: Named, *, skip_unreadable: bool = False) -> Duplicates:
        videos = {names.checked("a video's name", name): source for name, source in named(sources).items()}
        kind, unopened = pb.FindDuplicatesRequest, list[VideoRead]()

        def requests() -> Iterator[pb.FindDuplicatesRequest]:
            for name, source in videos.items():
                with ExitStack() as stack:
                    try:
                        yield from _requests(kind, kind.Start(name=name), _opened(source, stack))
                    except InputError as error:
                        unopened.append(VideoRead(name, can_match=False, error=error))

        with self._streaming(self._stub.FindDuplicates, requests()) as call:
            news = (read_video_read(each.read) if each.HasField("read") else read_group(each.group) for each in call)
            return Duplicates.of(chain(news, unopened), skips_unreadable=skip_unreadable)

    def submit(
        self,
        url: str,
        *,
        collections: Collection[str] = (),
        uploader: str | None = None,
        waived: bool = False,
        request_id: str | None = None,
    ) -> Job:
        """Queues a detection. Submitting again with the same `request_id` gives the same job."""
        request = pb.CreateJobRequest(
            url=url, **_asked(collections, uploader, waived), request_id=request_id or uuid.uuid4().hex
        )
        return _job(self._call(self._stub.CreateJob, request).job)

    def job(self, id: str) -> Job:
        return _job(self._call(self._stub.GetJob, pb.GetJobRequest(id=id)).job)

    def jobs(self) -> Iterator[Job]:
        """Oldest first, and without their copies."""
        for response in self._pages(self._stub.ListJobs, pb.ListJobsRequest()):
            yield from map(_job, response.jobs)

    def cancel(self, id: str) -> Job:
        return _job(self._call(self._stub.CancelJob, pb.CancelJobRequest(id=id)).job)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, method: Callable[..., Any], request: Any) -> Any:
        with calling(self._name):
            return method(request, **self._options)

    def _pages(self, method: Callable[..., Any], request: Any) -> Iterator[Any]:
        yield (response := self._call(method, request))
        while response.next_page_token:
            request.page_token = response.next_page_token
            yield (response := self._call(method, request))

    @contextmanager
    def _sending(self, kind: Any, start: Any, source: Source, method: Callable[..., Any]) -> Iterator[Any]:
        with ExitStack() as stack:
            yield stack.enter_context(self._streaming(method, _requests(kind, start, _opened(source, stack))))

    @contextmanager
    def _streaming(self, method: Callable[..., Any], requests: Iterator[Any]) -> Iterator[Any]:
        failures: list[OSError] = []

        def noting_failures() -> Iterator[Any]:
            try:
                yield from requests
            except OSError as error:
                failures.append(error)
                raise  # gRPC then cancels the call, so that the server does not take this for the end.

        call = method(noting_failures(), **self._options)
        try:
            with calling(self._name):
                yield call
        except FramefuseError:
            if failures:
                raise InputError(f"reading it failed: {failures[0].strerror or failures[0]}") from failures[0]
            raise
        finally:
            call.cancel()


def _requests(kind: Any, start: Any, source: BinaryIO | str) -> Iterator[Any]:
    if isinstance(source, str):
        start.url = source
    yield kind(start=start)
    while not isinstance(source, str) and (chunk := getattr(source, "read1", source.read)(CHUNK)):
        yield kind(chunk=chunk)


def _opened(source: Source, stack: ExitStack) -> BinaryIO | str:
    """A URL stays as it is."""
    if names.is_url(source):
        return str(source)
    if source == names.STANDARD_INPUT:
        return sys.stdin.buffer
    if not isinstance(source, str | os.PathLike):
        if source.seekable():
            source.seek(0)
        return source
    try:
        return stack.enter_context(open(source, "rb", buffering=0))
    except OSError as error:
        raise InputError(error.strerror) from error


def _asked(collections: Collection[str], uploader: str | None, waived: bool) -> dict[str, Any]:
    return {
        "collections": _listed(collections),
        "uploader": names.printable_bytes(uploader or ""),
        "return_waived": waived,
    }


def _listed(texts: Collection[str]) -> list[str]:
    return [names.printable_bytes(each) for each in ([texts] if isinstance(texts, str) else texts)]


def _job(message: pb.Job) -> Job:
    return Job(
        message.id,
        JobState[pb.Job.State.Name(message.state).removeprefix("STATE_")],
        message.url,
        message.create_time.ToDatetime(UTC),
        [results.read_copy(each) for each in message.copies],
        results.read_outcome(message.outcome) if message.HasField("outcome") else None,
        error_from(message.error.reason, message.error.message) if message.HasField("error") else None,
    )
