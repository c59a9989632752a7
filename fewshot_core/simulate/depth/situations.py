"""Awkward ways for a depth camera or a LiDAR to see a gesture, for tests and benchmarks."""

from dataclasses import dataclass, field, replace

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.simulate.depth.actions import Action
from fewshot_core.simulate.depth.body import seated
from fewshot_core.simulate.depth.camera import DepthCamera, Faults, Performer, box, wall
from fewshot_core.simulate.depth.show import skeleton_of
from fewshot_core.simulate.solids import Solid

WALL = wall(4.8)
WIDE_ANGLE = Camera(108, 108, 79.5, 59.5)  # 73 by 58 degrees
LIDAR_COLUMN_PITCH = np.radians(0.35)
LIDAR_COLUMNS = 160  # the sector that is simulated

Frames = list[tuple[float, Floats]]


@dataclass(frozen=True)
class Situation:
    camera: DepthCamera = field(default_factory=DepthCamera)
    rate: float = 10.0  # frames a second
    place: tuple[float, float] = (2.2, 0.0)
    turn: float = 0.0  # radians from facing the camera
    is_seated: bool = False
    room: tuple[Solid, ...] = (WALL,)
    is_organised: bool = True

    def performer(self, action: Action, rng: np.random.Generator) -> Performer:
        skeleton = skeleton_of(action, 1 / self.rate, rng)
        return Performer(seated(skeleton) if self.is_seated else skeleton, self.place, self.turn)

    def frames(self, performers: list[Performer], rng: np.random.Generator) -> Frames:
        """Level clouds, with their times."""
        clouds = list(self.camera.level_clouds(self.camera.film(performers, self.room, rng)))
        if not self.is_organised:
            clouds = [cloud[np.isfinite(cloud[..., 0])] for cloud in clouds]
        return [(number / self.rate, cloud) for number, cloud in enumerate(clouds)]

    def depths(self, actions: list[Action], rng: np.random.Generator) -> Floats:
        """[T, H, W] images of one action after another."""
        performers = [self.performer(action, rng) for action in actions]
        skeleton = np.concatenate([performer.skeleton for performer in performers])
        return self.camera.film([replace(performers[0], skeleton=skeleton)], self.room, rng)

    def show(self, action: Action, rng: np.random.Generator) -> Frames:
        return self.frames([self.performer(action, rng)], rng)


def _mounted(height: float, pitch: float, roll: float = 0.0) -> DepthCamera:
    return DepthCamera(
        WIDE_ANGLE, mount=Mount(axes="optical", height=height, pitch=pitch, roll=roll)
    )


def _lidar(rings: int, field_of_view: float, distance: float) -> Situation:
    ring_pitch = np.radians(field_of_view) / rings
    rays = Camera(1 / LIDAR_COLUMN_PITCH, 1 / ring_pitch, LIDAR_COLUMNS / 2, rings / 2)
    faults = Faults(noise=0.002, flicker=0.05, flying=0)
    camera = DepthCamera(rays, (rings, LIDAR_COLUMNS), Mount(axes="optical", height=1.3), faults)
    return Situation(camera, place=(distance, 0.0), is_organised=False)


CHAIR = (box((2.2, 0), (0.45, 0.45, 0.42)), box((2.42, 0), (0.1, 0.45, 0.9)))
SITUATIONS = {
    "as taught": Situation(),
    "15 frames a second": Situation(rate=15),
    "30 frames a second": Situation(rate=30),
    "1 m away": Situation(_mounted(1.2, pitch=-14), place=(1.1, 0)),
    "4 m away": Situation(place=(4.0, 0)),
    "to one side, and turned by 20 degrees": Situation(place=(2.4, 0.8), turn=0.35),
    "camera 0.25 m high": Situation(_mounted(0.25, pitch=-20)),
    "camera 2 m high, and rolled": Situation(_mounted(2.0, pitch=20, roll=15)),
    "seated": Situation(is_seated=True, room=(WALL, *CHAIR)),
    "behind a counter": Situation(room=(WALL, box((1.5, 0), (0.4, 2, 0.95)))),
    "0.5 m before a wall": Situation(room=(wall(2.7),)),
    "nothing behind": Situation(room=()),
    "noisy, with holes": Situation(DepthCamera(faults=Faults(0.004, 0.1, 0.4, 0.4))),
    "an unorganised cloud": Situation(is_organised=False),
    "LiDAR, 128 rings, 3 m": _lidar(128, 45, 3.0),
    "LiDAR, 64 rings, 3 m": _lidar(64, 45, 3.0),
    "LiDAR, 32 rings, 2 m": _lidar(32, 45, 2.0),
    "LiDAR, 32 rings, 3 m": _lidar(32, 45, 3.0),
    "LiDAR, 16 rings, 3 m": _lidar(16, 30, 3.0),
}
