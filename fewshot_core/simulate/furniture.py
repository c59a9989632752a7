"""Rooms of furniture in random designs. Unlike a heap of boxes, each piece's parts make one thing."""

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose
from fewshot_core.simulate.rendering import Staging
from fewshot_core.simulate.solids import Solid

CAMERA = Camera(fx=290.0, fy=290.0, cx=159.5, cy=119.5)
Part = tuple[
    float, float, float, float, float, float
]  # a box: its middle's x and y, its bottom, and its size
SIZES = {  # least and greatest depth, width, and height of the seat or top
    "chair": ((0.38, 0.38, 0.4), (0.55, 0.6, 0.52)),
    "table": ((0.45, 0.5, 0.4), (1.0, 1.8, 0.85)),
    "sofa": ((0.7, 0.8, 0.35), (1.0, 2.2, 0.5)),
    "bed": ((1.8, 0.9, 0.35), (2.1, 1.8, 0.6)),
    "bookshelf": ((0.25, 0.5, 0.8), (0.45, 1.2, 2.0)),
    "cabinet": ((0.3, 0.3, 0.3), (0.7, 1.2, 1.8)),
}


def random_room(rng: np.random.Generator) -> Staging:
    far, turn = rng.uniform(3, 6), Rotation.from_euler("z", rng.normal(0, 0.4))
    solids = [
        Solid(1, "floor", pose([0, 0, -0.05], turn), np.array([20, 20, 0.1])),
        Solid(2, "wall", pose([far + 0.4, 0, 1.5], turn), np.array([0.1, 20, 3])),
    ]
    taken: list[tuple[Floats, float]] = []
    for thing in range(3, 33, 2):
        name = str(rng.choice(list(SIZES), p=[0.35, 0.2, 0.2, 0.05, 0.1, 0.1]))
        size, ahead = rng.uniform(*SIZES[name]), rng.uniform(1.6, far)
        spot = np.array([ahead, ahead * rng.uniform(-0.55, 0.55)])
        radius = 0.4 * np.hypot(*size[:2])
        if len(taken) < 7 and all(
            np.hypot(*(spot - other)) > radius + reach for other, reach in taken
        ):
            place = pose([*spot, 0], Rotation.from_euler("z", rng.normal(0, rng.choice([0.4, 2]))))
            solids += [_solid(thing, name, place, part) for part in _parts(name, size, rng)]
            if name in ("table", "cabinet") and rng.random() < 0.5:
                length, width, height = rng.uniform(0.1, 0.35, 3)
                solids.append(
                    _solid(thing + 1, "thing", place, (0, 0, size[2], length, width, height))
                )
            taken.append((spot, radius))
    return Staging(
        solids,
        CAMERA,
        Mount(axes="optical", height=rng.uniform(0.5, 1.6), pitch=rng.uniform(5, 25)),
    )


def _parts(name: str, size: Floats, rng: np.random.Generator) -> list[Part]:
    (depth, width, height), thin, thick = size, rng.uniform(0.025, 0.08), rng.uniform(0.12, 0.25)
    rise, gap, armed = rng.uniform(0.3, 0.55), rng.choice([0, 0, 0.15]), rng.random() < 0.8
    block: Part = (0, 0, 0, depth, width, height)

    def back(thickness: float, gap: float = 0) -> Part:
        return (depth - thickness) / 2, 0, height + gap, thickness, width, rise - gap

    def sides(thickness: float, top: float) -> list[Part]:
        return [
            (0, side * (width - thickness) / 2, 0, depth + 0.01, thickness + 0.01, top)
            for side in (-1, 1)
        ]

    def legs(at_back: float) -> list[Part]:
        corners = [(x, y) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
        return [
            (
                x * (depth - thin),
                y * (width - thin),
                0,
                thin,
                thin,
                height - 0.01 + at_back * (x > 0),
            )
            for x, y in corners
        ]

    top: Part = (0, 0, height - thin, depth, width, thin)
    designs = {
        "chair": [top, back(thin, gap), *legs(gap)],
        "table": [top, *(legs(0) if armed else sides(thin, height - 0.01))],
        "sofa": [block, back(thick), *sides(thick, height + rise / 2) * armed],
        "bed": [block, back(thin)],
        "bookshelf": [
            *sides(thin, height),
            *((0, 0, z, depth, width, thin) for z in np.linspace(0, height, 4)),
        ],
    }
    return designs.get(name, [block])


def _solid(thing: int, name: str, place: Floats, part: Part) -> Solid:
    x, y, bottom, *size = part
    return Solid(
        thing, name, place @ pose([x, y, bottom + size[2] / 2], Rotation.identity()), np.array(size)
    )
