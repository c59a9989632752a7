"""Livox's CustomMsg, which its driver publishes in place of a PointCloud2."""

from operator import attrgetter
from typing import Any

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_points

LAYOUT = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "f4")])


def decode_livox(message: Any) -> Array:
    """[N] points with the fields that the driver's PointCloud2 would have."""
    if not hasattr(message, "point_num"):
        raise InputError("This CustomMsg is not Livox's. Choose another topic with --topic.")
    check_points(len(message.points))
    values_of = attrgetter("x", "y", "z", "reflectivity")
    return np.array([values_of(point) for point in message.points], LAYOUT)
