import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from framefuse import names, plugins
from framefuse.catalog import notes
from framefuse.catalog.records import searchable
from framefuse.errors import DamagedError, UnavailableError, UsageError
from framefuse.library import Catalog
from framefuse.names import Source
from framefuse.results import Gap, Watched
from framefuse.video.allowance import check_source
from framefuse_api.v1 import copy_pb2
from framefuse_api.v1 import gateway_pb2 as pb
from framefuse_api.v1 import gateway_pb2_grpc as rpc
from framefuse_gateway import paging, uploads
from framefuse_gateway.calls import Calls
from framefuse_gateway.discovery import Discovery
from framefuse_gateway.housekeeping import Housekeeping, count_ready
from framefuse_gateway.jobs import Jobs
from framefuse_gateway.remote import RemoteStages
from framefuse_gateway.searching import KINDS
from framefuse_server import metrics
from framefuse_server.guard import CALLER
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right, Tokens
from framefuse_wire import results
from framefuse_wire.channels import Credentials

Context = grpc.ServicerContext
Answer = TypeVar("Answer", bound=Message)

_REMEMBERED_SECONDS = 24 * 3600.0
_COPIES_IN_A_STATUS = 3000  # Bytes.
_PAGE_BYTES = 3 << 20  # Clients take 4 MiB by default.
_CHECK_SECONDS = 5.0


