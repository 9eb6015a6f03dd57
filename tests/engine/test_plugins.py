"""The contract suite: what every installed plugin of a kind must do."""

import re

import cv2
import footage
import numpy as np
import pytest

from framefuse import Catalog, Limits, UsageError, Verdict, plugins, presets, trained
from framefuse.extracting import Extraction
from framefuse.indexes import Indexes, questions
from framefuse.packing import pack, part_of, unpack
from framefuse.presets import DEFAULT, GRADE_MATCH, Preset
from framefuse.querying import LocalQuery
from framefuse.video.reader import open_video

PRESETS = {name: presets.resolve(name) for name in plugins.entries("preset")}


def host_of(kind, name):
    """A preset that runs the plugin. Any features serve lenses, which need no vocabulary of descriptors."""
    using = [preset for preset in PRESETS.values() if kind in preset.choices and preset.choices[kind].plugin == name]
    plain = GRADE_MATCH if kind == "features" or kind not in DEFAULT.choices else DEFAULT
    return using[0] if using else plain.changed(kind, name)


HOSTS = {f"{kind}-{name}": host_of(kind, name) for kind in presets.KINDS for name in plugins.entries(kind)}
RUNS = PRESETS | {name: host for name, host in HOSTS.items() if host not in PRESETS.values()}


@pytest.fixture(scope="module")
def pixels():
    return cv2.cvtColor(footage.real("bikes")[100], cv2.COLOR_RGB2GRAY)


@pytest.fixture(scope="module")
def scenes(video):
    return [video(footage.scene(300 + n, 4)) for n in range(5)]


@pytest.mark.parametrize("name", HOSTS)
def test_a_plugin_is_its_settings(name):
    kind, host = name.partition("-")[0], HOSTS[name]
    assert Preset.from_json(host.in_full().to_json()).create(kind) == host.create(kind)


