"""Edits that leave a copy a copy, and what is reported of them."""

from dataclasses import astuple

import cv2
import footage
import numpy as np
import pytest
from footage import near, real, scene, spans
from hypothesis import given, settings
from hypothesis import strategies as st

from framefuse import Catalog, Region, UsageError, Verdict
from framefuse.demo.editing import RATE, captioned, cropped, cut, pasted

WHOLE = Region(0, 0, 1, 1)


def other(seconds):
    return cut(real("carphone_pristine") * 3, 0, seconds)


def between_others(clip):
    size = clip[0].shape[1::-1]
    return [*footage.resized(other(1), *size), *clip, *footage.resized(other(1), *size)]


def about(region, within=0.04):
    return pytest.approx(astuple(region), abs=within)


def rotated(frame, degrees):
    height, width = frame.shape[:2]
    return cv2.warpAffine(frame, cv2.getRotationMatrix2D((width / 2, height / 2), -degrees, 1), (width, height))


@settings(max_examples=12)
@given(st.sampled_from([("bikes", "bikes"), ("bunny", "bigbuckbunny")]), st.data())
def test_any_cut_of_a_clip_is_placed_to_a_frame_or_two(catalog, video, names, data):
    clip = real(names[1])
    length = data.draw(st.integers(RATE, len(clip)))
    first = data.draw(st.integers(0, len(clip) - length))
    lead = data.draw(st.integers(0, 40))
    (copy,) = catalog.detect(video([*other(lead / RATE), *clip[first : first + length], *other(0.4)]))
    times = np.array([lead, lead + length, first, first + length]) / RATE
    assert spans([copy]) == [near(names[0], *times, frames=2)]
    assert 0 <= copy.reference_start < copy.reference_end <= len(clip) / RATE


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_flips_and_turns(catalog, video, mirrored, rotation):
    clip = [np.rot90(frame[:, ::-1] if mirrored else frame, -rotation // 90) for frame in real("bigbuckbunny")]
    (copy,) = catalog.detect(video(clip))
    assert spans([copy]) == [near("bunny", 0, 5.28, 0, 5.28)]
    assert (copy.mirrored, copy.rotation, copy.speed, copy.moves) == (mirrored, rotation, 1, False)
    assert [astuple(copy.query_region), astuple(copy.reference_region)] == [about(WHOLE)] * 2


@pytest.mark.parametrize("degrees", [-30, 12])
def test_a_tilt(catalog, video, degrees):
    (copy,) = catalog.detect(video([rotated(frame, degrees) for frame in real("bikes")]))
    assert copy.rotation == pytest.approx(degrees, abs=1)


@pytest.mark.parametrize("speed", [0.5, 0.8, 1.25, 2, 3])
@pytest.mark.parametrize("name", ["bikes", "lecture"])
def test_speeds(catalog, video, name, speed):
    original = real("bikes") if name == "bikes" else scene(1, 10)
    (copy,) = catalog.detect(video(between_others(cut(original, 2, 8, speed))))
    assert spans([copy]) == [near(name, 1, 1 + 6 / speed, 2, 8, frames=3)]
    assert copy.speed == pytest.approx(speed, rel=0.03)


@pytest.mark.parametrize("rate", [2, 5, 12, 60])
def test_other_frame_rates(catalog, video, rate):
    (copy,) = catalog.detect(video(cut(real("bikes"), 2, 8, RATE / rate), rate=rate))
    assert spans([copy]) == [near("bikes", 0, 6, 2, 8, frames=2)]


LOOKS = {
    "dark": lambda frame: (255 * (frame / 255) ** 2.2).astype(np.uint8),
    "channels swapped": lambda frame: frame[..., ::-1],
    "blurred": lambda frame: cv2.GaussianBlur(frame, (0, 0), 2),
    "tiny": lambda frame: cv2.resize(frame, (128, 72), interpolation=cv2.INTER_AREA),
    "squeezed to a square": lambda frame: cv2.resize(frame, (240, 240)),
    "bordered": lambda frame: cv2.copyMakeBorder(frame, 150, 150, 20, 20, cv2.BORDER_CONSTANT, value=(255,) * 3),
    "branded and captioned": lambda frame: captioned(footage.branded(frame), "WAIT FOR IT", 0.5),
    "covered": lambda frame: pasted(other(1)[0], frame, Region(0.5, 0.1, 0.95, 0.55)),
    "cut to portrait": lambda frame: frame[:, 130:252],
}


@pytest.mark.parametrize("look", LOOKS)
def test_changed_looks(catalog, video, look):
    clip = between_others([LOOKS[look](frame) for frame in cut(real("bikes"), 2, 8)])
    assert spans(catalog.detect(video(clip))) == [near("bikes", 1, 7, 2, 8, frames=2)]


def test_a_copy_that_is_mostly_covered(catalog, video):
    clip = between_others(footage.mostly_covered(cut(real("bikes"), 0, 5)))
    assert spans(catalog.detect(video(clip))) == [near("bikes", 1, 6, 0, 5, frames=3)]


def test_a_long_copy_that_is_mostly_covered_is_one(catalog, video):
    assert spans(catalog.detect(video(footage.mostly_covered(scene(1, 20))))) == [
        near("lecture", 0, 20, 0, 20, frames=2)
    ]


def test_a_crop_says_which_part_it_shows(catalog, video):
    part = Region(0.3, 0.1, 0.9, 0.7)
    (copy,) = catalog.detect(video([cropped(frame, part) for frame in real("bigbuckbunny")]))
    assert (astuple(copy.reference_region), astuple(copy.query_region)) == (about(part), about(WHOLE))


def test_a_crop_within_a_border_says_both_where_it_is_and_what_it_shows(catalog, video):
    part, window = Region(0.2, 0.2, 0.9, 0.9), Region(0.1, 0.2, 0.7, 0.8)
    (copy,) = catalog.detect(video([pasted(cropped(each, part), each * 0, window) for each in real("bigbuckbunny")]))
    assert (astuple(copy.reference_region), astuple(copy.query_region)) == (about(part, 0.07), about(window))


@pytest.mark.parametrize("second", ["bunny", "bikes"])
def test_two_copies_on_screen_at_once(catalog, video, second):
    left, right = Region(0.02, 0.1, 0.47, 0.55), Region(0.52, 0.4, 0.97, 0.85)
    seconds = real("bigbuckbunny") if second == "bunny" else real("bikes")
    frames = zip(cut(real("bikes"), 5, 9), seconds, footage.resized(other(4), 640, 360), strict=False)
    copies = sorted(
        catalog.detect(video([pasted(b, pasted(a, backdrop, left), right) for a, b, backdrop in frames])),
        key=lambda copy: copy.query_region.left,
    )
    assert [spans([copy]) for copy in copies] == [[near("bikes", 0, 4, 5, 9)], [near(second, 0, 4, 0, 4)]]
    assert [astuple(copy.query_region) for copy in copies] == [about(left), about(right)]


def test_an_inset_of_one_reference_over_another(catalog, video):
    frames = zip(real("bigbuckbunny"), footage.resized(cut(real("bikes"), 3, 8), 640, 360), strict=False)
    copies = catalog.detect(video([pasted(inset, main, Region(0.6, 0.05, 0.95, 0.4)) for inset, main in frames]))
    assert sorted(spans(copies)) == [near("bikes", 0, 5, 3, 8), near("bunny", 0, 5, 0, 5)]


MOTIONS = {
    "drifting": lambda frame, t: pasted(
        frame, frame * 0 + 90, Region(0.08 * t, 0.06 * t, 0.4 + 0.08 * t, 0.4 + 0.06 * t)
    ),
    "growing": lambda frame, t: pasted(frame, frame * 0, Region(0.05, 0.05, 0.5 + 0.07 * t, 0.5 + 0.07 * t)),
    "zooming": lambda frame, t: cropped(frame, Region(0.03 * t, 0.03 * t, 1 - 0.03 * t, 1 - 0.03 * t)),
    "rocking": lambda frame, t: rotated(frame, 8 * np.sin(1.5 * t)),
}


@pytest.mark.parametrize("motion", MOTIONS)
def test_geometry_that_changes_while_the_copy_plays(catalog, video, motion):
    clip = [
        MOTIONS[motion](frame, n / RATE) for n, frame in enumerate(footage.resized(real("bikes")[50:200], 640, 360))
    ]
    (copy,) = catalog.detect(video(between_others(clip)))
    assert spans([copy]) == [near("bikes", 1, 7, 2, 8, frames=2)]
    assert copy.moves


@pytest.mark.parametrize("inserted", [0.2, 1, 3])
def test_a_copy_that_resumes_after_inserted_frames_is_one(catalog, video, inserted):
    clip = [*cut(real("bikes"), 1, 5), *other(inserted), *cut(real("bikes"), 5, 9)]
    assert spans(catalog.detect(video(clip))) == [near("bikes", 0, 8 + inserted, 1, 9, frames=2)]


def test_two_cuts_from_one_shot_are_two_copies(catalog, video):
    copies = catalog.detect(video([*scene(1, 3, start=30), *scene(1, 3, start=8)]))
    assert spans(copies) == [near("lecture", 0, 3, 30, 33, frames=2), near("lecture", 3, 6, 8, 11, frames=2)]


def test_a_long_copy_is_one(catalog, originals):
    assert spans(catalog.detect(originals / "lecture.mp4")) == [near("lecture", 0, 40, 0, 40)]


def test_every_segment_of_a_compilation(video, tmp_path):
    clips = [scene(seed, 10) for seed in range(10, 14)]
    with Catalog(tmp_path) as catalog:
        for number, clip in enumerate(clips):
            catalog.add(video(clip), str(number))
        copies = catalog.detect(video(footage.resized([frame for clip in clips for frame in clip], 192, 108)))
        assert spans(copies) == [near(str(n), 10 * n, 10 * n + 10, 0, 10) for n in range(4)]


@pytest.mark.parametrize(("options", "start"), [({"bf": "0", "g": "25"}, 1.2), ({"bf": "3", "g": "50"}, 2.48)])
def test_one_second_between_the_key_frames_of_a_large_video(catalog, video, options, start):
    clip = footage.resized([*other(start), *cut(real("bigbuckbunny"), 2, 3), *other(1.5)], 1440, 810)
    upload = video(clip, options={**options, "sc_threshold": "0", "preset": "superfast"})
    assert spans(catalog.detect(upload)) == [near("bunny", start, start + 1, 2, 3)]


def test_a_copy_comes_while_the_video_is_being_read(catalog, video):
    pipe = footage.Pipe(video([*real("bigbuckbunny"), *other(10) * 4], "mkv").read_bytes())
    detection = catalog.detect(pipe)
    assert next(detection).reference == "bunny"
    assert pipe.position < pipe.size / 2
    with pytest.raises(UsageError, match="no verdict"):
        _ = detection.verdict
    assert (list(detection), detection.verdict) == ([], Verdict.MATCH)


def test_a_dialogue_that_keeps_returning_to_two_shots(video, tmp_path):
    """Its cuts come evenly, so that they fit at many moments, and only a small part of each shot moves."""
    stills = [scene(seed, 0.04)[0] for seed in (31, 32)]
    mouth = Region(0.4, 0.4, 0.6, 0.6)
    dialogue = [pasted(frame, stills[int(n / RATE / 1.5) % 2], mouth) for n, frame in enumerate(scene(33, 60))]
    with Catalog(tmp_path) as catalog:
        catalog.add(video(dialogue), "dialogue", check=False)
        found = {start: spans(catalog.detect(video(cut(dialogue, start, start + 6)))) for start in (0, 12, 25, 53)}
    assert found == {start: [near("dialogue", 0, 6, start, start + 6, frames=2)] for start in found}
