"""An unorganised cloud as a picture from above, whose columns and rows can be clicked."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError

LONGER_SIDE_PIXELS = 600
STRAY_PERCENT = 0.5  # on each side: a few far returns would shrink the rest to a dot
MARGIN_METRES = 0.5
OVERHEAD_METRES = 2.2  # ceilings and treetops above this hide nothing
CLICK_RADIUS_PIXELS = 2.0
MAX_MISS_PIXELS = 15.0


class PlanView:
    """Of a level cloud. Columns run along x, and rows against y."""

    def __init__(self, cloud: Floats) -> None:
        xyz = cloud[..., :3].reshape(-1, 3)
        self._points = xyz[np.isfinite(xyz).all(1)]
        xy = self._points[:, :2] if len(self._points) else np.zeros((1, 2))
        low, high = np.percentile(xy, [STRAY_PERCENT, 100 - STRAY_PERCENT], axis=0)
        size = high - low + 2 * MARGIN_METRES
        self._top_left = np.array([low[0] - MARGIN_METRES, high[1] + MARGIN_METRES])
        self.metres_per_pixel = float(size.max()) / LONGER_SIDE_PIXELS
        self.columns, self.rows = (size / self.metres_per_pixel).round().astype(int)

    def to_pixels(self, points: Floats) -> Floats:
        """[N, 2] columns and rows."""
        return (points[:, :2] - self._top_left) * [1, -1] / self.metres_per_pixel

    def point_at(self, column: float, row: float) -> Floats:
        """The point that is drawn on top there."""
        misses = np.linalg.norm(self.to_pixels(self._points) - [column, row], axis=1)
        nearest = misses.min(initial=np.inf)
        if not nearest <= MAX_MISS_PIXELS:
            raise InputError(
                f"The picture from above, {self.columns} x {self.rows}, has no point at"
                f" {column:g},{row:g}. Read the click off the axes of 'scenes run --picture'."
            )
        around = self._points[misses <= nearest + CLICK_RADIUS_PIXELS]
        return around[drawing_order(around).argmax()]


def drawing_order(points: Floats) -> Floats:
    """Higher values are drawn on top."""
    heights = points[:, 2]
    return np.where(heights > OVERHEAD_METRES, -np.inf, heights)
