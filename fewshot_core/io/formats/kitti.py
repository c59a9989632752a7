"""KITTI's scans: float32 x, y, z and reflectance, with no header."""

from pathlib import Path

import numpy as np

from fewshot_core.errors import InputError
from fewshot_core.io.formats import CloudFile
from fewshot_core.io.limits import check_points

KITTI_FIELDS = ("x", "y", "z", "intensity")
NUSCENES_FIELDS = (*KITTI_FIELDS, "ring")
NUSCENES_ENDING = ".pcd.bin"


def read_kitti(path: Path) -> CloudFile:
    names = NUSCENES_FIELDS if path.name.lower().endswith(NUSCENES_ENDING) else KITTI_FIELDS
    layout = np.dtype([(name, "<f4") for name in names])
    count, spare_bytes = divmod(path.stat().st_size, layout.itemsize)
    check_points(count)
    points = np.fromfile(path, layout)

    # With another number of fields, coordinates slip into this one, and half of those are negative.
    is_misaligned = (points["intensity"] < 0).any()
    if spare_bytes or is_misaligned:
        raise InputError(
            f"A .bin file must hold float32 {', '.join(names)} and nothing else, as KITTI's do. "
            "Convert any other to PCD or PLY."
        )
    return CloudFile(points)
