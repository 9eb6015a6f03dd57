"""What is found in an exam's fingerprints, and by a catalog without pictures, beside what is found in its videos.

python benchmarks/fingerprints.py EXAM WORK --every 2
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import io
from collections import Counter, defaultdict
from pathlib import Path

import click

from framefuse import Catalog
from framefuse.evaluation import files, scoring


@click.command()
@click.argument("exam", type=click.Path(path_type=Path))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--every", default=1, help="Take only every so manyth query.")
def main(exam: Path, work: Path, every: int) -> None:
    plain, blind, sizes = Catalog(work / "default"), Catalog(work / "no-pictures"), Counter()
    plain.create()
    blind.create("no-pictures")
    for path in sorted((exam / "references").iterdir()):
        plain.add(path, path.stem, check=False)
        blind.fingerprint(path, made := io.BytesIO(), reference_only=True)
        blind.add(made, path.stem, check=False)
        sizes["reference"] += len(made.getvalue())
    print(f"a reference's fingerprint: {sizes['reference'] / blind.statistics().hours / 1e6:.1f} MB an hour")
    truth, results = files.read_truth(exam / "truth.json")[::every], defaultdict(dict)
    for query in truth:
        path = exam / "queries" / f"{query.name}.mp4"
        ways = {"video": (plain, path), "video, catalog without pictures": (blind, path)}
        for name, pictures in (("fingerprint", False), ("fingerprint with pictures", True)):
            plain.fingerprint(path, made := io.BytesIO(), pictures=pictures)
            ways[name], sizes[name] = (plain, made), sizes[name] + len(made.getvalue())
        for name, (catalog, source) in ways.items():
            results[name][query.name] = [scoring.Span.of(copy) for copy in catalog.detect(source)]
    hours = sum(query.seconds for query in truth) / 3600
    for name, found in results.items():
        row = scoring.score(truth, found)[scoring.ALL]
        print(
            f"{name}: {row.copies - row.misses} of {row.copies}, {row.false_alarms} false, {row.misplaced} misplaced,",
            f"IoU {row.query_iou:.3f} and {row.reference_iou:.3f}, {sizes[name] / hours / 1e6:.0f} MB an hour",
        )


if __name__ == "__main__":
    main()
