"""Label bleeding: what only borrows an object's looks, such as the wall between a chair's slats.

The image backbone describes a whole patch at once, so what lies behind an object's edge is labelled
like the object.
"""

import numpy as np

from fewshot_core.arrays import Bools, Ints
from fewshot_core.scenes.camera.cell_graph import OFFSET
from fewshot_core.scenes.camera.partition import Partition

MIN_DEPTH_STEP = 0.15  # metres by which it lies behind the object
MAX_SHADOWED_SHARE = 0.7  # of an object's points, in the patches of a nearer one
FEWEST_PATCHES = 0.6  # that an object must fill
FULL_PATCH_PERCENTILE = 90  # of the patches' points, as many have holes


def are_bleeding(partition: Partition, groups: list[Ints]) -> Bools:
    """For each group of one class's supervoxels: whether it has no patches of its own."""
    picture = partition.picture
    is_bleeding = np.zeros(len(groups), bool)
    if picture is None:
        return is_bleeding
    points_in_patch = np.percentile(np.bincount(picture.patch_of_point), FULL_PATCH_PERCENTILE)
    patch_of_cell = picture.patch_of_point[partition.cells.a_point_of_node]
    ranges = np.linalg.norm(partition.cells.nodes[:, OFFSET] - partition.eye, axis=1)
    nearest_in_patch = np.full(patch_of_cell.max() + 1, np.inf)

    sizes = np.array([partition.points_in_supervoxel[group].sum() for group in groups])
    for number in np.argsort(-sizes, kind="stable"):
        cells = partition.cells_of(groups[number])
        patches = patch_of_cell[cells]
        is_shadowed = ranges[cells] > nearest_in_patch[patches] + MIN_DEPTH_STEP
        shadowed_share = np.average(is_shadowed, weights=partition.points_in_cell[cells])
        is_speck = sizes[number] < FEWEST_PATCHES * points_in_patch
        is_bleeding[number] = is_speck or shadowed_share > MAX_SHADOWED_SHARE
        np.minimum.at(nearest_in_patch, patches, ranges[cells])
    return is_bleeding
