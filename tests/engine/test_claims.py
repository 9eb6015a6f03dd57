"""From a match to a decision, alike through the library and through a server."""

import contextlib
import io
import json

import footage
import pytest
import servers
from footage import near, spans
from hypothesis import given
from hypothesis import strategies as st

from framefuse import Action, Catalog, Rule, UsageError, Verdict, Waiver
from framefuse.spans import covered, without
from framefuse_client import Client

INTRO = footage.scene(70, 10)


@pytest.fixture(scope="module")
def films(video):
    return video(INTRO + footage.scene(71, 10)), video(INTRO + footage.scene(72, 10))


@pytest.fixture(scope="module", params=["library", "server"])
def opened(request, tmp_path_factory):
    place = tmp_path_factory.mktemp("claims")
    with contextlib.ExitStack() as stack:
        if request.param == "library":
            yield stack.enter_context(Catalog(place)), place
        else:
            yield stack.enter_context(Client(stack.enter_context(servers.Framefuse("--catalog", place)).address)), place


@pytest.fixture
def catalog(opened, films):
    opened[0].add(films[0], "film", check=False)
    yield opened[0]
    opened[0].remove(*(each.id for each in opened[0].references()))


def outcome_of(detection):
    return list(detection), detection.outcome


def test_a_shared_intro_is_reported_at_ingest_and_not_once_it_is_excluded(catalog, films, video):
    assert spans(catalog.detect(films[1])) == [near("film", 0, 10, 0, 10)]
    piped = footage.Pipe(video(footage.black(2) + INTRO[:100] + footage.scene(73, 2)).read_bytes())
    added = catalog.add(piped, "other")
    assert (added.blank, spans(added.overlaps)) == (((0, 2),), [near("film", 2, 6, 0, 4)])
    catalog.remove("other")
    assert catalog.set_terms("film", excluded=[(0, 10)]).excluded == ((0, 10),)
    copies, outcome = outcome_of(catalog.detect(films[1]))
    assert (copies, outcome.verdict, outcome.action) == ([], Verdict.NO_MATCH, Action.ALLOW)
    catalog.set_terms("film", excluded=[(4, 6)])
    assert spans(catalog.detect(films[1])) == [near("film", 0, 4, 0, 4), near("film", 6, 10, 6, 10)]
    with pytest.raises(UsageError, match="ends after it starts"):
        catalog.set_terms("film", excluded=[(6, 4)])


def test_coverage_and_the_first_rule_that_fits_give_the_action(catalog, video):
    query = video(footage.scene(74, 3) + INTRO[:125] + footage.scene(75, 2))
    _, outcome = outcome_of(catalog.detect(query))
    (coverage,) = outcome.coverage
    assert (coverage.seconds, coverage.query_share, coverage.reference_share) == pytest.approx((5, 0.5, 0.25), abs=0.05)
    for rules, action in (
        ([Rule(Action.BLOCK, seconds=4, query_share=0.4), Rule(Action.ALLOW)], Action.BLOCK),
        ([Rule(Action.BLOCK, reference_share=0.3), Rule(Action.BLOCK, score=1), Rule(Action.ALLOW)], Action.ALLOW),
        ([], Action.REVIEW),
    ):
        catalog.set_policy("default", rules)
        assert catalog.policy("default") == rules
        _, outcome = outcome_of(catalog.detect(query))
        assert (outcome.verdict, outcome.action) == (Verdict.MATCH, action)
    assert outcome_of(catalog.detect(video(footage.black(2))))[1].action is Action.REVIEW


def test_an_allowed_uploader_does_not_count_but_can_be_seen(catalog, video):
    query = video(INTRO[:50])
    catalog.set_terms("film", uploaders=["studio"])
    assert outcome_of(catalog.detect(query, uploader="fan"))[1].verdict is Verdict.MATCH
    assert list(catalog.detect(query, uploader="studio")) == []
    copies, outcome = outcome_of(catalog.detect(query, uploader="studio", waived=True))
    assert ([copy.waived for copy in copies], outcome.verdict, outcome.coverage) == (
        [Waiver.ALLOWED],
        Verdict.NO_MATCH,
        (),
    )


