import io
import json
from dataclasses import asdict

import footage
import pytest
import servers

from framefuse import Catalog, InputError, LimitError, Limits, NotVideoError, SourceNotAllowedError
from framefuse.demo.editing import write
from framefuse_client import Client


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("duplicates")
    film, opening = footage.scene(90, 8), footage.scene(91, 3)
    clips = {
        "film": film,
        "small": footage.resized(film, 256, 144),
        "clip": film[50:125],
        "one": opening + footage.scene(92, 3),
        "two": opening + footage.scene(93, 3),
        "alone": footage.scene(94, 3),
    }
    for name, clip in clips.items():
        write(folder / f"{name}.mp4", clip)
    (folder / "broken.mp4").write_text("no video")
    (folder / "notes.txt").write_text("no video")
    write(folder / "black.mp4", footage.black(2))
    return folder


@pytest.fixture(scope="module")
def done(run, folder):
    return run("duplicates", ".", "--json", cwd=folder, status=1)


def test_whole_copies_clips_and_shared_openings_are_grouped(run, folder, done):
    assert "broken.mp4" in done.stderr
    films, episodes = map(json.loads, done.stdout.splitlines())
    assert (films["videos"], episodes["videos"]) == (["clip.mp4", "film.mp4", "small.mp4"], ["one.mp4", "two.mp4"])
    kinds = {
        frozenset((link["first"][:-4], link["second"][:-4])): link["kind"]
        for link in films["links"] + episodes["links"]
    }
    wanted = {"film small": "whole", "clip film": "clip", "clip small": "clip", "one two": "overlap"}
    assert kinds == {frozenset(pair.split()): kind for pair, kind in wanted.items()}
    assert (films["links"][0]["first"], films["links"][0]["spans"]) == ("clip.mp4", [[0, 3, 2, 5]])
    assert (
        "clip.mp4  is a clip from  film.mp4  0:00.00-0:03.00 = 0:02.00-0:05.00"
        in run("duplicates", "clip.mp4", "film.mp4", cwd=folder).stdout
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with servers.Framefuse("--catalog", tmp_path_factory.mktemp("served")) as server:
        yield server


@pytest.fixture(params=["library", "gateway"])
def finder(request, tmp_path):
    if request.param == "library":
        yield Catalog(tmp_path / "none")
    else:
        with Client(request.getfixturevalue("server").address) as client:
            yield client


def test_the_library_and_the_gateway_give_the_same_groups(finder, folder, done, monkeypatch):
    monkeypatch.chdir(folder)
    found = finder.duplicates([".", "absent.mp4"], skip_unreadable=True)
    assert [json.dumps(asdict(group)) for group in found.groups] == done.stdout.splitlines()
    left_out = {each.name: type(each.error) for each in found.left_out}
    assert left_out == {"black.mp4": type(None), "broken.mp4": NotVideoError, "absent.mp4": InputError}


def test_an_unreadable_video_is_an_error_unless_it_may_be_skipped(finder, folder):
    videos = {"first": folder / "clip.mp4", "junk": io.BytesIO(bytes(3 << 20)), "last": folder / "film.mp4"}
    with pytest.raises(NotVideoError, match="junk"):
        finder.duplicates(videos)
    assert [group.videos for group in finder.duplicates(videos, skip_unreadable=True).groups] == [["first", "last"]]


def test_the_command_gives_the_same_through_a_server_which_keeps_nothing(run, folder, done, server):
    served = run("duplicates", ".", "--json", "--server", server.address, cwd=folder, status=1)
    assert served.stdout == done.stdout
    assert all(told in served.stderr for told in ("error: broken.mp4", "skipped notes.txt", "warning: black.mp4"))
    with Client(server.address) as client:
        assert client.page() == []
        with pytest.raises(SourceNotAllowedError):
            client.duplicates([f"http://{server.http}/readyz"])
    servers.wait_for(lambda: not list(server.folder.glob("tmp/*/catalog.sqlite")))


def test_the_fingerprints_may_take_only_so_much_room(folder):
    with pytest.raises(LimitError, match="max_spool_bytes"):
        Catalog(limits=Limits(max_spool_bytes=100_000)).duplicates(folder, skip_unreadable=True)
