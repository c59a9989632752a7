"""An object's surface as one point for each voxel, whose size follows the object's."""

import numpy as np

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.grid import grid_keys, group_keys

VOXELS_ACROSS = 32  # an object's diagonal, at most
FINEST_VOXEL = 0.01  # metres
FEW_POINTS = 500  # up to which a plain sort is the quickest
ANCHOR_VOXELS = 1024  # a grid is counted from a multiple of this, so that any coordinates fit


def diagonal_of(points: Floats) -> float:
    return float(np.linalg.norm(np.ptp(points, axis=0)))


def thinned(points: Floats) -> tuple[Floats, float]:
    """One point for each voxel, and its size: 1 cm for a mug, 4 for a chair, 16 for a car."""
    doublings = np.ceil(np.log2(max(diagonal_of(points) / VOXELS_ACROSS / FINEST_VOXEL, 1)))
    size = float(FINEST_VOXEL * 2**doublings)
    _, chosen = voxels_of(points, size)
    return points[chosen], size


def voxels_of(points: Floats, size: float) -> tuple[Ints, Ints]:
    """Each point's voxel, and one point of each voxel."""
    block = ANCHOR_VOXELS * size
    anchor = np.round(points[0] / block) * block
    keys = grid_keys((points - anchor).T, size)
    if len(keys) > FEW_POINTS:
        return group_keys(keys)
    _, member, voxel = np.unique(keys, return_index=True, return_inverse=True)
    return voxel, member
