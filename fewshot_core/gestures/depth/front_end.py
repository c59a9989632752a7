"""The depth camera's front end: the people who move in a room, and whether the camera does."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.gestures.depth.changes import ChangeDetector, Changes
from fewshot_core.gestures.depth.people import PeopleFinder
from fewshot_core.gestures.depth.range_image import MIN_POINTS, RangeImager, checked_cloud
from fewshot_core.gestures.motion import Motion

SETTLING_TIME = 0.59  # seconds after the last sign of ego motion
NO_POINTS = np.empty((0, 4), np.float32)

BLOCK = 6  # pixels along each side, over which the noise is averaged out
MAX_RANGE = 6.0  # metres
MIN_SHIFT = 0.003  # of the range
MIN_SHIFT_AT_ONE_METRE = 0.002  # metres more; it grows with the square, as a camera's wobble does
MIN_SHIFTED_SHARE = 0.25  # of the area in view
MIN_SHIFTED_AREA = 1.0  # square metres; a person has less


class DepthFrontEnd:
    def __init__(self) -> None:
        self.clutter: list[str] = []
        self._pose: Floats | None = None
        self.reset()

    def reset(self) -> None:
        self.is_moving = False
        self._moved_at = -math.inf
        self._levelled_frame: str | None = None
        self._imager = RangeImager()
        self._detector = ChangeDetector()
        self._finder = PeopleFinder()

    def level(
        self, points: ArrayLike, aligner: GravityAligner | None, frame: str
    ) -> tuple[Floats, Floats | None]:
        """Up is found once for each place at which the camera stands.

        The pose is applied in `separate`, to the few pixels that are kept.
        """
        cloud = checked_cloud(points)
        is_due = frame != self._levelled_frame and not self.is_moving
        if aligner and is_due and np.isfinite(cloud[..., 0]).sum() >= MIN_POINTS:
            pose = aligner.to_level(cloud, frame).copy()
            pose[:2, 3] = 0
            self.reset()
            self._pose = pose
            self._levelled_frame = frame
        is_level = aligner is None or self._pose is not None
        return (cloud if is_level else NO_POINTS), self._pose

    def separate(self, time: float, points: Floats, motions: list[Motion]) -> tuple[Floats, Floats]:
        image = self._imager.image(points, self._pose) if len(points) else None
        changes = self._detector.compare(time, image) if image else None
        if changes and shows_ego_motion(changes):
            self._moved_at = time
            self._levelled_frame = None
        self.is_moving = time < self._moved_at + SETTLING_TIME
        if changes is None or self.is_moving:
            return NO_POINTS, NO_POINTS
        return np.concatenate([NO_POINTS, *self._finder.find(changes, motions)]), NO_POINTS


def shows_ego_motion(changes: Changes) -> bool:
    """When the camera moves, more shifts than people could account for."""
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
