"""Tells from a frame whether the radar itself is moving, when the whole room seems to."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import VELOCITY

FEWEST_POINTS, SLOWEST, TOLERANCE = 6, 0.1, 0.2  # points; m/s; m/s
ROOM_WIDTH, AGREEMENT = (
    1.0,
    0.85,
)  # metres that the middle half of the points span; the share that must fit


def room_is_moving(moving: Floats) -> bool:
    """Seen from a radar at velocity u, still things approach at u . direction. A person is too small for a room."""
    if len(moving) < FEWEST_POINTS:
        return False
    distance = np.linalg.norm(moving[:, :3], axis=1)
    quarter = len(moving) // 4
    if np.ptp(np.sort(distance)[[quarter, -quarter - 1]]) < ROOM_WIDTH * 0.75:
        return False
    directions = moving[:, :2] / distance[:, None]
    own_velocity = np.linalg.lstsq(directions, -moving[:, VELOCITY], rcond=0.05)[0]
    fits = abs(directions @ own_velocity + moving[:, VELOCITY]) < TOLERANCE
    return bool(np.linalg.norm(own_velocity) > SLOWEST and fits.mean() >= AGREEMENT)
