"""The small pictures that a fingerprint holds if its maker asks for them: H.264, in pieces that decode on their own."""

from collections.abc import Sequence
from fractions import Fraction

import av
import numpy as np

from framefuse import checks
from framefuse.arrays import Arrays
from framefuse.fingerprints import contents, records
from framefuse.video import watchdog
from framefuse.video.picture import Picture, resize
from framefuse.video.reader import SMALL_AREA

PIECE = 50
"""Frames."""


def encode(pictures: Sequence[Picture], look_times: set[float]) -> bytes:
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = pictures[0].pixels.shape
    encoder.pix_fmt, encoder.time_base, encoder.thread_count = "gray", Fraction(1, 25), 1
    encoder.options = {"preset": "superfast", "qp": "20", "x264-params": "cpu-independent=1"}
    data = bytearray()
    for number, picture in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(resize(picture.pixels, encoder.width, encoder.height), "gray")
        frame.pts = number
        data += b"".join(map(bytes, encoder.encode(frame)))
    data += b"".join(map(bytes, encoder.encode(None)))
    table = [(each.time, each.aspect, each.time in look_times) for each in pictures]
    return records.record("pictures", {"table": np.array(table, float), "h264": np.frombuffer(data, np.uint8)})


class Piece:
    """It is decoded only if a picture of it is asked for."""

    def __init__(self, arrays: Arrays) -> None:
        with contents.checking():
            table = checks.within(checks.shaped(arrays["table"], np.float64, None, 3), 1e9)
            self._data = arrays["h264"].tobytes()
        if not 0 < len(table) <= PIECE or (np.diff(table[:, 0]) <= 0).any() or not 1e-3 < table[:, 1].min() < 1e3:
            raise records.damaged("its pictures are out of order or out of shape")
        self.times, self._aspects, self.are_looks = (column.tolist() for column in table.T)
        self._pictures: list[Picture] = []

    def pictures(self) -> list[Picture]:
        if not self._pictures:
            watchdog.beat()
            decoder = av.CodecContext.create("h264", "r")
            decoder.thread_count, decoder.options = 1, {"max_pixels": str(4 * SMALL_AREA)}
            try:
                packets = [*decoder.parse(self._data), *decoder.parse(None)][: PIECE + 1]
                frames = [frame for packet in (*packets, None) for frame in decoder.decode(packet)]
                planes = [
                    np.asarray(frame.to_ndarray(format="gray", src_color_range=2, dst_color_range=2), np.uint8)
                    for frame in frames
                ]
            except av.FFmpegError as error:
                raise records.damaged("its pictures cannot be decoded") from error
            if len(planes) != len(self.times):
                raise records.damaged("some of its pictures are missing")
            self._pictures = [
                Picture(*each)
                for each in zip(self.times, map(np.ascontiguousarray, planes), self._aspects, strict=True)
            ]
        return self._pictures
