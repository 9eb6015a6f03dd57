"""The gateway's life, and its methods for a token that may detect."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import grpc

from framefuse.catalog.journal import Actor
from framefuse.catalog.records import searchable
from framefuse.errors import DamagedError, UnavailableError
from framefuse.library import Catalog
from framefuse.local import Wanted
from framefuse.names import Source
from framefuse.results import Gap, Watched
from framefuse.video.allowance import check_source
from framefuse_api.v1 import copy_pb2, duplicates_pb2
from framefuse_api.v1 import gateway_pb2 as pb
from framefuse_api.v1 import gateway_pb2_grpc as rpc
from framefuse_gateway import paging, uploads
from framefuse_gateway.housekeeping import Housekeeping, count_ready
from framefuse_gateway.jobs import Jobs
from framefuse_gateway.managing import Managing
from framefuse_gateway.remote import RemoteStages
from framefuse_gateway.searching import KINDS
from framefuse_gateway.serving import Context, actor
from framefuse_server import metrics
from framefuse_server.guard import CALLER
from framefuse_server.settings import Settings
from framefuse_server.tokens import Right
from framefuse_wire import results

_COPIES_IN_A_STATUS = 3000  # Bytes.
_CHECK_SECONDS = 5.0


class GatewayService(Managing, rpc.GatewayServiceServicer):
    descriptor = pb.DESCRIPTOR.services_by_name["GatewayService"]
    rights: Mapping[str, Right] = {
        method.name: Right.MANAGE if hasattr(Managing, method.name) else Right.DETECT for method in descriptor.methods
    }

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        super().__init__(settings, catalog)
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
                _collect(_detect(catalog, uploads.source_of(request, self._limits), request), response)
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
            for event in _detect(catalog, source, start):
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
            closing(catalog.watch(request.url, **_asked(request))) as events,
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
        check_source(request.url, self._limits)
        with self._catalog.store.database.reading() as connection:
            searchable(connection, request.collections, actor().scope)
        return pb.CreateJobResponse(job=self._jobs.create(request, actor()))

    def GetJob(self, request: pb.GetJobRequest, context: Context) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=self._jobs.get(CALLER.get().name, request.id))

    def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.ListJobsResponse:
        jobs, token = self._jobs.page(CALLER.get().name, paging.size_of(request.page_size), request.page_token)
        return pb.ListJobsResponse(jobs=jobs, next_page_token=token)

    def CancelJob(self, request: pb.CancelJobRequest, context: Context) -> pb.CancelJobResponse:
        return pb.CancelJobResponse(job=self._jobs.cancel(CALLER.get().name, request.id))

    def Fingerprint(
        self, request_iterator: Iterator[pb.FingerprintRequest], context: Context
    ) -> Iterator[pb.FingerprintResponse]:
        with (
            uploads.streamed(request_iterator, self._limits) as (start, source),
            self._stages(context) as stages,
        ):
            wanted = Wanted(start.pictures, not start.reference_only)
            for chunk in stages.fingerprint_chunks(source, self._catalog.store.edition(), wanted):
                yield pb.FingerprintResponse(chunk=chunk)

    def FindDuplicates(
        self, request_iterator: Iterator[pb.FindDuplicatesRequest], context: Context
    ) -> Iterator[pb.FindDuplicatesResponse]:
        with (
            closing(uploads.series(request_iterator, self._limits)) as videos,
            self._stages(context) as stages,
        ):
            for each in stages.duplicates((start.name, source) for start, source in videos):
                if isinstance(each, duplicates_pb2.VideoRead):
                    yield pb.FindDuplicatesResponse(read=each)
                else:
                    yield pb.FindDuplicatesResponse(group=each)

    @property
    def _jobs(self) -> Jobs:
        if self._started_jobs is None:
            raise UnavailableError("the gateway is still starting")
        self._catalog.store.edition()  # DBOS would wait for a database that is away, and this fails at once.
        return self._started_jobs

    def _run_job(self, request: pb.CreateJobRequest, owner: Actor, job: pb.Job, stop: threading.Event) -> None:
        with self._calls(None) as calls:
            catalog = self._catalog.served(RemoteStages(calls), owner)
            _collect(_detect(catalog, request.url, request, lambda *_: calls.close() if stop.is_set() else None), job)


def _asked(request: pb.DetectRequest | pb.WatchRequest | pb.CreateJobRequest) -> dict[str, Any]:
    return {
        "collections": list(request.collections),
        "uploader": request.uploader or None,
        "waived": request.return_waived,
    }


def _detect(
    catalog: Catalog, source: Source, request: pb.DetectRequest | pb.CreateJobRequest, progress: Any = None
) -> Iterator[copy_pb2.Copy | pb.Outcome]:
    started = time.monotonic()
    with closing(catalog.detect(source, **_asked(request), progress=progress)) as detection:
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
