"""framefuse beside other open tools, on one exam in one run. See peer_methods.py for what those need.

python benchmarks/peers.py EXAM WORK [UPLOAD]...

WORK gets peers.json and peers.png. Each UPLOAD is timed too, with vPDQ at its default settings.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import json
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path

import click
import peer_methods
from matplotlib.figure import Figure
from meters import cpu_of, ffmpeg, plain_decode

from framefuse import Catalog
from framefuse.evaluation.files import read_truth
from framefuse.evaluation.scoring import ALL, Span, score

OURS, FLOOR, SIGNATURE = "framefuse", "FFmpeg's decode", "FFmpeg's signature"


def sit(exam, truth, catalog):
    """Every tool takes each query in turn, so that the machine's load falls on all."""
    references = {path.stem: path for path in sorted((exam / "references").iterdir())}
    embedders = {name: make() for name, (make, _) in peer_methods.EMBEDDERS.items()}
    known = {name: {id: embed(path, False) for id, path in references.items()} for name, embed in embedders.items()}
    for id, path in references.items():
        catalog.add(path, id, check=False)
    list(catalog.detect(path))  # Start-up aside.
    ways = {name: lambda path, _, embed=embed: embed(path, True) for name, embed in embedders.items()}
    ways[OURS] = lambda path, _: list(map(Span.of, catalog.detect(path)))
    ways[SIGNATURE] = lambda path, copies: [
        span for copy in copies for span in peer_methods.signature(path, references[copy.reference], copy)
    ]
    answers, cpu = defaultdict(dict), Counter()

    def answer(name, query, path):
        cpu[name] += cpu_of(lambda: answers[name].update({query.name: ways[name](path, query.copies)}))

    for query in truth:
        path = exam / "queries" / f"{query.name}.mp4"
        cpu.update({FLOOR: plain_decode(path), "FFmpeg's start-up": ffmpeg("-version")})
        for name in ways:
            answer(name, query, path)
    for name, (_, thresholds) in peer_methods.EMBEDDERS.items():  # Their search is not counted.
        answers[name] = peer_methods.best_results(answers[name], known[name], thresholds, truth)
    return {name: score(truth, answers[name]) for name in (OURS, *embedders, SIGNATURE)}, cpu


def time_upload(path, catalog):
    import vpdq

    copies = []
    ours, theirs = cpu_of(lambda: copies.extend(catalog.detect(path))), cpu_of(lambda: vpdq.computeHash(str(path)))
    return {OURS: ours, "vPDQ": theirs, FLOOR: plain_decode(path), "copies": len(copies)}


def draw(figures, path):
    scores, cpu = figures["scores"], figures["cpu"]
    edits = [edit for edit, row in scores[OURS].items() if row["copies"] and edit != ALL]
    figure = Figure((11, 5.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    for (name, rows), marker in zip(scores.items(), "osD^x", strict=True):
        left.plot(cpu[name] / cpu[FLOOR], 1 - rows[ALL]["miss_rate"], marker, markersize=10, label=name)
        right.plot([1 - rows[edit]["miss_rate"] for edit in edits], edits, marker, alpha=0.75)
    left.set(xlabel="CPU, times FFmpeg's decode", ylabel="Share of copies found", xlim=0, ylim=(0, 1.03))
    left.legend(loc="lower right")
    right.set(xlabel="Share of copies found, by edit")
    right.invert_yaxis()
    for panel in (left, right):
        panel.grid(alpha=0.3)
    figure.savefig(path, dpi=90)


@click.command()
@click.argument("exam", type=click.Path(path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.argument("uploads", nargs=-1, type=click.Path(path_type=Path))
def main(exam, work, uploads):
    with Catalog(work / "catalog") as catalog:
        scores, cpu = sit(exam, read_truth(exam / "truth.json"), catalog)
        timed = {path.name: time_upload(path, catalog) for path in uploads}
    rows = {name: {edit: asdict(row) for edit, row in each.items()} for name, each in scores.items()}
    (work / "peers.json").write_text(json.dumps(figures := {"scores": rows, "cpu": cpu, "uploads": timed}, indent=1))
    draw(figures, work / "peers.png")
    for name, row in ((name, each[ALL]) for name, each in scores.items()):
        print(
            f"{name}: {row.copies - row.misses} of {row.copies}, {row.false_alarms} false, {row.misplaced} misplaced,",
            f"IoU {row.query_iou:.3f} and {row.reference_iou:.3f}, CPU {cpu[name] / cpu[FLOOR]:.2f} times the decode",
        )
    print(dict(cpu), timed, sep="\n")


if __name__ == "__main__":
    main()
