"""Finds the floor in a sensor's own view, and from it which way is up."""

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Bools, Floats, Ints

SAMPLES, TRIES, NEIGHBOURS, FARTHEST = 2500, 300, 24, 25.0  # points; planes; points; metres
STEEPEST = np.cos(np.radians(60))  # how far a sensor may look down or lean
PARALLEL = np.cos(np.radians(8))
LOWEST, THICKNESS, UNDERGROUND = 0.05, 0.025, 0.1  # metres
FEWEST_ON, MOST_BELOW = 0.02, 0.03  # shares of the points


def find_floor(cloud: Floats) -> Floats | None:
    """The pose that levels a cloud: the lowest broad plane under the sensor becomes z = 0. None if there is none."""
    rng, xyz = np.random.default_rng(0), cloud[..., :3].reshape(-1, 3)
    xyz = xyz[rng.integers(len(xyz), size=8 * SAMPLES)] if len(xyz) else xyz
    xyz = np.unique(xyz[(abs(xyz) < FARTHEST).all(1)][:SAMPLES].astype(np.float64), axis=0)
    if len(xyz) < 2 * NEIGHBOURS:
        return None
    roughly_up = _up_in_picture(cloud) if cloud.ndim == 3 and _is_camera(xyz) else _up_by_convention(xyz)
    patches, seeds = _local_planes(xyz, rng)
    planes = patches
    for _ in range(2):
        planes = _fit_planes(xyz, abs(_heights(xyz, planes)) < THICKNESS)
    heights = _heights(xyz, planes)
    on, below = (abs(heights) < THICKNESS).mean(1), (heights < -UNDERGROUND).mean(1)
    flush = ((planes[:, :3] @ patches[:, :3].T > PARALLEL) & (abs(heights[:, seeds]) < THICKNESS)).mean(1)
    upright = planes[:, :3] @ roughly_up
    possible = (
        (upright > STEEPEST) & (planes[:, 3] > LOWEST) & (np.minimum(on, flush) > FEWEST_ON) & (below < MOST_BELOW)
    )
    return (
        _levelling(planes[np.where(possible, on * upright - 3 * below, -np.inf).argmax()]) if possible.any() else None
    )


def _is_camera(xyz: Floats) -> bool:
    """Whether the points lie in one cone, as a spinning LiDAR's do not."""
    directions = xyz / (np.linalg.norm(xyz, axis=1, keepdims=True) + 1e-9)
    return bool(np.linalg.norm(directions.mean(0)) > 0.8)


def _up_by_convention(xyz: Floats) -> Floats:
    """A view along z is in optical axes, with y down; ROS has z up in all others."""
    looks_along_z = _is_camera(xyz) and abs(xyz).mean(0).argmax() == 2 and xyz[:, 2].mean() > 0
    return np.array([0.0, -1, 0] if looks_along_z else [0.0, 0, 1])


def _up_in_picture(cloud: Floats) -> Floats:
    rays = cloud[::4, ::4, :3] / (np.linalg.norm(cloud[::4, ::4, :3], axis=2, keepdims=True) + 1e-9)
    up = np.nansum(rays[:-1] - rays[1:], axis=(0, 1))
    return up / (np.linalg.norm(up) + 1e-9)


def _local_planes(xyz: Floats, rng: np.random.Generator) -> tuple[Floats, Ints]:
    """The planes of small patches, and the point at the middle of each."""
    patches = KDTree(xyz).query(rng.choice(xyz, TRIES), NEIGHBOURS)[1]
    members = np.zeros((TRIES, len(xyz)), bool)
    np.put_along_axis(members, patches, True, axis=1)
    return _fit_planes(xyz, members), patches[:, 0]


def _fit_planes(xyz: Floats, members: Bools) -> Floats:
    """[T, 4] normals that face the sensor, and its height above each plane."""
    weights = members / members.sum(1, keepdims=True).clip(1)
    centres, products = weights @ xyz, weights @ (xyz[:, :, None] * xyz[:, None]).reshape(-1, 9)
    normals = np.linalg.eigh(products.reshape(-1, 3, 3) - centres[:, :, None] * centres[:, None])[1][..., 0]
    planes = np.column_stack([normals, -(normals * centres).sum(1)])
    return planes * np.sign(planes[:, 3:])


def _heights(xyz: Floats, planes: Floats) -> Floats:
    """Scaled down with distance, as the noise grows."""
    return (planes[:, :3] @ xyz.T + planes[:, 3:]) / np.maximum(1, np.linalg.norm(xyz, axis=1) / 3)


def _levelling(plane: Floats) -> Floats:
    up, matrix = plane[:3], np.eye(4)
    forward = np.eye(3)[0 if abs(up[2]) > abs(up[1]) else 2]
    left = np.cross(up, forward) / np.linalg.norm(np.cross(up, forward))
    matrix[:3, :3], matrix[2, 3] = [np.cross(left, up), left, up], plane[3]
    return matrix
