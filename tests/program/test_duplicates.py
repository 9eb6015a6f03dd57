import json

import footage

from framefuse.demo.editing import write


def test_whole_copies_clips_and_shared_openings_are_grouped(run, tmp_path):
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
        write(tmp_path / f"{name}.mp4", clip)
    (tmp_path / "broken.mp4").write_text("no video")
    done = run("duplicates", ".", "--json", cwd=tmp_path, status=1)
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
        in run("duplicates", "clip.mp4", "film.mp4", cwd=tmp_path).stdout
    )
