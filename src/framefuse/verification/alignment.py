"""Improves a placement, so that the query's pictures fit the reference's better."""

from collections.abc import Sequence

import cv2
import numpy as np

from framefuse.arrays import Doubles, Floats, kernel, subroutine
from framefuse.verification.detail import box_mean
from framefuse.verification.laying import Step
from framefuse.verification.placements import IDENTITY, shift_by

_DAMPING = np.diag([0.2, 0.2, 0.1, 0.2, 0.2, 0.1, 0.15, 0.15])
_FROM_MIDDLE = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
_TO_MIDDLE = np.linalg.inv(_FROM_MIDDLE)


def align(step: Step, rounds: int, reach: int = 0) -> Step:
    return align_together([step], rounds, reach)[0]


def align_together(steps: Sequence[Step], rounds: int, reach: int = 0) -> Sequence[Step]:
    """Steps that share a placement: tries shifts of up to `reach` pixels, then Gauss-Newton for `rounds` at most."""
    for is_shift in [True] * bool(reach) + [False] * rounds:
        change = _best_shift(steps, reach) if is_shift else _newton_step(steps)
        if change is None:
            continue
        placement = steps[0].placement @ change
        moved = [step.placed(placement) for step in steps]
        gain = mean_likeness(moved) - mean_likeness(steps)
        if gain > 0:
            steps = moved
        if not is_shift and gain < 0.01:
            break
    return steps


def mean_likeness(steps: Sequence[Step]) -> float:
    return sum(step.likeness for step in steps) / len(steps)


def _best_shift(steps: Sequence[Step], reach: int) -> Doubles | None:
    thumbnails = steps[0].laid.layer.thumbnails
    totals = np.zeros((2 * reach + 1, 2 * reach + 1))
    for step in steps:
        _add_shifted_products(step.laid.detail * step.laid.mask, step.target, thumbnails.width, totals)
    down, across = (index - reach for index in divmod(int(totals.argmax()), len(totals)))
    return shift_by(across / thumbnails.width, down / thumbnails.height) if across or down else None


def _newton_step(steps: Sequence[Step]) -> Doubles:
    width = steps[0].laid.layer.thumbnails.width
    normal, pull = _DAMPING * len(steps), np.zeros((8, 1))
    for step in steps:
        _add_normal_equations(step.laid.detail, step.laid.mask, step.target, width, normal, pull)
    change = IDENTITY.copy()
    change.reshape(-1)[:8] += cv2.solve(normal, pull, flags=cv2.DECOMP_CHOLESKY)[1].ravel()
    return np.asarray(_FROM_MIDDLE @ change @ _TO_MIDDLE)


@kernel
def _add_shifted_products(seen: Floats, target: Floats, width: int, totals: Doubles) -> None:
    reach = len(totals) // 2
    edge = reach * width + reach
    middle = target[edge : len(target) - edge]
    for down in range(len(totals)):
        for across in range(len(totals)):
            shifted, total = seen[down * width + across :], np.float32(0)
            for n in range(len(middle)):
                total += shifted[n] * middle[n]
            totals[down, across] += total


@kernel
def _add_normal_equations(
    detail: Floats, mask: Floats, target: Floats, width: int, normal: Doubles, pull: Doubles
) -> None:
    """For the eight free numbers of a homography about the middle of the picture."""
    size = len(target)
    work = np.zeros((13, size), np.float32)
    terms, xs, ys, agreement, spare = work[:9], work[9], work[10], work[11], work[12]  # The last term is the error.
    _multiply(detail, target, spare)
    _multiply(spare, mask, terms[0])
    box_mean(terms[0], width, spare, agreement)
    _weighted_gradients(detail, mask, target, agreement, width, terms[2], terms[5], terms[8], xs, ys)
    for first in (0, 3):
        _multiply(terms[first + 2], xs, terms[first])
        _multiply(terms[first + 2], ys, terms[first + 1])
    for n in range(size):
        spare[n] = -terms[0, n] - terms[4, n]
    _multiply(spare, xs, terms[6])
    _multiply(spare, ys, terms[7])
    for i in range(8):
        for j in range(i, 9):
            total = np.float32(0)
            for n in range(size):
                total += terms[i, n] * terms[j, n]
            if j == 8:
                pull[i, 0] += total / size
            else:
                normal[i, j] += total / size
                normal[j, i] = normal[i, j]


@subroutine
def _multiply(first: Floats, second: Floats, out: Floats) -> None:
    for n in range(len(out)):
        out[n] = first[n] * second[n]


@subroutine
def _weighted_gradients(
    detail: Floats,
    mask: Floats,
    target: Floats,
    agreement: Floats,
    width: int,
    across: Floats,
    down: Floats,
    error: Floats,
    xs: Floats,
    ys: Floats,
) -> None:
    """A pixel counts as far as the pictures agree around it, so that an overlay pulls nowhere."""
    height = len(target) // width
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            n = np.uint32(y * width + x)
            weight = mask[n] * np.sqrt(min(max(agreement[n] + np.float32(0.1), np.float32(0)), np.float32(0.6)))
            one, row = np.uint32(1), np.uint32(width)
            across[n] = weight * (target[n + one] - target[n - one]) * np.float32(0.6 * width)
            down[n] = weight * (target[n + row] - target[n - row]) * np.float32(0.6 * height)
            error[n] = weight * (target[n] - detail[n])
            xs[n] = (np.float32(x) + np.float32(0.5)) / np.float32(width) - np.float32(0.5)
            ys[n] = (y + 0.5) / height - 0.5
