"""Makes a fingerprint in one pass over a video."""

from collections.abc import Callable, Iterator

import numpy as np

from framefuse.clues import Moment
from framefuse.extracting import Extraction
from framefuse.fingerprints import contents, records, reel
from framefuse.querying import Texture
from framefuse.video.picture import Picture, shrink
from framefuse.video.reader import SMALL_AREA, Video


def write(
    video: Video, extraction: Extraction, dialect: str, out: Callable[[bytes], object], *, pictures: bool, query: bool
) -> None:
    """Without `query` it serves only as a reference, and is about fifty times smaller."""
    out(
        records.opening()
        + records.record("head", {"dialect": records.text(dialect), "numbers": [1.0 * pictures, 1.0 * query]})
    )
    texture, looker = Texture(), extraction.looker(sees_every_frame=True)
    held: list[Picture] = []
    look_times: set[float] = set()

    def write_moment(moment: Moment | None) -> None:
        if moment:
            texture.push(moment)
            look_times.update([moment.time] * (pictures and bool(moment.views)))
            parts = [*map(contents.of_view, moment.views), *(contents.of_lens("lens", each) for each in moment.lenses)]
            out(b"".join([*parts, records.record("moment", {"numbers": [moment.time]})]))

    def write_pictures() -> None:
        if held:
            out(reel.encode(held, look_times))
        held.clear()
        look_times.clear()

    def frames() -> Iterator[Picture]:
        for picture in video.every_frame(for_looks=query):
            small = Picture(picture.time, shrink(picture.pixels, SMALL_AREA), picture.aspect)
            write_moment(looker.push(picture) if query else None)
            held.extend([small] * pictures)
            if len(held) == reel.PIECE:
                write_pictures()
            yield small

    account = extraction.account(frames(), lambda: video.seconds)
    video.check_whole()
    write_moment(looker.finish(video.seconds) if query else None)
    write_pictures()
    for keyframe in account.description.keyframes:
        out(contents.of_keyframe(keyframe))
    for lens in account.lenses:
        out(contents.of_lens("reference lens", lens))
    figures = [video.seconds, account.description.aspect, texture.seconds(video.seconds)]
    blank = {"blank": np.array(account.blank, float).reshape(-1, 2)}
    out(records.record("end", {"numbers": figures, "digest": records.text(video.digest), **blank}))
