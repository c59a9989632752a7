"""Whether an example shows a surface, such as a floor, a wall or a road, rather than an object."""

import numpy as np

from fewshot_core.arrays import Bools, Floats, unit_rows
from fewshot_core.scenes.camera.cell_graph import HEIGHT, NORMAL, OFFSET
from fewshot_core.scenes.objects import DIRECTIONS, Size

WIDEST_OBJECT = 8.0  # metres, in one piece
FLAT_SHARE = 0.7  # of the cells
LEVEL_COSINE = 0.8  # between a level surface's normal and the vertical
GROUND_HEIGHT = 0.2  # metres
NARROWEST_GROUND = 0.8  # metres
WIDEST_TABLE = 4.0  # metres

WALL_THICKNESS = 0.1  # metres to each side of its plane, as depth is noisy across a room
FACING_COSINE = 0.7  # between the normals of a wall and of its cells
WALL_PLANES = 3  # that may be in view
PLANE_TRIALS = 40
LOWEST_WALL = 0.7  # metres
WIDEST_DOOR = 1.2  # metres
WIDEST_DOOR_PAIR = 1.6  # metres
TALLEST_CABINET = 1.4  # metres
SHALLOWEST_CABINET = 0.2  # metres
MAX_SHARE_BEHIND = 0.2  # cells behind a wall, for each of its own
MIN_SHARE_OF_PLANE = 0.35  # that a wall fills of its plane; a picture on it fills less


def is_surface(nodes: Floats, is_marked: Bools, largest_piece: Size) -> bool:
    """`nodes` are all cells of the example's view."""
    marked = nodes[is_marked]
    width = float(np.ptp(marked[:, OFFSET] @ DIRECTIONS[:-1].T, axis=0).max())
    if largest_piece.width > WIDEST_OBJECT or _is_ground_or_ceiling(marked, width, largest_piece):
        return True
    is_wide = largest_piece.width > WIDEST_DOOR or width > WIDEST_DOOR_PAIR
    is_high = np.ptp(marked[:, HEIGHT]) > LOWEST_WALL
    return bool(is_wide and is_high and _is_wall(nodes, marked, largest_piece))


def _is_ground_or_ceiling(marked: Floats, width: float, largest_piece: Size) -> bool:
    upward = marked[:, NORMAL][:, 2]
    if np.mean(abs(upward) > LEVEL_COSINE) < FLAT_SHARE or width < NARROWEST_GROUND:
        return False
    is_ground = np.median(marked[:, HEIGHT]) < GROUND_HEIGHT
    is_ceiling = np.median(upward) < 0
    return bool(is_ground or is_ceiling or largest_piece.width > WIDEST_TABLE)


def _is_wall(nodes: Floats, marked: Floats, largest_piece: Size) -> bool:
    """A few upright planes. A cabinet's front is one too, but the room goes on behind it."""
    trials = marked[:: len(marked) // PLANE_TRIALS + 1]
    on_planes, _ = _upright_planes(trials, marked)
    covered = np.zeros(len(marked), bool)
    for _ in range(WALL_PLANES):
        covered |= on_planes[(on_planes & ~covered).sum(1).argmax()]
    if covered.mean() < FLAT_SHARE:
        return False

    face = marked[on_planes[on_planes.sum(1).argmax()]]
    on_plane, in_front = _upright_planes(face.mean(0, keepdims=True), nodes)
    fills_plane = len(face) > MIN_SHARE_OF_PLANE * on_plane.sum()
    ends_room = (in_front < -SHALLOWEST_CABINET).sum() < MAX_SHARE_BEHIND * len(face)
    return bool(fills_plane and (ends_room or largest_piece.height > TALLEST_CABINET))


def _upright_planes(through: Floats, nodes: Floats) -> tuple[Bools, Floats]:
    """[planes, nodes]: whether a node lies on each plane, and how far in front of it."""
    normals = unit_rows(through[:, NORMAL] * np.array([1, 1, 0], np.float32))
    offsets = (normals * through[:, OFFSET]).sum(1, keepdims=True)
    in_front = normals @ nodes[:, OFFSET].T - offsets
    is_facing = normals @ nodes[:, NORMAL].T > FACING_COSINE
    return is_facing & (abs(in_front) < WALL_THICKNESS), in_front
