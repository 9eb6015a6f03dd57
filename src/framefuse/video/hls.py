"""Reads an HLS stream as one run of bytes. FFmpeg could do it, but would fetch whatever a playlist names."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any
from urllib.parse import urljoin

import m3u8

from framefuse.errors import InputError, LimitError
from framefuse.limits import Limits
from framefuse.video import watchdog
from framefuse.video.sources import Download

_LARGEST_PLAYLIST = 8 << 20
_ENOUGH_PIXELS = 640 * 360
_CHUNK = 1 << 16


class Segments:
    def __init__(self, url: str, limits: Limits) -> None:
        self._limits = limits
        self._chunks, self._rest = self._follow(url), b""

    def read(self, size: int, /) -> bytes:
        chunk = self._rest or next(self._chunks, b"")
        self._rest = chunk[size:]
        return chunk[:size]

    def seekable(self) -> bool:
        return False

    def _follow(self, url: str) -> Iterator[bytes]:
        playlist, base = self._playlist(url)
        if playlist.is_variant:
            url = urljoin(base, _lightest(playlist.playlists).uri)
            playlist, base = self._playlist(url)
        # A stream that is running is joined at its newest segment.
        wanted = (playlist.media_sequence or 0) + (0 if playlist.is_endlist else max(len(playlist.segments) - 1, 0))
        header, changed_at = None, time.monotonic()
        while True:
            first = playlist.media_sequence or 0
            if not first <= wanted <= first + len(playlist.segments):
                raise InputError("the playlist went past segments that were not read, or began anew")
            for segment in playlist.segments[wanted - first :]:
                if segment.byterange or (segment.key and segment.key.method != "NONE"):
                    raise InputError("its segments are encrypted or are byte ranges, which cannot be read")
                if segment.init_section and segment.init_section.uri != header:
                    if header:
                        raise InputError("the stream changed its format")
                    header = segment.init_section.uri
                    yield from self._fetch(urljoin(base, header))
                if not segment.gap_tag:
                    yield from self._fetch(urljoin(base, segment.uri))
                wanted, changed_at = wanted + 1, time.monotonic()
            if playlist.is_endlist:
                return
            length = min(playlist.target_duration or 1, self._limits.max_stall / 3)
            if time.monotonic() > changed_at + 3 * length + 5:
                raise InputError("the playlist stopped growing")
            with watchdog.resting():
                time.sleep(length / 4)
            playlist, base = self._playlist(url)

    def _playlist(self, url: str) -> tuple[Any, str]:
        """With the address that it came from, after any redirects."""
        text = b""
        with self._download(url) as download:
            while chunk := download.read(_CHUNK):
                text += chunk
                if len(text) > _LARGEST_PLAYLIST:
                    raise LimitError(f"its playlist is larger than {_LARGEST_PLAYLIST} bytes")
                if len(text) > 10 and b"#EXTM3U" not in text[:10]:
                    break
        try:
            if b"#EXTM3U" not in text[:10]:
                raise ValueError("it does not start with #EXTM3U")
            return m3u8.loads(text.decode("utf-8-sig")), download.url
        except (ValueError, TypeError, KeyError, IndexError) as error:
            raise InputError(f"it is no HLS playlist: {error}") from error

    def _fetch(self, url: str) -> Iterator[bytes]:
        with self._download(url) as download:
            yield from iter(lambda: download.read(_CHUNK), b"")

    def _download(self, url: str) -> closing[Download]:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError("its playlist names something that is no http(s) URL")
        return closing(Download(url, self._limits))


def _lightest(variants: list[Any]) -> Any:
    """The smallest that has as many pixels as are looked at, or else the largest."""

    def order(variant: Any) -> tuple[int, int]:
        width, height = variant.stream_info.resolution or (0, 0)
        bandwidth = variant.stream_info.bandwidth or 0
        return (0, bandwidth) if width * height >= _ENOUGH_PIXELS else (1, -bandwidth)

    if not variants:
        raise InputError("its playlist lists no video")
    return min(variants, key=order)
