"""sensor_msgs/PointCloud2, from rclpy or from a bag, to points with named fields and back."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_points

# PointField's datatype constants, with NumPy's names for them.
NUMPY_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}
DATATYPES = {np.dtype(name): datatype for datatype, name in NUMPY_TYPES.items()}
LIVOX_LAYOUT = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "f4")])


def decode_points(message: Any) -> Array:
    """The message's own bytes as [height, width] points, or [width] if it is unorganised."""
    height = message.height
    width = message.width
    if height * width == 0:
        return np.empty(0, [(name, "f4") for name in "xyz"])

    layout = _point_layout(message)
    data = np.frombuffer(message.data, np.uint8)
    row_bytes = width * message.point_step
    row_step = max(message.row_step, row_bytes)  # some drivers leave row_step at 0
    needed_bytes = (height - 1) * row_step + row_bytes
    if len(data) < needed_bytes:
        raise InputError(
            f"A cloud of {width} x {height} points needs {needed_bytes} bytes "
            f"but has {len(data)}. Fix its sender."
        )
    check_points(height * width)

    strides = (row_step, message.point_step)
    points: Array = np.ndarray((height, width), layout, data, strides=strides)
    return points[0] if height == 1 else points


def describe_points(points: Array, point_field: Callable[..., Any]) -> dict[str, Any]:
    """Every part of a message but its header and data. `point_field` is the PointField class."""
    assert points.dtype.fields is not None
    height, width = np.atleast_2d(points).shape
    fields = [
        point_field(name=name, offset=offset, datatype=DATATYPES[dtype], count=1)
        for name, (dtype, offset, *_) in points.dtype.fields.items()
    ]
    return {
        "height": height,
        "width": width,
        "fields": fields,
        "point_step": points.itemsize,
        "row_step": width * points.itemsize,
        "is_bigendian": False,
        "is_dense": bool(np.isfinite(points["x"]).all()),
    }


def _point_layout(message: Any) -> "np.dtype[Any]":
    fields = {
        field.name: field
        for field in message.fields
        if field.name and field.datatype in NUMPY_TYPES
    }
    if not fields:
        raise InputError("The cloud declares no fields. It needs x, y and z.")

    byte_order = ">" if message.is_bigendian else "<"
    formats = []
    for field in fields.values():
        shape = (field.count,) if field.count > 1 else ()
        formats.append((byte_order + NUMPY_TYPES[field.datatype], shape))
    try:
        return np.dtype(
            {
                "names": list(fields),
                "formats": formats,
                "offsets": [field.offset for field in fields.values()],
                "itemsize": message.point_step,
            }
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The cloud's fields do not fit its point_step of {message.point_step}. Fix its sender."
        ) from error


def decode_livox(message: Any) -> Array:
    """Livox's CustomMsg, as the [N] points that its driver's PointCloud2 would have."""
    if not hasattr(message, "point_num"):
        raise InputError("This CustomMsg is not Livox's. Choose another topic with --topic.")
    check_points(len(message.points))
    values_of = attrgetter("x", "y", "z", "reflectivity")
    return np.array([values_of(point) for point in message.points], LIVOX_LAYOUT)
