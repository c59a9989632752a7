"""How likely each way up is before a look at the scene, by the conventions of sensors and files.

Odds are natural logarithms, and 0 is the usual case.
"""

from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.surfaces import Surfaces

AXES = {
    "+x": np.array([1.0, 0, 0]),
    "-x": np.array([-1.0, 0, 0]),
    "+y": np.array([0.0, 1, 0]),
    "-y": np.array([0.0, -1, 0]),
    "+z": np.array([0.0, 0, 1]),
    "-z": np.array([0.0, 0, -1]),
}

# A cloud in a sensor's own frame.
LOOKING_DOWN_ODDS = -2.5
TURNED_OVER_ODDS = -4.5  # on its side, or upside down
HANGING_LIDAR_ODDS = -5.5  # it is rare, and a bare ceiling is much like a floor
LOOKING_UP_ODDS = -6.0
BELOW_ALL_ODDS = -5.0  # the sensor sees nothing lower than itself
HIGH_UP_ODDS = -2.0
MAX_UPRIGHT_ROLL_DEGREES = 35.0
MAX_UPRIGHT_PITCH_DEGREES = 65.0  # down
MIN_UPRIGHT_PITCH_DEGREES = -30.0
MIN_SENSOR_HEIGHT_METRES = 0.05
MAX_USUAL_HEIGHT_METRES = 3.0
MIN_CONE_LENGTH = 0.7  # of the mean unit ray; a spinning LiDAR's rays cancel

# A cloud whose frame is level already: z up in ROS and surveying, y up in graphics and on phones.
LEVEL_FRAME_ODDS = {"+z": 0.0, "+y": -1.5, "-y": -5.0}
OTHER_AXIS_ODDS = -6.0
OFF_AXIS_ODDS = -8.0
CAMERA_LIKE_ODDS = -4.0  # it lies in a cone along z, as a map seldom does
ON_AXIS_COSINE = np.cos(np.radians(8))
AT_ZERO_METRES = 0.1
BOTTOM_PERCENT = 1.0  # of the points lie below a cloud's bottom
PICTURE_STRIDE = 8  # pixels


class Attitude(NamedTuple):
    """How a sensor usually sits in the axes of its data."""

    up: Floats
    forward: Floats | None  # None if it looks all round
    is_camera: bool  # it looks along z


def parse_axis(text: str) -> Floats:
    name = text.strip().lower()
    axis = AXES.get(name, AXES.get(f"+{name}"))
    if axis is None:
        raise InputError(f"Up must be one of {', '.join(AXES)}. It is {text!r}.")
    return axis


def nearest_axis(direction: Floats) -> str:
    return max(AXES, key=lambda name: AXES[name] @ direction)


def usual_attitude(cloud: Floats, surfaces: Surfaces) -> Attitude:
    """ROS has z up, but y down in a camera that looks along z. OpenGL looks along -z, y up."""
    mean_ray = _unit(surfaces.points + surfaces.origin).mean(0)
    if np.linalg.norm(mean_ray) < MIN_CONE_LENGTH:
        return Attitude(AXES["+z"], None, is_camera=False)
    forward = _unit(mean_ray)
    looks_along = nearest_axis(forward)
    if looks_along not in ("+z", "-z"):
        return Attitude(AXES["+z"], forward, is_camera=False)
    up = AXES["-y" if looks_along == "+z" else "+y"]
    if cloud.ndim == 3 and _rows_rise_along(cloud, -up):
        up = -up
    return Attitude(up, forward, is_camera=True)


def log_priors(surfaces: Surfaces, attitude: Attitude, ups: Floats) -> Floats:
    """For [K, 3] directions. The frame is a sensor's or a level one, whichever fits better."""
    heights = ups @ (surfaces.points + surfaces.origin).T
    bottoms = np.percentile(heights, BOTTOM_PERCENT, axis=1)
    priors = []
    for up, bottom in zip(ups, bottoms, strict=True):
        as_sensor = _turn_odds(attitude, up) + _height_odds(-bottom)
        as_level_frame = _level_frame_odds(attitude, up, bottom)
        priors.append(as_level_frame if surfaces.origin.any() else max(as_sensor, as_level_frame))
    return np.array(priors)


def _turn_odds(attitude: Attitude, up: Floats) -> float:
    if attitude.forward is None:
        tilt = degrees_between(up, attitude.up)
        if tilt > 180 - MAX_UPRIGHT_PITCH_DEGREES:
            return HANGING_LIDAR_ODDS
        return 0.0 if tilt < MAX_UPRIGHT_ROLL_DEGREES else TURNED_OVER_ODDS
    pitch = degrees_between(up, attitude.forward) - 90
    if pitch > MAX_UPRIGHT_PITCH_DEGREES:
        return LOOKING_DOWN_ODDS
    if pitch < MIN_UPRIGHT_PITCH_DEGREES:
        return LOOKING_UP_ODDS
    roll = degrees_between(np.cross(up, attitude.forward), np.cross(attitude.up, attitude.forward))
    return 0.0 if roll < MAX_UPRIGHT_ROLL_DEGREES else TURNED_OVER_ODDS


def _height_odds(sensor_height: float) -> float:
    if sensor_height < MIN_SENSOR_HEIGHT_METRES:
        return BELOW_ALL_ODDS
    if sensor_height > MAX_USUAL_HEIGHT_METRES:
        return HIGH_UP_ODDS
    return 0.0


def _level_frame_odds(attitude: Attitude, up: Floats, bottom: float) -> float:
    axis = nearest_axis(up)
    odds = LEVEL_FRAME_ODDS.get(axis, OTHER_AXIS_ODDS)
    if AXES[axis] @ up < ON_AXIS_COSINE:
        odds += OFF_AXIS_ODDS
    stands_on_zero = abs(bottom) < AT_ZERO_METRES
    if attitude.is_camera and not stands_on_zero:
        return odds + CAMERA_LIKE_ODDS
    return odds


def _rows_rise_along(cloud: Floats, direction: Floats) -> bool:
    """Whether the picture's top lies that way: some cameras have y up and z forward."""
    with np.errstate(invalid="ignore", over="ignore"):
        rays = _unit(cloud[::PICTURE_STRIDE, ::PICTURE_STRIDE, :3])
        towards_top = np.nansum(rays[:-1] - rays[1:], axis=(0, 1))
    return bool(_unit(towards_top) @ direction > ON_AXIS_COSINE)


def degrees_between(first: Floats, second: Floats) -> float:
    return float(np.degrees(np.arccos(np.clip(_unit(first) @ _unit(second), -1, 1))))


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
