"""What the gateway tells its callers."""

from dataclasses import asdict, fields
from datetime import UTC
from typing import Any

from framefuse import names
from framefuse.results import (
    Added,
    Change,
    Copy,
    Gap,
    LiveCopy,
    LiveEvent,
    Outcome,
    Phase,
    Reference,
    Region,
    Verdict,
    Watched,
)
from framefuse_api.v1 import copy_pb2
from framefuse_api.v1 import gateway_pb2 as pb


def write_copy(copy: Copy) -> copy_pb2.Copy:
    return copy_pb2.Copy(**asdict(copy))


def read_copy(message: copy_pb2.Copy) -> Copy:
    values = {each.name: getattr(message, each.name) for each in fields(Copy)}
    for name in ("query_region", "reference_region"):
        values[name] = Region(*(getattr(values[name], side.name) for side in fields(Region)))
    return Copy(**values)


def write_outcome(outcome: Outcome) -> pb.Outcome:
    return pb.Outcome(**{**asdict(outcome), "verdict": f"VERDICT_{outcome.verdict.name}"})


def read_outcome(message: pb.Outcome) -> Outcome:
    verdict = Verdict[pb.Verdict.Name(message.verdict).removeprefix("VERDICT_")]
    return Outcome(verdict, message.seconds, message.generation, tuple(message.unreachable))


def write_reference(reference: Reference) -> pb.Reference:
    values: dict[str, Any] = asdict(reference) | {"source": names.printable_bytes(reference.source or "")}
    return pb.Reference(create_time=values.pop("added_at"), **values)


def read_reference(message: pb.Reference) -> Reference:
    return Reference(
        id=message.id,
        seconds=message.seconds,
        collection=message.collection,
        labels=dict(sorted(message.labels.items())),
        enabled=message.enabled,
        can_match=message.can_match,
        source=message.source or None,
        digest=message.digest,
        added_at=message.create_time.ToDatetime(UTC),
    )


def write_added(added: Added) -> pb.AddReferenceResponse:
    change = pb.AddReferenceResponse.Change.Value(f"CHANGE_{added.change.name}")
    return pb.AddReferenceResponse(reference=write_reference(added.reference), change=change)


def read_added(message: pb.AddReferenceResponse) -> Added:
    change = Change[message.Change.Name(message.change).removeprefix("CHANGE_")]
    return Added(read_reference(message.reference), change)


def write_event(event: LiveEvent) -> pb.WatchResponse:
    match event:
        case LiveCopy():
            values: dict[str, Any] = asdict(event) | {"phase": f"PHASE_{event.phase.name}"}
            return pb.WatchResponse(copy=pb.WatchResponse.LiveCopy(**values))
        case Gap():
            return pb.WatchResponse(gap=pb.WatchResponse.Gap(**asdict(event)))
        case Watched():
            return pb.WatchResponse(watched=pb.WatchResponse.Watched(**asdict(event)))


def read_event(message: pb.WatchResponse) -> LiveEvent | None:
    """None for a kind that a later server has added."""
    live, gap, watched = message.copy, message.gap, message.watched
    match message.WhichOneof("event"):
        case "copy":
            phase = Phase[message.Phase.Name(live.phase).removeprefix("PHASE_")]
            return LiveCopy(live.id, phase, read_copy(live.copy), live.is_withdrawn)
        case "gap":
            return Gap(gap.start, gap.end, gap.cause, gap.is_over)
        case "watched":
            return Watched(watched.seconds, watched.lag, watched.generation)
    return None
