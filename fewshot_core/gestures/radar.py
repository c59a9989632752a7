"""The radar's front end: the points of a frame that move, and whether the radar itself does."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Floats
from fewshot_core.geometry.gravity import GravityAligner
from fewshot_core.geometry.poses import transform
from fewshot_core.gestures.clips import VELOCITY, moving_points
from fewshot_core.gestures.clutter import ClutterFilter
from fewshot_core.gestures.motion import Motion

MAX_POINTS = 256  # in a frame; more are thinned out

MIN_ROOM_POINTS = 6
MIN_ROOM_DEPTH = 0.75  # metres between the quartiles of range; a person spans less
MIN_EGO_SPEED = 0.1  # m/s
MAX_VELOCITY_ERROR = 0.2  # m/s between a still point's velocity and that which ego motion gives it
MIN_INLIER_SHARE = 0.85
MIN_DIRECTION_SPREAD = 0.05  # of the largest singular value; a narrower view hides sideways motion
MIN_EGO_MOTION_FRAMES = 3  # in a row
SETTLING_TIME = 0.59  # seconds after the last sign of ego motion


class RadarFrontEnd:
    def __init__(self) -> None:
        self.is_moving = False
        self._ego_motion_frames = 0
        self._moved_at = -math.inf
        self._clutter_filter = ClutterFilter()

    def level(
        self, points: ArrayLike, aligner: GravityAligner | None, frame: str
    ) -> tuple[Floats, Floats | None]:
        """Velocity is along the line from the radar, so points are turned and never shifted."""
        moving = moving_points(points)
        pose = aligner.stated(frame, time=0.0) if aligner else None
        if pose is None:
            return moving, None
        rotation = np.eye(4)
        rotation[:3, :3] = pose[:3, :3]
        return transform(rotation, moving), rotation

    def separate(self, time: float, points: Floats, motions: list[Motion]) -> tuple[Floats, Floats]:
        stride = len(points) // MAX_POINTS + 1
        points = points[::stride]
        self._watch_ego_motion(time, points)
        is_clutter = self._clutter_filter.mark(time, points)
        return points[~is_clutter], points[is_clutter]

    @property
    def clutter(self) -> list[str]:
        return [clutter.describe() for clutter in self._clutter_filter.clutter]

    def reset(self) -> None:
        self.is_moving = False
        self._ego_motion_frames = 0
        self._moved_at = -math.inf
        self._clutter_filter = ClutterFilter()

    def _watch_ego_motion(self, time: float, points: Floats) -> None:
        if shows_ego_motion(points):
            self._ego_motion_frames += 1
            still_settling = time < self._moved_at + SETTLING_TIME
            if still_settling or self._ego_motion_frames >= MIN_EGO_MOTION_FRAMES:
                self._moved_at = time
        else:
            self._ego_motion_frames = 0
        self.is_moving = time < self._moved_at + SETTLING_TIME


def shows_ego_motion(moving: Floats) -> bool:
    """Seen from a radar at velocity u, a still point in direction d approaches at u . d."""
    if len(moving) < MIN_ROOM_POINTS:
        return False
    ranges = np.linalg.norm(moving[:, :3], axis=1)
    ordered = np.sort(ranges)
    quarter = len(moving) // 4
    if ordered[-quarter - 1] - ordered[quarter] < MIN_ROOM_DEPTH:
        return False

    directions = moving[:, :2] / ranges[:, None]
    approach_speeds = -moving[:, VELOCITY]
    ego_velocity = np.linalg.lstsq(directions, approach_speeds, rcond=MIN_DIRECTION_SPREAD)[0]
    inliers = abs(directions @ ego_velocity - approach_speeds) < MAX_VELOCITY_ERROR
    return bool(np.linalg.norm(ego_velocity) > MIN_EGO_SPEED and inliers.mean() >= MIN_INLIER_SHARE)
