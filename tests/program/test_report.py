"""The evidence page, in a real browser."""

import base64
import shutil
from dataclasses import replace

import cv2
import footage
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from framefuse import Catalog, Limits
from framefuse.demo.editing import pasted
from framefuse.evidence.exhibits import Case, exhibits
from framefuse.evidence.page import render
from framefuse.results import Region
from framefuse.video.stills import stills

NASTY = "<img src=x onerror=alert(1)> & {{ 7 * 7 }}"
WINDOW = Region(0.5, 0.1, 0.95, 0.55)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def visit(browser):
    faults = []

    def visit(path, width=1100):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on(
            "request", lambda request: request.url.startswith(("data:", path.as_uri())) or faults.append(request.url)
        )
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", faults.append)
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield visit
    assert faults == []


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)


def distance(first, second):
    return abs(
        cv2.resize(first, (64, 36), interpolation=cv2.INTER_AREA).astype(int)
        - cv2.resize(second, (64, 36), interpolation=cv2.INTER_AREA)
    ).mean()


def test_a_copy_is_shown_aligned_outlined_and_in_words(run, visit, originals, video, tmp_path):
    bikes = footage.real("bikes")[50:200]
    query = video(
        [pasted(frame[:, ::-1], behind, WINDOW) for frame, behind in zip(bikes, footage.scene(95, 6), strict=True)]
    )
    run("add", originals / "bikes.mp4", "--id", NASTY, "--catalog", tmp_path / "catalog")
    run("detect", "-", "--catalog", tmp_path / "catalog", "--report", tmp_path / "out.html", input=query.read_bytes())
    page = visit(tmp_path / "out.html")
    assert page.locator("h2").inner_text() == NASTY
    assert page.locator(".edits").inner_text() == "Mirrored, in a window of 20%."
    pair, seen = page.locator(".pair:visible"), set()
    for key in ("Home", "End"):
        page.get_by_role("slider").press(key)
        pictures = [
            decoded(base64.b64decode(each.get_attribute("src").partition(",")[2])) for each in pair.locator("img").all()
        ]
        assert distance(pictures[0][18:99, 160:304][:, ::-1], pictures[1]) < 6
        seen.add(pair.inner_text())
    assert len(seen) == 2
    frame, region = (pair.locator(each).first.bounding_box() for each in ("img", ".region"))
    assert ((region["x"] - frame["x"]) / frame["width"], region["height"] / frame["height"]) == pytest.approx(
        (0.5, 0.45), abs=0.02
    )


def test_no_copy_and_a_failure_each_say_so(run, visit, place, shorts, tmp_path):
    run("detect", shorts[0], tmp_path / "missing.mp4", "--catalog", place, "--report", tmp_path / "out.html", status=1)
    clean, failed = visit(tmp_path / "out.html").locator("section").all_inner_texts()
    assert ("No match." in clean, "not judged in full: No such file" in failed, "No match" in failed) == (
        True,
        True,
        False,
    )
    run("detect", "--report", shorts[0], shorts[1], "--catalog", place, status=2)


def test_two_hundred_copies_fit_a_phone_and_without_the_original_the_catalog_gives_pictures(visit, originals, tmp_path):
    with Catalog(tmp_path / "catalog") as catalog:
        catalog.add(footage.Pipe((originals / "bikes.mp4").read_bytes()), "long-" * 60)
        (copy,) = detection = catalog.detect(originals / "bikes.mp4")
        copies = [replace(copy, query_start=n / 20, query_end=(n + 1) / 20) for n in range(200)]
        case = Case("upload", detection.outcome, exhibits(catalog, originals / "bikes.mp4", copies))
    (tmp_path / "out.html").write_text(render([case]), "utf-8")
    assert (tmp_path / "out.html").stat().st_size < 20e6
    page = visit(tmp_path / "out.html", width=400)
    assert (page.locator("article").count(), page.locator("img:visible").count()) == (200, 400)
    page.locator(".timeline a").last.click()
    assert page.locator("article:target").get_attribute("id") == "copy-1-200"


@pytest.mark.parametrize(
    "options", [{"g": "20"}, {"g": "20", "x264-params": "open-gop=1"}, {"g": "999", "sc_threshold": "0"}]
)
def test_a_still_is_the_frame_that_shows_at_its_time(options, video):
    clip, numbers = footage.real("bikes"), [249, 0, 19, 20, 79, 100, 100, 178, 400]
    pictures, _ = stills(video(clip, options=options), Limits(), [(n + 0.5) / 25 for n in numbers])
    for number, picture in zip(numbers, pictures, strict=True):
        assert np.argmin([distance(decoded(picture), frame) for frame in clip]) == min(number, 249)