def test_a_dismissal_goes_by_content_and_survives_compaction_a_restart_and_a_copy(catalog, opened, video, tmp_path):
    wrong, other = video(INTRO[50:100]), video(INTRO[100:150])
    first = max(entry.number for entry in catalog.log())
    catalog.dismiss(digest := catalog.digest_of(wrong), "film")
    with Catalog(opened[1]) as again:
        again.compact()
        again.copy_to(tmp_path / "copy")
    for each in (catalog, Catalog(tmp_path / "copy")):
        assert list(each.detect(io.BytesIO(wrong.read_bytes()))) == []
        assert [copy.waived for copy in each.detect(wrong, waived=True)] == [Waiver.DISMISSED]
        assert [copy.waived for copy in each.detect(other)] == [None]
    catalog.dismiss(digest, "film", undo=True)
    assert len(list(catalog.detect(wrong))) == 1
    logged = [(entry.action, entry.reference, entry.detail) for entry in catalog.log(first)]
    assert logged == [("dismiss", "film", digest), ("restore", "film", digest)]


def test_a_fingerprint_serves_as_the_video(catalog, films, video):
    query, made = video(footage.scene(76, 2) + [frame[:, ::-1] for frame in INTRO[25:150]]), io.BytesIO()
    catalog.fingerprint(query, made, pictures=True)
    copies, outcome = outcome_of(catalog.detect(made))
    assert (spans(copies), copies[0].mirrored) == ([near("film", 2, 7, 1, 6)], True)
    assert (outcome.digest, outcome.seconds) == (catalog.digest_of(query), 7)


def test_pictures_of_a_reference_are_jpegs(catalog):
    first, second = catalog.pictures("film", [1.0, 15.0])
    assert (first[:3], second[:3], first == second) == (b"\xff\xd8\xff", b"\xff\xd8\xff", False)


def test_the_commands(run, films, tmp_path):
    def command(*arguments, **more):
        return run(*arguments, "--catalog", tmp_path, env={"LOGNAME": "reviewer"}, **more).stdout

    command("add", films[0], "--id", "film", "--no-check")
    assert "0:00.00-0:10.00 is also in film 0:00.00-0:10.00" in command("add", films[1], "--id", "other")
    command("remove", "other")
    command("exclude", "film", "0-2")
    assert "0:00.00-0:02.00 0:08.50-1:00.00" in command("exclude", "film", "8.5-1:00")
    assert command("policy", "default", "block, seconds=5", "allow") == "block,seconds=5\nallow\n"
    assert ": match (block)" in command("detect", films[1], "--fail-on-match", status=3)
    command("allow", "film", "studio")
    assert "(allowed)" in command("detect", films[1], "--fail-on-match", "--uploader", "studio", "--waived")
    command("dismiss", films[1], "film")
    assert command("detect", films[1], "--format", "jsonl") == ""
    logged = [json.loads(line) for line in command("log", "--after", "3").splitlines()]
    assert [each["action"] for each in logged] == [
        "set excluded",
        "set excluded",
        "set policy",
        "set uploaders",
        "dismiss",
    ]
    assert {each["actor"] for each in logged} == {"reviewer"}
    for wrong in (
        ("exclude", "film", "ten"),
        ("policy", "default", "block,length=5"),
        ("policy", "default", "block,score=80"),
    ):
        command(*wrong, status=2)


pairs = st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted).map(tuple)


@given(pairs, st.lists(pairs))
def test_spans_agree_with_sets_of_whole_numbers(span, holes):
    left = set(range(*span)).difference(*(range(*hole) for hole in holes))
    assert {n for rest in without(span, holes) for n in range(*rest)} == left
    assert covered(without(span, holes) * 2) == len(left)
