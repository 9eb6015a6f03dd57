"""What every installed plugin of a kind must do."""

import dataclasses

import cv2
import footage
import numpy as np
import pytest

from framefuse import Catalog, Limits, UsageError, Verdict, plugins, presets
from framefuse.catalog.packing import pack, unpack
from framefuse.presets import DEFAULT, Choice, Preset
from framefuse.video.reader import open_video

EVERY_PLUGIN = [(kind, name) for kind in presets.KINDS for name in plugins.names(kind)]


@pytest.fixture(scope="module")
def pixels():
    return cv2.cvtColor(footage.real("bikes")[100], cv2.COLOR_RGB2GRAY)


@pytest.fixture(scope="module")
def vocabulary():
    vocabularies = DEFAULT.create("vocabulary")
    return vocabularies.load(vocabularies.shipped())


@pytest.mark.parametrize(("kind", "name"), EVERY_PLUGIN)
def test_a_plugin_is_its_settings_and_finds_a_copy_among_the_default_ones(kind, name, shorts, tmp_path):
    preset = dataclasses.replace(DEFAULT, **{kind: Choice(name)})
    assert Preset.from_json(preset.in_full().to_json()).create(kind) == preset.create(kind)
    with Catalog(tmp_path) as catalog:
        catalog.create(preset)
        catalog.add(shorts[0])
        assert footage.spans(catalog.detect(shorts[0])) == [footage.near("0.mp4", 0, 2, 0, 2)]
        assert list(catalog.detect(shorts[1])) == []


@pytest.mark.parametrize("name", plugins.names("features"))
def test_features_keep_to_their_count_and_their_picture(name, pixels):
    features = plugins.create("features", name, {})
    found = features.extract(pixels, 100)
    assert 50 < len(found.points) == len(found.descriptors) <= 100
    assert ((found.points[:, :2] > 0) & (found.points[:, :2] < pixels.shape[::-1])).all()
    for nothing in (np.zeros((90, 160), np.uint8), pixels[:3, :3].copy()):
        assert len(features.extract(nothing, 100).points) == 0


@pytest.mark.parametrize("name", plugins.names("vocabulary"))
def test_a_vocabulary_is_small_and_closed_under_every_pose(name, pixels):
    vocabularies, features = plugins.create("vocabulary", name, {}), DEFAULT.create("features")
    assert len(vocabularies.shipped()) < 5_000_000
    vocabulary, descriptors = vocabularies.load(vocabularies.shipped()), features.extract(pixels, 200).descriptors
    upright = vocabulary.quantise(descriptors, 1)
    for permutation in features.permutations:
        posed = vocabulary.quantise(np.ascontiguousarray(descriptors[:, permutation]), 1)
        assert ((posed.stems == upright.stems) & (posed.signatures == upright.signatures)).mean() > 0.97


@pytest.mark.parametrize("name", plugins.names("index"))
def test_an_index_answers_alike_however_it_is_divided(name, shorts, vocabulary):
    index, extractor, features = plugins.create("index", name, {}), *map(DEFAULT.create, ("extractor", "features"))
    parts, evidence = [], []
    for number, path in enumerate(shorts):
        with open_video(path, Limits()) as video:
            built = index.build(extractor.describe(video.every_frame(), features, vocabulary), vocabulary)
        parts.append((unpack(pack(built)), np.array([number])))
        with open_video(path, Limits()) as video:
            evidence += next(extractor.examine(video, features, vocabulary))

    def answers(segments):
        searcher = index.open(segments)
        return [[(c.reference, c.reference_time, c.pose, c.score) for c in searcher.search(each)] for each in evidence]

    merged = unpack(pack(index.merge(parts)))
    whole = answers([(merged, np.arange(6))])
    assert {found[0][0] for found in whole if found} == set(range(6))
    assert answers(parts) == answers(parts[::-1]) == whole
    hidden = np.array([0, 1, -1, 3, 4, 5])
    erased = unpack(pack(index.merge([(merged, hidden)])))
    for segments in ([(merged, hidden)], [(erased, hidden[hidden >= 0])]):
        assert {each[0] for found in answers(segments) for each in found} == {0, 1, 3, 4, 5}


def test_the_fuser_decides_what_is_verified(shorts, tmp_path):
    with Catalog(tmp_path) as catalog:
        catalog.create(dataclasses.replace(DEFAULT, fuser=Choice("viterbi", {"least_score": 1e9})))
        catalog.add(shorts[0])
        detection = catalog.detect(shorts[0])
        assert (list(detection), detection.verdict) == ([], Verdict.NO_MATCH)


def test_an_unknown_plugin_or_setting_is_named():
    with pytest.raises(UsageError, match="no fuser named 'magic' is installed; there is: viterbi"):
        plugins.create("fuser", "magic", {})
    with pytest.raises(UsageError, match="colour"):
        plugins.create("fuser", "viterbi", {"colour": 1})
