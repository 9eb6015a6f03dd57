import io
import json
import random
import struct
import zlib

import footage
import numpy as np
import pytest
from footage import near, spans

from framefuse import Catalog, DamagedError, InputError, Verdict
from framefuse.demo.editing import write
from framefuse.fingerprints import records
from framefuse.packing import pack, unpack


def fingerprint(catalog, source, **wanted):
    catalog.fingerprint(source, out := io.BytesIO(), **wanted)
    return out.getvalue()


def records_of(data):
    for kind, arrays in records.read(io.BytesIO(data).read):
        yield kind, dict(arrays)
        if kind == "end":
            return


@pytest.fixture(scope="module")
def query(video):
    return video(footage.scene(80, 2) + footage.real("bikes")[50:150] + footage.scene(81, 2))


def test_with_pictures_a_matcher_in_another_process_gives_the_videos_details(run, catalog, place, query, tmp_path):
    run("fingerprint", query, "--pictures", "--output", tmp_path / "kept")  # With no catalog.
    printed = run("detect", "-", "--catalog", place, "--format", "jsonl", input=(tmp_path / "kept").read_bytes()).stdout
    (said,), (copy,) = map(json.loads, printed.splitlines()), catalog.detect(query)
    names = ("query_start", "query_end", "reference_start", "reference_end", "speed", "rotation", "mirrored")
    assert [said[name] for name in names] == [getattr(copy, name) for name in names]
    assert said["score"] == pytest.approx(copy.score, abs=0.03)


def test_by_default_it_has_no_picture_and_still_finds_the_copy(catalog, query, video):
    data = fingerprint(catalog, query)
    assert {kind for kind, _ in records_of(data)} == {"head", "view", "moment", "keyframe", "end"}
    assert spans(catalog.detect(footage.Pipe(data))) == [near("bikes", 2, 6, 2, 6, frames=12)]
    for clip, verdict in ((footage.scene(82, 3), Verdict.NO_MATCH), (footage.black(3), Verdict.TOO_LITTLE_PICTURE)):
        detection = catalog.detect(io.BytesIO(fingerprint(catalog, video(clip))))
        assert (list(detection), detection.verdict) == ([], verdict)


@pytest.mark.parametrize(("pictures", "frames"), [(False, 12), (True, 1)])
def test_a_studio_registers_a_film_without_handing_it_over(pictures, frames, catalog, originals, query, tmp_path):
    data = fingerprint(catalog, originals / "bikes.mp4", pictures=pictures, reference_only=True)
    with Catalog(tmp_path) as own:
        own.add(originals / "bunny.mp4")
        added = own.add(io.BytesIO(data), "film")
        assert (added.reference.digest, "only as a reference" in added.check_error) == (
            catalog.get("bikes").digest,
            True,
        )
        assert spans(own.detect(query)) == [near("film", 2, 6, 2, 6, frames=frames)]
        assert len(own.pictures("film", [1.0])) == pictures


def test_a_catalog_without_pictures_holds_none_and_takes_no_logo_for_a_copy(video, query, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.create("no-pictures")
        catalog.add(footage.Pipe(video(list(map(footage.branded, footage.real("bikes")))).read_bytes()), "news")
        assert (catalog.statistics().picture_bytes < 100, catalog.pictures("news", [1.0])) == (True, [])
        assert spans(catalog.detect(query)) == [near("news", 2, 6, 2, 6, frames=12)]
        assert list(catalog.detect(video(list(map(footage.branded, footage.scene(83, 8)))))) == []


def test_a_foreign_a_newer_and_a_cut_one_are_refused_clearly(catalog, shorts, tmp_path):
    with Catalog(tmp_path) as other:
        other.create("default,features.sigma=1.3")
        foreign = fingerprint(other, shorts[0])
    data = fingerprint(catalog, shorts[0])
    newer = data.replace(records.opening(), records.SIGNATURE + b"\x02\x00")
    for wrong, message in ((foreign, "another preset or vocabulary"), (newer, "version 2"), (data[:-9], "ends early")):
        with pytest.raises(InputError, match=message):
            list(catalog.detect(io.BytesIO(wrong)))


def test_any_flipped_bit_is_noticed(catalog, shorts):
    data, dice = fingerprint(catalog, shorts[0]), random.Random(1)
    for _ in range(40):
        spoilt = bytearray(data)
        spoilt[dice.randrange(len(records.opening()), len(data))] ^= 1 << dice.randrange(8)
        with pytest.raises(DamagedError):
            list(catalog.detect(io.BytesIO(spoilt)))


def mangled(body, dice):
    """A record's bytes, wrong in a way that its checksum would not show."""
    arrays = {name: array.copy() for name, array in unpack(body).items()}
    name = dice.choice(sorted(arrays))
    array = arrays[name]
    match dice.randrange(7):
        case 0:
            del arrays[name]
        case 1:
            arrays[name] = array[: len(array) // 2]
        case 2:
            arrays[name] = array.astype(dice.choice(["u1", "<i8", "<f4", ">u4"]))
        case 3:
            arrays[name] = array.reshape(dice.choice([(-1,), (-1, 1), (1, -1, 1)])) if array.size else array
        case 4 if array.size:
            array.flat[dice.randrange(array.size)] = (
                dice.choice([np.nan, -1, 0, 6e4]) if array.dtype.kind == "f" else 255
            )
        case 5:
            arrays[name] = np.frombuffer(dice.randbytes(array.nbytes), array.dtype).reshape(array.shape)
        case _:
            at = dice.randrange(body.index(b"\n"))
            return body[:at] + dice.choice([b"9", b"-", b"O", b"[", b"\xff"]) + body[at + 1 :]
    return pack(arrays)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("preset", "count"), [("default", 250), ("combined", 60)])
def test_fuzzed_records_give_an_answer_or_an_input_error(preset, count, tmp_path):
    path, dice = write(tmp_path / "clip.mp4", footage.scene(84, 1.2, size=(128, 72))), random.Random(2)
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.create(preset)
        catalog.add(path)
        bodies, refused = [pack(arrays) for _, arrays in records_of(fingerprint(catalog, path, pictures=True))], 0
        for _ in range(count):
            changed = list(bodies)
            number = dice.randrange(len(bodies))
            changed[number] = mangled(bodies[number], dice)
            packed = (zlib.compress(body, 1) for body in changed)
            data = records.opening() + b"".join(
                struct.pack("<II", len(each), zlib.crc32(each)) + each for each in packed
            )
            for use in (
                lambda file: list(catalog.detect(file)),
                lambda file: catalog._stages.describe(file, catalog.store.edition(), None),
            ):
                try:
                    use(io.BytesIO(data))
                except InputError:
                    refused += 1
    assert count / 2 < refused < 2 * count
