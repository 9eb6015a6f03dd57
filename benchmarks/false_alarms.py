"""Counts the false alarms in the clean queries of many exams.

python benchmarks/false_alarms.py EXAM...
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click
from scipy.stats import binomtest

from framefuse import Catalog
from framefuse.evaluation.files import read_truth


def alarms_in(exam):
    clean, alarmed = [query for query in read_truth(exam / "truth.json") if not query.copies], 0
    with tempfile.TemporaryDirectory() as place, Catalog(place) as catalog:
        for path in sorted((exam / "references").iterdir()):
            catalog.add(path, check=False)
        for query in clean:
            if copies := list(catalog.detect(exam / "queries" / f"{query.name}.mp4")):
                alarmed += 1
                print(exam.name, query.name, query.edit, *copies, flush=True)
    print(f"{exam.name}: {alarmed} of {len(clean)}", flush=True)
    return alarmed, len(clean), sum(query.seconds for query in clean)


@click.command()
@click.argument("exams", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--jobs", default=os.cpu_count())
def main(exams, jobs):
    with ProcessPoolExecutor(jobs) as pool:
        alarmed, count, seconds = map(sum, zip(*pool.map(alarms_in, exams), strict=True))
    bound = binomtest(alarmed, count, alternative="less").proportion_ci(0.95).high
    print(f"{alarmed} of {count} queries, in {seconds / 3600:.1f} hours; with 95% confidence below {bound:.3%}")


if __name__ == "__main__":
    main()
