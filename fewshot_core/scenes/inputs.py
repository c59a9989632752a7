"""Checks the clouds that users give."""

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Bools, Floats, as_floats
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_points

FARTHEST = 1e8  # metres from the origin; map coordinates stay below, and damaged floats do not


def checked_cloud(cloud: ArrayLike) -> Floats:
    points = as_floats(cloud, "A cloud")
    points = points.reshape(0, 3) if points.shape == (0,) else points
    if points.ndim not in (2, 3) or points.shape[-1] not in (3, 6):
        raise InputError(
            f"A cloud must be [H, W, 6], [N, 6] or [N, 3]: x, y, z, r, g, b. This is {list(points.shape)}."
        )
    check_points(points[..., 0].size)
    if points.shape[-1] == 6 and any(_exceeds_one(points[..., channel]) for channel in (3, 4, 5)):
        raise InputError("The cloud's colours go above 1. Give them in 0..1: divide by 255.")
    return points


def has_return(cloud: Floats) -> Bools:
    """Drivers mark a missing return with NaN or with (0, 0, 0)."""
    size = abs(cloud[..., 0]) + abs(cloud[..., 1]) + abs(cloud[..., 2])
    return (size > 0) & (size < FARTHEST)


def _exceeds_one(channel: Floats) -> bool:
    return bool(np.isfinite(channel[channel > 1.001]).any())
