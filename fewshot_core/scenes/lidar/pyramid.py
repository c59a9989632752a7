"""A scan as cells at four scales, from centimetres to metres, each with its graph of neighbours.

The finest cells grow with their distance from the middle of the points, where the sensor is, so
their number hardly grows with its range.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.geometry.grid import grid_keys, group_keys
from fewshot_core.scenes.intensity import relative_intensity
from fewshot_core.scenes.lidar.ground import local_heights

FINEST_SIZES_M = np.array([0.1, 0.2, 0.3, 0.6], np.float32)
FINEST_SIZE_RANGES_M = np.array([4, 11, 28], np.float32)  # from which the next size holds
COARSER_SIZES_M = (0.6, 1.8, 5.4)
NEIGHBOURS = (7, 9, 12, 12)  # at each level
NEIGHBOUR_SLACK = 0.3  # of the search; a fifth faster, and 99.5% of the neighbours are the same
MOST_CELLS = (100_000, 60_000, 20_000, 6_000)  # a cloud that fills more gets larger cells
CHILDREN = 6  # that stand for a cell at the level below
MIDDLE_SAMPLES = 2000
ORIGIN_STEP_M = 54.0  # a multiple of every size, so that a steady scene keeps its grid
GRID_LIFT_M = 0.25  # keeps level ground off the borders between cells

# The columns of a level's descriptors.
SHAPE_COLUMNS = 11
INTENSITY = slice(SHAPE_COLUMNS, SHAPE_COLUMNS + 3)  # mean, spread, and whether there is any
DESCRIPTOR_WIDTH = INTENSITY.stop
NOISE_M = 0.004  # spreads below this are not told apart


@dataclass(frozen=True)
class Level:
    positions: Floats  # [M, 3] from the pyramid's origin
    descriptors: Floats  # [M, DESCRIPTOR_WIDTH]
    neighbours: Ints  # [k, M]
    of_finer: Ints  # this level's cell for each cell of the level below, or for each point
    points: Floats  # [M] how many each cell holds

    def __len__(self) -> int:
        return len(self.positions)


@dataclass(frozen=True)
class Pyramid:
    origin: Floats  # [3]
    levels: list[Level]  # the finest first
    sizes: Floats  # [M] metres, of the finest cells
    heights: Floats  # [M] metres over the local ground, of the finest cells
    has_intensity: bool

    @property
    def cells(self) -> Level:
        return self.levels[0]

    def ancestors(self, level: int) -> Ints:
        """The cell of that level in which each of the finest cells lies."""
        ancestors: Ints = np.arange(len(self.cells))
        for coarser in self.levels[1 : level + 1]:
            ancestors = coarser.of_finer[ancestors]
        return ancestors

    def network_inputs(self, with_intensity: bool = True) -> dict[str, Array]:
        inputs: dict[str, Array] = {}
        for number, level in enumerate(self.levels):
            descriptors = level.descriptors
            if not with_intensity:
                descriptors = descriptors.copy()
                descriptors[:, INTENSITY] = 0
            inputs[f"positions{number}"] = level.positions
            inputs[f"descriptors{number}"] = descriptors
            inputs[f"neighbours{number}"] = level.neighbours
            if number:
                inputs[f"parents{number}"] = level.of_finer
                inputs[f"children{number}"] = _children(level.of_finer)
        return inputs


def build_pyramid(points: Floats, middle: Floats | None = None) -> Pyramid:
    """Of [N, 3] or [N, 4] points that all have a position. A part of a scan takes its `middle`."""
    if middle is None:
        sample = points[:: len(points) // MIDDLE_SAMPLES + 1]
        middle = np.median(sample[:, :2].astype(np.float64), axis=0)
    origin = np.append(ORIGIN_STEP_M * np.round(middle / ORIGIN_STEP_M), 0.0)
    xyz = np.empty((3, len(points)), np.float32)
    np.subtract(points[:, :3].T, origin[:, None].astype(points.dtype), out=xyz)
    east, north = (middle - origin[:2]).astype(np.float32)
    squared_ranges = (xyz[0] - east) ** 2 + (xyz[1] - north) ** 2
    shell = (squared_ranges > FINEST_SIZE_RANGES_M[:, None] ** 2).sum(0, dtype=np.int8)
    intensity = relative_intensity(points)
    attempts = (_pyramid(xyz, intensity, shell, 2.0**doubled, origin) for doubled in count())
    return next(filter(None, attempts))


def _pyramid(
    xyz: Floats, intensity: Floats | None, shell: Ints, scale: float, origin: Floats
) -> Pyramid | None:
    """None if a level would have too many cells."""
    point_sizes = np.float32(scale) * FINEST_SIZES_M.take(shell)
    of_finer = _cells(xyz, point_sizes, shell)
    sums = _point_sums(xyz, intensity, of_finer)
    sizes = np.empty(sums.shape[1], np.float32)
    sizes[of_finer] = point_sizes
    heights = local_heights((sums[1:4] / sums[0]).astype(np.float32))
    sums = np.vstack([sums, sums[0] * heights, sums[0] * sizes])

    levels: list[Level] = []
    for number, most_cells in enumerate(MOST_CELLS):
        if levels:
            size = scale * COARSER_SIZES_M[number - 1]
            of_finer = _cells(levels[-1].positions.T, size)
            sums = np.stack([np.bincount(of_finer, row) for row in sums])
        if sums.shape[1] > most_cells:
            return None
        means = sums[1:] / sums[0]
        positions = np.ascontiguousarray(means[:3].T, np.float32)
        descriptors = _describe(means, sums[0], intensity is not None)
        neighbours = _neighbours(positions, NEIGHBOURS[number])
        levels.append(Level(positions, descriptors, neighbours, of_finer, sums[0]))
    return Pyramid(origin, levels, sizes, heights[0], intensity is not None)


def _cells(xyz: Floats, size: Floats | float, shell: Ints | int = 0) -> Ints:
    """Numbered by place and not by shell, as a cell's children are sampled in that order."""
    lifted = xyz + np.array([[0], [0], [GRID_LIFT_M]], np.float32)
    cell, _ = group_keys(grid_keys(lifted, size) * len(FINEST_SIZES_M) + shell)
    return cell.astype(np.int64, copy=False)


