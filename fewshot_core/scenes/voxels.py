"""A cloud as voxels, whose size follows the scene: fine on a table top, coarse in a hall."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.errors import InputError

SIZES = 0.02 * 2 ** (
    np.arange(13) / 4
)  # a ladder up to 16 cm, so that a steady scene keeps its grid
WANTED_VOXELS = 2048
FEWEST_POINTS_PER_VOXEL = 3
MOST_VOXELS = 400_000  # of the largest size they cover 10,000 square metres
SAMPLED_POINTS = 65_536  # enough to describe the wanted voxels
CELLS_PER_EDGE = 3  # labels return to the points through cells this much finer than voxels
GRID_REACH = 2**20 - 1  # three axes of 21 bits make one key

# The columns of `Voxels.descriptors`.
POSITION, NORMAL, COLOUR, TEXTURE, HAS_COLOUR, SIZE = (
    slice(0, 3),
    slice(3, 12),
    slice(12, 15),
    15,
    16,
    17,
)
DESCRIPTOR_WIDTH = 18


@dataclass(frozen=True)
class Voxels:
    size: float
    origin: Floats  # [3] from which positions are measured
    descriptors: Floats  # [V, DESCRIPTOR_WIDTH]
    of_point: Ints  # [N] each point's voxel
    cell_of_point: Ints  # [N]
    cells: Floats  # [C, 6] mean position and colour

    def __len__(self) -> int:
        return len(self.descriptors)

    @property
    def positions(self) -> Floats:
        return self.descriptors[:, POSITION]

    def mean(self, values: Array) -> Floats:
        """Average [N] values of the points within each voxel."""
        return np.bincount(self.of_point, values, len(self)) / np.bincount(self.of_point)

    def to_cells(self, values: Floats) -> Floats:
        """Interpolate [V, K] values at the cells, favouring voxels of the cell's own colour."""
        distance, nearest = KDTree(self.positions).query(
            self.cells[:, :3], k=range(1, min(4, len(self)) + 1)
        )
        contrast = np.square(self.descriptors[nearest, COLOUR] - self.cells[:, None, 3:]).sum(-1)
        closeness = -2 * np.square(distance / self.size) - 25 * contrast
        weights = np.exp(closeness - closeness.max(1, keepdims=True))
        return np.einsum(
            "cn,cnk->ck",
            (weights / weights.sum(1, keepdims=True)).astype(np.float32),
            values[nearest],
        )


def voxelise(points: Floats, size: float | None = None) -> Voxels:
    """Describe finite points, [N, 3] or [N, 6] with colour, by the voxels that they fill."""
    stride = len(points) // SAMPLED_POINTS + 1
    sample = points[::stride, :3]
    origin = _origin(sample)
    size = size or _size_for(sample - origin)
    xyz = np.empty((3, len(points)), np.float32)
    np.subtract(points[:, :3].T, origin[:, None].astype(points.dtype), out=xyz)
    cell_of_point, member = group_keys(grid_keys(xyz, size / CELLS_PER_EDGE))
    of_point = group_keys(grid_keys(xyz[:, member], size / CELLS_PER_EDGE, CELLS_PER_EDGE))[0][
        cell_of_point
    ]
    if of_point.max() >= MOST_VOXELS:
        raise InputError(
            f"The cloud fills {of_point.max() + 1:,} voxels; the limit is {MOST_VOXELS:,}, or 10,000 square metres of"
            " surface. Cut it or set max_range, and check that it is in metres."
        )

    described = np.zeros(len(points), bool)
    described[::stride] = described[member] = True  # and so no cell is left without a point
    columns = np.zeros((6, np.count_nonzero(described)), np.float32)
    columns[:3] = np.compress(described, xyz, axis=1)
    columns[3 : points.shape[1]] = np.nan_to_num(points[described, 3:].T.copy()).clip(0, 1)
    descriptors = _describe(columns, of_point[described], size, coloured=points.shape[1] == 6)
    cells = group_means(columns, cell_of_point[described]).astype(np.float32)
    return Voxels(size, origin, descriptors, of_point, cell_of_point, cells)


def colourless(descriptors: Floats) -> Floats:
    changed = descriptors.copy()
    changed[:, COLOUR], changed[:, [TEXTURE, HAS_COLOUR]] = 0, 0
    return changed


def _origin(xyz: Floats) -> Floats:
    """A round spot on the floor near the cloud, as float32 cannot hold map coordinates."""
    return np.append(np.round(np.median(xyz[::16, :2].astype(np.float64), axis=0), -2), 0.0)


def _size_for(xyz: Floats) -> float:
    most = min(WANTED_VOXELS, len(xyz) / FEWEST_POINTS_PER_VOXEL)

    columns = np.ascontiguousarray(xyz.T)

    def fits(size: float) -> bool:
        return bool(np.count_nonzero(np.diff(np.sort(grid_keys(columns, size)))) < most)

    return float(SIZES[bisect_left(SIZES[:-1].tolist(), True, key=fits)])


def grid_keys(xyz: Floats, size: float, merged: int = 1) -> Ints:
    """One number for each place on a grid of `size`, taken `merged` by `merged` by `merged`."""
    keys = np.zeros(xyz.shape[1], np.int64)
    for axis in xyz:
        steps = np.floor(axis / size).clip(-GRID_REACH, GRID_REACH).astype(np.int64)
        keys <<= 21
        keys += steps if merged == 1 else steps // merged
    return keys


def group_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct keys: each one's group, and one member of each group."""
    starts = np.flatnonzero(
        np.r_[True, keys[1:] != keys[:-1]]
    )  # a sensor's neighbouring points mostly share a cell
    distinct, group = np.unique(keys[starts], return_inverse=True)
    member = np.empty(len(distinct), np.intp)
    member[group] = starts
    return np.repeat(group, np.diff(starts, append=len(keys))), member


def group_means(columns: Floats, group: Ints) -> Floats:
    return (
        np.stack([np.bincount(group, column) for column in columns], 1)
        / np.bincount(group)[:, None]
    )


def scatter_of(columns: Floats, means: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Each group's [3, 3] covariance of position, and the spread of its colour."""
    x, y, z, *colour = columns - means.T.astype(np.float32)[:, group]
    moments = group_means(
        np.stack([x * x, x * y, x * z, y * y, y * z, z * z, np.square(colour).sum(0)]), group
    )
    return moments[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3), np.sqrt(moments[:, 6])


def _describe(columns: Floats, voxel: Ints, size: float, coloured: bool) -> Floats:
    means = group_means(columns, voxel)
    scatter, texture = scatter_of(columns, means, voxel)

    descriptors = np.empty((len(means), DESCRIPTOR_WIDTH), np.float32)
    descriptors[:, POSITION], descriptors[:, COLOUR] = means[:, :3], means[:, 3:]
    descriptors[:, NORMAL] = _normal_tensor(scatter / size**2).reshape(-1, 9)
    descriptors[:, TEXTURE] = texture
    descriptors[:, HAS_COLOUR], descriptors[:, SIZE] = coloured, size
    return descriptors


def _normal_tensor(scatter: Floats) -> Floats:
    """The outer product of a flat patch's normal, which has no sign to guess; a third of I for a lone point."""
    padded = scatter + 1e-3 * np.eye(3)
    adjugate = np.cross(padded[:, [1, 2, 0]], padded[:, [2, 0, 1]])
    return adjugate / np.trace(adjugate, axis1=1, axis2=2)[:, None, None]
