"""Labelled scenes as the networks train on them: seen by different sensors, in voxels."""

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from scipy.sparse import csr_matrix
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Bools, Floats, Ints
from fewshot_core.geometry.poses import pose, transform
from fewshot_core.scenes.blocks import SMALLEST_BLOCK
from fewshot_core.scenes.inputs import has_return
from fewshot_core.scenes.patches import lifting
from fewshot_core.scenes.voxels import COLOUR, TEXTURE, voxelise

Sensing = Literal["dense", "sparse", "rings", "column"]
PRESENT = 0.015  # the share of a scene's points at which it holds a class
SENSOR_HEIGHT = 1.3
COLUMN_POINTS = 2048
VIEW_RADII = (1.5, 5.0)


class Scenes(Protocol):
    classes: list[str]  # the first stands for unlabelled points
    names: list[str]

    def place(self, name: str) -> str: ...

    def load(self, name: str) -> tuple[Floats, Ints]: ...


@dataclass(frozen=True)
class Sample:
    descriptors: Floats  # [V, DESCRIPTOR_WIDTH]
    counts: csr_matrix  # [V, classes] points of each class
    lifting: csr_matrix | None  # [V, patches], if the scene is an image


def draw_sample(
    cloud: Floats, labels: Ints, classes: int, sensing: Sensing, rng: np.random.Generator
) -> Sample:
    seen = has_return(cloud)
    if cloud.ndim == 2:  # a whole room, of which a sensor sees a part
        seen &= np.linalg.norm(cloud[:, :2] - rng.choice(cloud[seen, :2]), axis=1) < rng.uniform(
            *VIEW_RADII
        )
    seen[seen] = _sensed(cloud[seen][:, :3], sensing, rng)
    voxels = voxelise(_shaken(cloud[seen], rng))
    counts = csr_matrix(
        (np.ones(seen.sum(), np.float32), (voxels.of_point, labels[seen])), (len(voxels), classes)
    )
    return Sample(
        voxels.descriptors, counts, lifting(seen, voxels.of_point) if cloud.ndim == 3 else None
    )


def relit(descriptors: Floats, rng: np.random.Generator) -> Floats:
    gain, changed = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, 3)), descriptors.copy()
    changed[:, COLOUR] = (changed[:, COLOUR] ** np.exp(rng.normal(0, 0.15)) * gain).clip(0, 1)
    changed[:, TEXTURE] *= gain.mean() * np.exp(rng.normal(0, 0.15))
    return changed


def _sensed(xyz: Floats, sensing: Sensing, rng: np.random.Generator) -> Bools:
    if sensing == "sparse":
        kept = rng.random(len(xyz)) < rng.uniform(0.08, 0.4)
    elif sensing == "rings":
        kept = on_rings(xyz, spacing=rng.uniform(0.7, 2.0), phase=rng.random())
    elif sensing == "column":
        kept = (
            abs(xyz[:, :2] - xyz[rng.integers(len(xyz)), :2] - rng.uniform(-0.4, 0.4, 2)).max(1)
            < 0.5
        )
        kept &= rng.random(len(xyz)) < COLUMN_POINTS / kept.sum()
    else:
        kept = np.ones(len(xyz), bool)
    return kept if kept.sum() >= SMALLEST_BLOCK else np.ones(len(xyz), bool)


def on_rings(xyz: Floats, spacing: float, phase: float = 0.0) -> Bools:
    """The points that a spinning LiDAR above the origin would hit, with rings `spacing` degrees apart."""
    elevation = np.degrees(np.arctan2(xyz[:, 2] - SENSOR_HEIGHT, np.hypot(xyz[:, 0], xyz[:, 1])))
    return np.asarray((elevation + phase * spacing) % spacing < 0.22)


def _shaken(points: Floats, rng: np.random.Generator) -> Floats:
    tilt = Rotation.from_euler("zyx", [rng.uniform(0, 360), *rng.normal(0, 0.6, 2)], degrees=True)
    shift = np.array([*rng.random(2), rng.normal(0, 0.02)]) - tilt.apply(
        [*np.round(points[0, :2], -2), 0]
    )
    moved = transform(pose(shift, tilt), points)
    moved[:, :3] *= np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.04, 3))
    return moved
