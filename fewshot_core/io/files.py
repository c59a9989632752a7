"""PLY and PCD files as points with named fields."""

import io
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields
from plyfile import PlyData, PlyElement
from pypcd4 import PointCloud

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_points

SUFFIXES = (".ply", ".pcd")
LONGEST_HEADER, MOST_NUMBERS = 1 << 16, 10_000  # bytes; in one point


def read_points(path: Path) -> Array:
    """[H, W] if the file is organised, else [N]."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is not a .ply or .pcd file. Give one of those, or a bag.")
    try:
        with path.open("rb") as file:
            start = file.read(LONGEST_HEADER)
        return _read_ply(path, start) if path.suffix.lower() == ".ply" else _read_pcd(path, start)
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except Exception as error:  # the two parsers raise errors of many kinds on a damaged file
        raise InputError(f"Cannot read {path}: {error}. Check that the file is whole.") from error


def write_points(path: Path, points: Array) -> None:
    rows = repack_fields(points.ravel())
    if path.suffix.lower() == ".ply":
        PlyData([PlyElement.describe(rows, "vertex")]).write(path)
        return
    names = rows.dtype.names or ()
    cloud = PointCloud.from_points(
        [rows[name] for name in names], names, [rows.dtype[name] for name in names]
    )
    if points.ndim == 2:
        cloud.metadata.height, cloud.metadata.width = points.shape
    cloud.save(path)


def _read_ply(path: Path, start: bytes) -> Array:
    header, ended, _ = start.partition(b"end_header")
    if not ended:
        raise ValueError("its header does not end")
    for kind, count in re.findall(rb"element\s+(\S+)\s+(\S+)", header):
        check_points(int(count) // (2 if kind == b"face" else 1), path.stat().st_size)
    return np.array(
        PlyData.read(_tidied(path) if re.search(rb"format\s+ascii", header) else path)[
            "vertex"
        ].data
    )


def _read_pcd(path: Path, start: bytes) -> Array:
    _check_pcd_sizes(start)
    cloud = (
        PointCloud.from_fileobj(_tidied(path))
        if re.search(rb"DATA\s+ascii", start)
        else PointCloud.from_path(path)
    )
    points = np.atleast_1d(cloud.pc_data)
    height = cloud.metadata.height
    width = cloud.metadata.width
    if len(points) != cloud.metadata.points:
        raise ValueError(f"it declares {cloud.metadata.points} points and holds {len(points)}")
    return points.reshape(height, width) if height > 1 and height * width == len(points) else points


def _tidied(path: Path) -> Any:
    """A text file with single spaces and no empty lines, which is all that the parsers take."""
    check_points(0, path.stat().st_size)
    with path.open("rb") as file:
        (tidy := io.BytesIO()).writelines(
            b" ".join(words) + b"\n" for words in map(bytes.split, file) if words
        )
    tidy.seek(0)
    return tidy


def _check_pcd_sizes(start: bytes) -> None:
    def numbers(key: bytes) -> list[int]:
        lines = re.findall(
            rb"(?im)^\s*%s\s+([\d \t]+)" % key, start[: data.start()] if data else b""
        )
        return [int(word) for word in lines[-1].split()] if lines else []

    if (data := re.search(rb"(?m)^\s*DATA\s+(\w+).*\n", start)) is None:
        raise ValueError("its header has no DATA line")
    count, sizes = sum(numbers(b"POINTS")), numbers(b"SIZE")
    repeats = numbers(b"COUNT") or [1] * len(sizes)
    if sum(repeats) > MOST_NUMBERS:
        raise InputError(
            f"Each point has {sum(repeats):,} numbers; the limit is {MOST_NUMBERS:,}. Drop some fields."
        )
    check_points(
        count, count * sum(size * repeat for size, repeat in zip(sizes, repeats, strict=False))
    )
    if count and data[1] == b"binary_compressed":
        check_points(count, max(struct.unpack_from("<II", start, data.end())))
