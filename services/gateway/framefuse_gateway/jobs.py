"""Detections that outlive their caller and their gateway, on DBOS's durable queue in the catalog's database."""

import base64
import hashlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID, WorkflowSerializationFormat, WorkflowStatus
from google.protobuf.json_format import MessageToDict, ParseDict

from framefuse import names
from framefuse.catalog import notes
from framefuse.catalog.journal import Actor
from framefuse.catalog.store import Store
from framefuse.errors import CatalogError, FramefuseError, UnavailableError, UnknownJobError, UsageError
from framefuse_api.v1.gateway_pb2 import CreateJobRequest, Job
from framefuse_gateway import paging
from framefuse_gateway.calls import BrokenOffError
from framefuse_server import metrics
from framefuse_server.guard import expected
from framefuse_server.logs import REQUEST_ID
from framefuse_wire.errors import classify

Examine = Callable[[CreateJobRequest, Actor, Job, threading.Event], None]
"""Takes what was asked, and by whom. It fills in the job, and stops early once the event is set."""

_QUEUE = "detections"
_LEASE_SECONDS = 15.0  # After which the jobs of a gateway that has fallen silent go to another.
_RETRY_SECONDS = 3600.0
_MOST_DEATHS = 10
_COUNTED = 10_000
_STATES = {"ENQUEUED": Job.STATE_QUEUED, "PENDING": Job.STATE_RUNNING, "CANCELLED": Job.STATE_CANCELLED}
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Jobs:
    """One for each process."""

    def __init__(self, store: Store, examine: Examine, slots: int, kept_hours: float) -> None:
        self._store, self._examine, self._kept = store, examine, timedelta(hours=kept_hours)
        self._executor = uuid.uuid4().hex
        self._running: dict[str, threading.Event] = {}
        self._renew()

        # JSON, since reading a pickle from a database would run whatever it holds.
        @DBOS.workflow(
            name="detect", max_recovery_attempts=_MOST_DEATHS, serialization_type=WorkflowSerializationFormat.PORTABLE
        )
        def detect(request: dict[str, Any], owner: str, scope: list[str]) -> str:
            asked = ParseDict(request, CreateJobRequest(), ignore_unknown_fields=True)
            job = self._run(DBOS.workflow_id or "", asked, Actor(owner, frozenset(scope)))
            return base64.b64encode(job.SerializeToString()).decode()

        self._workflow = detect
        try:
            with _failures():
                DBOS(
                    config={
                        "name": "framefuse",
                        "system_database_url": store.place.database.render_as_string(hide_password=False),
                        "application_version": "1",  # Of the workflow above. A new release takes on the old one's jobs.
                        "executor_id": self._executor,
                        "sys_db_pool_size": slots + 4,
                        "use_listen_notify": False,
                        "log_level": "WARNING",
                    }
                )
                DBOS.launch()
                DBOS.register_queue(_QUEUE, worker_concurrency=slots, on_conflict="always_update")
        except Exception:
            DBOS.destroy(destroy_registry=True)
            raise

    def create(self, request: CreateJobRequest, actor: Actor) -> Job:
        job_id = _prefix(actor.name) + (_digest(request.request_id) if request.request_id else uuid.uuid4().hex)
        with _failures(), SetWorkflowID(job_id):
            DBOS.enqueue_workflow(_QUEUE, self._workflow, MessageToDict(request), actor.name, sorted(actor.scope))
        return self.get(actor.name, job_id)

    def get(self, owner: str, job_id: str) -> Job:
        with _failures():
            status = (
                DBOS.get_workflow_status(job_id) if job_id.startswith(_prefix(owner)) and job_id.isalnum() else None
            )
        if status is None:
            raise UnknownJobError(f"there is no job {job_id[:80]!r}")
        return _job(status)

    def page(self, owner: str, size: int, token: str) -> tuple[list[Job], str]:
        """The token holds a time, and how many jobs of that very millisecond have been listed."""
        since, seen = paging.read_token(token, int, int) if token else (0, 0)
        if not 0 <= min(since, seen) <= max(since, seen) < 1 << 44:
            raise UsageError("page_token is not one that this method gave")
        start = datetime.fromtimestamp((since + 0.5) / 1000, UTC).isoformat()
        with _failures():
            found = DBOS.list_workflows(
                workflow_id_prefix=_prefix(owner), start_time=start, offset=seen, limit=size + 1
            )
        jobs = [_job(each) for each in found[:size]]
        for job in jobs:
            job.ClearField("copies")
        if len(found) <= size:
            return jobs, ""
        times = [each.created_at or 0 for each in found[:size]]
        return jobs, paging.write_token(times[-1], times.count(times[-1]) + seen * (times[-1] == since))

    def cancel(self, owner: str, job_id: str) -> Job:
        if self.get(owner, job_id).state in (Job.STATE_QUEUED, Job.STATE_RUNNING):
            with _failures():
                DBOS.cancel_workflow(job_id)
        return self.get(owner, job_id)

    def tend(self) -> None:
        """Call every few seconds: it shows that this process lives, and stops its jobs that it no longer owns."""
        self._renew()
        with _failures():
            running = dict(self._running)
            owned = {each.workflow_id for each in _briefly(status="PENDING", executor_id=self._executor)}
        for job_id in running.keys() - owned:
            running[job_id].set()

    def tend_all(self) -> None:
        """For one gateway at a time: it hands on the jobs of those that died, and deletes old ones."""
        with _failures():
            keys = {_key(each.executor_id): each.executor_id for each in _briefly(status="PENDING") if each.executor_id}
            if dead := keys.keys() - notes.read(self._store.database, keys).keys():
                DBOS.recover_workflows([keys[key] for key in dead])
            ended_before = (datetime.now(UTC) - self._kept).isoformat()
            if old := _briefly(status=_ENDED, completed_before=ended_before, limit=_COUNTED):
                DBOS.delete_workflows([each.workflow_id for each in old])
            metrics.QUEUE_DEPTH.set(len(_briefly(status="ENQUEUED", limit=_COUNTED)))

    def _renew(self) -> None:
        notes.claim(self._store.database, _key(self._executor), b"", _LEASE_SECONDS)

    def _run(self, job_id: str, request: CreateJobRequest, actor: Actor) -> Job:
        """It waits out services that are away or busy, and then starts again from the first frame."""
        REQUEST_ID.set(job_id)
        stop = self._running[job_id] = threading.Event()
        failing_since, pause, breaks = None, 0.5, 0
        try:
            while not stop.is_set():
                job = Job(state=Job.STATE_SUCCEEDED)
                try:
                    self._examine(request, actor, job, stop)
                except Exception as failure:
                    if stop.is_set():
                        break
                    error, failing_since = expected(failure), failing_since or time.monotonic()
                    breaks += isinstance(error, BrokenOffError)  # A video that crashes decoders is not tried for long.
                    may_pass = isinstance(error, UnavailableError) or type(error) is CatalogError
                    if may_pass and breaks < _MOST_DEATHS and time.monotonic() < failing_since + _RETRY_SECONDS:
                        stop.wait(pause := min(2 * pause, 60))
                        continue
                    _fail(job, error)
                logging.getLogger("framefuse").info("job", extra={"facts": {"reason": job.error.reason or "OK"}})
                return job
            raise _Disowned  # It was cancelled, or is another gateway's now.
        finally:
            if self._running.get(job_id) is stop:
                del self._running[job_id]


