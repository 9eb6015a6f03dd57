"""A long file that is spread over several processes gives what one pass gives."""

import json
from itertools import pairwise
from math import inf
from types import SimpleNamespace

import av
import pytest
from footage import black, near, resized, scene, spans
from hypothesis import given
from hypothesis import strategies as st

from framefuse import Catalog, DamagedError, parts
from framefuse.demo.editing import cut, write
from framefuse.video.cutting import OVERLAP, Cut
from framefuse.video.piping import piped

SIZE = (192, 108)
BORDER = 122 + OVERLAP / 2
"""Of two parts: after the first key frame from the middle of the video on."""


@pytest.fixture(scope="module")
def film():
    return scene(200, 60, size=SIZE)


@pytest.fixture(scope="module")
def films(film, tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    with Catalog(folder / "catalog") as catalog:
        catalog.add(write(folder / "film.mp4", film), "film")
        yield catalog


def long_video(path, pieces):
    """242 s, with each piece at its time."""
    clip = scene(201, 2, size=SIZE) + resized(black(0.04), *SIZE) * 6000
    for time, piece in pieces.items():
        clip[round(time * 25) : round(time * 25) + len(piece)] = piece
    return write(path, clip, options={"x264-params": "keyint=50:scenecut=0:open-gop=1"})


@pytest.fixture(scope="module")
def across(film, tmp_path_factory):
    pieces = {30: cut(film, 0, 3), 105: cut(film, 5, 55), 200: cut(film, 56, 60)}
    return long_video(tmp_path_factory.mktemp("long") / "across.mp4", pieces)


def test_a_copy_across_the_border_is_one_copy(films, across):
    reported, single = [], films.detect(across)
    spread = films.detect(across, jobs=2, progress=lambda *progress: reported.append(progress))
    wanted = [near("film", 30, 33, 0, 3), near("film", 105, 155, 5, 55), near("film", 200, 204, 56, 60)]
    assert spans(spread) == wanted == spans(single)
    assert (spread.outcome.seconds, spread.outcome.digest) == (single.outcome.seconds, single.outcome.digest)
    assert reported[-1] == (242, 242)


def test_copies_that_both_parts_see_come_once(films, film, tmp_path, monkeypatch):
    counts, run = [], parts.rulings
    monkeypatch.setattr(parts, "rulings", lambda divided, *rest: counts.append(len(divided)) or run(divided, *rest))
    starts = {BORDER - 8: 50, BORDER - 3: 15, BORDER: 8, BORDER + 6: 0}
    query = long_video(tmp_path / "query.ts", {time: cut(film, at, at + 3) for time, at in starts.items()})
    wanted = [near("film", time, time + 3, at, at + 3) for time, at in starts.items()]
    assert (spans(films.detect(query, jobs=2)), counts) == (wanted, [2])


def test_damage_is_counted_as_in_one_pass(films, across, tmp_path):
    with av.open(across) as source, av.open(path := tmp_path / "damaged.mkv", "w") as sink:
        stream = sink.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux(video=0) if each.size):
            if packet.is_keyframe and round(packet.pts * packet.time_base) in (10, 124, 170):
                packet.update(bytes(packet)[:40] + bytes(packet.size - 40))
            packet.stream = stream
            sink.mux(packet)
    path.write_bytes(path.read_bytes()[:-9000])
    told = []
    for jobs in (1, 2):
        copies = []
        with pytest.raises(DamagedError, match=r"starting at (9|10)\..* ends early") as raised:
            copies.extend(films.detect(path, jobs=jobs))
        assert (spans(copies)[0], spans(copies)[-1]) == (near("film", 30, 33, 0, 3), near("film", 200, 204, 56, 60))
        told.append(raised.value.unread_seconds)
    assert told[1] == pytest.approx(told[0], abs=0.5)


def test_a_worker_of_the_command_spreads_its_file(films, across, run):
    done = run("detect", across, "--catalog", films.store.place.name, "--jobs", "2", "--format", "json")
    (entry,) = json.loads(done.stdout)
    assert (entry["verdict"], entry["coverage"][0]["seconds"]) == ("match", pytest.approx(57, abs=0.2))


@given(st.sets(st.integers(0, 299), max_size=12), st.sets(st.integers(1, 320), max_size=5))
def test_each_frame_is_owned_by_one_part_which_reads_around_it(keys, cuts):
    slots = [SimpleNamespace(time=time, is_key=time in keys, is_shown=True) for time in range(300)]
    owned = []
    for start, stop in pairwise([0, *sorted(cuts), inf]):
        part = Cut(start, stop)
        read = {slot.time for slot in part.of(slots)}
        own = [time for time in range(300) if part.own[0] <= time < part.own[1]]
        assert {min(max(time + side * OVERLAP / 2, 0), 299) for time in own for side in (-1, 1)} <= read
        owned += own
    assert owned == list(range(300))


def test_a_reference_is_the_same_on_two_cores(films, film, video):
    path = video(cut(film, 0, 8))
    one, two = (films._stages.describe(path, films.store.edition(), None, cores) for cores in (1, 2))
    assert one == two
    assert two.can_match


@pytest.mark.parametrize("side", ["decoding", "work"])
def test_a_failure_in_either_thread_is_raised(side):
    def pictures():
        yield from range(1000)
        if side == "decoding":
            raise KeyError(side)

    def work(taken):
        next(taken)
        if side == "work":
            raise KeyError(side)

    with pytest.raises(KeyError, match=side):
        piped(pictures(), work)
