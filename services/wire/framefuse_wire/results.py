"""What the gateway tells its callers."""

from collections.abc import Iterable
from dataclasses import asdict, fields, replace
from datetime import UTC
from enum import Enum
from typing import Any

from framefuse import names
from framefuse.errors import UsageError
from framefuse.results import (
    Action,
    Added,
    Change,
    Copy,
    Coverage,
    Entry,
    Gap,
    LiveCopy,
    LiveEvent,
    Outcome,
    Phase,
    Reference,
    Region,
    Rule,
    Verdict,
    Waiver,
    Watched,
)
from framefuse_api.v1 import copy_pb2
from framefuse_api.v1 import gateway_pb2 as pb

_EVENTS = {LiveCopy: "copy", Gap: "gap", Watched: "watched"}


def write_spans(spans: Iterable[tuple[float, float]]) -> list[copy_pb2.Span]:
    return [copy_pb2.Span(start=start, end=end) for start, end in spans]


def read_spans(messages: Iterable[copy_pb2.Span]) -> tuple[tuple[float, float], ...]:
    return tuple((each.start, each.end) for each in messages)


def _written(value: Any) -> dict[str, Any]:
    """A dataclass as the arguments of its message. An enum goes by its name there, as ACTION_BLOCK does."""

    def named(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {
            key: f"{type(each).__name__.upper()}_{each.name}" if isinstance(each, Enum) else each for key, each in pairs
        }

    return asdict(value, dict_factory=named)


def _read[Value](kind: type[Value], message: Any, **given: Any) -> Value:
    """The dataclass whose fields the message has. Those that are no plain values must be given."""
    return kind(**{each.name: getattr(message, each.name) for each in fields(kind)} | given)  # type: ignore[arg-type]


def _member[Member: Enum](kind: type[Member], message: Any, field: str) -> Member:
    named = message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number.get(getattr(message, field))
    if named is None or (member := kind.__members__.get(named.name.partition("_")[2])) is None:
        raise UsageError(f"the {field} is not set, or is of a kind that this release does not know")
    return member


def write_copy(copy: Copy) -> copy_pb2.Copy:
    return copy_pb2.Copy(**_written(copy))


def read_copy(message: copy_pb2.Copy) -> Copy:
    regions = {name: _read(Region, getattr(message, name)) for name in ("query_region", "reference_region")}
    return _read(Copy, message, **regions, waived=_member(Waiver, message, "waived") if message.waived else None)


def write_outcome(outcome: Outcome) -> pb.Outcome:
    return pb.Outcome(**_written(outcome))


def read_outcome(message: pb.Outcome) -> Outcome:
    return _read(
        Outcome,
        message,
        verdict=_member(Verdict, message, "verdict"),
        unreachable=tuple(message.unreachable),
        coverage=tuple(_read(Coverage, each, action=_member(Action, each, "action")) for each in message.coverage),
        action=_member(Action, message, "action"),
    )


def write_rule(rule: Rule) -> pb.Rule:
    return pb.Rule(**_written(replace(rule, action=Action(rule.action))))


def read_rule(message: pb.Rule) -> Rule:
    return _read(Rule, message, action=_member(Action, message, "action"))


def write_entry(entry: Entry) -> pb.LogEntry:
    return pb.LogEntry(**_written(entry))


def read_entry(message: pb.LogEntry) -> Entry:
    return _read(Entry, message, time=message.time.ToDatetime(UTC))


def write_reference(reference: Reference) -> pb.Reference:
    values = _written(reference)
    values.update(source=names.printable_bytes(reference.source or ""), excluded=write_spans(reference.excluded))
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
        excluded=read_spans(message.excluded),
        uploaders=tuple(message.uploaders),
    )


def write_added(added: Added) -> pb.AddReferenceResponse:
    return pb.AddReferenceResponse(
        reference=write_reference(added.reference),
        change=pb.AddReferenceResponse.Change.Value(f"CHANGE_{added.change.name}"),
        blank=write_spans(added.blank),
        is_checked=added.overlaps is not None,
        overlaps=map(write_copy, added.overlaps or ()),
        check_error=added.check_error or "",
    )


def read_added(message: pb.AddReferenceResponse) -> Added:
    return Added(
        read_reference(message.reference),
        _member(Change, message, "change"),
        read_spans(message.blank),
        tuple(map(read_copy, message.overlaps)) if message.is_checked else None,
        message.check_error or None,
    )


def write_event(event: LiveEvent) -> pb.WatchResponse:
    return pb.WatchResponse(**{_EVENTS[type(event)]: _written(event)})  # type: ignore[arg-type]


def read_event(message: pb.WatchResponse) -> LiveEvent | None:
    """None for a kind that a later server has added."""
    match message.WhichOneof("event"):
        case "copy":
            live = message.copy
            return _read(LiveCopy, live, phase=_member(Phase, live, "phase"), copy=read_copy(live.copy))
        case "gap":
            return _read(Gap, message.gap)
        case "watched":
            return _read(Watched, message.watched)
    return None
