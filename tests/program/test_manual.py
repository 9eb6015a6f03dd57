"""The README's examples run as they are printed, and the manual's links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
NUMBER = r"\d+(?:\.\d+)?"


def blocks(language, page="README.md"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


@pytest.fixture(scope="module")
def demo(run, tmp_path_factory):
    """Its folder, with the two files that the examples name, and what it printed."""
    folder = tmp_path_factory.mktemp("demo")
    printed = run("demo", "--keep", folder).stdout
    shutil.copy(folder / "originals/bikes.mp4", folder / "original.mp4")
    shutil.copy(folder / "uploads/mirrored.mp4", folder / "upload.mp4")
    return folder, printed


def test_the_demo_prints_what_the_readme_shows(demo):
    (shown,), printed = blocks("text"), demo[1].partition("What framefuse finds:\n")[2]
    assert re.sub(NUMBER, "", printed).split() == re.sub(NUMBER, "", shown).split()
    numbers = [list(map(float, re.findall(NUMBER, each))) for each in (printed, shown)]
    assert numbers[0] == pytest.approx(numbers[1], rel=0.07, abs=0.05)  # Processors round differently.


def test_the_commands_run(demo, run, tmp_path):
    lines = [shlex.split(line, comments=True) for line in blocks("sh")[1].splitlines()]
    assert {words[0] for words in lines} == {"framefuse"}
    printed = [run(*words[1:], cwd=demo[0], env={"XDG_DATA_HOME": tmp_path}).stdout for words in lines]
    assert all("bikes.mp4" in each for each in printed[:-1])
    assert "shares footage with" in printed[-1]
    assert "bikes.mp4" in (demo[0] / "out.html").read_text()


def test_the_python_examples_run(demo):
    def python(code):
        (script := demo[0] / "example.py").write_text(code)
        return subprocess.run([sys.executable, script], cwd=demo[0], check=True, capture_output=True, text=True).stdout

    (first,) = blocks("python")
    assert python(first).split() == ["original.mp4", "2.0", "7.0"]
    assert "uploads/unrelated.mp4 no match" in python(blocks("python", "docs/python.md")[-1])
    assert "mirrored" in python(first + blocks("python", "docs/decisions.md")[0] + "print(html.lower())")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path