class GatewayService(rpc.GatewayServiceServicer):
    descriptor = pb.DESCRIPTOR.services_by_name["GatewayService"]
    rights: Mapping[str, Right] = {
        method.name: Right.MANAGE if "Reference" in method.name else Right.DETECT for method in descriptor.methods
    }

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._settings, self._catalog, self._limits = settings, catalog, settings.limits
        self._discovery: Discovery = plugins.load("discovery", settings.discovery)(settings)
        self._tokens = Tokens(settings.tokens)
        self._credentials = Credentials()
        if settings.tls_certificate and not settings.own_token:
            files = (settings.tls_authority, settings.tls_certificate, settings.tls_key)
            self._credentials = Credentials(None, True, *files, settings.tls_name)
        self._started_jobs: Jobs | None = None
        self._checked_at = 0.0
        self._lags: dict[int, float] = {}

    def add_to(self, server: grpc.Server) -> None:
        rpc.add_GatewayServiceServicer_to_server(self, server)

    def tend(self) -> None:
        """With one shard gone it is still ready: it can give partial results, and say what is missing."""
        if self._started_jobs is None:
            self._catalog.create(self._settings.preset)
            self._started_jobs = Jobs(
                self._catalog.store, self._run_job, self._settings.job_slots, self._settings.job_hours
            )
            Housekeeping(self._catalog.store, self._started_jobs)
        choices = self._catalog.store.edition().preset.choices
        metrics.LIVE_LAG.set(max(self._lags.copy().values(), default=0))
        if time.monotonic() > self._checked_at + _CHECK_SECONDS:
            roles = ["extractor", "fuser", *(kind.role for name, kind in KINDS.items() if name in choices)]
            with self._calls(None) as calls:
                ready = {role: count_ready(calls, role) for role in roles}
            for role, counts in ready.items():
                metrics.REPLICAS.labels(role).set(min(counts))
            if missing := [role for role, counts in ready.items() if not any(counts)]:
                raise UnavailableError(f"no {missing[0]} is ready")
            self._checked_at = time.monotonic()

    def close(self) -> None:
        """Its jobs go to another gateway once its lease has run out."""
        self._discovery.close()

    def Detect(self, request: pb.DetectRequest, context: Context) -> pb.DetectResponse:
        response = pb.DetectResponse()
        try:
            with self._served(context, request.return_partial_success) as catalog:
                _collect(_detect(catalog, uploads.source_of(request, self._limits), request.collections), response)
        except DamagedError as error:
            while response.ByteSize() > _COPIES_IN_A_STATUS:
                del response.copies[-1]
            error.details_for_status = [response]  # type: ignore[attr-defined]
            raise
        return response

    def StreamDetect(
        self, request_iterator: Iterator[pb.StreamDetectRequest], context: Context
    ) -> Iterator[pb.StreamDetectResponse]:
        with (
            uploads.streamed(request_iterator, self._limits) as (start, source),
            self._served(context, start.return_partial_success) as catalog,
        ):
            for event in _detect(catalog, source, start.collections):
                yield (
                    pb.StreamDetectResponse(outcome=event)
                    if isinstance(event, pb.Outcome)
                    else pb.StreamDetectResponse(copy=event)
                )

    def Watch(self, request: pb.WatchRequest, context: Context) -> Iterator[pb.WatchResponse]:
        check_source(request.url, self._limits)
        reached, examined = 0.0, metrics.VIDEO_SECONDS.labels("live")
        with (
            self._served(context) as catalog,
            metrics.LIVE_STREAMS.track_inprogress(),
            closing(catalog.watch(request.url, collections=list(request.collections))) as events,
        ):
            try:
                for event in events:
                    if isinstance(event, Watched):
                        examined.inc(max(event.seconds - reached, 0))
                        reached, self._lags[id(context)] = event.seconds, event.lag
                    elif isinstance(event, Gap):
                        reached, self._lags[id(context)] = max(reached, event.end), 0
                    yield results.write_event(event)
            finally:
                self._lags.pop(id(context), None)

    def CreateJob(self, request: pb.CreateJobRequest, context: Context) -> pb.CreateJobResponse:
        caller = CALLER.get()
        check_source(request.url, self._limits)
        with self._catalog.store.database.reading() as connection:
            searchable(connection, request.collections, caller.collections)
        job = self._jobs.create(caller.name, request.request_id, request.url, request.collections, caller.collections)
        return pb.CreateJobResponse(job=job)

    def GetJob(self, request: pb.GetJobRequest, context: Context) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._jobs.get(CALLER.get().name, request.id))

    def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.ListJobsResponse:
        jobs, token = self._jobs.page(CALLER.get().name, paging.size_of(request.page_size), request.page_token)
        return pb.ListJobsResponse(jobs=jobs, next_page_token=token)

    def CancelJob(self, request: pb.CancelJobRequest, context: Context) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._jobs.cancel(CALLER.get().name, request.id))

    def AddReference(self, request: pb.AddReferenceRequest, context: Context) -> pb.AddReferenceResponse:
        return self._add(request, uploads.source_of(request, self._limits), context)

    def UploadReference(
        self, request_iterator: Iterator[pb.UploadReferenceRequest], context: Context
    ) -> pb.UploadReferenceResponse:
        with uploads.streamed(request_iterator, self._limits) as (start, source):
            return pb.UploadReferenceResponse(added=self._add(start, source, context))

    def GetReference(self, request: pb.GetReferenceRequest, context: Context) -> pb.GetReferenceResponse:
        with self._served(context) as catalog:
            return pb.GetReferenceResponse(reference=results.write_reference(catalog.get(request.id)))

    def ListReferences(self, request: pb.ListReferencesRequest, context: Context) -> pb.ListReferencesResponse:
        size, response = paging.size_of(request.page_size), pb.ListReferencesResponse()
        after = paging.read_token(request.page_token, str)[0] if request.page_token else request.after
        with self._served(context) as catalog:
            page = catalog.page(size, after=after or None, collection=request.collection or None, labels=request.labels)
        room = _PAGE_BYTES
        for reference in map(results.write_reference, page):
            response.references.append(reference)
            if (room := room - reference.ByteSize()) < 0 or len(response.references) == size:
                response.next_page_token = paging.write_token(reference.id)
                break
        return response

    def UpdateReferences(self, request: pb.UpdateReferencesRequest, context: Context) -> pb.UpdateReferencesResponse:
        if not request.HasField("enabled"):
            raise UsageError("the request must say whether the references are to be enabled")
        with self._served(context) as catalog:
            change = catalog.enable if request.enabled else catalog.disable
            return self._once(request.request_id, pb.UpdateReferencesResponse, lambda: change(*request.ids))

    def DeleteReferences(self, request: pb.DeleteReferencesRequest, context: Context) -> pb.DeleteReferencesResponse:
        with self._served(context) as catalog:
            return self._once(request.request_id, pb.DeleteReferencesResponse, lambda: catalog.remove(*request.ids))

    def _add(self, request: pb.AddReferenceRequest, source: Source, context: Context) -> pb.AddReferenceResponse:
        def add() -> pb.AddReferenceResponse:
            collection = request.collection or names.DEFAULT_COLLECTION
            with self._served(context) as catalog:
                added = catalog.add(
                    source, request.id or None, collection=collection, labels=request.labels, replace=request.replace
                )
            return results.write_added(added)

        return self._once(request.request_id, pb.AddReferenceResponse, add)

    def _once(self, request_id: str, kind: type[Answer], change: Callable[[], Answer | None]) -> Answer:
        """AIP-155."""
        database = self._catalog.store.database
        key = "answer " + hashlib.sha256(repr((CALLER.get().name, kind.__name__, request_id)).encode()).hexdigest()
        if request_id and (known := notes.read(database, [key])):
            return kind.FromString(known[key])
        answer = change() or kind()
        if request_id:
            notes.claim(database, key, answer.SerializeToString(), _REMEMBERED_SECONDS)
        return answer

    @property
    def _jobs(self) -> Jobs:
        if self._started_jobs is None:
            raise UnavailableError("the gateway is still starting")
        self._catalog.store.edition()  # DBOS would wait for a database that is away, and this fails at once.
        return self._started_jobs

    def _run_job(
        self, url: str, collections: Sequence[str], scope: Sequence[str], job: pb.Job, stop: threading.Event
    ) -> None:
        with self._calls(None) as calls:
            catalog = self._catalog.served(RemoteStages(calls), scope)
            _collect(_detect(catalog, url, collections, lambda *_: calls.close() if stop.is_set() else None), job)

    def _calls(self, seconds: float | None) -> Calls:
        token = self._settings.own_token or self._tokens.inner_secret()
        return Calls(self._discovery, replace(self._credentials, token=token), seconds)

    @contextmanager
    def _served(self, context: Context, may_be_partial: bool = False) -> Iterator[Catalog]:
        with self._calls(context.time_remaining()) as calls:
            context.add_callback(calls.close_soon)
            yield self._catalog.served(RemoteStages(calls, may_be_partial), CALLER.get().collections)


def _detect(
    catalog: Catalog, source: Source, collections: Sequence[str], progress: Any = None
) -> Iterator[copy_pb2.Copy | pb.Outcome]:
    started = time.monotonic()
    with closing(catalog.detect(source, collections=list(collections), progress=progress)) as detection:
        yield from map(results.write_copy, detection)
    outcome = detection.outcome
    metrics.VERDICTS.labels(outcome.verdict.name.lower()).inc()
    metrics.VIDEO_SECONDS.labels("upload").inc(outcome.seconds)
    metrics.REAL_TIME_FACTOR.observe((time.monotonic() - started) / max(outcome.seconds, 1))
    yield results.write_outcome(outcome)


def _collect(events: Iterator[copy_pb2.Copy | pb.Outcome], answer: pb.DetectResponse | pb.Job) -> None:
    for event in events:
        if isinstance(event, pb.Outcome):
            answer.outcome.CopyFrom(event)
        else:
            answer.copies.append(event)