@pytest.mark.parametrize("name", RUNS)
def test_it_finds_a_copy_and_nothing_else(name, scenes, video, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.create(RUNS[name])
        assert not catalog.add(video(footage.black(3)), "blank").reference.can_match
        for number, path in enumerate(scenes[:4]):
            catalog.add(path, str(number))
        (copy,) = footage.spans(catalog.detect(video(footage.scene(310, 3) + footage.scene(301, 4))))
        assert copy[:1] + copy[2:] == footage.near("1", 7, 0, 4, frames=20)
        assert copy[1] < 3.8  # Among so few keyframes, each list of Wei's holds them all, and a path starts early.
        for query, verdict in ((scenes[4], Verdict.NO_MATCH), (video(footage.black(3)), Verdict.TOO_LITTLE_PICTURE)):
            detection = catalog.detect(query)
            assert (list(detection), detection.verdict) == ([], verdict)


@pytest.mark.parametrize("name", plugins.entries("features"))
def test_features_keep_to_their_count_and_their_picture(name, pixels):
    features = plugins.create("features", name, {})
    found = features.extract(pixels, 100)
    assert 50 < len(found.points) == len(found.strengths) <= 100
    assert found.descriptors.shape == (len(found.points), features.permutations.shape[1])
    assert found.points.dtype == found.descriptors.dtype == np.float32
    assert np.linalg.norm(found.descriptors, axis=1) == pytest.approx(1, abs=0.01)
    assert ((found.points[:, :2] > 0) & (found.points[:, :2] < pixels.shape[::-1])).all()
    for nothing in (np.zeros((90, 160), np.uint8), pixels[:3, :3].copy()):
        assert len(features.extract(nothing, 100).points) == 0


@pytest.mark.parametrize("algorithm", ["sift", "kaze", "akaze", "surf"])
def test_opencv_serves_each_algorithm_that_its_build_has(algorithm, pixels):
    if algorithm == "surf" and re.search(r"Non-free algorithms: +NO", cv2.getBuildInformation()):
        with pytest.raises(UsageError, match="OPENCV_ENABLE_NONFREE"):
            plugins.create("features", "opencv", {"algorithm": algorithm})
    else:
        found = plugins.create("features", "opencv", {"algorithm": algorithm}).extract(pixels, 30)
        assert found.descriptors.shape == (30, 128 if algorithm == "sift" else 64)


@pytest.mark.parametrize("name", plugins.entries("vocabulary"))
def test_a_vocabulary_is_small_and_closed_under_the_poses_of_its_features(name, pixels):
    host = HOSTS[f"vocabulary-{name}"]
    vocabularies, features = host.create("vocabulary"), host.create("features")
    assert len(vocabularies.shipped()) < 5_000_000
    arrays = part_of(trained.gather(host, None), "vocabulary")
    vocabulary, descriptors = vocabularies.load(arrays), features.extract(pixels, 200).descriptors
    upright = vocabulary.quantise(descriptors, 1)
    assert 100 < len(np.unique(upright.stems)) <= upright.stems.max() < vocabulary.stems
    for permutation in features.permutations:
        posed = vocabulary.quantise(np.ascontiguousarray(descriptors[:, permutation]), 1)
        assert ((posed.stems == upright.stems) & (posed.signatures == upright.signatures)).mean() > 0.97


@pytest.mark.parametrize("name", [name for name in HOSTS if "index-" in name] + ["vocabulary-tree"])
def test_an_index_answers_alike_however_it_is_divided(name, scenes):
    host = HOSTS[name]
    extraction, indexes = Extraction(host, unpack(pack(trained.gather(host, None)))), Indexes(host)
    parts, moments = [], []
    for number, path in enumerate(scenes):
        with open_video(path, Limits()) as video:
            parts.append((unpack(pack(extraction.digest(video).segment)), np.array([number])))
        with open_video(path, Limits()) as video:
            moments.append(LocalQuery(extraction, video).read(())[0])

    def answers(*shards):
        summaries = [indexes.summarise(segment) for shard in shards for segment, _ in shard]
        opened = [
            indexes.open([(indexes.load(each), numbers) for each, numbers in shard], summaries) for shard in shards
        ]
        found = (
            {
                kind: [list(map(shard[kind].search, asked)) for shard in opened]
                for kind, asked in questions(each).items()
            }
            for each in moments
        )
        return [indexes.conclude(each)[["reference", "reference_time", "pose", "score"]].tolist() for each in found]

    merged = unpack(pack(indexes.merge(parts)))
    whole = answers([(merged, np.arange(5))])
    assert [found[0][0] for found in whole] == list(range(5))
    assert answers(parts) == answers(parts[::-1]) == answers(parts[:2], [], parts[2:]) == whole
    hidden = np.array([0, 1, -1, 3, 4])
    erased = unpack(pack(indexes.merge([(merged, hidden)])))
    for segments in ([(merged, hidden)], [(erased, hidden[hidden >= 0])]):
        assert {each[0] for found in answers(segments) for each in found} == {0, 1, 3, 4}


def test_the_fuser_decides_what_is_verified(shorts, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.create("default,fuser.least_score=1e9")
        catalog.add(shorts[0])
        detection = catalog.detect(shorts[0])
        assert (list(detection), detection.verdict) == ([], Verdict.NO_MATCH)


@pytest.mark.parametrize(
    ("preset", "message"),
    [
        ("magic", "no preset named 'magic' is installed; there is: combined, .*install the package"),
        ("default,fuser=magic", "no fuser named 'magic' is installed; there is: viterbi"),
        ("default,fuser.colour=1", "does not take these settings.*colour"),
        ("default,fuser.gap=five", "'fuser.gap=five' is no JSON"),
        ('default,fuser.gap="5"', "gap of the fuser 'viterbi' must be int"),
        ("default,tracker.points=5", "has no stage 'tracker'"),
        ("default,tracker=trajectories", "or all six"),
        ("default,features=opencv", "trained for cells with hessian features.*framefuse train"),
    ],
)
def test_a_wrong_preset_is_refused_with_its_cause(preset, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        Catalog(tmp_path / "catalog").create(preset)
    assert not (tmp_path / "catalog").exists()
