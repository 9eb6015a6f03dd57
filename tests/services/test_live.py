"""Live streams, from a real MediaMTX."""

import itertools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import footage
import pytest
import servers

import framefuse
from framefuse import Catalog, Gap, Limits, LiveCopy, Phase
from framefuse.demo.editing import write
from framefuse_client import Client

LIVE = {"g": "25", "bf": "0", "sc_threshold": "0"}


@pytest.fixture(scope="module")
def media():
    with servers.MediaMtx() as server:
        yield server


@pytest.fixture(scope="module")
def client(own_place, media):
    allowed = [word for kind in media.ports for word in ("--allow-source", media.url(kind))]
    with servers.Framefuse("--catalog", own_place, *allowed) as server, Client(server.address) as client:
        yield client


def events_of(client, url, until):
    """A watch fails at once while nothing is published yet."""
    events = []

    def watched():
        try:
            with closing(client.watch(url)) as watch:
                for event in watch:
                    events.append(event)
                    if until(events):
                        return True
        except framefuse.InputError:
            assert not events

    servers.wait_for(watched)
    return events


def copies(events, phase=None):
    return [each for each in events if isinstance(each, LiveCopy) and phase in (None, each.phase)]


def test_each_protocol_follows_a_copy_under_one_id_and_goes_on_after_a_drop(client, media, video):
    first = video(footage.scene(60, 7) + footage.real("bikes")[:225] + footage.scene(61, 2), options=LIVE)
    second = video(footage.scene(62, 6) + footage.real("bigbuckbunny") + footage.scene(63, 20), options=LIVE)

    def has_both(events):
        return len(copies(events, Phase.STARTED)) == 2

    with ThreadPoolExecutor(3) as pool:
        watches = [pool.submit(events_of, client, media.url(kind, "cam"), has_both) for kind in media.ports]
        media.publish("cam", first)
        media.publish("cam", second, lambda _: all(each.done() for each in watches))
        for kind, watch in zip(media.ports, watches, strict=True):
            events = watch.result(30)
            *bikes, bunny = copies(events)
            assert [phase for phase, _ in itertools.groupby(each.phase for each in bikes)] == list(Phase), kind
            assert ({each.id for each in bikes}, bikes[-1].is_withdrawn) == ({bikes[0].id}, False)
            whole = bikes[-1].copy
            assert (whole.reference, whole.reference_start, whole.reference_end) == footage.near(
                "bikes", 0, 9, frames=2
            )
            gap = [each for each in events if isinstance(each, Gap) and each.is_over][-1]
            assert whole.query_end <= gap.start <= gap.end <= bunny.copy.query_start
            assert (bunny.copy.reference, bunny.id != bikes[0].id) == ("bunny", True)


@pytest.mark.parametrize("kind", ["mpegts", "fmp4"])
def test_a_playlist_that_ends_ends_the_watch(kind, site, place, run):
    settings = {"hls_time": "2", "hls_list_size": "0", "hls_segment_type": kind}
    clip = footage.scene(64, 2) + footage.real("bikes") + footage.scene(65, 2)
    write(site.folder / kind / "small.m3u8", clip, options=LIVE, container_options=settings)
    variants = "#EXT-X-STREAM-INF:BANDWIDTH={},RESOLUTION={}\n{}.m3u8\n"
    (site.folder / kind / "all.m3u8").write_text(
        "#EXTM3U\n" + variants.format(9, "1920x1080", "large") + variants.format(2, "640x360", "small")
    )
    lines = run("watch", f"{site.url}/{kind}/all.m3u8", "--catalog", place).stdout.splitlines()
    events = [each for each in map(json.loads, lines) if each["event"] != "watched"]
    assert [(each["event"], each["phase"]) for each in (events[0], events[-1])] == [
        ("copy", "started"),
        ("copy", "ended"),
    ]
    assert len({each["id"] for each in events}) == 1
    assert (events[-1]["copy"]["query_start"], events[-1]["copy"]["query_end"]) == pytest.approx((2, 12), abs=0.1)


@pytest.mark.parametrize("entry", ["/closed/0.ts", "file:///0.ts"])
def test_a_playlist_cannot_name_what_is_not_allowed(entry, site, place):
    (site.folder / "open").mkdir(exist_ok=True)
    (site.folder / "open/out.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{entry}\n")
    with (
        Catalog(place, limits=Limits(allowed_sources=(f"{site.url}/open/",))) as catalog,
        pytest.raises(framefuse.InputError, match=r"allowed prefixes|no http"),
    ):
        next(catalog.watch(f"{site.url}/open/out.m3u8"))
    assert "/closed/0.ts" not in site.asked


def test_an_rtsp_redirect_is_not_followed(catalog):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as other:

        def redirect():
            with first.accept()[0] as connection:
                connection.recv(4096)
                answer = (
                    f"RTSP/1.0 302 Moved\r\nCSeq: 1\r\nLocation: rtsp://127.0.0.1:{other.getsockname()[1]}/\r\n\r\n"
                )
                connection.sendall(answer.encode())
                connection.recv(4096)

        threading.Thread(target=redirect, daemon=True).start()
        with pytest.raises(framefuse.InputError, match="redirects"):
            next(catalog.watch(f"rtsp://127.0.0.1:{first.getsockname()[1]}/cam"))
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