def _point_sums(xyz: Floats, intensity: Floats | None, cell: Ints) -> Floats:
    """[12, M]: the count, and the first and second moments of position and of intensity."""
    x, y, z = xyz.astype(np.float64)
    moments = [None, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z]
    if intensity is not None:
        moments += [intensity, intensity**2]
    sums = np.zeros((12, cell.max() + 1))
    for row, values in zip(sums, moments, strict=False):
        row[:] = np.bincount(cell, values)
    return sums


def _describe(means: Floats, points: Floats, has_intensity: bool) -> Floats:
    """Each about -1..1, and none changed by a turn about z."""
    x, y, z = means[:3]
    covariance = means[3:9] - [x * x, y * y, z * z, x * y, x * z, y * z]
    covariance[:3] += NOISE_M**2
    xx, yy, zz, xy, xz, yz = covariance
    upright_minor = xx * yy - xy**2
    minors = upright_minor + xx * zz - xz**2 + yy * zz - yz**2
    determinant = zz * upright_minor - xx * yz**2 - yy * xz**2 + 2 * xy * xz * yz
    variances = [zz, xx + yy, upright_minor / (xx + yy), determinant / minors]
    spreads = np.log(np.array(variances, np.float32).clip(NOISE_M**2 / 4) / 0.03**2) / 4

    intensity, squared_intensity, over_ground, over_foot, under_top, size = means[9:]
    descriptors = np.zeros((DESCRIPTOR_WIDTH, len(x)), np.float32)
    descriptors[:4] = spreads
    descriptors[4] = 2 * upright_minor / minors - 1  # 1 where the normal is vertical
    descriptors[5:8] = np.log(np.array([over_ground, over_foot, under_top], np.float32) + 0.1) / 2
    descriptors[8] = np.tanh(z / 2)
    descriptors[9] = np.log(size / 0.2)
    descriptors[10] = np.log(points.astype(np.float32)) / 3 - 1
    if has_intensity:
        spread = np.sqrt((squared_intensity - intensity**2).clip(0))
        descriptors[INTENSITY] = [6 * (intensity - 0.5), 10 * spread, np.ones(len(x))]
    return np.ascontiguousarray(descriptors.T)


def _neighbours(positions: Floats, k: int) -> Ints:
    """[k, M], without the cell itself, unless there are too few others."""
    tree = KDTree(positions, leafsize=16, balanced_tree=False, compact_nodes=False)
    _, nearest = tree.query(positions, k + 1, eps=NEIGHBOUR_SLACK)
    others = nearest[:, 1:]
    return np.ascontiguousarray(np.where(others < len(positions), others, nearest[:, :1]).T)


def _children(parents: Ints) -> Ints:
    """[CHILDREN, M]: an even sample of each parent's cells, with repeats where it has few."""
    counts = np.bincount(parents)
    picks = (2 * np.arange(CHILDREN)[:, None] + 1) * counts // (2 * CHILDREN)
    return np.argsort(parents, kind="stable")[np.cumsum(counts) - counts + picks]
