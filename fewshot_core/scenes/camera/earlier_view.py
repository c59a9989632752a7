"""Finds the points of a camera's view again in an earlier view, in the same level frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints, as_columns
from fewshot_core.scenes.camera.resection import FittedCamera
from fewshot_core.scenes.inputs import has_return

# A point is the same as an earlier one within this distance, which grows with the sensor's noise.
NEAR_TOLERANCE = 0.015  # metres
TOLERANCE_PER_METRE = 0.015  # of range
COLOUR_TOLERANCE = 0.2  # of the full range, in each channel
STILL_SHARE = 0.9  # of the points at their own pixel, for a camera that has not moved
STILL_SAMPLE_STRIDE = 37  # points
# Rows and columns by which an edge, or an error of the pose, may displace a point.
SEARCH_STEPS = ((0, 2), (0, -2), (2, 0), (-2, 0), (2, 2), (-2, -2), (2, -2), (-2, 2))
MAX_SEARCHED_SHARE = 0.5  # of the points; with more astray, the view is another one


@dataclass(frozen=True)
class Matches:
    """All are [H, W], as the later view is."""

    source: Ints  # the earlier pixel that shows the same, in the flattened picture; else -1
    valid: Bools
    is_changed: Bools  # the earlier view showed something else there
    is_filled_in: Bools  # the earlier view had no return there
    is_outside: Bools  # the earlier view did not look there


class EarlierView:
    """`cloud` is [H, W, 3 or 6]. `eye` is where the sensor was, unless the cloud shows it."""

    def __init__(self, cloud: Floats, eye: Floats) -> None:
        self._cloud = cloud.copy(order="K")  # its owner may fill it with the next view
        self._eye = eye
        self.shape = cloud.shape

    def match(self, cloud: Floats) -> Matches:
        """For a cloud of the same shape."""
        valid = has_return(cloud)
        pixels = np.flatnonzero(valid)
        points = as_columns(cloud).take(pixels, axis=1)
        rows, columns = self._expected_at(points, pixels)
        height, width = valid.shape
        is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        expected = self._pixel(rows, columns)

        source = np.where(self._shows(points, expected), expected, -1)
        astray = np.flatnonzero((source < 0) & is_inside)
        if len(astray) < MAX_SEARCHED_SHARE * len(pixels):
            for down, across in SEARCH_STEPS:
                nearby = self._pixel(rows[astray] + down, columns[astray] + across)
                is_found = self._shows(points.take(astray, axis=1), nearby)
                source[astray[is_found]] = nearby[is_found]
                astray = astray[~is_found]

        had_return = self._valid.ravel()[expected[astray]]
        sources = np.full(valid.size, -1)
        sources[pixels] = source
        return Matches(
            sources.reshape(valid.shape),
            valid,
            is_changed=_mask_of(pixels[astray[had_return]], valid.shape),
            is_filled_in=_mask_of(pixels[astray[~had_return]], valid.shape),
            is_outside=_mask_of(pixels[(source < 0) & ~is_inside], valid.shape),
        )

    @cached_property
    def _valid(self) -> Bools:
        return has_return(self._cloud)

    @cached_property
    def _camera(self) -> FittedCamera | None:
        return FittedCamera.fit(self._cloud, self._valid)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(as_columns(self._cloud))

    @cached_property
    def _squared_tolerance(self) -> Floats:
        """For each pixel; no point is that near to one without a return."""
        eye = self._camera.centre(self._eye) if self._camera else self._eye
        offsets = self._columns[:3] - eye.astype(self._columns.dtype)[:, None]
        ranges = np.sqrt(np.einsum("in,in->n", offsets, offsets))
        with np.errstate(over="ignore"):
            tolerance = np.square(NEAR_TOLERANCE + TOLERANCE_PER_METRE * ranges)
        return np.where(self._valid.ravel(), tolerance, -1)

    def _expected_at(self, points: Floats, pixels: Ints) -> tuple[Ints, Ints]:
        """Rows and columns. A still camera needs no projection, so its lens does not matter."""
        sample = slice(None, None, STILL_SAMPLE_STRIDE)
        is_same = self._shows(points[:, sample], pixels[sample])
        if self._camera is None or is_same.sum() >= STILL_SHARE * len(is_same):
            return np.divmod(pixels, self._valid.shape[1])
        rows, columns = self._camera.pixels(points[:3], self._valid.shape)
        return _nearest_index(rows, self._valid.size), _nearest_index(columns, self._valid.size)

    def _pixel(self, rows: Ints, columns: Ints) -> Ints:
        height, width = self._valid.shape
        return rows.clip(0, height - 1) * width + columns.clip(0, width - 1)

    def _shows(self, points: Floats, pixels: Ints) -> Bools:
        """Whether each pixel shows that one of the [3 or 6, N] points."""
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = self._columns.take(pixels, axis=1) - points
            squared_distance = np.einsum("in,in->n", offsets[:3], offsets[:3])
            is_near = squared_distance < self._squared_tolerance[pixels]
            return is_near & ~(abs(offsets[3:]) > COLOUR_TOLERANCE).any(0)


def _nearest_index(values: Floats, limit: int) -> Ints:
    """NaN, and what is far out of any picture, stay outside."""
    return np.rint(np.fmin(np.fmax(values, -1), limit)).astype(np.intp)


def _mask_of(pixels: Ints, shape: tuple[int, ...]) -> Bools:
    mask = np.zeros(shape, bool)
    mask.ravel()[pixels] = True
    return mask
