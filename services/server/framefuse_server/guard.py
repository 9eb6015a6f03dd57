"""What happens around every call: its token, place, request id, trace, metrics, log and errors."""

import logging
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import grpc
from opentelemetry import propagate, trace

from framefuse.errors import BusyError, DeadlineError, FramefuseError
from framefuse_server import metrics, tracing
from framefuse_server.logs import REQUEST_ID
from framefuse_server.tokens import Right, Token, Tokens
from framefuse_wire.errors import classify, status_of

CALLER: ContextVar[Token] = ContextVar("caller")

_QUIET = ("Search", "Match")  # There is one for every two seconds of video.
_log = logging.getLogger("framefuse")


class Guard(grpc.ServerInterceptor):
    """`rights` has the full name of every method that is guarded. Health and reflection are open to all."""

    def __init__(self, rights: Mapping[str, Right], tokens: Tokens, capacity: int) -> None:
        self._rights, self._tokens = rights, tokens
        # A query's search must not be starved by the queries that wait for it, so each service has its own places.
        self._places = {name.split("/")[1]: threading.Semaphore(capacity) for name in rights}
        metrics.CAPACITY.set(capacity * len(self._places))
        metrics.ERRORS.labels("INTERNAL")
        for name in rights:  # A rate needs a series that was there before its first error.
            for code in ("OK", "UNAVAILABLE", "RESOURCE_EXHAUSTED", "INTERNAL"):
                metrics.CALLS.labels(name.rpartition("/")[2], code)

    def intercept_service(self, continuation: Callable[[grpc.HandlerCallDetails], Any], details: Any) -> Any:
        handler, name = continuation(details), details.method
        if handler is None or name not in self._rights:
            return handler
        kind = "_".join(
            "stream" if each else "unary" for each in (handler.request_streaming, handler.response_streaming)
        )
        behaviour = getattr(handler, kind)

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            with self._call(name, context):
                return behaviour(request, context)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._call(name, context):
                yield from behaviour(request, context)

        guarded = stream if handler.response_streaming else answer
        return getattr(grpc, f"{kind}_rpc_method_handler")(
            guarded, handler.request_deserializer, handler.response_serializer
        )

    @contextmanager
    def _call(self, name: str, context: grpc.ServicerContext) -> Iterator[None]:
        (_, service, method), started = name.split("/"), time.monotonic()
        metadata = {key: value for key, value in context.invocation_metadata() if isinstance(value, str)}
        given = metadata.get("x-request-id", "")
        REQUEST_ID.set(given if re.fullmatch(r"[\w.:-]{1,128}", given) else uuid.uuid4().hex)
        facts: dict[str, object] = {"method": method, "code": "CANCELLED"}
        with ExitStack() as stack:
            span = stack.enter_context(
                tracing.TRACER.start_as_current_span(
                    name[1:],
                    propagate.extract(metadata),
                    trace.SpanKind.SERVER,
                    record_exception=False,
                    set_status_on_exception=False,
                )
            )
            stack.callback(_report, facts, started, span)
            try:
                CALLER.set(self._tokens.admit(metadata.get("authorization", ""), self._rights[name]))
                facts["token"] = CALLER.get().name
                if not self._places[service].acquire(blocking=False):
                    raise BusyError(f"{service.rpartition('.')[2]} is at its capacity; try again later")
                stack.callback(self._places[service].release)
                stack.enter_context(metrics.IN_FLIGHT.track_inprogress())
                yield
                facts["code"] = "OK"
            except Exception as failure:
                if not context.is_active():  # Whatever was raised, the cause is that the caller has left.
                    has_run_out = (context.time_remaining() or 0) <= 0
                    facts["code"] = "DEADLINE_EXCEEDED" if has_run_out else "CANCELLED"
                    context.abort_with_status(status_of(DeadlineError("the call has ended")))
                error = expected(failure)
                code, reason = classify(error)
                facts.update(code=code.name, reason=reason, error=str(error))
                metrics.ERRORS.labels(reason).inc()
                context.abort_with_status(status_of(error, *getattr(failure, "details_for_status", ())))


def expected(failure: Exception) -> FramefuseError:
    """Anything that framefuse did not raise on purpose is logged, and the caller learns only where to look."""
    if isinstance(failure, FramefuseError):
        return failure
    _log.error("an unexpected error", exc_info=failure)
    return FramefuseError(f"the server failed; its log has the cause under the request id {REQUEST_ID.get()}")


def _report(facts: dict[str, Any], started: float, span: trace.Span) -> None:
    seconds, is_ok = time.monotonic() - started, facts["code"] == "OK"
    metrics.CALLS.labels(facts["method"], facts["code"]).inc()
    metrics.CALL_SECONDS.labels(facts["method"]).observe(seconds)
    span.set_attribute("request_id", REQUEST_ID.get())
    if not is_ok:
        span.set_status(trace.StatusCode.ERROR, facts["code"])
    level = logging.DEBUG if is_ok and facts["method"] in _QUIET else logging.INFO
    _log.log(level, "call", extra={"facts": {**facts, "seconds": round(seconds, 3)}})
