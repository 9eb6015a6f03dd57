"""What a gateway does beside its calls."""

import logging
import threading
import time
import uuid
from collections.abc import Callable

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from framefuse.catalog import compaction, notes
from framefuse.catalog.store import Store
from framefuse_gateway.calls import Calls
from framefuse_gateway.jobs import Jobs
from framefuse_server import metrics
from framefuse_server.guard import expected

_LEASE_SECONDS = 15.0
_PAUSE = 2.0
_log = logging.getLogger("framefuse")


class Housekeeping:
    """One gateway at a time holds the lease, and only that one compacts and hands on orphaned jobs."""

    def __init__(self, store: Store, jobs: Jobs) -> None:
        self._store, self._jobs, self._name = store, jobs, uuid.uuid4().bytes
        self._is_owner = False
        # Apart, since a long compaction must not let a lease run out.
        for task in (self._keep_up, self._compact):
            threading.Thread(target=_repeat, args=(task,), daemon=True).start()

    def _keep_up(self) -> None:
        self._jobs.tend()
        was_owner, self._is_owner = self._is_owner, False
        self._is_owner = notes.claim(self._store.database, "housekeeping", self._name, _LEASE_SECONDS)
        if self._is_owner:
            if not was_owner:
                _log.info("this gateway now compacts the catalog")
            self._jobs.tend_all()
            notes.sweep(self._store.database)
        else:
            metrics.QUEUE_DEPTH.set(0)

    def _compact(self) -> None:
        if self._is_owner:
            compaction.compact(self._store, self._store.edition().name)


def _repeat(task: Callable[[], None]) -> None:
    while True:
        try:
            task()
        except Exception as failure:
            _log.warning("housekeeping failed, and is tried again: %s", expected(failure))
        time.sleep(_PAUSE)


def count_ready(calls: Calls, role: str) -> list[int]:
    """For each shard, the replicas whose health check passes."""
    request = health_pb2.HealthCheckRequest(service=f"framefuse_api.v1.{role.title()}Service")
    checks = [
        [health_pb2_grpc.HealthStub(calls.connect(address)).Check.future(request, timeout=3) for address in shard]
        for shard in calls.discovery.shards(role)
    ]
    return [sum(map(_passes, shard)) for shard in checks]


def _passes(check: grpc.Future[health_pb2.HealthCheckResponse]) -> bool:
    try:
        return bool(check.result().status == health_pb2.HealthCheckResponse.SERVING)
    except grpc.RpcError:
        return False
