"""Points as an image: pixels by direction, and the nearest point of each pixel."""

import math
from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Floats, Ints

NO_POINT = -1


class SphericalProjection(NamedTuple):
    """Rows run down from the highest elevation, and columns from left to right. In radians."""

    max_elevation: float
    max_azimuth: float
    pitch: tuple[float, float]  # from row to row, and from column to column

    @property
    def shape(self) -> tuple[int, int]:
        rows = math.ceil(2 * self.max_elevation / self.pitch[0])
        columns = math.ceil(2 * self.max_azimuth / self.pitch[1])
        return rows, columns

    def pixels(self, x: Floats, y: Floats, z: Floats) -> Ints:
        """In the flattened image, for offsets from the sensor. What is beyond goes to its edge."""
        height, width = self.shape
        rows = (self.max_elevation - np.arctan2(z, np.sqrt(x * x + y * y))) / self.pitch[0]
        columns = (self.max_azimuth - np.arctan2(y, x)) / self.pitch[1]
        row_starts = rows.clip(0, height - 1).astype(np.intp) * width
        return row_starts + columns.clip(0, width - 1).astype(np.intp)


def z_buffer(pixels: Ints, ranges: Floats, pixel_count: int, stable: bool = False) -> Ints:
    """For each pixel, the index of its nearest point, or NO_POINT.

    `stable` is slower, and gives a tie to the last point on any CPU.
    """
    farthest_first = np.argsort(-ranges, kind="stable" if stable else "quicksort")
    nearest = np.full(pixel_count, NO_POINT, np.int32)
    nearest[pixels[farthest_first]] = farthest_first  # the last one written stays
    return nearest
