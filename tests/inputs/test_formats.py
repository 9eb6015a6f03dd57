"""An ordinary file gives what a player shows, on a player's clock."""

import av
import footage
import numpy as np
import pytest
from footage import Pipe, encode, near, real, spans

from framefuse import Catalog, NotVideoError
from framefuse.demo.editing import cut

CLIP = cut(real("bikes"), 2, 6)
EXPECTED = [near("bikes", 0, 4, 2, 6)]


def pixel_format(name):
    return lambda stream: setattr(stream.cctx, "pix_fmt", name)


KINDS = {
    "open-groups.mp4": {"options": {"x264-params": "open-gop=1:keyint=20"}},
    "intra-refresh.mp4": {"options": {"x264-params": "intra-refresh=1:keyint=20"}},
    "index-first.mp4": {"container_options": {"movflags": "faststart"}},
    "fragmented.mp4": {"container_options": {"movflags": "frag_keyframe+empty_moov+delay_moov"}},
    "interlaced.mp4": {"options": {"x264-params": "tff=1"}},
    "10-bit.mp4": {"prepare": pixel_format("yuv420p10le")},
    "hevc.mp4": {"codec": "libx265", "options": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=30"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"deadline": "realtime", "cpu-used": "8"}},
    "live.webm": {"codec": "libvpx", "options": {"deadline": "realtime"}, "container_options": {"live": "1"}},
    "h264.mkv": {},
    "h264.flv": {},
    "h264.ts": {},
    "late.ts": {"times": range(500_000, 504_000, 40)},
    "raw.h264": {},
    "b-frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}},
    "wmv2.wmv": {"codec": "wmv2"},
    "prores.mov": {"codec": "prores_aw", "prepare": pixel_format("yuv422p10le")},
    "rgb.mov": {"codec": "qtrle", "prepare": pixel_format("rgb24")},
    "animated.gif": {"codec": "gif", "prepare": pixel_format("rgb8")},
    "longer-sound.mkv": {"sound": 7},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_format_as_a_query_as_a_stream_and_as_a_reference(catalog, originals, name, tmp_path):
    path = encode(tmp_path / name, CLIP, **KINDS[name])
    expected = [near("bikes", 0, 4, 2, 6, frames=2)]
    assert spans(catalog.detect(path)) == expected
    assert spans(catalog.detect(Pipe(path.read_bytes()))) == expected
    with Catalog(tmp_path / "catalog") as own:
        own.add(path)
        assert spans(own.detect(originals / "bikes.mp4")) == [near(name, 2, 6, 0, 4, frames=2)]


@pytest.mark.parametrize(("degrees", "mirrored"), [(90, False), (180, False), (-90, False), (0, True)])
def test_the_display_matrix_is_applied(catalog, degrees, mirrored, tmp_path):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -degrees // 90) for frame in CLIP]
    path = encode(tmp_path / "tagged.mp4", stored, prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored))
    (copy,) = catalog.detect(path)
    assert (spans([copy]), copy.rotation, copy.mirrored) == (EXPECTED, 0, False)


def test_the_pixel_aspect_is_applied(catalog, tmp_path):
    def wide_pixels(stream):
        stream.cctx.sample_aspect_ratio = av.AVRational(4, 1)

    path = encode(tmp_path / "narrow.mp4", footage.resized(CLIP, 96, 216), prepare=wide_pixels)
    assert spans(catalog.detect(path)) == EXPECTED


def test_hdr_matches_its_tone_mapped_copy(catalog, tmp_path):
    def perceptual_quantiser(frame):
        light = ((frame / 255) ** 2.4 * 0.04) ** 0.1593
        return (255 * ((0.8359 + 18.85 * light) / (1 + 18.69 * light)) ** 78.84).astype(np.uint8)

    tags = {"color_trc": "smpte2084", "color_primaries": "bt2020"}
    clip = list(map(perceptual_quantiser, CLIP))
    path = encode(tmp_path / "hdr.mp4", clip, prepare=pixel_format("yuv420p10le"), options=tags)
    assert spans(catalog.detect(path)) == EXPECTED


def test_a_variable_frame_rate(catalog, tmp_path):
    kept = [n for n in range(100) if n < 30 or n % 5 == 0 or n > 80]
    path = encode(tmp_path / "vfr.mkv", [CLIP[n] for n in kept], times=[40 * n for n in kept])
    assert spans(catalog.detect(path)) == EXPECTED


def test_an_edit_list_hides_the_frames_before_zero(catalog, tmp_path):
    path = encode(tmp_path / "trimmed.mp4", cut(real("bikes"), 1, 6), times=range(-1000, 4000, 40))
    assert spans(catalog.detect(path)) == EXPECTED


def test_joined_broadcast_segments_whose_size_and_clock_change(catalog, tmp_path):
    first = encode(tmp_path / "a.ts", CLIP[:50], times=range(90_000, 92_000, 40))
    second = encode(tmp_path / "b.ts", footage.resized(CLIP[50:], 256, 144))
    assert spans(catalog.detect(Pipe(first.read_bytes() + second.read_bytes()))) == EXPECTED
    assert len(list(catalog.detect(Pipe(first.read_bytes() * 3)))) == 3


def test_a_capture_that_begins_between_key_frames_is_whole(catalog, tmp_path):
    data = encode(tmp_path / "a.ts", real("bikes"), options={"g": "25"}).read_bytes()
    (copy,) = catalog.detect(Pipe(data[188 * 100 :]))
    assert copy.reference_end == pytest.approx(10, abs=0.05)


def test_cover_art_is_not_the_video(catalog, tmp_path):
    def write(path, clip):
        with av.open(path, "w") as container:
            cover = container.add_stream("png")
            cover.cctx.width, cover.cctx.height, cover.cctx.pix_fmt = *footage.SIZE, "rgb24"
            cover.disposition = av.stream.Disposition.attached_pic.value
            streams = [(cover, real("bigbuckbunny")[:1])]
            if clip:
                streams.append((container.add_stream("libx264", 25, width=384, height=216), clip))
            for stream, frames in streams:
                for pixels in frames:
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
                container.mux(stream.encode())
        return path

    assert spans(catalog.detect(write(tmp_path / "both.mp4", CLIP))) == EXPECTED
    with pytest.raises(NotVideoError, match="no video stream"):
        list(catalog.detect(write(tmp_path / "cover.mp4", None)))


def test_sound_alone_is_an_error_that_says_so(catalog, tmp_path):
    with pytest.raises(NotVideoError, match="no video stream"):
        list(catalog.detect(footage.only_sound(tmp_path / "sound.mp4", 2)))


@pytest.mark.parametrize("size", [(2, 2), (16, 1000), (1000, 8)])
def test_odd_shapes_can_be_added_and_queried(video, size, tmp_path):
    path = video(footage.resized(CLIP[:30], *size))
    with Catalog(tmp_path) as catalog:
        assert catalog.add(path).reference.seconds == 1.2
        assert all(copy.reference == path.name for copy in catalog.detect(path))


def test_a_name_says_nothing_of_the_format(catalog, video, tmp_path):
    assert spans(catalog.detect(video(CLIP, "mkv").rename(tmp_path / "pipe:%d.txt"))) == EXPECTED
