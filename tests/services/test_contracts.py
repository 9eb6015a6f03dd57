import filecmp
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def test_the_contracts_pass_lint_and_break_no_released_client():
    subprocess.run([BIN / "buf", "lint", ROOT / "protos"], check=True)
    subprocess.run(
        [BIN / "buf", "breaking", ROOT / "protos", "--against", Path(__file__).with_name("released.binpb")], check=True
    )


def test_the_stubs_are_current(tmp_path):
    subprocess.run(
        [ROOT / "scripts/stubs", tmp_path], env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}, check=True
    )
    compared = filecmp.dircmp(tmp_path / "framefuse_api/v1", ROOT / "gen/framefuse_api/v1")
    assert (compared.diff_files, compared.left_only, compared.right_only) == ([], [], ["__init__.py"])
