"""Rooms of furniture in random designs. A piece's parts make one thing. Lengths are in metres."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose
from fewshot_core.simulate.rendering import Staging
from fewshot_core.simulate.solids import Solid

CAMERA = Camera(fx=290.0, fy=290.0, cx=159.5, cy=119.5)
CAMERA_HEIGHT_RANGE = (0.5, 1.6)
CAMERA_PITCH_RANGE = (5, 25)  # degrees

ROOM_DEPTH_RANGE = (3, 6)
ROOM_YAW_STD = 0.4  # radians
FLOOR_SIZE = np.array([20, 20, 0.1])
WALL_SIZE = np.array([0.1, 20, 3])
WALL_MARGIN = 0.4  # behind the farthest piece's middle

SIZES = {  # least and greatest depth, width, and height of the seat or top
    "chair": ((0.38, 0.38, 0.4), (0.55, 0.6, 0.52)),
    "table": ((0.45, 0.5, 0.4), (1.0, 1.8, 0.85)),
    "sofa": ((0.7, 0.8, 0.35), (1.0, 2.2, 0.5)),
    "bed": ((1.8, 0.9, 0.35), (2.1, 1.8, 0.6)),
    "bookshelf": ((0.25, 0.5, 0.8), (0.45, 1.2, 2.0)),
    "cabinet": ((0.3, 0.3, 0.3), (0.7, 1.2, 1.8)),
}
CHANCES = {"chair": 0.35, "table": 0.2, "sofa": 0.2, "bed": 0.05, "bookshelf": 0.1, "cabinet": 0.1}
PLACING_TRIES = 15
MAX_PIECES = 7
MIN_DISTANCE = 1.6  # from the camera
MAX_BEARING_SLOPE = 0.55  # sideways for each metre ahead
FOOTPRINT_RADIUS = 0.4  # of a piece's diagonal
YAW_STDS = (0.4, 2)  # radians: tidy, or any way round
LOAD_CHANCE = 0.5  # that a box stands on a table or cabinet
LOAD_SIDE_RANGE = (0.1, 0.35)

BOARD_THICKNESS_RANGE = (0.025, 0.08)
CUSHION_THICKNESS_RANGE = (0.12, 0.25)
BACK_HEIGHT_RANGE = (0.3, 0.55)
BACK_GAPS = (0, 0, 0.15)  # above a chair's seat
USUAL_DESIGN_CHANCE = 0.8  # a sofa with arms, a table on legs
SHELVES = 4
CLEARANCE = 0.01  # so that no two faces lie in one plane


class _Part(NamedTuple):
    x: float  # of its middle
    y: float
    bottom: float
    depth: float
    width: float
    height: float


def random_room(rng: np.random.Generator) -> Staging:
    room_depth = rng.uniform(*ROOM_DEPTH_RANGE)
    rotation = Rotation.from_euler("z", rng.normal(0, ROOM_YAW_STD))
    floor_pose = pose([0, 0, -FLOOR_SIZE[2] / 2], rotation)
    wall_pose = pose([room_depth + WALL_MARGIN, 0, WALL_SIZE[2] / 2], rotation)
    solids = [Solid(1, "floor", floor_pose, FLOOR_SIZE), Solid(2, "wall", wall_pose, WALL_SIZE)]

    footprints: list[tuple[Floats, float]] = []  # centre and radius
    for attempt in range(PLACING_TRIES):
        name = str(rng.choice(list(CHANCES), p=list(CHANCES.values())))
        size = rng.uniform(*SIZES[name])
        ahead = rng.uniform(MIN_DISTANCE, room_depth)
        centre = np.array([ahead, ahead * rng.uniform(-MAX_BEARING_SLOPE, MAX_BEARING_SLOPE)])
        radius = FOOTPRINT_RADIUS * np.hypot(*size[:2])
        is_free = all(np.hypot(*(centre - other)) > radius + reach for other, reach in footprints)
        if is_free and len(footprints) < MAX_PIECES:
            thing = 3 + 2 * attempt  # after floor and wall; the next number is its load's
            solids += _piece(thing, name, centre, size, rng)
            footprints.append((centre, radius))

    height = rng.uniform(*CAMERA_HEIGHT_RANGE)
    pitch = rng.uniform(*CAMERA_PITCH_RANGE)
    return Staging(solids, CAMERA, Mount(axes="optical", height=height, pitch=pitch))


def _piece(
    thing: int, name: str, centre: Floats, size: Floats, rng: np.random.Generator
) -> list[Solid]:
    yaw = rng.normal(0, rng.choice(YAW_STDS))
    piece_pose = pose([*centre, 0], Rotation.from_euler("z", yaw))
    parts = _Design.random(size, rng).parts_of(name)
    solids = [_solid(thing, name, piece_pose, part) for part in parts]
    if name in ("table", "cabinet") and rng.random() < LOAD_CHANCE:
        load = _Part(0, 0, size[2], *rng.uniform(*LOAD_SIDE_RANGE, 3))
        solids.append(_solid(thing + 1, "thing", piece_pose, load))
    return solids


@dataclass(frozen=True)
class _Design:
    depth: float
    width: float
    height: float
    board: float  # thickness
    cushion: float  # thickness
    back_height: float
    back_gap: float
    is_usual: bool

    @staticmethod
    def random(size: Floats, rng: np.random.Generator) -> "_Design":
        depth, width, height = size
        return _Design(
            depth,
            width,
            height,
            board=rng.uniform(*BOARD_THICKNESS_RANGE),
            cushion=rng.uniform(*CUSHION_THICKNESS_RANGE),
            back_height=rng.uniform(*BACK_HEIGHT_RANGE),
            back_gap=rng.choice(BACK_GAPS),
            is_usual=rng.random() < USUAL_DESIGN_CHANCE,
        )

    def parts_of(self, name: str) -> list[_Part]:
        block = _Part(0, 0, 0, self.depth, self.width, self.height)
        top = self._shelf(self.height - self.board)
        if name == "chair":
            return [top, self._back(self.board, self.back_gap), *self._legs(self.back_gap)]
        if name == "table" and self.is_usual:
            return [top, *self._legs()]
        if name == "table":
            return [top, *self._sides(self.board, self.height - CLEARANCE)]
        if name == "sofa":
            arms = self._sides(self.cushion, self.height + self.back_height / 2)
            return [block, self._back(self.cushion), *(arms if self.is_usual else [])]
        if name == "bed":
            return [block, self._back(self.board)]
        if name == "bookshelf":
            shelves = map(self._shelf, np.linspace(0, self.height, SHELVES))
            return [*self._sides(self.board, self.height), *shelves]
        return [block]

    def _shelf(self, bottom: float) -> _Part:
        return _Part(0, 0, bottom, self.depth, self.width, self.board)

    def _back(self, thickness: float, gap: float = 0) -> _Part:
        x = (self.depth - thickness) / 2
        return _Part(x, 0, self.height + gap, thickness, self.width, self.back_height - gap)

    def _sides(self, thickness: float, height: float) -> list[_Part]:
        y = (self.width - thickness) / 2
        size = (self.depth + CLEARANCE, thickness + CLEARANCE, height)
        return [_Part(0, -y, 0, *size), _Part(0, y, 0, *size)]

    def _legs(self, extra_at_back: float = 0) -> list[_Part]:
        x = (self.depth - self.board) / 2
        y = (self.width - self.board) / 2
        front = (self.board, self.board, self.height - CLEARANCE)
        back = (self.board, self.board, self.height - CLEARANCE + extra_at_back)
        return [
            _Part(-x, -y, 0, *front),
            _Part(-x, y, 0, *front),
            _Part(x, -y, 0, *back),
            _Part(x, y, 0, *back),
        ]


def _solid(thing: int, name: str, piece_pose: Floats, part: _Part) -> Solid:
    centre = [part.x, part.y, part.bottom + part.height / 2]
    size = np.array([part.depth, part.width, part.height])
    return Solid(thing, name, piece_pose @ pose(centre, Rotation.identity()), size)
