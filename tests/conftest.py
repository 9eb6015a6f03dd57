import itertools
import os
import subprocess
import sys

import footage
import pytest
import servers
import web
from hypothesis import HealthCheck, settings

from framefuse import Catalog
from framefuse.demo import editing

os.environ["OPENBLAS_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_home(tmp_path_factory):
    """No test sees the user's catalog, cache, settings or cloud account."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("FRAMEFUSE_", "AWS_"))]:
            patch.delenv(name)
        for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """A folder with two real clips and a drawn one."""
    folder = tmp_path_factory.mktemp("originals")
    editing.write(folder / "bikes.mp4", footage.real("bikes"))
    editing.write(folder / "bunny.mp4", footage.real("bigbuckbunny"))
    editing.write(folder / "lecture.mp4", footage.scene(1, 40))
    return folder


@pytest.fixture(scope="session")
def place(originals, tmp_path_factory):
    """Of a catalog of the originals, which no test may change."""
    folder = tmp_path_factory.mktemp("catalog")
    with Catalog(folder) as catalog:
        for path in sorted(originals.iterdir()):
            catalog.add(path, path.stem)
    return folder


@pytest.fixture(scope="session")
def catalog(place):
    with Catalog(place) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def shorts(tmp_path_factory):
    """Six unrelated videos of two seconds."""
    folder = tmp_path_factory.mktemp("shorts")
    return [editing.write(folder / f"{n}.mp4", footage.scene(100 + n, 2, size=(192, 108))) for n in range(6)]


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Writes a clip to a new file."""
    folder, numbers = tmp_path_factory.mktemp("videos"), itertools.count()
    return lambda clip, suffix="mp4", **more: editing.write(folder / f"{next(numbers)}.{suffix}", clip, **more)


@pytest.fixture(scope="session")
def program():
    return [sys.executable, "-m", "framefuse"]


@pytest.fixture(scope="session")
def run(program):
    """Runs the program, and checks its exit status."""

    def run(*arguments, status=0, env=None, **more):
        environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        done = subprocess.run([*program, *arguments], capture_output=True, env=environment, timeout=300, **more)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.S3() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.variables.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with web.Site(tmp_path_factory.mktemp("site")) as server:
        yield server


@pytest.fixture
def shared_place(postgres, s3):
    return f"{postgres.new_database()}?files=s3://{servers.BUCKET}/catalogs"


@pytest.fixture(params=["embedded", "shared"])
def any_place(request, tmp_path):
    """Where no catalog is yet."""
    return request.getfixturevalue("shared_place") if request.param == "shared" else str(tmp_path / "catalog")
