"""Errors as gRPC statuses with an ErrorInfo (AIP-193), and back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc
from google.protobuf.any_pb2 import Any
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_status import rpc_status

from framefuse import errors
from framefuse.errors import DamagedError, FramefuseError

DOMAIN = "framefuse"
_LONGEST_MESSAGE = 600  # Characters. A status travels in metadata, of which a client takes 8 KiB.

# The first that fits is taken, so a subclass comes before its base.
_KINDS: Sequence[tuple[type[FramefuseError], StatusCode, str]] = (
    (errors.UsageError, StatusCode.INVALID_ARGUMENT, "WRONG_USAGE"),
    (errors.SourceNotAllowedError, StatusCode.PERMISSION_DENIED, "SOURCE_NOT_ALLOWED"),
    (errors.NotVideoError, StatusCode.INVALID_ARGUMENT, "NOT_A_VIDEO"),
    (errors.LimitError, StatusCode.OUT_OF_RANGE, "PAST_A_LIMIT"),
    (errors.DamagedError, StatusCode.INVALID_ARGUMENT, "DAMAGED_VIDEO"),
    (errors.InputError, StatusCode.FAILED_PRECONDITION, "UNREADABLE_SOURCE"),
    (errors.UnknownReferenceError, StatusCode.NOT_FOUND, "UNKNOWN_REFERENCE"),
    (errors.UnknownJobError, StatusCode.NOT_FOUND, "UNKNOWN_JOB"),
    (errors.ConflictError, StatusCode.ALREADY_EXISTS, "ID_TAKEN"),
    (errors.CatalogError, StatusCode.UNAVAILABLE, "CATALOG_FAILED"),
    (errors.AuthenticationError, StatusCode.UNAUTHENTICATED, "NO_VALID_TOKEN"),
    (errors.AccessError, StatusCode.PERMISSION_DENIED, "NOT_PERMITTED"),
    (errors.BusyError, StatusCode.RESOURCE_EXHAUSTED, "AT_CAPACITY"),
    (errors.UnavailableError, StatusCode.UNAVAILABLE, "SERVICE_UNAVAILABLE"),
    (errors.DeadlineError, StatusCode.DEADLINE_EXCEEDED, "DEADLINE"),
    (FramefuseError, StatusCode.INTERNAL, "INTERNAL"),
)
_BY_REASON = {reason: kind for kind, _, reason in _KINDS}
_BY_CODE = {
    StatusCode.UNAVAILABLE: errors.UnavailableError,
    StatusCode.RESOURCE_EXHAUSTED: errors.BusyError,
    StatusCode.DEADLINE_EXCEEDED: errors.DeadlineError,
}


def classify(error: FramefuseError) -> tuple[StatusCode, str]:
    return next((code, reason) for kind, code, reason in _KINDS if isinstance(error, kind))


def status_of(error: FramefuseError, *more: Message) -> grpc.Status:
    code, reason = classify(error)
    info = error_details_pb2.ErrorInfo(reason=reason, domain=DOMAIN)
    if isinstance(error, DamagedError) and error.unread_seconds is not None:
        info.metadata["unread_seconds"] = str(error.unread_seconds)
    status = status_pb2.Status(code=code.value[0], message=str(error)[:_LONGEST_MESSAGE])
    for detail in (info, *more):
        packed = Any()
        packed.Pack(detail)
        status.details.append(packed)
    converted: grpc.Status = rpc_status.to_status(status)
    return converted


def error_from(reason: str, message: str) -> FramefuseError:
    return _BY_REASON.get(reason, FramefuseError)(message)


@contextmanager
def calling(service: str) -> Iterator[None]:
    """Raises what the service raised. Any other failure names the service."""
    try:
        yield
    except grpc.RpcError as failure:
        status, info = rpc_status.from_call(failure), error_details_pb2.ErrorInfo()
        if status and any(each.Unpack(info) for each in status.details) and info.domain == DOMAIN:
            error = error_from(info.reason, status.message)
            if isinstance(error, DamagedError) and "unread_seconds" in info.metadata:
                error.unread_seconds = float(info.metadata["unread_seconds"])
            raise error from None
        # A server that ends its drain cancels what is left.
        code = StatusCode.UNAVAILABLE if failure.code() is StatusCode.CANCELLED else failure.code()
        raise _BY_CODE.get(code, FramefuseError)(f"{service} failed: {code.name}: {failure.details()}") from None
