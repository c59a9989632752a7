"""A cloud as voxels, whose size follows the scene: fine on a table top, coarse in a hall."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Floats, Ints

SIZES = 0.02 * 2 ** (np.arange(13) / 4)  # a ladder up to 16 cm, so that a steady scene keeps its grid
WANTED_VOXELS = 2048
FEWEST_POINTS_PER_VOXEL = 3
SAMPLED_POINTS = 65_536  # enough to describe the wanted voxels
CELLS_PER_EDGE = 3  # labels return to the points through cells this much finer than voxels
GRID_REACH = 2**20 - 1  # three axes of 21 bits make one key

# The columns of `Voxels.descriptors`.
POSITION, NORMAL, COLOUR, TEXTURE, HAS_COLOUR, SIZE = slice(0, 3), slice(3, 12), slice(12, 15), 15, 16, 17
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

    def mean(self, values: Floats) -> Floats:
        """Average [N] values of the points within each voxel."""
        return np.bincount(self.of_point, values, len(self)) / np.bincount(self.of_point)

    def to_cells(self, values: Floats) -> Floats:
        """Interpolate [V, K] values at the cells, favouring voxels of the cell's own colour."""
        distance, nearest = KDTree(self.positions).query(self.cells[:, :3], k=range(1, min(4, len(self)) + 1))
        contrast = np.square(self.descriptors[nearest, COLOUR] - self.cells[:, None, 3:]).sum(-1)
        closeness = -2 * np.square(distance / self.size) - 25 * contrast
        weights = np.exp(closeness - closeness.max(1, keepdims=True))
        return np.einsum("cn,cnk->ck", (weights / weights.sum(1, keepdims=True)).astype(np.float32), values[nearest])


def voxelise(points: Floats) -> Voxels:
    """Describe finite points, [N, 3] or [N, 6] with colour, by the voxels that they fill."""
    sample = points[:: len(points) // SAMPLED_POINTS + 1, :3]
    origin = _origin(sample)
    size = _size_for(sample - origin)
    columns = np.zeros((6, len(points)), np.float32)
    columns[:3] = (points[:, :3] - origin).T
    columns[3 : points.shape[1]] = points[:, 3:].T

    grid = _grid(columns[:3], size / CELLS_PER_EDGE)
    cell_of_point, member = _group(grid)
    of_point = _group(grid[:, member] // CELLS_PER_EDGE)[0][cell_of_point]
    descriptors = _describe(columns, of_point, size, coloured=points.shape[1] == 6)
    return Voxels(size, origin, descriptors, of_point, cell_of_point, _means(columns, cell_of_point).astype(np.float32))


def colourless(descriptors: Floats) -> Floats:
    changed = descriptors.copy()
    changed[:, COLOUR], changed[:, [TEXTURE, HAS_COLOUR]] = 0, 0
    return changed


def _origin(xyz: Floats) -> Floats:
    """A round spot on the floor near the cloud, as float32 cannot hold map coordinates."""
    return np.append(np.round(np.median(xyz[:, :2].astype(np.float64), axis=0), -2), 0.0)


def _size_for(xyz: Floats) -> float:
    most = min(WANTED_VOXELS, len(xyz) / FEWEST_POINTS_PER_VOXEL)

    def fits(size: float) -> bool:
        return bool(np.count_nonzero(np.diff(np.sort(_keys(_grid(xyz.T, size))))) < most)

    return float(SIZES[bisect_left(SIZES[:-1].tolist(), True, key=fits)])


def _grid(xyz: Floats, size: float) -> Ints:
    return np.floor(xyz / size).clip(-GRID_REACH, GRID_REACH).astype(np.int64)


def _keys(grid: Ints) -> Ints:
    return (grid[0] << 42) + (grid[1] << 21) + grid[2]


def _group(grid: Ints) -> tuple[Ints, Ints]:
    """Number the distinct columns of [3, N] grid coordinates: each one's group, and one member of each group."""
    keys, group = np.unique(_keys(grid), return_inverse=True)
    member = np.empty(len(keys), np.intp)
    member[group] = np.arange(len(group))
    return group, member


def _means(columns: Floats, group: Ints) -> Floats:
    return np.stack([np.bincount(group, column) for column in columns], 1) / np.bincount(group)[:, None]


def _describe(columns: Floats, voxel: Ints, size: float, coloured: bool) -> Floats:
    means = _means(columns, voxel)
    x, y, z, *colour = columns - means.T.astype(np.float32)[:, voxel]
    moments = _means(np.stack([x * x, x * y, x * z, y * y, y * z, z * z, np.square(colour).sum(0)]), voxel)
    scatter = moments[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3) / size**2

    descriptors = np.empty((len(means), DESCRIPTOR_WIDTH), np.float32)
    descriptors[:, POSITION], descriptors[:, COLOUR] = means[:, :3], means[:, 3:]
    descriptors[:, NORMAL] = _normal_tensor(scatter).reshape(-1, 9)
    descriptors[:, TEXTURE] = np.sqrt(moments[:, 6])
    descriptors[:, HAS_COLOUR], descriptors[:, SIZE] = coloured, size
    return descriptors


def _normal_tensor(scatter: Floats) -> Floats:
    """The outer product of a flat patch's normal, which has no sign to guess; a third of I for a lone point."""
    padded = scatter + 1e-3 * np.eye(3)
    adjugate = np.cross(padded[:, [1, 2, 0]], padded[:, [2, 0, 1]])
    return adjugate / np.trace(adjugate, axis1=1, axis2=2)[:, None, None]
