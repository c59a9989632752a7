"""Finds the floor in a sensor's own view, and from it which way is up."""

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Bools, Floats, Ints

SAMPLES, TRIES, NEIGHBOURS, FARTHEST = 2500, 300, 24, 25.0  # points; planes; points; metres
STEEPEST = np.cos(np.radians(60))  # how far a sensor may look down or lean
PARALLEL, LEVEL = np.cos(np.radians([8, 3]))
LOWEST, THICKNESS, UNDERGROUND = 0.1, 0.025, 0.1  # metres
HIGHEST_START = 1.2  # metres; of a level cloud that does not show the floor
FEWEST_ON, MOST_BELOW = 0.02, 0.03  # shares of the points


def find_floor(cloud: Floats) -> Floats | None:
    """The pose that levels a cloud: the lowest broad plane becomes z = 0. None if there is none."""
    xyz, origin = _sample(cloud, rng := np.random.default_rng(0))
    plane = _lowest_plane(xyz, _roughly_up(cloud, xyz), rng) if len(xyz) >= 2 * NEIGHBOURS else None
    return None if plane is None else _levelling(plane[:3], plane[3] - plane[:3] @ origin)


def guess_floor(cloud: Floats) -> Floats | None:
    """Where no floor shows: most surfaces are upright or level, and the lowest points are nearest to the floor."""
    xyz, origin = _sample(cloud, rng := np.random.default_rng(0))
    if len(xyz) < 2 * NEIGHBOURS:
        return None
    up = roughly_up = _roughly_up(cloud, xyz)
    members, seeds = _patches(xyz, rng)
    planes = _fit_planes(xyz, members, roughly_up)
    flat = (abs(_heights(xyz, planes)) * members).max(1) < 2 * THICKNESS
    facing = abs(planes[:, 3]) > 0.25 * np.linalg.norm(
        xyz[seeds], axis=1
    )  # one ring of a LiDAR fits an edge-on plane
    normals = planes[flat & facing & (not origin.any()), :3]  # a map is upright as it is
    for tolerance in np.radians([40, 25, 15, 8, 8]):
        upright = normals[abs(normals @ up) < np.sin(tolerance)]
        level = normals[abs(normals @ up) > np.cos(tolerance)]
        up = np.linalg.eigh(
            upright.T @ upright - level.T @ level - 5 * np.outer(roughly_up, roughly_up)
        )[1][:, 0]
    up = up * (1 if up @ roughly_up > 0 else -1)
    return _levelling(up, -np.percentile((xyz + origin) @ up, 0.2))


def looks_along_z(xyz: Floats) -> bool:
    """Such a view is in optical axes, with y down; ROS has z up in all others."""
    return bool(_is_camera(xyz) and abs(xyz).mean(0).argmax() == 2 and xyz[:, 2].mean() > 0)


def is_level_already(cloud: Floats) -> bool:
    """A sensor sees things below itself, so an upright cloud with nothing below z = 0 is in a frame on the floor."""
    xyz = cloud[..., :3][np.isfinite(cloud[..., :3]).all(-1)][::7]
    if not len(xyz) or _roughly_up(cloud, xyz)[2] < STEEPEST:
        return False
    return bool(-2 * UNDERGROUND < np.percentile(xyz[:, 2], 1) < HIGHEST_START)


