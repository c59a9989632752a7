"""A camera's or LiDAR's height and tilt, from the floor."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.errors import InputError
from fewshot_core.geometry.floor import find_floor, looks_along_z
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import transform

MOST_VIEWS, NEAR_FLOOR = 20, 0.05  # metres
STEADY = 0.1  # metres and radians by which most views must agree


def calibrate_on_floor(clouds: Iterable[Floats]) -> tuple[Mount, str]:
    """The mount, and a sentence on how well it fits."""
    views = [(find_floor(cloud), _some_points(cloud)) for cloud in islice(clouds, MOST_VIEWS)]
    if not (floors := [(pose, xyz) for pose, xyz in views if pose is not None]):
        raise InputError(
            "No floor is in view. Clear a square metre or two before the sensor, or measure the mount."
        )
    planes = np.array([pose[2] for pose, _ in floors])
    plane = planes[
        np.linalg.norm(planes[:, None] - planes, axis=2).sum(1).argmin()
    ]  # the most typical
    agreeing = np.linalg.norm(planes - plane, axis=1) < STEADY
    if agreeing.mean() <= 0.5:
        raise InputError(
            "The floor moves from view to view. Keep the sensor still, with clear floor before it."
        )
    xyz = np.concatenate([xyz for (_, xyz), agrees in zip(floors, agreeing, strict=True) if agrees])
    plane = planes[agreeing].mean(0)
    mount = Mount.above(plane[:3], plane[3], "optical" if looks_along_z(xyz) else "body")
    heights = transform(mount.to_level(), xyz)[:, 2]
    on_floor = heights[abs(heights) < NEAR_FLOOR]
    residual, share = np.sqrt(np.square(on_floor).mean()), len(on_floor) / len(heights)
    fit = f"Residual {100 * residual:.1f} cm, over the {share:.0%} of points on the floor, in {agreeing.sum()} views."
    return mount, f"{fit} The floor is the lowest broad plane in view: check the height."


def _some_points(cloud: Floats) -> Floats:
    xyz = cloud[..., :3][np.isfinite(cloud[..., :3]).all(-1)]
    return xyz[:: len(xyz) // 20_000 + 1]
