"""A cloud without an image of its own, as a picture from above that can be clicked."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.scenes.inputs import is_picture

LONGER_SIDE_PIXELS = 600
STRAY_PERCENT = 0.5  # on each side: a few far returns would shrink the rest to a dot
MARGIN_METRES = 0.5
OVERHEAD_METRES = 2.2  # ceilings and treetops above this hide nothing
CLICK_RADIUS_PIXELS = 2.0
MAX_MISS_PIXELS = 15.0
MAX_SWEEP_RADIANS = 3 * np.pi  # along one ring of a range image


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


def has_image(cloud: Floats) -> bool:
    """Whether a sensor's own rows and columns show the scene: a camera's, or a LiDAR's rings.

    Some drivers declare a grid but fill it in firing order, so a row sweeps to and fro.
    """
    if cloud.ndim != 3 or is_picture(cloud):
        return cloud.ndim == 3
    rings = cloud[..., :3]
    if rings.shape[0] > rings.shape[1]:
        rings = rings.swapaxes(0, 1)
    return all(_sweep(ring) < MAX_SWEEP_RADIANS for ring in rings)


def _sweep(ring: Floats) -> float:
    """About the angle through which the ray turns."""
    ranges = np.linalg.norm(ring, axis=1)
    has_return = np.isfinite(ranges) & (ranges > 0)
    rays = ring[has_return] / ranges[has_return, None]
    return float(np.linalg.norm(np.diff(rays, axis=0), axis=1).sum())


def drawing_order(points: Floats) -> Floats:
    """Higher values are drawn on top."""
    heights = points[:, 2]
    return np.where(heights > OVERHEAD_METRES, -np.inf, heights)