def _sample(cloud: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Some near points, and the spot from which they are measured: a map's origin may be anywhere."""
    xyz = cloud[..., :3].reshape(-1, 3)
    xyz = xyz[rng.integers(len(xyz), size=8 * SAMPLES)] if len(xyz) else xyz
    xyz = np.unique(xyz[np.isfinite(xyz).all(1)][:SAMPLES].astype(np.float64), axis=0)
    middle = np.median(xyz, axis=0) if len(xyz) else np.zeros(3)
    origin = middle * (abs(middle).max() > FARTHEST)
    reach = (
        max(FARTHEST, np.median(abs(xyz - origin).max(1))) if len(xyz) else 0
    )  # a survey has few points that near
    return xyz[(abs(xyz - origin) < reach).all(1)] - origin, origin


def _roughly_up(cloud: Floats, xyz: Floats) -> Floats:
    if cloud.ndim == 3 and _is_camera(xyz) and (up := _up_in_picture(cloud)).any():
        return up
    return np.array([0.0, -1, 0] if looks_along_z(xyz) else [0.0, 0, 1])


def _lowest_plane(xyz: Floats, roughly_up: Floats, rng: np.random.Generator) -> Floats | None:
    members, seeds = _patches(xyz, rng)
    planes = patches = _fit_planes(xyz, members, roughly_up)
    for share in (1, 1, 0.5):
        planes = _fit_planes(xyz, abs(_heights(xyz, planes)) < share * THICKNESS, roughly_up)
    heights, upright = _heights(xyz, planes), planes[:, :3] @ roughly_up
    on, below = (abs(heights) < THICKNESS).mean(1), (heights < -UNDERGROUND).mean(1)
    flush = (
        (planes[:, :3] @ patches[:, :3].T > PARALLEL) & (abs(heights[:, seeds]) < THICKNESS)
    ).mean(1)
    # A floor lies under the sensor, unless the cloud is level already.
    placed = (planes[:, 3] > LOWEST) | (planes[:, 2] > LEVEL)
    possible = (
        (upright > STEEPEST) & placed & (np.minimum(on, flush) > FEWEST_ON) & (below < MOST_BELOW)
    )
    if not possible.any():
        return None
    best = planes[[np.where(possible, on * upright - 3 * below, -np.inf).argmax()]]
    for _ in range(5):  # the plane with the most points leans a little, to graze the feet of walls
        best = _fit_planes(xyz, abs(_heights(xyz, best)) < THICKNESS / 3, roughly_up)
    return best[0]


def _is_camera(xyz: Floats) -> bool:
    """Whether the points lie in one cone, as a spinning LiDAR's do not."""
    directions = xyz / (np.linalg.norm(xyz, axis=1, keepdims=True) + 1e-9)
    return bool(np.linalg.norm(directions.mean(0)) > 0.8)


def _up_in_picture(cloud: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):
        rays = cloud[::4, ::4, :3] / (
            np.linalg.norm(cloud[::4, ::4, :3], axis=2, keepdims=True) + 1e-9
        )
    up = np.nansum(rays[:-1] - rays[1:], axis=(0, 1))
    return up / (np.linalg.norm(up) + 1e-9)


def _patches(xyz: Floats, rng: np.random.Generator) -> tuple[Bools, Ints]:
    """Small patches as [TRIES, N] masks, and the point at the middle of each."""
    nearest = KDTree(xyz).query(rng.choice(xyz, TRIES), NEIGHBOURS)[1]
    members = np.zeros((TRIES, len(xyz)), bool)
    np.put_along_axis(members, nearest, True, axis=1)
    return members, nearest[:, 0]


def _fit_planes(xyz: Floats, members: Bools, roughly_up: Floats) -> Floats:
    """[T, 4] upward normals, and the origin's height above each plane."""
    weights = members / members.sum(1, keepdims=True).clip(1)
    centres, products = weights @ xyz, weights @ (xyz[:, :, None] * xyz[:, None]).reshape(-1, 9)
    normals = np.linalg.eigh(products.reshape(-1, 3, 3) - centres[:, :, None] * centres[:, None])[
        1
    ][..., 0]
    normals *= np.sign(normals @ roughly_up)[:, None]
    return np.column_stack([normals, -(normals * centres).sum(1)])


def _heights(xyz: Floats, planes: Floats) -> Floats:
    """Scaled down with distance, as the noise grows."""
    return (planes[:, :3] @ xyz.T + planes[:, 3:]) / np.maximum(1, np.linalg.norm(xyz, axis=1) / 3)


def _levelling(up: Floats, height: float) -> Floats:
    matrix = np.eye(4)
    forward = np.eye(3)[0 if abs(up[2]) > abs(up[1]) and abs(up[0]) < 0.99 else 2]
    left = np.cross(up, forward) / np.linalg.norm(np.cross(up, forward))
    matrix[:3, :3], matrix[2, 3] = [np.cross(left, up), left, up], height
    return matrix
