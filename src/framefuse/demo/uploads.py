"""The videos of the demo."""

import shutil
from pathlib import Path

import numpy as np

from framefuse.demo.editing import captioned, cropped, cut, pasted, read, sample, write
from framefuse.results import Region


def make_demo(folder: Path) -> dict[str, str]:
    """Fills `originals` and `uploads` in a folder, and says what each upload is."""
    (folder / "originals").mkdir(parents=True, exist_ok=True)
    bikes, bunny = (read(Path(shutil.copy(sample(name), folder / "originals"))) for name in ("bikes", "bigbuckbunny"))
    other = read(sample("carphone_pristine"))

    def drifting(number: int) -> Region:
        left = 0.05 + 0.004 * number
        return Region(left, 0.1, left + 0.4, 0.5)

    zoomed = [cropped(frame, Region(0.1, 0.1, 0.85, 0.85))[:, ::-1] for frame in cut(bikes, 3, 8)]
    uploads = {
        "compilation.mp4": (
            "1 s of other footage; bigbuckbunny from 1 s to 4 s; bikes from 2 s to 8 s at double speed",
            [*cut(other, 0, 1), *cut(bunny, 1, 4), *cut(bikes, 2, 8, speed=2)],
        ),
        "inset.mp4": (
            "bigbuckbunny from 0 s to 4 s, in a window that drifts over other footage",
            [pasted(frame, other[n], drifting(n)) for n, frame in enumerate(cut(bunny, 0, 4))],
        ),
        "mirrored.mp4": (
            "2 s of other footage; bikes from 3 s to 8 s, cropped, mirrored and captioned",
            [*cut(other, 0, 2), *(captioned(frame, "WAIT FOR IT") for frame in zoomed)],
        ),
        "turned.mp4": (
            "bikes from 5 s to 9 s, turned a quarter and darkened",
            [np.rot90(frame, -1) // 2 for frame in cut(bikes, 5, 9)],
        ),
        "unrelated.mp4": ("other footage only", other),
    }
    for name, (_, clip) in uploads.items():
        write(folder / "uploads" / name, clip)
    return {name: description for name, (description, _) in uploads.items()}
