"""Rigid poses as 4 x 4 matrices."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from fewshot_core.arrays import Floats, as_columns

# From a camera's optical frame (x right, y down, z forward) to its body (x forward, y left, z up).
OPTICAL_TO_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def pose(translation: Sequence[float] | Floats, rotation: Rotation) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), translation
    return matrix


def transform(matrix: Floats, points: Floats) -> Floats:
    """Move [..., 3 or more] points; the columns after x, y and z are kept."""
    columns = as_columns(points)
    moved, matrix = np.empty(columns.shape, points.dtype), matrix.astype(points.dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        np.matmul(matrix[:3, :3], columns[:3], out=moved[:3])
        moved[:3] += matrix[:3, 3:]
    moved[3:] = columns[3:]
    return moved.T.reshape(points.shape)
