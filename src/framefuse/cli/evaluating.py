"""`framefuse evaluate`"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import framefuse
from framefuse import wording
from framefuse.batch.events import Finished, Found, Job
from framefuse.batch.inputs import Input, expand
from framefuse.cli import adding, options, output
from framefuse.cli.options import option
from framefuse.cli.running import Batch
from framefuse.errors import InputError, UsageError
from framefuse.evaluation import files, scoring
from framefuse.evaluation.scoring import Query, Scores, Span
from framefuse.jobs import Add
from framefuse.limits import Limits

if TYPE_CHECKING:
    from framefuse.evaluation.clips import Clip

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COLUMNS = {
    "copies": "COPIES",
    "misses": "MISSED",
    "false_alarms": "FALSE",
    "misplaced": "MISPLACED",
    "query_overlap": "Q.OVERLAP",
    "reference_overlap": "R.OVERLAP",
    "query_iou": "Q.IOU",
    "reference_iou": "R.IOU",
    "ndcr": "NDCR",
    "micro_ap": "MICRO-AP",
    "mean_seconds": "SECONDS",
}


@click.command()
@click.argument("footage", nargs=-1)
@option("--preset", "presets", multiple=True, metavar="NAME", help="Repeatable. [default: default]")
@options.vocabulary
@option("--edit", "edits", multiple=True, metavar="NAME", help="Only this edit. Repeatable. [default: all]")
@option("--copies", type=click.IntRange(1), default=4, show_default=True, help="Queries with a copy, for each edit.")
@option("--clean", type=click.IntRange(0), default=2, show_default=True, help="Queries without one, for each edit.")
@option("--seed", default=1, show_default=True)
@option("--truth", type=_FILE, help="With --detections, in place of FOOTAGE: score those against this.")
@option("--detections", type=_FILE, help="JSON Lines, as 'detect --format jsonl' prints them.")
@option(
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder for the exam, scores.json and plots.",
)
@option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
@options.jobs
def evaluate(
    footage: Sequence[str],
    presets: Sequence[str],
    vocabulary: bytes | None,
    edits: Sequence[str],
    copies: int,
    clean: int,
    seed: int,
    truth: Path | None,
    detections: Path | None,
    folder: Path | None,
    as_json: bool,
    jobs: int,
) -> None:
    """Measure presets on edited copies of your own FOOTAGE: videos that do not share any footage.

    FOOTAGE may also be an exam: a folder with references/, queries/ and truth.json.
    """
    if bool(truth) != bool(detections) or bool(truth) == bool(footage):
        raise UsageError("give FOOTAGE, or else both --truth and --detections")
    if folder:
        _prepare(folder)
    if truth and detections:
        known = files.read_truth(truth)
        scores = {detections.name: scoring.score(known, files.read_detections(detections, known))}
    else:
        with tempfile.TemporaryDirectory(prefix="framefuse-") as work:
            places = {name: str(Path(work, str(n))) for n, name in enumerate(dict.fromkeys(presets or ["default"]))}
            for name, place in places.items():  # First, so that a wrong name costs no time.
                with framefuse.Catalog(place) as catalog:
                    catalog.create(name, vocabulary)
            exam = Path(footage[0])
            if len(footage) > 1 or not (exam / "truth.json").is_file():
                exam = (folder or Path(work)) / "exam"
                _build(exam, expand(footage), edits, copies, clean, seed, jobs)
            known = _chosen(files.read_truth(exam / "truth.json"), edits)
            scores = {name: _sit(exam, known, name, place, jobs) for name, place in places.items()}
    _report(scores, folder, as_json)


def _prepare(folder: Path) -> None:
    if not find_spec("matplotlib"):
        raise UsageError("the plots of --output need an extra: pip install 'framefuse[plots]'")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"the folder {folder} cannot be made: {error.strerror}") from error
    if any(folder.iterdir()):
        raise UsageError(f"the folder {folder} is not empty")


def _chosen(truth: list[Query], edits: Sequence[str]) -> list[Query]:
    if unknown := set(edits) - {query.edit for query in truth}:
        raise UsageError(f"the exam has no edit named {min(unknown)!r}")
    return [query for query in truth if query.edit in edits or not edits]


def _build(
    exam: Path, inputs: Sequence[Input], edits: Sequence[str], copies: int, clean: int, seed: int, jobs: int
) -> None:
    from framefuse.evaluation.exam import plan
    from framefuse.evaluation.jobs import Probe, Render

    if strange := [each.name for each in inputs if not Path(each.source).is_file()]:
        raise UsageError(f"{strange[0]}: footage must be files, or folders of them")
    probed = _all("reading footage", [Probe(each) for each in adding.with_distinct_ids(inputs)], jobs)
    clips: list[Clip] = [event.result for event in probed if isinstance(event, Finished) and event.result]
    references, plans = plan(clips, edits, copies, clean, seed)
    for clip in references:
        (link := exam / "references" / clip.name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(Path(clip.path).resolve())
    _all("editing", [Render(Input(str(exam / "queries" / f"{each.truth.name}.mp4")), each) for each in plans], jobs)
    files.write_truth(exam / "truth.json", [each.truth for each in plans])


def _sit(exam: Path, truth: Sequence[Query], preset: str, place: str, jobs: int) -> dict[str, Scores]:
    from framefuse.evaluation.jobs import TimedDetect

    names, references = {query.name for query in truth}, files.references_of(truth)
    queries = {files.known_as(each.id or "", names): each.source for each in expand([exam / "queries"])}
    if missing := names - queries.keys():
        raise UsageError(f"{exam / 'queries'} has no file for the query {min(missing)!r}")
    _all(f"{preset}: adding", [Add(each, place, Limits()) for each in expand([exam / "references"])], jobs)
    results: dict[str, list[Span]] = defaultdict(list)
    seconds = {}
    timed = [TimedDetect(Input(queries[query.name], query.name), place) for query in truth]
    for event in _all(f"{preset}: detecting", timed, jobs):
        if isinstance(event, Found):
            span = Span.of(event.copy)
            results[event.input.id or ""].append(span._replace(reference=files.known_as(span.reference, references)))
        else:
            seconds[event.input.id or ""] = event.result or 0.0
    return scoring.score(truth, results, seconds)


def _all(title: str, jobs: Sequence[Job[Any]], workers: int) -> list[Found | Finished[Any]]:
    batch = Batch(title, jobs, workers)
    events = list(batch)
    if batch.failures:
        raise InputError("not every video could be read, so the scores would be wrong")
    return events


def _report(scores: Mapping[str, Mapping[str, Scores]], folder: Path | None, as_json: bool) -> None:
    as_text = json.dumps(
        {name: {edit: asdict(row) for edit, row in rows.items()} for name, rows in scores.items()}, indent=1
    )
    if as_json:
        output.write(as_text)
    for name, rows in () if as_json else scores.items():
        output.write(wording.safe(name))
        cells = ([edit, *(_cell(getattr(row, column)) for column in _COLUMNS)] for edit, row in rows.items())
        output.write_columns([["EDIT", *_COLUMNS.values()], *cells], indent="  ")
    if folder:
        from framefuse.evaluation.plots import draw

        (folder / "scores.json").write_text(as_text)
        draw(scores, folder)


def _cell(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"
