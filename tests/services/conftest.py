import shutil

import footage
import pytest


@pytest.fixture(scope="session")
def upload(video):
    """Three copies, one of them mirrored."""
    bikes = [frame[:, ::-1] for frame in footage.real("bikes")[50:150]]
    return video(footage.scene(50, 2) + bikes + footage.scene(1, 3, start=9) + footage.real("bigbuckbunny"))


@pytest.fixture(scope="session")
def streamable(video):
    """Its first half can be read alone, so a query that stops there has reached every service."""
    return video(footage.real("bikes") + footage.scene(52, 10), "ts")


@pytest.fixture(scope="session")
def expected(catalog, upload):
    copies = list(catalog.detect(upload))
    assert [copy.reference for copy in copies] == ["bikes", "lecture", "bunny"]
    return copies


@pytest.fixture(scope="module")
def own_place(place, tmp_path_factory):
    return shutil.copytree(place, tmp_path_factory.mktemp("served") / "catalog")
