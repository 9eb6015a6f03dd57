"""The news of a comparison of videos."""

from typing import Any

from framefuse.results import Group, Kind, Link, VideoRead
from framefuse_api.v1 import duplicates_pb2 as pb
from framefuse_wire.errors import classify, error_from
from framefuse_wire.results import read_spans, write_spans

_Link = pb.DuplicateGroup.Link


def write_video_read(read: VideoRead) -> pb.VideoRead:
    reason, message = (classify(read.error)[1], str(read.error)) if read.error else ("", "")
    return pb.VideoRead(name=read.name, can_match=read.can_match, error_reason=reason, error_message=message)


def read_video_read(message: pb.VideoRead) -> VideoRead:
    error = error_from(message.error_reason, message.error_message) if message.error_reason else None
    return VideoRead(message.name, message.can_match, error)


def write_group(group: Group) -> pb.DuplicateGroup:
    return pb.DuplicateGroup(videos=group.videos, links=map(_write_link, group.links))


def read_group(message: pb.DuplicateGroup) -> Group:
    return Group(list(message.videos), list(map(_read_link, message.links)))


def _write_link(link: Link) -> _Link:
    sides = (write_spans([(a, b), (c, d)]) for a, b, c, d in link.spans)
    spans = [_Link.Shared(first=first, second=second) for first, second in sides]
    fields: dict[str, Any] = {**vars(link), "kind": f"KIND_{link.kind.name}", "spans": spans}
    return _Link(**fields)


def _read_link(message: _Link) -> Link:
    kind = Kind[_Link.Kind.Name(message.kind).removeprefix("KIND_")]
    spans = [(*first, *second) for first, second in (read_spans([each.first, each.second]) for each in message.spans)]
    return Link(message.first, message.second, kind, message.seconds, message.first_share, message.second_share, spans)
