import csv
import io
import json
import os
import shutil

import footage
import pytest

from framefuse.demo.editing import cut


@pytest.fixture(scope="module")
def upload(video):
    return video([frame[:, ::-1] for frame in cut(footage.real("bikes"), 2, 6)])


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_add_list_detect_and_remove_on_the_default_catalog(run, shorts, tmp_path):
    env = {"XDG_DATA_HOME": tmp_path / "home"}
    (tmp_path / "archive/2020").mkdir(parents=True)
    shutil.copy(shorts[0], tmp_path / "archive/2020/a.mp4")
    (tmp_path / "archive/notes.txt").write_text("no video")
    (tmp_path / "archive/2020/._a.mp4").write_bytes(bytes(4096))
    added = run("add", tmp_path / "archive", shorts[1], "--label", "owner=x", env=env)
    assert added.stdout == "added 2020/a.mp4 (0:02.00)\nadded 1.mp4 (0:02.00)\n"
    assert "skipped" in added.stderr
    listed = lines(run("list", "--format", "jsonl", env=env))
    assert [(each["id"], each["labels"]) for each in listed] == [
        ("1.mp4", {"owner": "x"}),
        ("2020/a.mp4", {"owner": "x"}),
    ]
    assert [each["reference"] for each in lines(run("detect", *shorts[:3], "--format=jsonl", env=env))] == [
        "2020/a.mp4",
        "1.mp4",
    ]
    assert "'nobody'" in run("remove", "1.mp4", "nobody", env=env, status=1).stderr
    run("remove", "2020/a.mp4", env=env)
    assert [each["reference"] for each in lines(run("detect", *shorts[:2], "--format=jsonl", env=env))] == ["1.mp4"]
    assert "2020" not in run("list", env=env).stdout


def test_every_format_gives_the_copy(run, place, upload):
    env = {"FRAMEFUSE_CATALOG": place}
    (copy,) = lines(run("detect", upload, env={**env, "FRAMEFUSE_FORMAT": "jsonl"}))
    assert (copy["query"], copy["reference"], copy["query_end"], copy["mirrored"]) == (str(upload), "bikes", 4, True)
    (entry,) = json.loads(run("detect", upload, "--format", "json", env=env).stdout)
    assert (entry["verdict"], {"query": entry["query"], **entry["copies"][0]}) == ("match", copy)
    (row,) = csv.DictReader(io.StringIO(run("detect", upload, "--format", "csv", env=env).stdout))
    assert (float(row["reference_start"]), row["mirrored"]) == (copy["reference_start"], "true")
    table = run("detect", upload, "--fail-on-match", env=env, status=3).stdout
    assert table.splitlines()[2].split() == [
        "0:00.00-0:04.00",
        "bikes",
        "0:02.00-0:06.00",
        f"{copy['score']:.2f}",
        "mirrored",
    ]


