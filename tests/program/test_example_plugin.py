import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def test_the_example_plugin_installs_is_listed_and_passes_the_contract_suite(run, tmp_path, monkeypatch):
    install = [find_uv_bin(), "pip", "install", "-q", "-p", sys.executable, "--target", tmp_path / "site"]
    subprocess.run([*install, ROOT / "examples/plugin"], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    listed = [line.split() for line in run("plugins").stdout.splitlines()]
    assert ["features", "corners", "framefuse-corners", "1.0", "ready"] in listed
    suite = [sys.executable, "-m", "pytest", ROOT / "tests/engine/test_plugins.py", "-k", "corner"]
    done = subprocess.run([*suite, "--basetemp", tmp_path / "run"], capture_output=True, text=True)
    assert (done.returncode, "3 passed" in done.stdout) == (0, True), done.stdout


def test_a_missing_extra_says_what_to_install(run, shorts, tmp_path):
    for name in ("hnswlib", "pyhesaff"):
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError('No module named {name}')")
    without = {"PYTHONPATH": tmp_path}
    for preset, extra in (("grade-match", "lenses"), ("frame-fusion", "hesaff")):
        done = run("add", shorts[0], "--preset", preset, "--catalog", tmp_path / "catalog", env=without, status=2)
        assert f"pip install 'framefuse[{extra}]'" in done.stderr
    assert run("plugins", env=without).stdout.count("pip install 'framefuse[lenses]'") == 3
