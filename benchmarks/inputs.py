"""Makes the inputs of everything.py from an exam, with FFmpeg's encoders. Each is made once, and then kept."""

import subprocess
from pathlib import Path

import av

from framefuse.evaluation.files import read_truth

# Fast presets, and otherwise each encoder's own choice of key frames and B-frames.
CODECS = {
    "h264": ["libx264", "-preset", "veryfast"],
    "hevc": ["libx265", "-preset", "superfast", "-x265-params", "log-level=error"],
    "vp9": ["libvpx-vp9", "-deadline", "realtime", "-cpu-used", "7", "-row-mt", "1"],
    "av1": ["libsvtav1", "-preset", "11"],
}
SIZES = {"360p": ("640:360", "600k", 60), "1080p": ("1920:1080", "5M", 20), "4k": ("3840:2160", "18M", 10)}
"""With a bit rate, and the seconds that are made."""

NAMES = [
    "clip",
    "film",
    *(f"{size}-{codec}" for size in SIZES for codec in CODECS),
    "1080p-h264-plain",
    "1080p-h264-slides",
    "360p-h264-copy",
    "1080p-h264-copy",
]
"""All but the last two are clean. "plain" has no B-frames, and a key frame every 10 s."""


def make(name: str, exam: Path, folder: Path) -> Path:
    path, partial = folder / f"{name}.mp4", folder / "partial.mp4"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *_recipe(name, exam, folder), "-an", partial]
        subprocess.run(command, check=True, capture_output=True)
        partial.rename(path)
    return path


def _recipe(name: str, exam: Path, folder: Path) -> list:
    clean = _clean(exam, folder)
    if name in ("clip", "clip-10"):
        return ["-ss", "3", *clean, "-t", "5" if name == "clip" else "10", "-c:v", *CODECS["h264"]]
    if name == "film":
        return [*_clean(exam, folder, repeats=1000), "-t", str(3 * 3600), "-c", "copy"]
    size, codec, *kind = name.split("-")
    scale, rate, seconds = SIZES[size]
    source = ["-i", min((exam / "references").iterdir())] if kind == ["copy"] else clean
    # Enlarged footage is too smooth to cost a decoder what a camera's does.
    filters = f"scale={scale}" + ("" if size == "360p" else ",noise=c0s=3:c0f=t") + ",fps=30"
    if kind == ["slides"]:
        filters, seconds = f"fps=0.2,scale={scale},fps=30", 60
    structure = ["-bf", "0", "-g", "300"] if kind == ["plain"] else []
    encoder = ["-c:v", *CODECS[codec], "-b:v", rate, *structure]
    return ["-ss", "2", *source, "-t", str(seconds), "-vf", filters, *encoder]


def _clean(exam: Path, folder: Path, repeats: int = 1) -> list:
    """The queries that hold no copy and have the usual size, as one input."""
    names = [query.name for query in read_truth(exam / "truth.json") if not query.copies]
    paths = [(exam / "queries" / f"{name}.mp4").absolute() for name in names]
    listing = folder / f"clean-{repeats}.txt"
    listing.write_text("".join(f"file '{path}'\n" for path in paths if _size(path) == (640, 360)) * repeats)
    return ["-f", "concat", "-safe", "0", "-i", listing]


def _size(path: Path) -> tuple[int, int]:
    with av.open(path) as container:
        return container.streams.video[0].cctx.width, container.streams.video[0].cctx.height
