"""Solids as an RGB-D camera sees them, with prints, shading and a depth sensor's faults."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.geometry.depth import Camera
from fewshot_core.geometry.mount import Mount
from fewshot_core.geometry.poses import transform
from fewshot_core.simulate.solids import Solid

SHAPE, FARTHEST = (240, 320), 8.0


@dataclass(frozen=True)
class Staging:
    solids: list[Solid]
    camera: Camera
    mount: Mount
    lift: float = 0.0  # of it all above the floor


def render(
    staging: Staging, prints: Sequence[Floats], rng: np.random.Generator
) -> tuple[Floats, Ints, Array]:
    """A level [H, W, 6] cloud, and each pixel's thing and class name. `prints` are pictures to wrap things in."""
    solids, place = staging.solids, staging.mount.to_level()
    rays = staging.camera.unproject(np.ones(SHAPE)) @ place[:3, :3].T
    depths = np.stack([solid.meet(place[:3, 3], rays) for solid in solids])
    first, depth = depths.argmin(0), np.where(depths.min(0) < FARTHEST, depths.min(0), np.nan)
    colours = _painted(
        place[:3, 3] + np.nan_to_num(depth)[..., None] * rays, solids, first, prints, rng
    )
    xyz = transform(place, staging.camera.unproject(_measured(depth, rng))) + np.array(
        [0, 0, staging.lift]
    )
    things = np.array([solid.thing for solid in solids])
    names = np.array([solid.name for solid in solids])
    return np.dstack([xyz, colours]).astype(np.float32), things[first], names[first]


def _painted(
    xyz: Floats,
    solids: list[Solid],
    first: Ints,
    prints: Sequence[Floats],
    rng: np.random.Generator,
) -> Floats:
    colours, styles = np.zeros_like(xyz), dict[int, tuple[Floats, Floats]]()
    shades = rng.uniform(0.2, 0.9, (4, 1)) + rng.normal(
        0, 0.1, (4, 3)
    )  # few, so that neighbours often match
    for number, solid in enumerate(solids):
        plain = rng.random() < (0.4 if solid.name == "thing" else 0.9)
        inks: Floats = rng.uniform(0, 0.05 if plain else 0.35) * (
            rng.normal(size=(5, 1)) + 0.7 * rng.normal(size=(5, 3))
        )
        own = rng.choice(shades) + rng.normal(0, 0.04 if rng.random() < 0.6 else 0.2, 3), inks
        base, inks = (
            styles.setdefault(solid.thing, own) if rng.random() < 0.8 else own
        )  # a cap, or a leg, may differ
        picture = prints[int(rng.integers(len(prints)))]
        spots = transform(np.linalg.inv(solid.place), xyz[first == number]) @ rng.normal(
            0, 500, (3, 2)
        )
        row, column = ((spots + rng.uniform(0, 300, 2)) % picture.shape[:2]).astype(int).T
        colours[first == number] = (
            base + inks[(picture[row, column].mean(1) * 7).astype(int) % len(inks)]
        )
    normals = np.cross(*np.gradient(xyz, axis=(0, 1)))
    normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-12
    light = 0.8 + 0.22 * np.tanh(normals @ (rng.normal(0, 0.7, 3) + np.array([-0.3, 0, 1])))
    blurred = ndimage.gaussian_filter(colours * light[..., None], (0.6, 0.6, 0))
    return (np.roll(blurred, rng.integers(-2, 3, 2), (0, 1)) + rng.normal(0, 0.01, xyz.shape)).clip(
        0, 1
    )


def _measured(depth: Floats, rng: np.random.Generator) -> Floats:
    """Structured light frays edges, rounds creases, measures disparity in steps and is blind beside a nearer thing."""

    def ripples(size: float) -> Floats:
        return 3.5 * size * ndimage.gaussian_filter(rng.normal(size=SHAPE), size)

    frayed = np.indices(SHAPE) + rng.uniform(0, 0.7) * np.stack([ripples(1.5), ripples(1.5)])
    disparity = ndimage.map_coordinates(np.nan_to_num(1 / depth), frayed, order=0, mode="nearest")
    smooth = ndimage.gaussian_filter(disparity, rng.uniform(0.5, 2.4))
    step = rng.uniform(0.0003, 0.0035) / max(1, float(np.nanmedian(depth)) / 1.5)
    rounded = np.where(abs(smooth - disparity) < 0.01 * disparity, smooth, disparity) + rng.uniform(
        0.2, 0.6
    ) * step * ripples(1.5)
    shadowed = np.roll(disparity, rng.integers(-3, 4), 1) > disparity + 0.04
    missing = (disparity == 0) | shadowed | (ripples(3) > rng.uniform(2.2, 5))
    return 1 / np.where(missing, np.nan, np.round(rounded / step) * step)
