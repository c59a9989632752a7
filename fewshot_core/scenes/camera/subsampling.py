"""A large picture is analysed on a coarser grid of its pixels, and then labelled in full."""

import math

import numpy as np

from fewshot_core.arrays import Array, Bools, Floats, Ints, as_columns
from fewshot_core.scenes.inputs import has_return, is_picture
from fewshot_core.scenes.segmentation import NO_RETURN, UNKNOWN, Segmentation

WANTED_PIXELS = 70_000  # at least; voxels and cells are described by about so many in any case
FEWEST_RETURNS = 30_000  # on the coarser grid
MAX_LONE_SHARE = 0.01  # of the returns, with no return of the grid beside them
CONTRAST_METRES = 0.02  # a change from black to full in one channel counts as this distance
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))  # of the grid's square in which a pixel lies


class Subsample:
    """`cloud` has every `stride`-th row and column of `whole`, if that is a large picture."""

    def __init__(self, whole: Floats) -> None:
        self.whole = whole
        self.cloud = whole
        self.stride = 1
        if is_picture(whole) and whole[..., 0].size >= 4 * WANTED_PIXELS:
            self._valid = has_return(whole)
            self.stride = _stride_for(self._valid)
        if self.stride > 1:
            planes = np.moveaxis(whole[:: self.stride, :: self.stride], -1, 0)
            self.cloud = np.moveaxis(np.ascontiguousarray(planes), 0, -1)

    def expand(self, found: Segmentation) -> Segmentation:
        """What was found in `cloud`, for every pixel of `whole`."""
        if self.stride == 1:
            return found
        return found.resampled(self._sources(found))

    def _sources(self, found: Segmentation) -> Ints:
        """[H, W] the sample that each pixel follows, as an index into the flattened grid."""
        has_sample = self._valid[:: self.stride, :: self.stride]
        outcome = (found.labels.astype(np.int32) << 16) | found.instances
        own, *others = _at_corners(np.where(has_sample, outcome, -1))
        is_mixed = (own < 0) | (own != others[0]) | (own != others[1]) | (own != others[2])

        source = self._enlarged(np.arange(outcome.size, dtype=np.int32).reshape(outcome.shape))
        undecided = np.flatnonzero(self._enlarged(is_mixed) & self._valid)
        source.ravel()[undecided] = self._likest_corner(undecided, has_sample)
        source[~self._valid] = NO_RETURN
        return source

    def _likest_corner(self, pixels: Ints, has_sample: Bools) -> Ints:
        """For each pixel, the sample around it that is nearest in position and colour."""
        height, width = has_sample.shape
        rows, columns = np.divmod(pixels, self.whole.shape[1])
        points = self.whole[rows, columns].T
        samples = as_columns(self.cloud)
        weights = np.r_[np.ones(3), np.full(len(points) - 3, CONTRAST_METRES**2)]
        best = np.full(len(pixels), UNKNOWN)
        least = np.full(len(pixels), np.inf)
        for down, across in CORNERS:
            row = np.minimum(rows // self.stride + down, height - 1)
            corner = row * width + np.minimum(columns // self.stride + across, width - 1)
            with np.errstate(invalid="ignore", over="ignore"):
                squares = np.square(samples.take(corner, axis=1) - points)
            distance = weights @ np.nan_to_num(squares, copy=False)
            is_nearer = has_sample.ravel()[corner] & (distance < least)
            best[is_nearer] = corner[is_nearer]
            least[is_nearer] = distance[is_nearer]
        return best

    def _enlarged(self, grid: Array) -> Array:
        height, width = self.whole.shape[:2]
        return grid.repeat(self.stride, 1)[:, :width].repeat(self.stride, 0)[:height]


def _stride_for(valid: Bools) -> int:
    """A picture with few or scattered returns needs them all."""
    for stride in range(math.isqrt(valid.size // WANTED_PIXELS), 1, -1):
        has_sample = valid[::stride, ::stride]
        between = valid[1::stride, 1::stride]
        is_covered = np.logical_or.reduce(_at_corners(has_sample))
        lone = np.count_nonzero(between & ~is_covered[: len(between), : between.shape[1]])
        returns = np.count_nonzero(has_sample)
        if returns >= FEWEST_RETURNS and lone <= MAX_LONE_SHARE * returns:
            return stride
    return 1


def _at_corners(grid: Array) -> list[Array]:
    """For each of CORNERS, the grid's values there."""
    height, width = grid.shape
    padded = np.pad(grid, [(0, 1), (0, 1)], mode="edge")
    return [padded[down : down + height, across : across + width] for down, across in CORNERS]
