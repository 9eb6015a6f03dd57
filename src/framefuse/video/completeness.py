"""Notices what a demuxer passes over in silence: FFmpeg ends a cut-off file as quietly as a whole one."""

import av

from framefuse.errors import LimitError
from framefuse.video.container import Opened
from framefuse.video.damage import Damage

_SHORTFALL = 0.15  # Seconds by which a stated duration may be too long, beside two frames.
_ASF_SHORTFALL = 3.0  # Its writers count in the time for buffering, or part of it.
_RESYNCHRONISING = ("matroska,webm", "flv", "avi")  # They step over bad bytes, and have little padding.
_OVERHEAD = 600  # Bytes of structure between two packets.
_TRANSPORT_PACKET_SIZES = (188, 192, 204)


class Completeness:
    def __init__(self, opened: Opened, damage: Damage, origin: float, frame_seconds: float) -> None:
        self._opened, self._damage = opened, damage
        self._origin, self._frame_seconds = origin, frame_seconds
        container, stream = opened.container, opened.stream
        self._format = container.format.name
        self._is_stated = container.duration_estimation_method == "stream"
        self._slack = _SHORTFALL + 2 * frame_seconds + (_ASF_SHORTFALL if self._format == "asf" else 0)
        self.stated_seconds = container.duration / av.time_base if container.duration else None
        if self._format == "avi" and stream.frames:  # FFmpeg shortens the duration to fit the file's size.
            self.stated_seconds = stream.frames * float(stream.time_base)
        self._frames = 0
        self._reached = 0.0  # By any stream.
        self._position = self._next_position = self._skipped = 0

    def note(self, packet: av.Packet[av.stream.Stream]) -> None:
        """Takes the packets of all streams."""
        self._frames += packet.stream_index == self._opened.stream.index
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None and packet.time_base:
            self._reached = max(self._reached, (stamp + (packet.duration or 0)) * float(packet.time_base))
        if (position := packet.pos) is not None:
            self._position = position
            if self._format in _RESYNCHRONISING:
                if self._next_position:
                    self._skipped = max(self._skipped, position - self._next_position)
                sizes = packet.size + sum(side.data_size for side in packet.iter_sidedata())
                self._next_position = max(position, self._next_position) + sizes

    def note_frame(self, time: float, previous_end: float) -> None:
        """A gap in time may be a still picture. With a gap in the bytes too, frames were lost."""
        if self._skipped > _OVERHEAD and time > previous_end + self._frame_seconds / 2:
            self._damage.note(previous_end, time)
        self._skipped = 0

    def check_end(self, end: float) -> None:
        spool = self._opened.spool
        if spool and isinstance(spool.failure, LimitError):
            raise spool.failure
        if spool and spool.failure:
            self.stop(end, str(spool.failure))
        elif self._is_cut_off(spool.position if spool else self._opened.size or 0):
            self.stop(end, "the file ends early")

    def stop(self, end: float, cause: str) -> None:
        self._damage.stop(end, self.stated_seconds if self._is_stated else None, cause)

    def _is_cut_off(self, size: int) -> bool:
        stream = self._opened.stream
        if self._format == "mpegts":  # It states no length, but a capture ends on a whole packet.
            return all((size - self._position) % each and size % each for each in _TRANSPORT_PACKET_SIZES)
        if "mp4" in self._format:  # Its duration is often wrong, and its index never.
            index = stream.index_entries
            empty = sum(not entry.size for entry in index) if self._frames < len(index) else 0
            if self._frames + empty < len(index):
                return True
            if not stream.frames or len(index) >= stream.frames:
                return False
        if not (self._is_stated and self.stated_seconds):
            return False
        # Containers differ in whether a duration counts from zero or from the first frame.
        reached = self._reached - min(self._origin, 0)
        return self.stated_seconds - reached > self._slack
