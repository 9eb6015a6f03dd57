"""Wei et al.'s studies of M, the gap and the vocabulary's size, on the edits t1 to t10 of an exam.

python benchmarks/papers.py EXAM --vocabulary LARGER.npz

Features are extracted once, and every variant starts from those. It also times the fusion.
"""

import functools
import time
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np

from framefuse import Limits, presets, trained
from framefuse.evaluation import files, scoring
from framefuse.extracting import Extraction
from framefuse.features.hessian_affine import HessianAffineFeatures
from framefuse.indexes import FRAMES, Indexes
from framefuse.packing import pack, unpack
from framefuse.pipeline import LocalJudge
from framefuse.querying import LocalQuery
from framefuse.video.reader import open_video

PRESET = presets.FRAME_FUSION
FOOTAGE = SimpleNamespace(is_live=False, has_pictures=True, end_of=lambda time: time + 0.04)
VARIANTS = [f"index.top={top},fuser.gap={gap}" for gap in (1, 2, 3) for top in (1, 10, 100, 200)]


def remember_features() -> None:
    extract, known = HessianAffineFeatures.extract, {}

    def remembered(self, pixels, count):
        if (key := hash(pixels.tobytes())) not in known:
            known[key] = extract(self, pixels, count)
        return known[key]

    HessianAffineFeatures.extract = remembered


def study(exam: Path, vocabulary: bytes | None, variants: list[str]) -> None:
    truth = [query for query in files.read_truth(exam / "truth.json") if query.edit.startswith("t")]
    paths, extraction = (
        sorted((exam / "references").iterdir()),
        Extraction(PRESET, unpack(pack(trained.gather(PRESET, vocabulary)))),
    )
    digests, moments = [], {}
    for path in paths:
        with open_video(path, Limits()) as video:
            digests.append(extraction.digest(video))
    for query in truth:
        with open_video(exam / "queries" / f"{query.name}.mp4", Limits()) as video:
            read = functools.partial(LocalQuery(extraction, video).read, ())
            moments[query.name] = [moment for stretch in iter(read, []) for moment in stretch]
    segment = Indexes(PRESET).merge([(each.segment, np.zeros(1, int)) for each in digests])
    references = SimpleNamespace(id_of=lambda n: paths[n].stem, record_of=lambda n: digests[n].record)

    @functools.cache
    def lists(top: int) -> dict[str, list]:
        indexes = Indexes(PRESET.changed("index", top=top))
        searcher = indexes.open([(indexes.load(segment), np.arange(len(paths)))], [indexes.summarise(segment)])[FRAMES]
        return {
            name: [(each.time, indexes.conclude({FRAMES: [[searcher.search(each.views[0])]]})) for each in seen]
            for name, seen in moments.items()
        }

    for variant in variants:
        preset, results, fusing = presets.resolve(f"frame-fusion,{variant}"), {}, 0.0
        for name, listed in lists(preset.create("index").top).items():
            started, fusion = time.process_time(), preset.create("fuser").start()
            for moment in listed:
                fusion.push(*moment)
            fusing += time.process_time() - started
            judge = LocalJudge(preset, FOOTAGE, references)
            copies = [*judge.push(listed).complete, *judge.finish().complete]
            results[name] = [scoring.Span.of(copy) for copy in copies]
        row = scoring.score(truth, results)[scoring.ALL]
        shares = (row.query_overlap, row.reference_overlap, row.miss_rate, row.false_alarm_rate)
        print(
            f"{variant}: overlaps {{:.3f}} {{:.3f}}, missed {{:.3f}}, false {{:.3f}}".format(
                *(each or 0 for each in shares)
            ),
            f"({row.misses} of {row.copies}; {row.false_alarms} and {row.misplaced} misplaced);",
            f"fusion {1e3 * fusing / sum(query.seconds for query in truth):.2f} ms for a second",
            flush=True,
        )


@click.command()
@click.argument("exam", type=click.Path(path_type=Path))
@click.option("--vocabulary", "vocabularies", multiple=True, type=click.Path(path_type=Path))
def main(exam: Path, vocabularies: tuple[Path, ...]) -> None:
    remember_features()
    print("the shipped vocabulary")
    study(exam, None, [*VARIANTS, "fuser.least_score=0"])
    for path in vocabularies:
        print(path.name)
        study(exam, path.read_bytes(), ["fuser.least_score=2.3", "fuser.least_score=1.3"])


if __name__ == "__main__":
    main()
