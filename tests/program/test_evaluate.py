import json
from random import Random

import footage
import pytest

from framefuse.demo.editing import write
from framefuse.evaluation.edits import EDITS, Frame


def copy(reference, *times, **more):
    names = ("query_start", "query_end", "reference_start", "reference_end")
    return {"reference": reference, **dict(zip(names, times, strict=True)), **more}


TRUTH = [
    {"query": "q1", "edit": "blur", "seconds": 900, "copies": [copy("a", 10, 20, 50, 60)]},
    {"query": "q2", "edit": "blur", "seconds": 900, "copies": [copy("b", 0, 10, 0, 10)]},
    {"query": "q3", "edit": "crop", "seconds": 1800, "copies": [copy("a", 0, 4, 0, 4)]},
]
FOUND = [
    copy("a.mp4", 12, 16, 52, 56, query="uploads/q1.mp4", score=0.9),
    copy("a.mp4", 16, 22, 56, 60, query="uploads/q1.mp4", score=0.1),
    copy("b.mp4", 0, 10, 30, 40, query="q2.mp4", score=0.8),  # Misplaced.
    copy("c.mp4", 0, 10, 0, 10, query="q2.mp4", score=0.2),
    copy("a.mp4", 0, 4, 0, 4, query="q3.mp4", score=0.7),
]


@pytest.fixture
def scored(run, tmp_path):
    def scored(truth, found, **more):
        (tmp_path / "truth.json").write_text(json.dumps(truth), "utf-8-sig")
        (tmp_path / "found").write_text("".join(json.dumps(each) + "\r\n" for each in found))
        return run("evaluate", "--truth", tmp_path / "truth.json", "--detections", tmp_path / "found", "--json", **more)

    return scored


def test_scores_are_those_worked_by_hand(scored):
    scores = json.loads(scored(TRUTH, FOUND).stdout)["found"]
    assert scores["all"] == pytest.approx(
        {
            "copies": 3,
            "misses": 1,
            "false_alarms": 1,
            "misplaced": 1,
            "miss_rate": 1 / 3,
            "false_alarm_rate": 2 / 5,
            "ndcr": 1 / 3 + 200 * 2,
            "micro_ap": (1 + 2 / 3) / 3,
            "query_overlap": 0.9,
            "reference_overlap": 0.9,
            "query_iou": (8 / 12 + 1) / 2,
            "reference_iou": 0.9,
            "mean_seconds": None,
            "times_real_time": None,
        }
    )
    assert (scores["crop"]["ndcr"], scores["blur"]["misses"]) == (0, 1)


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        (TRUTH, [FOUND[0] | {"query": "q9"}], "line 1: the truth has no query 'q9'"),
        (TRUTH, [FOUND[0], {"query": "q1"}], "line 2: it lacks 'query_start'"),
        (TRUTH, [FOUND[0] | {"query_end": 1}], "no span may end before it starts"),
        (TRUTH * 2, [], "entry 4: a query must come once"),
        ({}, [], "must be a JSON list"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(truth, found, message, scored):
    assert message in scored(truth, found, status=2).stderr


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_the_picture_into_one_that_can_be_encoded(name):
    clip, (backdrop,) = footage.scene(1, 0.4), footage.scene(2, 1 / 25)
    change = EDITS[name](Random(1))
    edited = [change(Frame(pixels, n / 25, lambda: backdrop)) for n, pixels in enumerate(clip)]
    ((height, width, colours),) = {each.shape for each in edited}
    assert (height % 2, width % 2, colours) == (0, 0, 3)
    assert (edited[-1].tobytes() == clip[-1].tobytes()) == (name == "plain")


def test_an_exam_is_built_sat_and_plotted(run, tmp_path):
    for number, rate in enumerate([25, 30, 15, 25]):
        write(tmp_path / f"footage/part {number}/clip.mp4", footage.scene(40 + number, 4), rate)
    (tmp_path / "footage/notes.txt").write_text("no video")
    chosen = ["--edit", "mirror-zoom", "--edit", "splice", "--copies", "1", "--clean", "1"]
    presets = ["--preset", "default", "--preset", "grade-match"]
    table = run("evaluate", tmp_path / "footage", *chosen, *presets, "--output", tmp_path / "out").stdout
    scores = json.loads((tmp_path / "out/scores.json").read_text())
    assert list(scores) == ["default", "grade-match"]
    assert [line.split()[0] for line in table.splitlines()[:5]] == ["default", "EDIT", "mirror-zoom", "splice", "all"]
    whole = scores["default"]["all"]
    assert (whole["copies"], whole["misses"], whole["false_alarms"], whole["ndcr"]) == (2, 0, 0, 0)
    assert min(whole["query_iou"], whole["reference_iou"]) > 0.9
    assert whole["mean_seconds"] > 0
    for name in ("detection", "localisation", "time"):
        assert (tmp_path / f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
    again = json.loads(run("evaluate", tmp_path / "out/exam", "--edit", "splice", "--json").stdout)["default"]
    assert again["all"]["query_iou"] == scores["default"]["splice"]["query_iou"]
