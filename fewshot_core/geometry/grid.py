"""Points grouped by the cells of a grid, and what each group has in common."""

import numpy as np
from scipy.sparse import csr_matrix

from fewshot_core.arrays import Floats, Ints

KEY_BITS = 20  # for each of a key's three axes
GRID_REACH = 2 ** (KEY_BITS - 1) - 1  # cells from the origin
GRADE_SHIFT = 57  # above a graded grid's cells, which reach no more than 2**16 along x
FEW_POINTS = 500  # up to which a plain sort is the quickest
ANCHOR_VOXELS = 1024  # a grid is counted from a multiple of this, so that any coordinates fit


def grid_keys(xyz: Floats, size: float | Floats) -> Ints:
    """One number for each cell of a grid, for [3, N] positions. Each may have its own `size`."""
    keys = np.zeros(xyz.shape[1], np.int64)
    for axis in xyz:
        keys <<= KEY_BITS
        keys += np.floor(axis / size).clip(-GRID_REACH, GRID_REACH).astype(np.int64)
    return keys


def graded_keys(xyz: Floats, sizes: Floats, grades: Floats, shift: float = 0.0) -> Ints:
    """For a grid whose cells grow with range. Each size has a whole number for its grade.

    `shift` moves the grid by that share of a cell.
    """
    in_cells = xyz / sizes + shift if shift else xyz / sizes
    return grid_keys(in_cells, 1.0) + (grades.astype(np.int64) << GRADE_SHIFT)


def count_distinct(keys: Ints) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def group_keys(keys: Ints) -> tuple[Ints, Ints]:
    """Number the distinct keys: each one's group, and one member of each group."""
    # A sensor's neighbouring points mostly share a cell, so only each run's first is sorted.
    run_starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    distinct, group = np.unique(keys[run_starts], return_inverse=True)
    member = np.empty(len(distinct), np.intp)
    member[group] = run_starts
    return np.repeat(group, np.diff(run_starts, append=len(keys))), member


def sample_of_groups(points: int, stride: int, member: Ints) -> Ints:
    """Every `stride`-th point, and the `member` of each group so that none is left empty."""
    is_sampled = np.zeros(points, bool)
    is_sampled[::stride] = True
    is_sampled[member] = True
    return np.flatnonzero(is_sampled)


def group_means(columns: Floats, group: Ints) -> Floats:
    """[groups, C] from [C, N]."""
    sums = np.stack([np.bincount(group, column) for column in columns], 1)
    return sums / np.bincount(group)[:, None]


def averaging(group: Ints, column: Ints, columns: int) -> csr_matrix:
    """The [groups, columns] matrix that averages, for each group, the columns of its members."""
    members = np.bincount(group)
    keys = group.astype(np.int64) * columns + column
    if len(members) * columns < 2**31:
        keys = keys.astype(np.int32)  # which sorts twice as fast
    keys.sort()
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    row, column = np.divmod(keys[starts], columns)
    shares = (np.diff(starts, append=len(keys)) / members[row]).astype(np.float32)
    row_starts = np.r_[0, np.bincount(row).cumsum()]
    return csr_matrix((shares, column, row_starts), (len(members), columns))


def scatter_of(columns: Floats, means: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Each group's [3, 3] covariance of position, and the standard deviation of its colour."""
    x, y, z, *colour = columns - means.T.astype(np.float32).take(group, axis=1)
    products = np.stack([x * x, x * y, x * z, y * y, y * z, z * z, np.square(colour).sum(0)])
    moments = group_means(products, group)
    covariance = moments[:, [0, 1, 2, 1, 3, 4, 2, 4, 5]].reshape(-1, 3, 3)
    return covariance, np.sqrt(moments[:, 6])


def members_of(group: Ints) -> list[Ints]:
    """For each group, the indices of its members."""
    order: Ints = np.argsort(group, kind="stable")
    return np.split(order, np.cumsum(np.bincount(group)))[:-1]


def voxels_of(points: Floats, size: float) -> tuple[Ints, Ints]:
    """Each point's voxel, and one point of each voxel."""
    block = ANCHOR_VOXELS * size
    anchor = np.round(points[0] / block) * block
    keys = grid_keys((points - anchor).T, size)
    if len(keys) > FEW_POINTS:
        return group_keys(keys)
    _, member, voxel = np.unique(keys, return_index=True, return_inverse=True)
    return voxel, member
