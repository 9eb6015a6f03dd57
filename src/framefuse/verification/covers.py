"""Leaves out what stickers, captions and insets cover, where they hide too much for the whole picture to agree.

The rest is chosen on one frame, so that frame proves nothing. Only what then moves in the rest can.
"""

import cv2
import numpy as np

from framefuse.verification.detail import FAINT
from framefuse.verification.laying import Layer, Step

_LIKELIEST = 0.55  # Likeness from which a cover is not what kept a copy from being proved.
_PATCH = (7, 7)
_LEAST_SHARED, _LEAST_IN_MIDDLE = 0.14, 0.08  # Shares of the thumbnail, and of its middle.


def uncovered(seed: Step) -> Step | None:
    """The same step, on thumbnails without the part where the query shows something else. None if little is left."""
    laid, thumbnails = seed.laid, seed.laid.layer.thumbnails
    if seed.likeness > _LIKELIEST:
        return None
    common, queried, known = (
        cv2.blur((laid.mask * each).reshape(thumbnails.height, -1), _PATCH)
        for each in (laid.detail * seed.target, laid.detail**2, seed.target**2)
    )
    agrees = common > 0.5 * np.sqrt((queried + FAINT) * (known + FAINT))
    shared = agrees & (known > 0.15)
    if shared.mean() < _LEAST_SHARED or shared[thumbnails.middle].mean() < _LEAST_IN_MIDDLE:
        return None
    rest = thumbnails.within(agrees | (queried < 0.1))
    return Layer(laid.layer.picture, rest).lay(seed.placement).against(seed.frame)
