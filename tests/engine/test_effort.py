"""Work that must not be done twice. These count, and do not time."""

import footage
import pytest
from footage import near, spans

from framefuse import Region
from framefuse.demo.editing import cut, pasted
from framefuse.extraction.views import View
from framefuse.video.decoder import Decoder


def counted(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments, **more: calls.append(1) or method(*arguments, **more))
    return calls


@pytest.mark.parametrize(
    ("codec", "options", "most"),
    [
        ("libx264", {"x264-params": "scenecut=0"}, 2),
        ("libsvtav1", {"preset": "11"}, 1),
        ("libvpx-vp9", {"speed": "8"}, 1),
    ],
)
def test_exact_edges_cost_at_most_one_way_back(catalog, video, monkeypatch, codec, options, most):
    clip = footage.scene(7, 2.12) + cut(footage.real("bikes"), 2, 5.04) + footage.scene(8, 2)
    query, fed = video(clip, codec=codec, options=options), counted(monkeypatch, Decoder, "feed")
    assert spans(catalog.detect(query)) == [near("bikes", 2.12, 5.16, 2, 5.04, frames=0)]
    assert len(fed) <= most * len(clip)


def test_a_slide_is_examined_once_in_each_view(catalog, video, monkeypatch):
    query, taken = video(footage.scene(9, 0.04) * 750, options={"crf": "0"}), counted(monkeypatch, View, "evidence")
    assert not list(catalog.detect(query))
    assert len(taken) == 12


def test_a_proved_copy_is_examined_less_but_for_where_an_inset_covers_it(catalog, video, monkeypatch):
    lecture, taken = footage.scene(1, 10), counted(monkeypatch, View, "evidence")
    list(catalog.detect(video(footage.scene(10, 10))))
    for_clean = len(taken)
    assert spans(catalog.detect(video(lecture))) == [near("lecture", 0, 10, 0, 10)]
    assert len(taken) - for_clean < for_clean
    inset = cut(footage.real("bigbuckbunny"), 1, 3)
    lecture[150:200] = map(pasted, inset, lecture[150:200], [Region(0.6, 0.1, 0.9, 0.4)] * 50, strict=True)
    assert spans(catalog.detect(video(lecture))) == [near("lecture", 0, 10, 0, 10), near("bunny", 6, 8, 1, 3, frames=3)]
