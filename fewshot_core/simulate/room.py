"""A furnished room, as an RGB-D camera sees it. Lengths are in metres."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.simulate.solids import Solid, cast

CAMERA = Camera(fx=270.0, fy=270.0, cx=159.5, cy=119.5)
SHAPE = (240, 320)  # pixels
MOUNT = Mount(axes="optical", height=1.3, pitch=18)

MAX_ROOM_YAW = 0.2  # radians
POSITION_STD = 0.1  # of a piece of furniture
YAW_STD = 0.35  # radians
SCALE_RANGE = (0.92, 1.08)
SHADE_STD = 0.04
COLOUR_NOISE_STD = 0.01
RELATIVE_DEPTH_NOISE_STD = 0.001
FACE_LIGHT = np.array([0.85, 0.7, 1.0])  # on faces along x, y and z
CHAIR_SPACING = 0.6  # between the middles of chairs in a row
LEG_SIDE = 0.05
LEG_POSITION = 0.45  # from the middle, as a share of the piece's side


class Cuboid(NamedTuple):
    centre: tuple[float, float, float]
    size: tuple[float, float, float]


class Stop(NamedTuple):
    x: float
    y: float
    heading: float  # degrees


def _legs(length: float, width: float, height: float) -> list[Cuboid]:
    return [
        Cuboid((x * length, y * width, height / 2), (LEG_SIDE, LEG_SIDE, height))
        for x in (-LEG_POSITION, LEG_POSITION)
        for y in (-LEG_POSITION, LEG_POSITION)
    ]


SHELL = {
    "floor": [Cuboid((0, 0, -0.5), (20, 20, 1))],
    "wall": [
        Cuboid((5.5, 0, 2), (1, 20, 4)),  # ahead
        Cuboid((0, -3.3, 2), (20, 1, 4)),  # right
        Cuboid((0, 3.3, 2), (20, 1, 4)),  # left
    ],
}
FURNITURE = {
    "chair": [
        Cuboid((0, 0, 0.46), (0.46, 0.46, 0.06)),  # seat
        Cuboid((0.21, 0, 0.75), (0.05, 0.46, 0.5)),  # back
        *_legs(0.46, 0.46, 0.44),
    ],
    "table": [
        Cuboid((0, 0, 0.74), (0.8, 1.2, 0.06)),  # top
        *_legs(0.8, 1.2, 0.72),
    ],
    "sofa": [
        Cuboid((0, 0, 0.22), (0.85, 1.7, 0.44)),  # seat
        Cuboid((0.34, 0, 0.62), (0.2, 1.7, 0.44)),  # back
        Cuboid((0, -0.8, 0.32), (0.87, 0.2, 0.64)),  # arms
        Cuboid((0, 0.8, 0.32), (0.87, 0.2, 0.64)),
    ],
}
USUAL_POSITIONS = {"chair": (2.3, 0.45), "table": (3.1, -1.05), "sofa": (4.1, 1.0)}
COLOURS = {
    "chair": (0.2, 0.35, 0.6),
    "table": (0.55, 0.35, 0.2),
    "sofa": (0.55, 0.2, 0.22),
    "wall": (0.85, 0.83, 0.76),
    "floor": (0.6, 0.58, 0.52),
}
# Along the furniture, and then turning away from it.
DRIVE = [
    Stop(0, 0, 0),
    Stop(0.2, -0.7, 15),
    Stop(0.6, -1.4, 30),
    Stop(0.2, 0.7, -15),
    Stop(0.6, 1.4, -30),
    Stop(0.6, 1.4, 60),
]


@dataclass(frozen=True)
class RenderedRoom:
    depth: Floats  # [H, W] metres
    colours: Floats  # [H, W, 3]
    things: Array  # [H, W] names
    robot: Floats = field(default_factory=lambda: np.eye(4))  # the pose of the camera's base

    def cloud(self) -> Floats:
        """Level [H, W, 6], in the room's frame."""
        camera_pose = self.robot @ MOUNT.to_level()
        xyz = transform(camera_pose, _camera(self.depth.shape).unproject(self.depth))
        return np.dstack([xyz, self.colours]).astype(np.float32)


def furnished_room(
    seed: int,
    furniture: tuple[str, ...] = tuple(FURNITURE),
    scale: int = 1,
    stop: Stop = DRIVE[0],
    chairs: int = 1,
) -> RenderedRoom:
    """Each seed gives other positions, sizes and shades. `scale` multiplies the resolution."""
    rng = np.random.default_rng(seed)
    shape = (scale * SHAPE[0], scale * SHAPE[1])
    solids = _arranged(furniture, chairs, rng)
    shades = {name: colour + rng.normal(0, SHADE_STD, 3) for name, colour in COLOURS.items()}

    robot = pose([stop.x, stop.y, 0], Rotation.from_euler("z", stop.heading, degrees=True))
    camera_pose = robot @ MOUNT.to_level()
    eye = camera_pose[:3, 3]
    rays = _camera(shape).unproject(np.ones(shape)) @ camera_pose[:3, :3].T
    depth, nearest = cast(solids, eye, rays)

    light = _light(solids, nearest, eye + depth[..., None] * rays)
    colours = np.array([shades[solid.name] for solid in solids])[nearest] * light[..., None]
    depth *= 1 + rng.normal(0, RELATIVE_DEPTH_NOISE_STD, shape)
    colours = (colours + rng.normal(0, COLOUR_NOISE_STD, colours.shape)).clip(0, 1)
    return RenderedRoom(depth, colours, np.array([solid.name for solid in solids])[nearest], robot)


def _arranged(furniture: tuple[str, ...], chairs: int, rng: np.random.Generator) -> list[Solid]:
    """A piece that is left out moves no other."""
    room_yaw = rng.uniform(-MAX_ROOM_YAW, MAX_ROOM_YAW)
    room_pose = pose([0, 0, 0], Rotation.from_euler("z", room_yaw))
    solids = [_solid(name, room_pose, box) for name in SHELL for box in SHELL[name]]
    mirror = rng.choice([-1, 1])
    for name, (x, y) in USUAL_POSITIONS.items():
        shift_x, shift_y, _ = rng.normal(0, POSITION_STD, 3)
        rotation = Rotation.from_euler("z", rng.normal(0, YAW_STD))
        piece_pose = pose([x + shift_x, mirror * y + shift_y, 0], rotation)
        scale = rng.uniform(*SCALE_RANGE)
        copies = chairs if name == "chair" else 1
        for copy in range(copies if name in furniture else 0):
            beside = pose([0, -mirror * copy * scale * CHAIR_SPACING, 0], Rotation.identity())
            solids += [_solid(name, piece_pose @ beside, box, scale) for box in FURNITURE[name]]
    return solids


def _solid(name: str, piece_pose: Floats, box: Cuboid, scale: float = 1.0) -> Solid:
    in_piece = pose(scale * np.array(box.centre), Rotation.identity())
    return Solid(0, name, piece_pose @ in_piece, scale * np.array(box.size))


def _light(solids: list[Solid], nearest: Ints, xyz: Floats) -> Floats:
    """By the face of its box on which each point lies."""
    light = np.empty(nearest.shape)
    for number, solid in enumerate(solids):
        own_xyz = transform(np.linalg.inv(solid.pose), xyz[nearest == number])
        light[nearest == number] = FACE_LIGHT[abs(own_xyz / solid.size).argmax(1)]
    return light


def _camera(shape: tuple[int, ...]) -> Camera:
    height, width = shape
    scale = height / SHAPE[0]
    return Camera(scale * CAMERA.fx, scale * CAMERA.fy, (width - 1) / 2, (height - 1) / 2)
