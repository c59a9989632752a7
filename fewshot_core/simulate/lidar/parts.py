"""The solids from which things are built, and where a LiDAR's rays meet them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.projection import NO_POINT, z_buffer
from fewshot_core.simulate.solids import cross_slabs

Triple = tuple[float, float, float]

# A shape is the cube -1..1, cut by the quadric a x^2 + b y^2 + c z^2 <= 1. These are a, b and c.
BOX = (0.0, 0.0, 0.0)
ROUNDED = (0.5, 0.5, 0.5)
CYLINDER = (1.0, 1.0, 0.0)
WHEEL = (1.0, 0.0, 1.0)
DISC = (0.0, 1.0, 1.0)
BALL = (1.0, 1.0, 1.0)

AZIMUTH_BINS = 720
BIN_STRIDE = 4.0  # radians between the sort keys of two bins; elevations span less
NEARLY_ZERO = 1e-9
SCRAMBLING = (1e5, 1e6)  # factors so large that a product's fraction is as good as a new draw
FOOTPRINT = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


class Material(NamedTuple):
    reflectivity: float  # 0..1
    roughness: float = 0.0  # metres, along the ray
    gaps: float = 0.0  # the share of rays that pass through
    free_path: float = 0.0  # metres that a ray gets into foliage, on average
    loss: float = 0.0  # the share of hits that give no return


class Part(NamedTuple):
    name: str  # of its class
    centre: Triple
    size: Triple
    material: Material
    shape: Triple = BOX
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0


def first_hits(
    parts: Sequence[Part], eye: Floats, rays: Floats, limits: Floats, rng: np.random.Generator
) -> tuple[Floats, Ints]:
    """For [N, 3] rays that end at `limits`: how far each gets, and the part it meets, or -1."""
    centres = np.array([part.centre for part in parts]) - eye
    halves = np.array([part.size for part in parts]) / 2
    angles = np.array([(part.roll, part.pitch, part.yaw) for part in parts])
    axes = Rotation.from_euler("xyz", angles).as_matrix()
    part, ray = _candidates(centres, halves, angles, rays)
    nearest = np.linalg.norm(centres, axis=1) - np.linalg.norm(halves, axis=1)
    in_reach = nearest[part] < limits[ray]
    part = part[in_reach]
    ray = ray[in_reach]

    to_unit = (axes / halves[:, None]).astype(np.float32)
    starts = np.einsum("pi,pij->jp", -centres, to_unit).astype(np.float32)
    world = rays.T.astype(np.float32)[:, ray]
    directions = np.einsum("in,ijn->jn", world, to_unit.transpose(1, 2, 0).take(part, axis=2))
    shapes = np.array([one.shape for one in parts], np.float32).T
    enters, leaves = _crossing(starts.take(part, axis=1), directions, shapes.take(part, axis=1))
    crosses = (enters < leaves) & (enters > 0) & (enters < limits[ray])
    part, ray, enters, leaves = (values[crosses] for values in (part, ray, enters, leaves))

    _, _, gaps, free_path, _ = np.array([one.material for one in parts]).T
    depth_luck = _luck(part, len(parts), ray, len(rays), rng)
    gap_luck = _luck(part, len(parts), ray, len(rays), rng)
    distance = enters - free_path[part] * np.log1p(-depth_luck)
    stops = (distance <= leaves) & (gap_luck >= gaps[part]) & (distance < limits[ray])
    first = z_buffer(ray[stops], distance[stops], len(rays), stable=True)
    ranges = np.append(distance[stops], np.inf)[first]
    return np.minimum(ranges, limits), np.append(part[stops], NO_POINT)[first]


def _luck(part: Ints, parts: int, ray: Ints, rays: int, rng: np.random.Generator) -> Floats:
    """Uniform in 0..1 for each pair of a part and a ray, whichever other pairs there are.

    Rounding decides whether a ray grazes a part. With a draw for each pair, one more of them would
    shift all later draws, and a seed would give another scan on another CPU.
    """
    return rng.uniform(*SCRAMBLING, parts)[part] * rng.random(rays)[ray] % 1


def _crossing(start: Floats, direction: Floats, shape: Floats) -> tuple[Floats, Floats]:
    """Where [3, N] rays enter and leave their unit shapes. A miss leaves before it enters."""
    direction = direction + np.float32(NEARLY_ZERO)
    with np.errstate(invalid="ignore", divide="ignore"):
        enters, leaves = cross_slabs(start, direction, 1)
        steepness = (shape * direction**2).sum(0) + np.float32(NEARLY_ZERO)
        closest = -(shape * start * direction).sum(0) / steepness
        depth = 1 - (shape * (start + closest * direction) ** 2).sum(0)
        half_chord = np.sqrt(depth / steepness)
    return np.maximum(enters, closest - half_chord), np.minimum(leaves, closest + half_chord)


def _candidates(centres: Floats, halves: Floats, angles: Floats, rays: Floats) -> tuple[Ints, Ints]:
    """Pairs of a part and a ray that lies within its bounds of azimuth and elevation."""
    tilts = Rotation.from_euler("xy", angles[:, :2]).as_matrix()
    extents = np.einsum("pij,pj->pi", abs(tilts), halves)
    middle = (centres[:, 0] + 1j * centres[:, 1]) * np.exp(-1j * angles[:, 2])
    corners = middle[:, None] + (extents[:, None, :2] * FOOTPRINT) @ [1, 1j]
    outside = (abs(np.c_[middle.real, middle.imag]) - extents[:, :2]).clip(0)
    distances = np.stack([np.linalg.norm(outside, axis=1), abs(corners).max(1)])
    lowest = np.arctan2(centres[:, 2] - extents[:, 2], distances).min(0)
    highest = np.arctan2(centres[:, 2] + extents[:, 2], distances).max(0)

    azimuth = np.arctan2(centres[:, 1], centres[:, 0])
    spread = np.angle(corners * middle.conj()[:, None])
    first_bin = _azimuth_bin(azimuth + spread.min(1))
    bins = _azimuth_bin(azimuth + spread.max(1)) - first_bin + 1
    bins[distances[0] == 0] = AZIMUTH_BINS
    part, column = _ranges(first_bin, bins)

    ray_bin = _azimuth_bin(np.arctan2(rays[:, 1], rays[:, 0])) % AZIMUTH_BINS
    keys = BIN_STRIDE * ray_bin + np.arcsin(rays[:, 2])
    order = np.argsort(keys, kind="stable")
    column_key = BIN_STRIDE * (column % AZIMUTH_BINS)
    first, last = np.searchsorted(keys[order], column_key + np.stack([lowest, highest])[:, part])
    pair, position = _ranges(first, last - first)
    return part[pair], order[position]


def _azimuth_bin(azimuth: Floats) -> Ints:
    return np.floor(azimuth / (2 * np.pi) * AZIMUTH_BINS).astype(int)


def _ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """All of several ranges of integers, end to end: the number of each one's range, and it."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]
