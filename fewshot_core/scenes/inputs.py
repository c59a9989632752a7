"""Checks the clouds and masks that users give, and packs them for the library."""

import numpy as np
from numpy.typing import ArrayLike

from fewshot_core.arrays import Bools, Floats, as_floats
from fewshot_core.errors import InputError
from fewshot_core.library.store import Example

MOST_POINTS = 20_000_000
FARTHEST = 1e8  # metres from the origin; map coordinates stay below, and damaged floats do not


def checked_cloud(cloud: ArrayLike) -> Floats:
    points = as_floats(cloud, "A cloud")
    points = points.reshape(0, 3) if points.shape == (0,) else points
    if points.ndim not in (2, 3) or points.shape[-1] not in (3, 6):
        raise InputError(
            f"A cloud must be [H, W, 6], [N, 6] or [N, 3]: x, y, z, r, g, b. This is {list(points.shape)}."
        )
    if points[..., 0].size > MOST_POINTS:
        raise InputError(
            f"The cloud has {points[..., 0].size:,} points; the limit is {MOST_POINTS:,}. Thin it or cut it."
        )
    if points.shape[-1] == 6 and any(_exceeds_one(points[..., channel]) for channel in (3, 4, 5)):
        raise InputError("The cloud's colours go above 1. Give them in 0..1: divide by 255.")
    return points


def has_return(cloud: Floats) -> Bools:
    """Drivers mark a missing return with NaN or with (0, 0, 0)."""
    size = abs(cloud[..., 0]) + abs(cloud[..., 1]) + abs(cloud[..., 2])
    return (size > 0) & (size < FARTHEST)


def as_example(cloud: ArrayLike, mask: ArrayLike) -> Example:
    points, selected = checked_cloud(cloud), np.asarray(mask)
    if selected.shape != points.shape[:-1] or selected.dtype.kind not in "buif":
        raise InputError(
            f"The mask must be {list(points.shape[:-1])} booleans, like the cloud. It is {list(selected.shape)}."
        )
    if not has_return(points).any():
        raise InputError("The cloud has no valid point. Check the sensor, and stand within its range.")
    if not ((selected > 0) & has_return(points)).any():
        raise InputError(
            "The mask selects no point that has a position. Select part of the object that the sensor sees."
        )
    colours = (np.nan_to_num(points[..., 3:]).clip(0, 1) * 255).round().astype(np.uint8)
    return {"xyz": points[..., :3], "colours": colours, "mask": selected > 0}


def example_cloud(example: Example) -> Floats:
    return np.concatenate([example["xyz"], example["colours"] / np.float32(255)], -1)


def _exceeds_one(channel: Floats) -> bool:
    return bool(np.isfinite(channel[channel > 1.001]).any())
