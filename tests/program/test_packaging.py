import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_job_from_another_folder(shorts, tmp_path):
    uv = find_uv_bin()
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    target = tmp_path / "installed"
    subprocess.run(
        [uv, "pip", "install", "-q", "--no-deps", "-p", sys.executable, "--target", target, wheel], check=True
    )
    # With -S no .pth file is read, so the checkout is out of reach while its dependencies are not.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(target), sysconfig.get_path("purelib")])}
    command = [sys.executable, "-S", target / "bin/framefuse", "detect", shorts[0], "--against", shorts[0]]
    done = subprocess.run([*command, "--fail-on-match"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
