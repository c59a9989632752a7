"""Boxes, cans, bottles and bowls that stand, lean and lie heaped on a surface, as a nearby RGB-D camera sees them."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import pose
from fewshot_core.simulate.rendering import Staging
from fewshot_core.simulate.solids import Solid

CAMERA = Camera(fx=380.0, fy=380.0, cx=159.5, cy=119.5)


def random_clutter(rng: np.random.Generator) -> Staging:
    distance, pitch, on_table = rng.uniform(0.6, 1.4), rng.uniform(20, 60), rng.random() < 0.5
    middle = np.array([distance * np.cos(np.radians(pitch)), 0])
    turn = Rotation.from_euler("z", rng.normal(0, 0.3))
    solids = [
        Solid(1, "surface", pose([*middle, -0.02], turn), np.array([*rng.uniform(1, 3, 2), 0.04]))
    ]
    if rng.random() < 0.4:
        solids.append(
            Solid(
                2,
                "wall",
                pose([middle[0] + rng.uniform(0.3, 0.9), 0, 0], turn),
                np.array([0.02, 5, 3]),
            )
        )
    spread = rng.uniform(0.14, 0.3)
    for thing in range(3, 3 + rng.integers(3, 20)):
        tries = (
            _dropped(
                _random_thing(thing, rng), middle + rng.uniform(-spread, spread, 2), solids, rng
            )
            for _ in range(4)
        )
        solids += next(filter(None, tries), [])
    mount = Mount(axes="optical", height=distance * np.sin(np.radians(pitch)) + 0.05, pitch=pitch)
    return Staging(solids, CAMERA, mount, lift=on_table * rng.uniform(0.4, 1))


def _random_thing(thing: int, rng: np.random.Generator) -> list[Solid]:
    """Its main part comes first, and lies around the origin."""
    kind = rng.choice(["box", "can", "bottle", "bowl", "mug"], p=[0.5, 0.17, 0.08, 0.13, 0.12])
    here = np.eye(4)
    width, height = rng.uniform(0.05, 0.12), rng.uniform(0.06, 0.25)
    if kind == "box":
        return [
            Solid(
                thing,
                "thing",
                here,
                rng.permutation(rng.uniform([0.02, 0.06, 0.1], [0.1, 0.2, 0.32])),
            )
        ]
    if kind == "bowl":
        return [
            Solid(
                thing,
                "thing",
                here,
                np.array([width, width * rng.uniform(1.2, 2.2), rng.uniform(0.03, 0.1)]),
                "bowl",
            )
        ]
    if kind == "mug":
        handle = Solid(
            thing,
            "thing",
            pose([0.65 * width, 0, 0], Rotation.identity()),
            np.array([0.4 * width, 0.015, 0.06]),
        )
        return [Solid(thing, "thing", here, np.array([0.85 * width, width, 0.1]), "bowl"), handle]
    neck = Solid(
        thing,
        "thing",
        pose([0, 0, height / 2 + 0.03], Rotation.identity()),
        np.array([width, 0.025, 0.06]),
        "can",
    )
    return [
        Solid(thing, "thing", here, np.array([width, width, height]), "can"),
        *[neck] * (kind == "bottle"),
    ]


def _dropped(
    parts: list[Solid], spot: Floats, below: list[Solid], rng: np.random.Generator
) -> list[Solid]:
    """The thing at rest on what is under it, leaning if that is uneven. Nothing, if it would topple."""
    size = (
        parts[0].size
        if parts[0].shape == "box"
        else np.array([*[parts[0].size[:2].max()] * 2, parts[0].size[2]])
    )
    turn = Rotation.from_euler(
        "xz", [rng.choice([0, 90, 180], p=[0.75, 0.15, 0.1]), rng.uniform(0, 360)], degrees=True
    )
    grid = np.stack(np.meshgrid(*[np.linspace(-0.47, 0.47, 4)] * 3), -1).reshape(-1, 3) * size

    def heights_under(points: Floats) -> Floats:
        rays = np.column_stack([points[:, :2], np.full(len(points), -100.0)])
        return 100 - 100 * np.min(
            [solid.meet(np.array([*spot, 100.0]), rays) for solid in below], axis=0
        ).clip(max=1)

    def rest(rotation: Rotation) -> float:
        return (
            float((heights_under(points := rotation.apply(grid)) - points[:, 2]).max())
            + 0.03 * size.min()
        )

    ground = heights_under(turn.apply(grid))
    if ground.max() > 0.22:
        return []
    if (ground > ground.max() - 0.01).mean() < 0.5:
        leanings = [Rotation.from_rotvec([*rng.normal(0, 0.35, 2), 0]) * turn for _ in range(6)]
        turn = min(leanings, key=rest)
        if rng.random() < 0.6 or rest(turn) > 0.05 + size.max() / 2:
            return []
    place = pose([*spot, rest(turn)], turn)
    return [replace(part, place=place @ part.place) for part in parts]
