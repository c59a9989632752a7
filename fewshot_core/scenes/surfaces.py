"""Whether an example shows a surface, such as a floor, a wall or a road, rather than an object."""

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.scenes.cell_graph import HEIGHT, NORMAL, OFFSET
from fewshot_core.scenes.grouping import DIRECTIONS, Size

WIDEST_OBJECT = 8.0  # metres, in one piece
FLAT_SHARE = 0.7  # of the cells
LEVEL_COSINE = 0.8  # between a level surface's normal and the vertical
GROUND_HEIGHT = 0.2  # metres
NARROWEST_GROUND = 0.8  # metres
WIDEST_TABLE = 4.0  # metres
UPRIGHT_COSINE = 0.2  # between a wall's normal and the vertical
WALL_THICKNESS = 0.05  # metres
WALL_PLANES = 3  # that may be in view
PLANE_TRIALS = 40
LOWEST_WALL = 0.9  # metres
WIDEST_DOOR = 1.2  # metres
WIDEST_DOOR_PAIR = 2.2  # metres


def is_surface(nodes: Floats, largest_piece: Size) -> bool:
    """`nodes` are the example's marked cells."""
    width = float(np.ptp(nodes[:, OFFSET] @ DIRECTIONS[:-1].T, axis=0).max())
    return (
        largest_piece.width > WIDEST_OBJECT
        or _is_ground_or_ceiling(nodes, width, largest_piece)
        or _is_wall(nodes, width, largest_piece)
    )


def _is_ground_or_ceiling(nodes: Floats, width: float, largest_piece: Size) -> bool:
    upward = nodes[:, NORMAL][:, 2]
    if np.mean(abs(upward) > LEVEL_COSINE) < FLAT_SHARE or width < NARROWEST_GROUND:
        return False
    is_ground = np.median(nodes[:, HEIGHT]) < GROUND_HEIGHT
    is_ceiling = np.median(upward) < 0
    return bool(is_ground or is_ceiling or largest_piece.width > WIDEST_TABLE)


def _is_wall(nodes: Floats, width: float, largest_piece: Size) -> bool:
    is_wide = largest_piece.width > WIDEST_DOOR or width > WIDEST_DOOR_PAIR
    if not is_wide or largest_piece.height < LOWEST_WALL:
        return False
    trials = nodes[:: len(nodes) // PLANE_TRIALS + 1]
    plane_offsets = (trials[:, NORMAL] * trials[:, OFFSET]).sum(1, keepdims=True)
    on_plane = abs(trials[:, NORMAL] @ nodes[:, OFFSET].T - plane_offsets) < WALL_THICKNESS
    on_plane &= abs(trials[:, NORMAL][:, 2:]) < UPRIGHT_COSINE
    covered = np.zeros(len(nodes), bool)
    for _ in range(WALL_PLANES):
        covered |= on_plane[(on_plane & ~covered).sum(1).argmax()]
    return bool(covered.mean() > FLAT_SHARE)
