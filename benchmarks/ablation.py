"""Takes each part of `default` away in turn.

python benchmarks/ablation.py CATALOG EXAM --every 3

CATALOG holds the exam's references, and may be one that scale.py has padded. Only settings that a query can change
without a new index are changed. The variants take turns on each query, so that the machine's load falls on all.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace

import click

from framefuse import Catalog, presets
from framefuse.evaluation import files, scoring

VARIANTS = {
    "all parts": "",
    "no BM25 weights": ",index.weighs_words=false,index.b=0,index.k3=1e9",
    "no signatures": ",index.hamming_limit=32,index.hamming_width=1e9,index.crowded_list=1000000000",
    "no damping of bursts": ",index.burst=0",
    "one word for a point": ",extractor.words_each=1",
    "no close or skewed views": ",extractor.takes_turns=false",
    "no check of geometry": ",index.checks_geometry=false,fuser.least_score=0.02",
    "no fusion": ",fuser.gap=0",
    "no check of pictures": ",verifier=paths,verifier.by_shots=false,verifier.shortest_copy=0.8",
    "M = 200": ",index.top=200",
}


def catalog_under(place: str, changes: str) -> Catalog:
    catalog = Catalog(place)
    stored = catalog.store.edition()
    changed = SimpleNamespace(
        name=stored.name, vocabulary=stored.vocabulary, preset=presets.resolve(f"default{changes}")
    )
    catalog.store.edition = lambda _name=None: changed
    return catalog


@click.command()
@click.argument("place")
@click.argument("exam", type=click.Path(path_type=Path))
@click.option("--every", default=1, help="Take only every so manyth query.")
def main(place: str, exam: Path, every: int) -> None:
    truth = files.read_truth(exam / "truth.json")[::every]
    catalogs = {name: catalog_under(place, changes) for name, changes in VARIANTS.items()}
    results, seconds, references = defaultdict(dict), defaultdict(dict), files.references_of(truth)
    for query in (truth[0], *truth):  # The first time loads the index and the kernels.
        for name, catalog in catalogs.items():
            started, copies = time.process_time(), list(catalog.detect(exam / "queries" / f"{query.name}.mp4"))
            seconds[name][query.name] = time.process_time() - started
            spans = (scoring.Span.of(copy) for copy in copies)
            results[name][query.name] = [
                each._replace(reference=files.known_as(each.reference, references)) for each in spans
            ]
    for name in catalogs:
        row = scoring.score(truth, results[name], seconds[name])[scoring.ALL]
        cost = sum(seconds[name].values()) / sum(seconds["all parts"].values())
        print(
            name,
            f"{row.copies - row.misses} of {row.copies}",
            row.false_alarms,
            f"{row.query_iou:.3f}",
            f"{cost:.2f}",
            sep=" | ",
        )
    whole = sum(seconds["all parts"].values()) / sum(each.seconds for each in truth)
    print(f"with all parts, {1e3 * whole:.1f} ms for a second")


if __name__ == "__main__":
    main()
