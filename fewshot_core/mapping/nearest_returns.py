"""How far a sensor sees in each direction, and so which remembered points are gone."""

import math
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.geometry.projection import SphericalProjection, z_buffer

BIN_RADIANS = math.radians(0.75)
ALL_ROUND = SphericalProjection(math.pi / 2, math.pi, (BIN_RADIANS, BIN_RADIANS))
ROWS, COLUMNS = ALL_ROUND.shape
NEIGHBOURS = np.array([row * COLUMNS + column for row in (-1, 0, 1) for column in (-1, 0, 1)])
MARGIN = COLUMNS + 1  # bins before the first and after the last, so that each has neighbours
RANGE_ERROR = 0.04  # metres, of the sensor and its pose together
RELATIVE_RANGE_ERROR = 0.02  # more for each metre of range


class Visibility(NamedTuple):
    """A point that is neither is hidden, or outside the view."""

    is_empty: Bools  # the sensor sees through its place
    is_filled: Bools  # the sensor sees a surface there


class NearestReturns:
    """The nearest return by azimuth and elevation. It needs no model of the camera or LiDAR."""

    def __init__(self, points: Floats, sensor: Floats) -> None:
        self._sensor = sensor
        bins, ranges = self._project(points)
        self._nearest = z_buffer(bins, ranges, ROWS * COLUMNS + 2 * MARGIN)
        self._ranges = np.append(ranges, np.float32(np.nan))  # the last is for no point

    def visibility(self, points: Floats) -> Visibility:
        """A place is empty only if the rays around it pass too, as a pose is never exact."""
        returns, ranges = self._returns_around(points)
        error = RANGE_ERROR + RELATIVE_RANGE_ERROR * ranges
        beyond = self._ranges.take(returns) - ranges
        own_beyond = beyond[len(NEIGHBOURS) // 2]
        is_empty = (own_beyond > error) & (np.fmin.reduce(beyond) > error)
        is_filled = (own_beyond >= -error) & (abs(beyond) <= error).any(0)
        return Visibility(is_empty, is_filled)

    def visibilities(self, point_sets: list[Floats]) -> list[Visibility]:
        """All at once, as a street has a hundred objects of a few points each."""
        is_empty, is_filled = self.visibility(np.concatenate([np.empty((0, 3)), *point_sets]))
        ends = accumulate(map(len, point_sets), initial=0)
        return [Visibility(is_empty[a:b], is_filled[a:b]) for a, b in pairwise(ends)]

    def occluders(self, points: Floats, gap: float) -> tuple[Ints, Ints]:
        """Pairs of a point and a return that shows next to it, `gap` metres nearer. As indices."""
        returns, ranges = self._returns_around(points)
        is_in_front = self._ranges.take(returns) < ranges - gap
        return np.nonzero(is_in_front)[1], returns[is_in_front]

    def _returns_around(self, points: Floats) -> tuple[Ints, Floats]:
        bins, ranges = self._project(points)
        return self._nearest.take(NEIGHBOURS[:, None] + bins), ranges

    def _project(self, points: Floats) -> tuple[Ints, Floats]:
        x, y, z = (points - self._sensor).T.astype(np.float32, order="C")
        return MARGIN + ALL_ROUND.pixels(x, y, z), np.sqrt(x * x + y * y + z * z)
