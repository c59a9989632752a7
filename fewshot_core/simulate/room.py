"""A furnished room, as an RGB-D camera sees it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Array, Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.simulate.solids import meet_box

CAMERA, SHAPE = Camera(fx=270.0, fy=270.0, cx=159.5, cy=119.5), (240, 320)
MOUNT = Mount(axes="optical", height=1.3, pitch=18)
Part = tuple[tuple[float, float, float], tuple[float, float, float]]  # centre and size


def _legs(length: float, width: float, height: float) -> list[Part]:
    return [
        ((x * length, y * width, height / 2), (0.05, 0.05, height))
        for x in (-0.45, 0.45)
        for y in (-0.45, 0.45)
    ]


FURNITURE: dict[str, list[Part]] = {
    "chair": [
        ((0, 0, 0.46), (0.46, 0.46, 0.06)),
        ((0.21, 0, 0.75), (0.05, 0.46, 0.5)),
        *_legs(0.46, 0.46, 0.44),
    ],
    "table": [((0, 0, 0.74), (0.8, 1.2, 0.06)), *_legs(0.8, 1.2, 0.72)],
    "sofa": [
        ((0, 0, 0.22), (0.85, 1.7, 0.44)),
        ((0.34, 0, 0.62), (0.2, 1.7, 0.44)),
        *(((0, side * 0.8, 0.32), (0.87, 0.2, 0.64)) for side in (-1, 1)),
    ],
}
COLOURS = {
    "chair": (0.2, 0.35, 0.6),
    "table": (0.55, 0.35, 0.2),
    "sofa": (0.55, 0.2, 0.22),
    "wall": (0.85, 0.83, 0.76),
}


@dataclass(frozen=True)
class View:
    depth: Floats  # [H, W] metres
    colours: Floats  # [H, W, 3]
    things: Array  # [H, W] names

    def cloud(self) -> Floats:
        """Level [H, W, 6]."""
        return np.dstack(
            [
                transform(MOUNT.to_level(), _camera(self.depth.shape).unproject(self.depth)),
                self.colours,
            ]
        ).astype(np.float32)


def furnished_room(
    seed: int, furniture: tuple[str, ...] = tuple(FURNITURE), scale: int = 1
) -> View:
    """Each seed gives other places, sizes and shades. `scale` multiplies the camera's resolution."""
    shape = (scale * SHAPE[0], scale * SHAPE[1])
    rng = np.random.default_rng(seed)
    shell = pose([0, 0, 0], Rotation.from_euler("z", rng.uniform(-0.2, 0.2)))
    solids: list[tuple[str, Floats, Part]] = [
        ("floor", shell, ((0, 0, -0.5), (20, 20, 1))),
        ("wall", shell, ((5.5, 0, 2), (1, 20, 4))),
    ]
    solids += [("wall", shell, ((0, side * 3.3, 2), (20, 1, 4))) for side in (-1, 1)]
    side = rng.choice([-1, 1])
    for name, (x, y) in {"chair": (2.3, 0.45), "table": (3.1, -1.05), "sofa": (4.1, 1.0)}.items():
        place = pose(
            np.array([x, side * y, 0]) + rng.normal(0, 0.1, 3) * [1, 1, 0],
            Rotation.from_euler("z", rng.normal(0, 0.35)),
        )
        place[:3, :3] *= rng.uniform(0.92, 1.08)
        solids += [(name, place, part) for part in FURNITURE[name] if name in furniture]
    shades = {
        name: np.array(colour) + rng.normal(0, 0.04, 3)
        for name, colour in (COLOURS | {"floor": (0.6, 0.58, 0.52)}).items()
    }

    hits = [_hit(np.linalg.inv(place) @ MOUNT.to_level(), part, shape) for _, place, part in solids]
    depths, lights = (np.stack(values) for values in zip(*hits, strict=True))
    first, names = depths.argmin(0), [name for name, *_ in solids]
    colours = (
        np.array([shades[name] for name in names])[first]
        * np.take_along_axis(lights, first[None], 0)[0, ..., None]
    )
    depth = depths.min(0) * (1 + rng.normal(0, 0.001, shape))
    return View(
        depth, (colours + rng.normal(0, 0.01, colours.shape)).clip(0, 1), np.array(names)[first]
    )


def _camera(shape: tuple[int, ...]) -> Camera:
    scale = shape[0] / SHAPE[0]
    return Camera(scale * CAMERA.fx, scale * CAMERA.fy, (shape[1] - 1) / 2, (shape[0] - 1) / 2)


def _hit(camera: Floats, part: Part, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """Each pixel's depth to a box, infinite for a miss, and the light on the face that it meets."""
    rays = _camera(shape).unproject(np.ones(shape)) @ camera[:3, :3].T
    centre, size = map(np.array, part)
    depth, face = meet_box(camera[:3, 3] - centre, rays, size)
    return depth, np.array([0.85, 0.7, 1.0])[face]
