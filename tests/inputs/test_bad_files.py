"""A file that cannot be read in full is never clean, and never makes us open another."""

import contextlib
import socket

import footage
import pytest
from footage import Pipe, encode, near, real, scene, spans
from hypothesis import given, settings
from hypothesis import strategies as st

from framefuse import Catalog, DamagedError, InputError, LimitError, Limits, NotVideoError

KINDS = {
    "a.mp4": {"container_options": {"movflags": "faststart"}},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov+delay_moov"}},
    "a.mkv": {},
    "a.flv": {},
    "a.ts": {},
    "a.avi": {"codec": "mpeg4"},
    "a.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8", "g": "25"}},
    "hevc.mkv": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=25"}},
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two seconds of a reference, then eight of other footage."""
    folder, clip = tmp_path_factory.mktemp("whole"), [*real("bigbuckbunny")[:50], *real("carphone_pristine") * 2][:250]
    return {
        name: encode(folder / name, clip, **{"options": {"g": "25"}, **how}).read_bytes() for name, how in KINDS.items()
    }


def read_damaged(catalog, source):
    copies = []
    with pytest.raises(DamagedError) as caught:
        copies.extend(catalog.detect(source))
    return spans(copies), caught.value


@pytest.mark.parametrize("as_stream", [False, True])
@pytest.mark.parametrize("name", KINDS)
def test_a_truncated_file_gives_its_copies_and_says_what_is_missing(catalog, files, name, as_stream, tmp_path):
    data = files[name][: len(files[name]) * 7 // 10 // 188 * 188 + 50]
    (tmp_path / name).write_bytes(data)
    found, error = read_damaged(catalog, Pipe(data) if as_stream else tmp_path / name)
    assert found == [near("bunny", 0, 2, 0, 2)]
    if name in ("a.ts", "fragmented.mp4"):  # They state no length.
        assert "could not be" in str(error)
    else:
        assert 1.5 < error.unread_seconds < 6


@pytest.mark.parametrize("name", KINDS)
def test_a_hole_in_a_file_is_reported(catalog, files, name, tmp_path):
    data = bytearray(files[name])
    start, size = len(data) * 6 // 10, len(data) // 10
    data[start : start + size] = bytes(size)
    (tmp_path / name).write_bytes(data)
    found, error = read_damaged(catalog, tmp_path / name)
    assert found == [near("bunny", 0, 2, 0, 2)]
    assert error.unread_seconds is None or 0.1 < error.unread_seconds < 6


def test_a_damaged_reference_is_refused(files, tmp_path):
    with Catalog(tmp_path) as catalog:
        with pytest.raises(DamagedError):
            catalog.add(Pipe(files["a.mkv"][:-20_000]), "half")
        assert catalog.page() == []


@settings(max_examples=40)
@given(
    st.sampled_from(list(KINDS)), st.lists(st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=40)), min_size=1)
)
def test_any_damage_gives_a_named_error_or_a_true_copy(catalog, files, name, changes):
    data = bytearray(files[name])
    for share, junk in changes:
        start = int(share**3 * len(data))  # Most often in the header.
        data[start : start + len(junk)] = junk
    with contextlib.suppress(InputError):
        assert all(copy.reference == "bunny" for copy in catalog.detect(Pipe(bytes(data))))


@pytest.mark.parametrize("content", [b"", b"hello\n" * 500, bytes(100_000)])
def test_what_is_no_video(catalog, content):
    with pytest.raises(NotVideoError):
        list(catalog.detect(Pipe(content)))


SCRIPTS = {
    "a.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{target}\n#EXT-X-ENDLIST\n",
    "a.ffconcat": "ffconcat version 1.0\nfile {target}\n",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_playlist_reads_no_file_and_no_url(catalog, files, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.ts").write_bytes(files["a.ts"])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("secret.ts", tmp_path / "secret.ts", f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            (tmp_path / name).write_text(SCRIPTS[name].format(target=target))
            with pytest.raises(NotVideoError):
                next(catalog.detect(tmp_path / name))
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("as_stream", [False, True])
@pytest.mark.parametrize(
    "limit", [("max_pixels", 50_000), ("max_duration", 3), ("max_bytes", 9999), ("max_time", 1e-9)]
)
def test_each_limit_refuses_by_its_name(place, files, limit, as_stream, tmp_path):
    (tmp_path / "a.ts").write_bytes(files["a.ts"])
    with Catalog(place, limits=Limits(**dict([limit]))) as catalog, pytest.raises(LimitError, match=limit[0]):
        list(catalog.detect(Pipe(files["a.ts"]) if as_stream else tmp_path / "a.ts"))


def test_frames_that_grow_past_the_limit_later(place, tmp_path):
    small, large = (
        encode(tmp_path / "a.ts", scene(1, 8, size=size)).read_bytes() for size in ((192, 108), footage.SIZE)
    )
    with Catalog(place, limits=Limits(max_pixels=30_000)) as catalog, pytest.raises(LimitError, match="384x216"):
        list(catalog.detect(Pipe(small + large)))


def test_the_spool_has_a_quota(place, originals):
    with Catalog(place, limits=Limits(max_spool_bytes=50_000)) as catalog, pytest.raises(LimitError, match="spool"):
        list(catalog.detect(Pipe((originals / "bikes.mp4").read_bytes())))
