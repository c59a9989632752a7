"""Tells from its frames that a camera moves: then more shifts than people could account for."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.depth.changes import Changes

BLOCK = 6  # pixels along each side, over which the noise is averaged out
MAX_RANGE = 6.0  # metres
MIN_SHIFT = 0.003  # of the range
MIN_SHIFT_AT_ONE_METRE = 0.002  # metres more; it grows with the square, as a camera's wobble does
MIN_SHIFTED_SHARE = 0.25  # of the area in view
MIN_SHIFTED_AREA = 1.0  # square metres; a person has less


def shows_ego_motion(changes: Changes) -> bool:
    now = _in_blocks(changes.now.ranges)
    before = _in_blocks(changes.before.ranges)
    ranges = _medians(np.minimum(now, before))  # or the wall behind someone would count
    with np.errstate(invalid="ignore"):
        shifts = _medians(np.nan_to_num(now - before, nan=0, posinf=0, neginf=0))
    ranges[ranges > MAX_RANGE] = 0
    areas = np.square(BLOCK * ranges) * np.prod(changes.now.pitch)
    has_shifted = abs(shifts) > MIN_SHIFT * ranges + MIN_SHIFT_AT_ONE_METRE * np.square(ranges)
    shifted_area = areas[has_shifted].sum()
    return bool(shifted_area > max(MIN_SHIFTED_AREA, MIN_SHIFTED_SHARE * areas.sum()))


def _in_blocks(image: Floats) -> Floats:
    """[blocks, BLOCK * BLOCK]."""
    rows, columns = np.array(image.shape) // BLOCK
    blocks = image[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    return blocks.swapaxes(1, 2).reshape(-1, BLOCK * BLOCK)


def _medians(blocks: Floats) -> Floats:
    return np.sort(blocks, axis=1)[:, BLOCK * BLOCK // 2]
