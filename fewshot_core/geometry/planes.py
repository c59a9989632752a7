"""Level planes, and the lowest broad one in a cloud."""

from typing import NamedTuple

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.geometry.surfaces import PATCH_SIZE, Surfaces, coarseness

# Distances from a plane are for near points, and grow with range.
THICKNESS_METRES = 0.025
UNDERGROUND_METRES = 0.1
MIN_SHARE_ON = 0.02  # of the points
MAX_SHARE_BELOW = 0.03
BELOW_PENALTY = 3.0  # a point below a plane outweighs this many on it
MIN_PATCHES_ON = 4
MAX_SLOPE_COSINE = np.cos(np.radians(12))
TRIES = 12  # planes
SEARCH_BANDS_METRES = (0.05, 0.025, 0.025)
# The plane with the most points leans a little, to graze the feet of walls. A thin band rights it.
POLISH_BANDS_METRES = (0.0125, 0.008, 0.008, 0.008)
STRAY_PERCENT = 0.2  # of the points may lie under the lowest surface

MIN_BEARING_SHARE = 0.05  # of the points, on a floor that is in plain view
MAX_FOLLOWED_METRES = 0.05  # of height, from one view to the next


class Plane(NamedTuple):
    """In the cloud's own frame."""

    up: Floats  # its unit normal
    origin_height: float  # of the frame's origin above it

    @classmethod
    def under(cls, pose: Floats) -> "Plane":
        """The plane that a pose takes to z = 0."""
        return cls(pose[2, :3], float(pose[2, 3]))

    def heights(self, surfaces: Surfaces) -> Floats:
        """Of the sample's points above the plane."""
        return surfaces.points @ self.up + (surfaces.origin @ self.up + self.origin_height)

    def holds(self, surfaces: Surfaces) -> Bools:
        return abs(self.heights(surfaces)) < THICKNESS_METRES * surfaces.coarseness

    def share_below(self, surfaces: Surfaces) -> float:
        return float((self.heights(surfaces) < -UNDERGROUND_METRES * surfaces.coarseness).mean())

    def patches_on(self, surfaces: Surfaces) -> int:
        """How many flat patches lie in the plane. A slice through walls has points, but none."""
        centres, normals = surfaces.patches
        heights = (centres + surfaces.origin) @ self.up + self.origin_height
        is_near = abs(heights) < THICKNESS_METRES * coarseness(centres)
        is_parallel = abs(normals @ self.up) > MAX_SLOPE_COSINE
        return int((is_near & is_parallel).sum())

    def is_broad(self, surfaces: Surfaces) -> bool:
        has_points = self.holds(surfaces).mean() > MIN_SHARE_ON
        return bool(has_points and self.patches_on(surfaces) >= MIN_PATCHES_ON)

    def bears(self, surfaces: Surfaces) -> bool:
        """A quick check that many points lie on it, and next to none below."""
        has_points = self.holds(surfaces).mean() > MIN_BEARING_SHARE
        return bool(has_points and self.share_below(surfaces) < MAX_SHARE_BELOW)

    def levelling(self) -> Floats:
        """The pose that takes the plane to z = 0, with x the way that such a sensor looks."""
        x, y, z = abs(self.up)
        looks_along_x = z > y and x < MAX_SLOPE_COSINE
        forward = np.eye(3)[0 if looks_along_x else 2]
        left = np.cross(self.up, forward)
        left /= np.linalg.norm(left)
        pose = np.eye(4)
        pose[:3, :3] = [np.cross(left, self.up), left, self.up]
        pose[2, 3] = self.origin_height
        return pose


def plane_under_all(surfaces: Surfaces, up: Floats) -> Plane:
    """Through the lowest points, but for a few strays."""
    lowest = np.percentile(Plane(up, 0.0).heights(surfaces), STRAY_PERCENT)
    return Plane(up, -float(lowest))


def lowest_broad_plane(surfaces: Surfaces, up: Floats) -> Plane | None:
    """A nearly level plane with next to nothing below it. None if the cloud has none."""
    centres, normals = surfaces.patches
    level_centres = centres[abs(normals @ up) > MAX_SLOPE_COSINE]
    if len(level_centres) < MIN_PATCHES_ON:
        return None
    planes = _refit(surfaces, _first_guesses(level_centres, up), SEARCH_BANDS_METRES)
    heights = _near_heights(surfaces, planes)
    share_on = (abs(heights) < THICKNESS_METRES).mean(1)
    share_below = (heights < -UNDERGROUND_METRES).mean(1)
    is_level = planes[:, :3] @ up > MAX_SLOPE_COSINE
    is_lowest = share_below < MAX_SHARE_BELOW
    best_first = np.argsort(BELOW_PENALTY * share_below - share_on, kind="stable")
    for plane in planes[best_first][(is_level & is_lowest)[best_first]]:
        if _in_cloud_frame(surfaces, plane).is_broad(surfaces):
            polished = _refit(surfaces, plane[None], POLISH_BANDS_METRES)[0]
            return _in_cloud_frame(surfaces, polished)
    return None


def followed(surfaces: Surfaces, last: Plane) -> Plane | None:
    """The last view's plane, fitted anew, if it is in plain view and has hardly moved."""
    start = np.append(last.up, last.origin_height + last.up @ surfaces.origin)
    planes = _refit(surfaces, start[None], SEARCH_BANDS_METRES + POLISH_BANDS_METRES)
    plane = _in_cloud_frame(surfaces, planes[0])
    has_jumped = abs(plane.origin_height - last.origin_height) > MAX_FOLLOWED_METRES
    return plane if plane.bears(surfaces) and not has_jumped else None


def _in_cloud_frame(surfaces: Surfaces, plane: Floats) -> Plane:
    up = plane[:3]
    return Plane(up, float(plane[3] - up @ surfaces.origin))


def _first_guesses(level_centres: Floats, up: Floats) -> Floats:
    """[TRIES, 4] planes through level patches, most of them through the lowest."""
    heights = np.sort(level_centres @ up)
    ranks = np.linspace(0, 1, TRIES, endpoint=False) ** 2 * len(heights)
    return np.column_stack([np.tile(up, (TRIES, 1)), -heights[ranks.astype(int)]])


def _refit(surfaces: Surfaces, planes: Floats, bands: tuple[float, ...]) -> Floats:
    """Least squares on the points within each band in turn. Planes are [T, 4]: normal, offset."""
    points = surfaces.points
    products = (points[:, :, None] * points[:, None]).reshape(-1, 9)
    for band in bands:
        members = abs(_near_heights(surfaces, planes)) < band
        counts = members.sum(1, keepdims=True)
        weights = members / counts.clip(1)
        means = weights @ points
        covariances = (weights @ products).reshape(-1, 3, 3) - means[:, :, None] * means[:, None]
        normals = np.linalg.eigh(covariances)[1][..., 0]
        normals *= np.copysign(1, (normals * planes[:, :3]).sum(1, keepdims=True))
        fitted = np.column_stack([normals, -(normals * means).sum(1)])
        planes = np.where(counts >= PATCH_SIZE, fitted, planes)
    return planes


def _near_heights(surfaces: Surfaces, planes: Floats) -> Floats:
    """[T, N] heights, scaled down with range as the noise grows."""
    return (planes[:, :3] @ surfaces.points.T + planes[:, 3:]) / surfaces.coarseness
