"""PLY and PCD files as points with named fields."""

from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields
from plyfile import PlyData, PlyElement
from pypcd4 import PointCloud

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError


def read_points(path: Path) -> Array:
    """[H, W] if the file is organised, else [N]."""
    if (reader := {".ply": _read_ply, ".pcd": _read_pcd}.get(path.suffix.lower())) is None:
        raise InputError(f"{path} is not a .ply or .pcd file. Give one of those, or a bag.")
    try:
        return reader(path)
    except Exception as error:  # the two parsers raise errors of many kinds on a damaged file
        raise InputError(f"Cannot read {path}: {error}. Check that the file is whole.") from error


def write_ply(path: Path, points: Array) -> None:
    PlyData([PlyElement.describe(repack_fields(points.ravel()), "vertex")]).write(path)


def _read_ply(path: Path) -> Array:
    return np.array(PlyData.read(path)["vertex"].data)


def _read_pcd(path: Path) -> Array:
    cloud = PointCloud.from_path(path)
    points, height, width = np.atleast_1d(cloud.pc_data), cloud.metadata.height, cloud.metadata.width
    if len(points) != cloud.metadata.points:
        raise ValueError(f"it declares {cloud.metadata.points} points and holds {len(points)}")
    return points.reshape(height, width) if height > 1 and height * width == len(points) else points
