"""Writes cases as one HTML page that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from importlib import resources

import jinja2
from markupsafe import Markup

from framefuse import wording
from framefuse.evidence.exhibits import Case


def render(cases: Sequence[Case]) -> str:
    files = resources.files(__package__)
    script = files.joinpath("scrub.js").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "clock": wording.clock,
        "edits": wording.edits,
        "plain": wording.safe,
        "jpeg": _data_url,
        "percent": _percent,
    }
    return environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        cases=cases,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _data_url(picture: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(picture).decode()


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"
