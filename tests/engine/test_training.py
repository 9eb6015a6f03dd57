import footage
import numpy as np
import pytest

from framefuse import Catalog, InputError, UsageError
from framefuse.sampling import sample
from framefuse.training import train


@pytest.mark.parametrize(
    "preset",
    [
        "default,vocabulary.cells=4",
        "frame-fusion,features=opencv,vocabulary.leaves=2401",
        "grade-match,motion_words.words=12,motion_words.samples=300",
    ],
)
def test_what_the_command_trains_finds_a_copy(preset, originals, shorts, run, tmp_path):
    words, place = tmp_path / "words.npz", tmp_path / "catalog"
    run("train", originals / "bikes.mp4", originals / "bunny.mp4", "--preset", preset, "--output", words)
    run(
        "add",
        originals / "bikes.mp4",
        originals / "bunny.mp4",
        "--preset",
        preset,
        "--vocabulary",
        words,
        "--catalog",
        place,
    )
    with Catalog(place) as catalog:
        assert {copy.reference for copy in catalog.detect(originals / "bunny.mp4")} == {"bunny.mp4"}
        assert list(catalog.detect(shorts[0])) == []


def test_too_little_footage_and_a_broken_file_are_named(video, tmp_path):
    with pytest.raises(InputError, match="gave 0 samples"):
        train([video(footage.black(2))])
    (tmp_path / "broken.mp4").write_bytes(b"nothing")
    with pytest.raises(InputError, match=r"broken\.mp4: it is not a video"):
        train([tmp_path / "broken.mp4"])


@pytest.mark.parametrize("content", [b"", b"words", b"PK\x03\x04 cut short"])
def test_a_file_that_is_no_vocabulary_is_refused(content, tmp_path):
    with pytest.raises(UsageError, match="vocabulary file is damaged"):
        Catalog(tmp_path).create(vocabulary=content)


def test_a_sample_is_bounded_and_even():
    rows = np.arange(100_000, dtype=np.float32)[:, None]
    kept = sample(np.array_split(rows, 137), 4000, np.random.default_rng(1)).ravel()
    assert len(np.unique(kept)) == 4000
    assert np.histogram(kept, 4)[0] == pytest.approx(1000, rel=0.1)
