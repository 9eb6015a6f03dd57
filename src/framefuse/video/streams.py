"""Opens a live stream: RTSP, RTMP or HLS."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

import av

from framefuse.errors import InputError, UsageError
from framefuse.limits import Limits
from framefuse.video.allowance import check_url, parts_of
from framefuse.video.container import Opened, check_pixels, decoder_pixel_limit, main_stream, open_container

_SILENCE = 10.0  # Seconds after which a stream counts as dropped.
_QUICK_START = {"analyzeduration": "500000", "fpsprobesize": "0"}


@contextmanager
def open_live(url: str, limits: Limits) -> Iterator[Opened]:
    from urllib3.util import parse_url

    from framefuse.video import hls, rtsp

    (scheme, host, port), _ = parts_of(url)
    if scheme not in ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https") or not (host and port):
        raise UsageError("a live stream's URL starts with rtsp://, rtsps://, rtmp://, rtmps://, http:// or https://")
    check_url(url, limits)
    silence = min(_SILENCE, limits.max_stall / 3)
    with ExitStack() as stack:
        if scheme.startswith("http"):
            yield stack.enter_context(open_container(cast(BinaryIO, hls.Segments(url, limits)), limits, _QUICK_START))
            return
        # Written anew from its parts, so that FFmpeg cannot read another host out of it than was checked.
        parts = parse_url(url)
        parts = parts._replace(auth=parts.auth and parts.auth.replace("@", "%40"), fragment=None)
        if scheme.startswith("rtsp"):
            relay = stack.enter_context(rtsp.relay(host.strip("[]"), port, silence, uses_tls=scheme == "rtsps"))
            parts = parts._replace(scheme="rtsp", host="127.0.0.1", port=relay.port)
            name, options = (
                "rtsp",
                {"protocol_whitelist": "tcp", "rtsp_transport": "tcp", "allowed_media_types": "video"},
            )
        else:
            name, options = "flv", {"protocol_whitelist": "rtmp,rtmps,tcp,tls", "tls_verify": "1"}
        try:
            container = av.open(
                parts.url,
                "r",
                format=name,
                container_options=_QUICK_START | options,
                options={"max_pixels": str(decoder_pixel_limit(limits))},
                timeout=(2 * silence, silence),
            )
        except (av.FFmpegError, OSError) as error:
            cause = (name == "rtsp" and relay.failure) or error.strerror
            raise InputError(f"the stream cannot be opened: {cause}") from None
        stream = main_stream(stack.enter_context(container))
        check_pixels(stream.cctx.width, stream.cctx.height, limits)
        yield Opened(container, stream, None, None)
