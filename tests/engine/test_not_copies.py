"""What two videos may share without one being a copy."""

import footage
import numpy as np
import pytest
from footage import black, branded, near, real, scene, spans

from framefuse import Catalog, Verdict
from framefuse.demo.editing import captioned
from framefuse.verification.fitting import Fit
from framefuse.verification.judgement import judge
from framefuse.verification.laying import Layer
from framefuse.verification.thumbnails import Chunks, Thumbnails
from framefuse.verification.timing import Line
from framefuse.verification.verifier import PictureVerifier
from framefuse.video.picture import Picture


@pytest.fixture
def compare(video, tmp_path):
    def compare(reference, query):
        with Catalog(tmp_path / "catalog") as catalog:
            catalog.add(video(reference) if isinstance(reference, list) else reference, "reference")
            detection = catalog.detect(video(query) if isinstance(query, list) else query)
            return spans(detection), detection.verdict

    return compare


NOTHING = ([], Verdict.NO_MATCH)


@pytest.mark.parametrize("seed", range(20, 24))
def test_unrelated_clips(catalog, video, seed):
    detection = catalog.detect(video([*scene(seed, 5), *real("carphone_pristine")]))
    assert (list(detection), detection.verdict) == NOTHING


def test_black_frames(compare):
    assert compare([*black(5), *real("bikes")], [*black(5), *real("bigbuckbunny")]) == NOTHING


@pytest.mark.parametrize("reference", ["many shots", "one shot"])
def test_a_channels_logo_and_banner(compare, reference):
    clip = real("bikes") if reference == "many shots" else scene(30, 8)
    query = [*black(2), *real("carphone_pristine"), *scene(31, 3)]
    assert compare([branded(each) for each in (*black(2), *clip)], [branded(each) for each in query]) == NOTHING


def test_a_logo_over_a_cut_that_comes_at_the_same_time(compare):
    clips = ([*black(2), *scene(seed, 3)] for seed in (32, 33))
    assert compare(*([np.vstack([branded(frame)[:45], frame[45:]]) for frame in clip] for clip in clips)) == NOTHING


def test_a_watermark_across_the_middle(compare):
    reference, query = ([captioned(f, "STOCK FOOTAGE", 0.55) for f in real(n)] for n in ("bigbuckbunny", "bikes"))
    assert compare(reference, query) == NOTHING


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_another_moment_before_a_fixed_camera(compare, seed):
    assert compare(scene(seed, 12), scene(seed, 8, start=20)) == NOTHING


@pytest.mark.parametrize("seed", [1, 2])
def test_another_moment_that_is_mostly_covered(compare, seed):
    assert compare(scene(seed, 12), footage.mostly_covered(scene(seed, 6, start=20))) == NOTHING


def test_another_moment_of_a_real_scene(compare):
    talk = real("carphone_pristine")
    assert compare(talk[:55], talk[65:]) == NOTHING


def test_the_same_sound(compare, tmp_path):
    first, second = (footage.encode(tmp_path / f"{seed}.mp4", scene(seed, 4), sound=4) for seed in (40, 41))
    assert compare(first, second) == NOTHING


def test_a_shared_opening_is_all_that_is_reported(compare):
    found, _ = compare([*real("bikes"), *scene(50, 10)], [*real("bikes"), *scene(51, 10)])
    assert found == [near("reference", 0, 10, 0, 10)]


@pytest.mark.parametrize("query", ["black", "one frame", "half a second"])
def test_too_little_picture_is_not_clean(catalog, video, query):
    clip = {"black": black(3), "one frame": real("bikes")[:1], "half a second": [*black(2), *scene(60, 0.4)]}[query]
    detection = catalog.detect(video(clip))
    assert (list(detection), detection.verdict) == ([], Verdict.TOO_LITTLE_PICTURE)


def test_a_banner_that_fits_another_upside_down_at_a_cut():
    """Only that edge of the two pictures overlaps."""
    clips = ([*black(2), *scene(seed, 3)] for seed in (34, 35))
    reference, query = ([branded(frame) for frame in clip] for clip in clips)
    for frame, other in zip(query, reference, strict=True):
        frame[168:] = other[168:][::-1, ::-1]
    recorder = PictureVerifier().record()
    reference, query = (
        [Picture(n / 25, f[..., 1].copy(), 16 / 9) for n, f in enumerate(c)] for c in (reference, query)
    )
    for picture in reference:
        recorder.push(picture)
    thumbnails = Thumbnails(recorder.finish(5), Chunks())
    turned = np.array([[-1, 0, 1], [0, -1, 1 + 168 / 216], [0, 0, 1]])
    steps = [Layer(picture, thumbnails).lay(turned).against(n) for n, picture in enumerate(query)]
    finding = judge(steps, Fit(Line(0, 0, 1.0), steps, moves=False))
    assert finding.likeness > 0.7
    assert (finding.middle, finding.is_copy) == (0, False)
