"""What the records of a fingerprint hold. A file may come from anyone, so all that is read is checked."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
import xxhash

from framefuse import checks
from framefuse.arrays import Arrays
from framefuse.clues import Evidence, Keyframe, Lens, Words
from framefuse.errors import UsageError
from framefuse.fingerprints import records
from framefuse.presets import Preset

_DESCRIBING_STAGES = ("features", "extractor", "vocabulary", "tracker", "motion_words")


def dialect_of(preset: Preset, trained: Arrays) -> str:
    """Equal for catalogs that can take each other's fingerprints, whatever their index, fuser and verifier."""
    settings = {kind: asdict(each) for kind, each in preset.in_full().choices.items() if kind in _DESCRIBING_STAGES}
    digest = xxhash.xxh3_128(json.dumps(settings, sort_keys=True).encode())
    for name in sorted(trained):
        digest.update(trained[name].tobytes())
    return digest.hexdigest()


@contextmanager
def checking() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise records.damaged(f"a record lacks {error}") from error
    except UsageError as error:
        raise records.damaged(str(error)) from error


def numbers(arrays: Arrays, count: int) -> list[float]:
    """A record's times and other single figures, none of which is negative."""
    found: list[float] = checks.within(checks.shaped(arrays["numbers"][None], np.float64, 1, count), 1e9)[0].tolist()
    return found


def _of_points(points: np.ndarray, words: Words) -> dict[str, Any]:
    """Half precision places a point to a pixel in 1,000."""
    words_and_poses = words.stems.astype(np.uint32) << 3 | words.poses
    return {"points": points.astype(np.float16), "words": words_and_poses, "signatures": words.signatures}


def _points_of(arrays: Arrays, stems: int) -> tuple[np.ndarray, Words]:
    packed, points = checks.shaped(arrays["words"], np.uint32), checks.shaped(arrays["points"], np.float16)
    words = Words(
        checks.within(packed >> 3, stems).astype(np.int32), (packed & 7).astype(np.uint8), arrays["signatures"].copy()
    )
    return checks.points_and_words(points.astype(np.float32), words)


def of_keyframe(keyframe: Keyframe) -> bytes:
    figures = [keyframe.time, float(keyframe.shot)]
    return records.record("keyframe", {"numbers": figures, **_of_points(keyframe.points, keyframe.words)})


def keyframe_of(arrays: Arrays, stems: int) -> Keyframe:
    (time, shot), (points, words) = numbers(arrays, 2), _points_of(arrays, stems)
    if not 0 < len(points) < 1 << 16 or not points[:, 2].min() > 0:
        raise UsageError("a keyframe has no points, too many, or one with no size")
    return Keyframe(time, int(shot), points, words)


def of_view(view: Evidence) -> bytes:
    return records.record(
        "view", {"numbers": [view.time], "map": view.to_picture, **_of_points(view.points, view.words)}
    )


def view_of(arrays: Arrays, stems: int) -> Evidence:
    to_picture = checks.shaped(arrays["map"], np.float64, 3, 3).copy()
    return Evidence(numbers(arrays, 1)[0], *_points_of(arrays, stems), to_picture)


def of_lens(kind: str, lens: Lens) -> bytes:
    own = lens.trajectories
    arrays = {
        "numbers": [own.start, own.middle, own.end, float(own.shot)],
        "places": own.places,
        "descriptors": own.descriptors,
    }
    return records.record(
        kind, arrays | {"labels": lens.labels, "frequencies": lens.frequencies, "permutations": lens.permutations}
    )


def lens_of(arrays: Arrays, words: int, size: int) -> Lens:
    start, middle, end, shot = numbers(arrays, 4)
    checks.shaped(arrays["frequencies"], np.float32, None, words)
    checks.shaped(arrays["descriptors"], np.int8, None, size)
    tables = (arrays[name].copy() for name in ("places", "descriptors", "labels", "frequencies", "permutations"))
    return checks.lens(start, middle, end, int(shot), *tables)
