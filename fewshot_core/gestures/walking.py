"""Finds where, in one person's motion, a walk ends and a gesture may begin."""

import math

import numpy as np
from scipy.ndimage import median_filter

from fewshot_core.arrays import Floats
from fewshot_core.gestures.clips import TIME, VELOCITY, middle

MAX_GESTURE_TRAVEL = 0.8  # metres between any part of a gesture and its end
SMOOTHING = 0.5  # seconds over which the path's median is taken
FINAL_WINDOW = 0.8  # seconds that give the place where the motion ends
MIN_RADIAL_SHARE = 0.3  # of a walk's direction, for Doppler to show it
MIN_ONE_WAY_SHARE = 0.75  # of a frame's points; a standing body's move both ways
MAX_SIDEWAYS_OFFSET = 0.3  # metres from the final place, at which a walk is over
MAX_BODY_OFFSET = 0.1  # metres, likewise, where the whole body is seen


def arrival(frames: list[Floats], has_doppler: bool) -> float:
    """The time of the last frame of a walk, or -inf if there is none. Frames are [N, 5]."""
    times = np.array([frame[0, TIME] for frame in frames])
    path = _path(frames, times)
    final_place = middle(path[times > times[-1] - FINAL_WINDOW])
    to_go = final_place - path
    far = np.flatnonzero(np.linalg.norm(to_go, axis=1) > MAX_GESTURE_TRAVEL)
    if not len(far):
        return float(times[-1]) if _is_short_walk(frames) else -math.inf

    last = far[-1]
    if not has_doppler:  # the whole body is seen, so its path is exact
        has_arrived = np.linalg.norm(to_go[last:], axis=1) < MAX_BODY_OFFSET
        return float(times[last + has_arrived.argmax()])
    heading = to_go[last] / np.linalg.norm(to_go[last])
    line_of_sight = final_place / max(float(np.linalg.norm(final_place)), MAX_GESTURE_TRAVEL)
    radial_share = float(heading @ line_of_sight)
    sideways = np.array([-line_of_sight[1], line_of_sight[0]])
    for following in range(last + 1, len(frames)):
        is_crossing = abs(to_go[following] @ sideways) > MAX_SIDEWAYS_OFFSET
        if not is_crossing and not _moves_one_way(frames[following], radial_share):
            break
        last = following
    return float(times[last])


def _is_short_walk(frames: list[Floats]) -> bool:
    """A few steps: nearly all points move one way, and farther than an arm reaches."""
    first, last = (np.linalg.norm(middle(frame[:, :3])) for frame in (frames[0], frames[-1]))
    points = np.concatenate(frames)
    by_doppler = points[:, VELOCITY].mean() * np.ptp(points[:, TIME])
    if min(abs(last - first), abs(by_doppler)) < MAX_GESTURE_TRAVEL:
        return False
    return _moves_one_way(points, np.sign(last - first))


def _path(frames: list[Floats], times: Floats) -> Floats:
    """[T, 2] places. Whole frames may be ghosts, so they are smoothed by a median."""
    places = np.array([middle(frame[:, :2]) for frame in frames])
    in_window = np.count_nonzero(times <= times[0] + SMOOTHING)
    return median_filter(places, size=(in_window | 1, 1), mode="mirror")


def _moves_one_way(frame: Floats, radial_share: float) -> bool:
    if abs(radial_share) < MIN_RADIAL_SHARE:
        return False
    return bool(np.mean(frame[:, VELOCITY] * radial_share > 0) >= MIN_ONE_WAY_SHARE)