def test_a_failure_never_looks_clean(run, place, upload, shorts, video, tmp_path):
    (tmp_path / "broken.mp4").write_bytes(upload.read_bytes()[:5000])
    whole = video(footage.real("bikes"), "mkv").read_bytes()
    (tmp_path / "half.mkv").write_bytes(whole[: len(whole) // 2])
    sources = [shorts[0], video(footage.black(2)), tmp_path, "missing.mp4"]
    done = run("detect", *sources, "--catalog", place, "--format", "json", "--fail-on-match", status=1)
    entries = json.loads(done.stdout)
    assert [each["verdict"] for each in entries] == ["no match", "too little picture to judge", None, "match", None]
    assert ["error" in each for each in entries] == [False, False, True, True, True]
    assert 3 < entries[3]["unread_seconds"] < 7
    assert "error: missing.mp4: No such file" in done.stderr


def test_a_missing_catalog_is_an_error(run, upload, tmp_path):
    done = run("detect", upload, "--catalog", tmp_path / "typo", "--format", "json", status=1)
    assert (done.stdout, "there is no catalog" in done.stderr, (tmp_path / "typo").exists()) == ("", True, False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["detect"],
        ["detect", "a", "--jobs", "0"],
        ["detect", "a", "--max-duration", "-1"],
        ["detect", "a", "--against", "b", "--catalog", "c"],
        ["add", "-"],
        ["add", "a", "b", "--id", "x"],
        ["add", "one/a.mp4", "two/a.mp4"],
        ["add", "a", "--preset", "unknown"],
        ["list", "--catalog", "mysql://host/db"],
    ],
)
def test_wrong_usage(run, arguments, tmp_path):
    assert "rror" in run(*arguments, status=2, cwd=tmp_path).stderr


def test_against_needs_no_catalog_and_a_stream_leaves_nothing_on_disk(run, originals, upload, tmp_path):
    arguments = ("detect", "-", "--against", originals / "bikes.mp4", "--format", "jsonl")
    (copy,) = lines(run(*arguments, input=upload.read_bytes(), env={"TMPDIR": tmp_path}))
    assert (copy["query"], copy["reference"]) == ("-", "bikes.mp4")
    run(*arguments, input=upload.read_bytes()[:9000], env={"TMPDIR": tmp_path}, status=1)
    assert list(tmp_path.iterdir()) == []


def test_a_descriptor_of_the_shell_is_a_source(run, place, upload):
    with upload.open("rb") as file:
        done = run("detect", f"/dev/fd/{file.fileno()}", "--catalog", place, pass_fds=[file.fileno()])
    assert "bikes" in done.stdout


def test_any_name_works_and_prints_safely(run, shorts, tmp_path):
    folder, names = tmp_path / "in", ["=1+1.mp4", '-a\x1b[31m\nb,"c.mp4', os.fsdecode(b"caf\xe9.mp4"), "映画.mp4"]
    folder.mkdir()
    for name, path in zip(names, shorts, strict=False):
        shutil.copy(path, folder / name)
    env = {"FRAMEFUSE_CATALOG": tmp_path / "catalog"}
    shown = run("add", folder, env=env).stdout + run("detect", folder, env=env).stdout + run("list", env=env).stdout
    assert "\x1b" not in shown
    ids = ['-a\x1b[31m\nb,"c.mp4', "=1+1.mp4", "caf\\xe9.mp4", "映画.mp4"]
    assert [each["reference"] for each in lines(run("detect", folder, "--format=jsonl", env=env))] == ids
    rows = csv.DictReader(io.StringIO(run("detect", folder, "--format=csv", env=env).stdout))
    assert [row["reference"] for row in rows] == ["'-a\\x1b[31m\\nb,\"c.mp4", "'=1+1.mp4", *ids[2:]]
    run("remove", "--", *names, env=env)


def test_a_list_collections_pages_and_upkeep(run, shorts, tmp_path):
    env = {"FRAMEFUSE_CATALOG": tmp_path / "catalog"}
    rows = [f"{path};film-{n};{'news' if n else 'sport'};{2020 + n % 2}" for n, path in enumerate(shorts[:3])]
    (tmp_path / "list.csv").write_text("\n".join(["source;id;collection;year", *rows]))
    run("add", "--list", tmp_path / "list.csv", env=env)
    assert run("add", "--list", tmp_path / "list.csv", env=env).stdout.count("unchanged") == 3
    page = lines(run("list", "--label", "year=2020", "--after", "film-0", "--limit", "1", "--format=jsonl", env=env))
    assert [each["id"] for each in page] == ["film-2"]
    run("disable", "film-1", env=env)
    found = lines(run("detect", *shorts[:3], "--collection", "news", "--format=jsonl", env=env))
    assert [each["reference"] for each in found] == ["film-2"]
    assert "rebuilt" in run("catalog", "rebuild", env=env).stdout
    run("catalog", "copy", tmp_path / "backup", env=env)
    assert "sound" in run("catalog", "check", "--catalog", tmp_path / "backup").stdout
    assert "news (2), sport (1)" in run("catalog", "--catalog", tmp_path / "backup").stdout
