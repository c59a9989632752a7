"""What only borrows an object's looks, such as the wall that shows between a chair's slats.

The image backbone describes a whole patch at once, so what lies behind an object's edge is labelled
like the object.
"""

import numpy as np

from fewshot_core.arrays import Bools, Ints
from fewshot_core.scenes.cell_graph import OFFSET
from fewshot_core.scenes.encoders import Modality
from fewshot_core.scenes.partition import Partition

MIN_DEPTH_STEP = 0.15  # metres by which a halo lies behind its object
MAX_SHADOWED_SHARE = 0.7  # of an object's points, in the patches of a nearer one
FEWEST_PATCHES = 0.6  # that an object must fill


def are_halos(partition: Partition, groups: list[Ints]) -> Bools:
    """For each group of one class's supervoxels: whether it has no patches of its own."""
    scene = partition.scene
    is_halo = np.zeros(len(groups), bool)
    if scene.richest is not Modality.CAMERA:
        return is_halo
    patch_pixels = scene.valid.size / scene.patches
    patch_of_cell = _patch_of_cells(partition, np.sqrt(patch_pixels))
    ranges = np.linalg.norm(partition.cells.nodes[:, OFFSET] - partition.eye, axis=1)
    nearest_in_patch = np.full(patch_of_cell.max() + 1, np.inf)

    sizes = np.array([partition.points_in_supervoxel[group].sum() for group in groups])
    for number in np.argsort(-sizes):
        cells = partition.cells_of(groups[number])
        patches = patch_of_cell[cells]
        is_shadowed = ranges[cells] > nearest_in_patch[patches] + MIN_DEPTH_STEP
        shadowed_share = np.average(is_shadowed, weights=partition.points_in_cell[cells])
        is_speck = sizes[number] < FEWEST_PATCHES * patch_pixels
        is_halo[number] = is_speck or shadowed_share > MAX_SHADOWED_SHARE
        np.minimum.at(nearest_in_patch, patches, ranges[cells])
    return is_halo


def _patch_of_cells(partition: Partition, patch_side: float) -> Ints:
    valid = partition.scene.valid
    pixels = np.flatnonzero(valid)[partition.cells.a_point_of_node]
    rows, columns = np.divmod(pixels, valid.shape[1])
    across = np.ceil(valid.shape[1] / patch_side)
    return (rows // patch_side * across + columns // patch_side).astype(np.intp)
