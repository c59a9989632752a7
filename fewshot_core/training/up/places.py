"""Simulated places as cameras, LiDARs and hand-held scanners see them. All have z up."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.poses import pose
from fewshot_core.simulate.furniture import random_room
from fewshot_core.simulate.solids import Solid, cast

RAYS = 3000
TABLE_HEIGHT_METRES = 0.75
WALL_BEHIND_TABLE_SHARE = 0.4
SLAB_METRES = 0.1  # the thickness of walls and floors
WIDE_METRES = 200.0
# The least and the most length, width and height of what stands in a street, in metres.
STREET_THINGS = {
    "car": ((3.5, 1.6, 1.3), (5.0, 2.0, 1.9)),
    "pole": ((0.1, 0.1, 1.5), (0.5, 0.5, 7.0)),
    "hedge": ((2.0, 0.2, 0.6), (15.0, 2.0, 2.5)),
    "building": ((6.0, 5.0, 3.0), (25.0, 12.0, 12.0)),
}


class Sight(NamedTuple):
    points: Floats  # [N, 3], with the floor at z = 0
    eye: Floats


def room_by_camera(rng: Generator) -> Sight:
    eye = np.array([rng.uniform(0, 1.2), 0, rng.uniform(0.15, 1.9)])
    rays = _camera_rays(rng, pitch=rng.uniform(-10, 40), yaw=rng.normal(0, 20))
    return _look(_room(rng), eye, rays, rng, reach=rng.uniform(4, 12))


def room_from_above(rng: Generator) -> Sight:
    eye = np.array([rng.uniform(1.5, 3), rng.normal(0, 0.7), rng.uniform(1.3, 2.3)])
    rays = _camera_rays(rng, pitch=rng.uniform(50, 100), yaw=rng.uniform(0, 360))
    return _look(_room(rng), eye, rays, rng, reach=10)


def room_by_lidar(rng: Generator) -> Sight:
    eye = np.array([rng.uniform(0, 1.5), rng.normal(0, 0.5), rng.uniform(0.2, 2.1)])
    return _look(_room(rng), eye, _lidar_rays(rng), rng, reach=30)


def scanned_room(rng: Generator) -> Sight:
    solids = _room(rng)
    views = []
    for yaw in rng.uniform(-150, 150, 6):
        eye = np.array([rng.uniform(0, 1.5), rng.normal(0, 0.5), 1.5])
        rays = _camera_rays(rng, pitch=rng.uniform(-5, 40), yaw=yaw)[: RAYS // 4]
        views.append(_look(solids, eye, rays, rng, reach=6).points)
    return Sight(np.concatenate(views), eye)


def wall_close_up(rng: Generator) -> Sight:
    """Bare or with things hung on it, it is much like a floor from above."""
    distance = rng.uniform(0.6, 2.5)
    solids = [_box([distance, 0, 0], [SLAB_METRES, WIDE_METRES, WIDE_METRES])]
    for _ in range(rng.integers(3)):
        centre = [distance - SLAB_METRES / 2, rng.normal(0, 0.6), rng.uniform(0.9, 2)]
        solids.append(_box(centre, [rng.exponential(0.08), *rng.uniform(0.1, 1, 2)]))
    rays = _camera_rays(rng, pitch=rng.uniform(-10, 10), yaw=rng.normal(0, 15))
    return _look(solids, np.array([0, 0, 1.4]), rays, rng, reach=6)


def table_top(rng: Generator) -> Sight:
    """Boxes and cans, seen at a slant or from straight above."""
    top = np.array([0, 0, TABLE_HEIGHT_METRES])
    solids = [_box(top - [0, 0, SLAB_METRES / 2], [*rng.uniform(1, 4, 2), SLAB_METRES])]
    distance = rng.uniform(0.5, 1.8)
    for _ in range(rng.integers(1, 12)):
        size = distance * rng.uniform(0.04, 0.25, 3)
        spot = top + np.append(rng.normal(0, 0.18 * distance, 2), size[2] / 2)
        turn = Rotation.from_euler("z", rng.uniform(0, np.pi))
        shape: Literal["box", "can"] = "box" if rng.random() < 0.7 else "can"
        solids.append(Solid(0, "", pose(spot, turn), size, shape))
    if rng.random() < WALL_BEHIND_TABLE_SHARE:
        behind = [distance * rng.uniform(0.4, 1.5), 0, 0]
        turn = Rotation.from_euler("z", rng.normal(0, 0.4))
        solids.append(_box(behind, [SLAB_METRES, WIDE_METRES, WIDE_METRES], turn))
    pitch = min(rng.uniform(15, 125), 90)
    eye = top + Rotation.from_euler("y", pitch, degrees=True).apply([-distance, 0, 0])
    return _look(solids, eye, _camera_rays(rng, pitch, yaw=0), rng, reach=4)


def street(rng: Generator) -> Sight:
    solids = [_box([0, 0, -SLAB_METRES / 2], [WIDE_METRES, WIDE_METRES, SLAB_METRES])]
    for name in rng.choice(list(STREET_THINGS), rng.integers(5, 40)):
        size = rng.uniform(*STREET_THINGS[name])
        kerb = 5 if name == "building" else 1.5
        aside = rng.choice([-1, 1]) * (kerb + size[1] / 2 + rng.exponential(4))
        solids.append(_box([rng.uniform(-35, 35), aside, size[2] / 2], size))
    eye = np.array([0, 0, rng.uniform(0.4, 2.5)])
    sight = _look(solids, eye, _lidar_rays(rng), rng, reach=50)
    x, y, _ = sight.points.T
    slopes = rng.normal(0, 0.015, 2)
    sight.points[:, 2] += slopes[0] * abs(x) + slopes[1] * abs(y)
    return sight


SHARES: dict[Callable[[Generator], Sight], float] = {
    room_by_camera: 0.26,
    room_from_above: 0.17,
    room_by_lidar: 0.15,
    scanned_room: 0.1,
    wall_close_up: 0.06,
    table_top: 0.15,
    street: 0.11,
}


def _room(rng: Generator) -> list[Solid]:
    """Furniture, a floor and a far wall, closed by three more walls and a ceiling."""
    solids = random_room(rng).solids
    last_thing = rng.choice([2, 4, 6, 99, 99, 99])  # some rooms are nearly bare
    solids = [solid for solid in solids if solid.thing <= last_thing]
    turn = Rotation.from_matrix(solids[0].pose[:3, :3])
    across = [SLAB_METRES, WIDE_METRES, WIDE_METRES]
    along = [WIDE_METRES, SLAB_METRES, WIDE_METRES]
    flat = [WIDE_METRES, WIDE_METRES, SLAB_METRES]
    shell = [
        ([-rng.uniform(1, 5), 0, 0], across),
        ([0, 1.2 + rng.exponential(1.5), 0], along),
        ([0, -1.2 - rng.exponential(1.5), 0], along),
        ([0, 0, 2.3 + rng.exponential(0.7)], flat),
    ]
    return solids + [_box(turn.apply(centre), size, turn) for centre, size in shell]


def _box(
    centre: Floats | list[float], size: Floats | list[float], turn: Rotation | None = None
) -> Solid:
    return Solid(0, "", pose(centre, turn or Rotation.identity()), np.array(size))


def _camera_rays(rng: Generator, pitch: float, yaw: float) -> Floats:
    half_width = np.tan(np.radians(rng.uniform(27, 48)))
    half_height = half_width * rng.choice([0.56, 0.75, 1.33])  # the last lies on its side
    across = rng.uniform(-half_width, half_width, RAYS)
    upward = rng.uniform(-half_height, half_height, RAYS)
    aim = Rotation.from_euler("yz", [pitch, yaw], degrees=True)
    return aim.apply(np.column_stack([np.ones(RAYS), across, upward]))


def _lidar_rays(rng: Generator) -> Floats:
    rings = np.linspace(-rng.uniform(7, 40), rng.uniform(2, 55), rng.choice([16, 32, 64]))
    elevation = np.radians(rng.choice(rings, RAYS))
    azimuth = np.radians(rng.choice([40, 60, 180, 180]) * rng.uniform(-1, 1, RAYS))
    return np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])


def _look(solids: list[Solid], eye: Floats, rays: Floats, rng: Generator, reach: float) -> Sight:
    depths, _ = cast(solids, eye, rays)
    depths *= 1 + rng.normal(0, rng.uniform(0, 0.004), len(depths))
    hit = depths < reach
    return Sight(eye + rays[hit] * depths[hit, None], eye)
