"""One object that was found, in an upright box."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, Ints
from fewshot_core.geometry.poses import pose, transform

USUAL_PERCENTILE = 75  # of the examples' sizes, as most examples are partly hidden
SMALLEST_WIDTH = 0.1  # metres
BOX_POINTS = 1500  # that are sampled to fit a box
STRAY_SHARE = 0.004  # of them, that may lie beyond each side
YAWS = np.radians(np.arange(-45, 45, 2.5))
INSET_STRIDE = 5  # points
SIDE_NOISE = 0.01  # metres; keeps a flat object's footprint from being 0 at every yaw

_SQUARE = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
CORNERS = np.array([[x, y, z] for z in (-0.5, 0.5) for x, y in _SQUARE])
_BOTTOM_EDGES = np.array([(0, 1), (1, 2), (2, 3), (3, 0)])
_UPRIGHT_EDGES = np.array([(0, 4), (1, 5), (2, 6), (3, 7)])
EDGES = np.vstack([_BOTTOM_EDGES, _BOTTOM_EDGES + 4, _UPRIGHT_EDGES])
_YAWS = np.radians(np.arange(0, 180, 22.5))
DIRECTIONS = np.vstack([np.column_stack([np.cos(_YAWS), np.sin(_YAWS), 0 * _YAWS]), [0, 0, 1]])
LARGEST_OBJECT = 1.25  # times the examples' width and height
MOST_OBJECTS = 200  # in a view; the largest


@dataclass(frozen=True)
class NamedBox:
    name: str
    label: int  # the library's, which never changes
    confidence: float
    position: Floats  # [3] of the box's centre, in the level frame
    size: Floats  # [3] along the box's own axes
    yaw: float  # radians about z, from the level frame's x to the box's

    @property
    def pose(self) -> Floats:
        """From the box's own frame to the level frame."""
        return pose(self.position, Rotation.from_rotvec([0, 0, self.yaw]))

    def corners(self) -> Floats:
        """[8, 3]: the bottom's, then the top's. `EDGES` joins them."""
        return transform(self.pose, CORNERS * self.size)


@dataclass(frozen=True)
class Object(NamedBox):
    members: Ints  # its points, as indices into the flattened cloud


def box_around(xyz: Floats) -> tuple[Floats, Floats, float]:
    """The centre, size and yaw of the upright box with the smallest footprint, but for strays."""
    origin = xyz[0].astype(np.float64)
    x, y, z = (xyz[:: len(xyz) // BOX_POINTS + 1] - origin).T.astype(np.float32)
    cosines = np.cos(YAWS, dtype=np.float32)[:, None]
    sines = np.sin(YAWS, dtype=np.float32)[:, None]
    along = cosines * x + sines * y
    across = cosines * y - sines * x
    back, front = _reach(along)
    right, left = _reach(across)
    bottom, top = _reach(z)
    # Two faces of a car fit a box along their diagonal as tightly, but lie far from its sides.
    inset = np.minimum(_inset(along, back, front), _inset(across, right, left)).mean(1)
    best = ((front - back + inset + SIDE_NOISE) * (left - right + inset + SIDE_NOISE)).argmin()
    low = np.array([back[best], right[best], bottom], float)
    high = np.array([front[best], left[best], top], float)
    turn = Rotation.from_rotvec([0, 0, YAWS[best]])
    return origin + turn.apply((low + high) / 2), high - low, float(YAWS[best])


def _inset(values: Floats, least: Floats, greatest: Floats) -> Floats:
    """How far some of the values lie from the nearer end of their range."""
    sample = values[:, ::INSET_STRIDE]
    return abs(np.minimum(sample - least[:, None], greatest[:, None] - sample))


def _reach(values: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest along the last axis, but for strays."""
    strays = int(STRAY_SHARE * values.shape[-1])
    ordered = np.sort(values, axis=-1)
    return ordered[..., strays], ordered[..., -1 - strays]


class Size(NamedTuple):
    width: float  # metres, in the horizontal direction in which it is widest
    height: float  # metres
    area: float  # square metres of the surface in view

    @classmethod
    def usual(cls, sizes: Sequence["Size"]) -> "Size":
        width, height, area = np.percentile(sizes, USUAL_PERCENTILE, axis=0).tolist()
        return cls(max(width, SMALLEST_WIDTH), height, area)


def largest_first(instances: Ints, points: Floats) -> Ints:
    """Renumbered from 1, with 0 for all but the MOST_OBJECTS largest."""
    sizes = np.bincount(instances, points)
    sizes[0] = 0
    kept = np.argsort(-sizes, kind="stable")[: min(MOST_OBJECTS, np.count_nonzero(sizes))]
    numbers = np.zeros(len(sizes), np.uint8)
    numbers[kept] = np.arange(1, len(kept) + 1)
    return numbers[instances]
