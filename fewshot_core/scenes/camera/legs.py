"""Gives furniture the legs that are too thin to be recognised, and are seen apart from it."""

import numpy as np

from fewshot_core.arrays import Bools, Ints
from fewshot_core.scenes.camera.cell_graph import HEIGHT
from fewshot_core.scenes.camera.grouping import Group, group_of, pieces_of
from fewshot_core.scenes.camera.partition import Partition

WIDEST_LEG = 0.12  # metres
SHORTEST_LEG = 0.1  # metres
HIGHEST_FOOT = 0.15  # metres above the floor
FOOTPRINT_SLACK = 0.1  # metres


def with_legs(partition: Partition, objects: list[Ints], is_free: Bools) -> list[Ints]:
    """Each object's supervoxels, and the free posts that stand on the floor under it."""
    legs = _posts(partition, is_free) if objects else []
    if not legs:
        return objects
    bodies = [group_of(partition, supervoxels) for supervoxels in objects]
    joined = list(objects)
    for leg in legs:
        above = [number for number, body in enumerate(bodies) if _stands_under(leg, body)]
        if above:
            owner = min(above, key=lambda number: bodies[number].size.width)
            joined[owner] = np.concatenate([joined[owner], leg.supervoxels])
    return joined


def _posts(partition: Partition, is_free: Bools) -> list[Group]:
    """Whole regions, as a chair's leg under a table is not the table's."""
    region = partition.region_of_supervoxel
    is_low = partition.cells.nodes[:, HEIGHT] < HIGHEST_FOOT
    reaches_floor = np.bincount(region[partition.supervoxel_of_cell], is_low) > 0
    is_all_free = np.bincount(region, ~is_free | partition.is_floor) == 0
    pieces = pieces_of(partition, (reaches_floor & is_all_free)[region])
    thin = [piece for piece in pieces if piece.size.width < WIDEST_LEG]
    return [piece for piece in thin if piece.size.height > SHORTEST_LEG]


def _stands_under(leg: Group, body: Group) -> bool:
    overhang = np.maximum(body.low - leg.low, leg.high - body.high)[:-1].max()
    return bool(overhang < FOOTPRINT_SLACK and leg.high[-1] < body.high[-1])
