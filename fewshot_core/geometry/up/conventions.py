"""How likely each way up is before a look at the scene, by the conventions of sensors and files.

Each way in which a direction is unusual has its log-odds in the model's card.
"""

from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.surfaces import Surfaces
from fewshot_core.geometry.up.scorer import card

AXES = {
    "+x": np.array([1.0, 0, 0]),
    "-x": np.array([-1.0, 0, 0]),
    "+y": np.array([0.0, 1, 0]),
    "-y": np.array([0.0, -1, 0]),
    "+z": np.array([0.0, 0, 1]),
    "-z": np.array([0.0, 0, -1]),
}

# A cloud in a sensor's own frame.
MAX_UPRIGHT_ROLL_DEGREES = 35.0
MAX_UPRIGHT_PITCH_DEGREES = 65.0  # down
MIN_UPRIGHT_PITCH_DEGREES = -30.0
MIN_SENSOR_HEIGHT_METRES = 0.05
MIN_CONE_LENGTH = 0.7  # of the mean unit ray; a spinning LiDAR's rays cancel

# A cloud whose frame is level already: z up in ROS and surveying, y up in graphics and on phones.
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
    as_level_frame = _log_odds(_oddities_of_level_frame(attitude, ups, bottoms))
    if surfaces.origin.any():
        return as_level_frame
    return np.maximum(as_level_frame, _log_odds(_oddities_of_sensor(attitude, ups, -bottoms)))


def _log_odds(oddities: dict[str, Bools]) -> Floats:
    return np.sum([card().log_odds[name] * holds for name, holds in oddities.items()], axis=0)


def _oddities_of_sensor(attitude: Attitude, ups: Floats, heights: Floats) -> dict[str, Bools]:
    is_below_all = heights < MIN_SENSOR_HEIGHT_METRES
    if attitude.forward is None:
        tilts = _degrees(ups, attitude.up)
        is_hanging = tilts > 180 - MAX_UPRIGHT_PITCH_DEGREES
        is_tilted = (tilts >= MAX_UPRIGHT_ROLL_DEGREES) & ~is_hanging
        return {"below_all": is_below_all, "hanging_lidar": is_hanging, "turned_over": is_tilted}
    pitches = _degrees(ups, attitude.forward) - 90
    rolls = _degrees(np.cross(ups, attitude.forward), np.cross(attitude.up, attitude.forward))
    looks_down = pitches > MAX_UPRIGHT_PITCH_DEGREES
    is_tilted = (rolls >= MAX_UPRIGHT_ROLL_DEGREES) | (pitches < MIN_UPRIGHT_PITCH_DEGREES)
    return {
        "below_all": is_below_all,
        "looking_down": looks_down,
        "turned_over": is_tilted & ~looks_down,
    }


def _oddities_of_level_frame(attitude: Attitude, ups: Floats, bottoms: Floats) -> dict[str, Bools]:
    axes = np.array([nearest_axis(up) for up in ups])
    return {
        "y_up": axes == "+y",
        "other_axis": ~np.isin(axes, ["+z", "+y"]),
        "camera_like": attitude.is_camera & (abs(bottoms) >= AT_ZERO_METRES),
    }


def _rows_rise_along(cloud: Floats, direction: Floats) -> bool:
    """Whether the picture's top lies that way: some cameras have y up and z forward."""
    with np.errstate(invalid="ignore", over="ignore"):
        rays = _unit(cloud[::PICTURE_STRIDE, ::PICTURE_STRIDE, :3])
        towards_top = np.nansum(rays[:-1] - rays[1:], axis=(0, 1))
    return bool(_unit(towards_top) @ direction > ON_AXIS_COSINE)


def degrees_between(first: Floats, second: Floats) -> float:
    return float(_degrees(first, second))


def _degrees(vectors: Floats, other: Floats) -> Floats:
    return np.degrees(np.arccos(np.clip(_unit(vectors) @ _unit(other), -1, 1)))


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
