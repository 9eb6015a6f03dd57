"""Other open tools, run on an exam. Each gets the benefit of the doubt: a temporal aligner that it does not ship, and
the threshold that finds most copies with no false alarm, chosen with the truth in hand.

They need: pip install vpdq pdqhash torch transformers. To build, vpdq needs cmake, pkg-config and libav*-dev.
"""

import re
import subprocess
from pathlib import Path

import av
import numpy as np

from framefuse.evaluation.scoring import ALL, Span, score

FPS = 2
_PDQ_THRESHOLDS = [0.758, 0.6, 0.5, 0.4, 0.3]  # PDQ's advised distance of 31 is 0.758.


def _sample(path, fps, width, height):
    with av.open(path) as container:
        taken = 0
        for frame in container.decode(video=0):
            if frame.time >= taken / fps:
                taken += 1
                yield frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA", threads=1)


def _as_unit(bits, quality):
    return (np.asarray(bits, "f4") * 2 - 1) / 16 * (quality >= 50)


def _in_steps(hashes, per_step):
    """A reference's dense hashes, as the variants of one step of time."""
    return np.array(hashes[: len(hashes) // per_step * per_step]).reshape(-1, per_step, 256)


def _vpdq():
    import vpdq

    def embed(path, is_query):
        frames = vpdq.computeHash(str(path), seconds_per_hash=0, downsample_width=256, downsample_height=144)
        hashes = [_as_unit(np.unpackbits(np.frombuffer(bytes.fromhex(f.hex), "u1")), f.quality) for f in frames]
        with av.open(path) as container:
            step = float(container.streams.video[0].guessed_rate) / FPS
        if is_query:
            return np.array([[hashes[int(n)]] for n in np.arange(0, len(hashes), step)])
        return _in_steps([hashes[int(n)] for n in np.arange(0, len(hashes), step / 12)], 12)

    return embed


def _pdq_flip():
    import pdqhash

    def embed(path, is_query):
        if is_query:
            return np.array([_as_unit(*pdqhash.compute_dihedral(each)) for each in _sample(path, FPS, 256, 144)])
        return _in_steps([_as_unit(*pdqhash.compute(each)) for each in _sample(path, FPS * 6, 256, 144)], 6)

    return embed


def _dinov2():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    # Half precision is faster only where the processor has it.
    precision = torch.bfloat16 if "bf16" in Path("/proc/cpuinfo").read_text() else torch.float32
    model = AutoModel.from_pretrained("facebook/dinov2-small", dtype=precision).eval()
    mean, deviation = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])

    @torch.inference_mode()
    def embed(path, is_query):
        pixels = torch.from_numpy(np.array(list(_sample(path, FPS, 224, 224))))
        batches = ((pixels / 255 - mean) / deviation).permute(0, 3, 1, 2).to(precision).split(8)
        vectors = torch.cat([model(batch).pooler_output for batch in batches]).float()
        is_textured = pixels.float().std(dim=(1, 2)).mean(dim=1, keepdim=True) > 4
        return (torch.nn.functional.normalize(vectors) * is_textured).numpy()[:, None]

    return embed


EMBEDDERS = {
    "vPDQ": (_vpdq, _PDQ_THRESHOLDS),
    "PDQ with flips": (_pdq_flip, _PDQ_THRESHOLDS),
    "DINOv2": (_dinov2, [0.9, 0.85, 0.8, 0.75, 0.7, 0.6, 0.5]),
}
"""What makes `embed(path, is_query)`, which gives unit vectors by time and variant; and the similarities to try."""


def best_results(queries, references, thresholds, truth):
    runs = {threshold: [] for threshold in thresholds}
    for query in truth:
        for reference, known in references.items():
            similarity = np.tensordot(queries[query.name], known, (2, 2)).max(axis=(1, 3))
            for threshold in (each for each in thresholds if similarity.max() > each):
                runs[threshold].append((query, _best_diagonal(reference, similarity - threshold)))
    return min(map(_without_false_alarms, runs.values()), key=lambda results: score(truth, results)[ALL].misses)


def _best_diagonal(reference, gain):
    """The run of consecutive pairs of frames with the largest summed gain."""
    total, length, best = np.zeros(gain.shape[1]), np.zeros(gain.shape[1], int), (0.0, 0, 0, 0)
    for i, row in enumerate(gain):
        total = np.maximum(np.r_[0, total[:-1]] + row, 0)
        length = np.where(total > 0, np.r_[0, length[:-1]] + 1, 0)
        j = int(total.argmax())
        best = max(best, (float(total[j]), i + 1, j + 1, int(length[j])))
    value, i, j, count = best
    return Span(reference, (i - count) / FPS, i / FPS, (j - count) / FPS, j / FPS, value)


def _without_false_alarms(run):
    results = {}
    for query, span in sorted(run, key=lambda each: -each[1].score):
        if not any(span.meets(copy, 0) for copy in query.copies):
            break
        results.setdefault(query.name, []).append(span)
    return results


def signature(query, reference, copy):
    """FFmpeg's MPEG-7 filter has no index, so it is shown only the true pairs, near the true place: an upper bound."""
    start, graph = max(0, copy.reference_start - 3), "[0:v][1:v]signature=nb_inputs=2:detectmode=full"
    inputs = ["-i", query, "-ss", str(start), "-to", str(copy.reference_end + 3), "-i", reference]
    command = ["ffmpeg", "-nostdin", "-nostats", *inputs, "-filter_complex", graph, "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, text=True, check=False).stderr  # It crashes on a few pairs.
    if not (found := re.search(r"video 0 at ([\d.]+) and 1 at ([\d.]+), (\d+) frames", log)):
        return []
    in_query, in_reference, half = float(found[1]), float(found[2]) + start, int(found[3]) / 50  # At 25 a second.
    return [Span(copy.reference, in_query - half, in_query + half, in_reference - half, in_reference + half)]