class _Disowned(BaseException):
    """DBOS records any `Exception` as the workflow's result."""


def _fail(job: Job, error: FramefuseError) -> None:
    job.state, job.error.reason, job.error.message = Job.STATE_FAILED, classify(error)[1], str(error)
    metrics.ERRORS.labels(job.error.reason).inc()


def _briefly(**conditions: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(name="detect", load_input=False, load_output=False, **conditions)


def _job(status: WorkflowStatus) -> Job:
    if status.status == "SUCCESS":
        job = Job.FromString(base64.b64decode(status.output or ""))
    elif status.status in _STATES:
        job = Job(state=_STATES[status.status])
    else:
        job = Job(
            state=Job.STATE_FAILED, error=Job.Error(reason="INTERNAL", message="every gateway that ran it failed")
        )
    job.id, job.url = status.workflow_id, names.name_of(status.input["args"][0]["url"]) if status.input else ""
    job.create_time.FromMilliseconds(status.created_at or 0)
    return job


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _prefix(owner: str) -> str:
    return _digest(owner)[:16]


def _key(executor: str) -> str:
    return f"executor {executor}"


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except sa.exc.SQLAlchemyError as error:  # Its text would repeat the statement's values, signed URLs among them.
        cause = str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0]
        raise CatalogError(f"the database of the jobs failed: {cause}") from None
