"""sensor_msgs/PointCloud2 to points with named fields and back. It takes rclpy's messages and a bag's alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fewshot_core.arrays import Array
from fewshot_core.errors import InputError
from fewshot_core.io.limits import check_points

TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], 1))
CODES = {np.dtype(name): code for code, name in TYPES.items()}


def decode_points(message: Any) -> Array:
    """A view of the message's bytes: [height, width], or [width] if it is unorganised."""
    height, width, point_step = message.height, message.width, message.point_step
    if not height * width:
        return np.empty(0, [(name, "f4") for name in "xyz"])
    layout, data = _layout(message), np.frombuffer(message.data, np.uint8)
    row_step = max(message.row_step, width * point_step)  # some drivers leave row_step at 0
    if len(data) < (needed := (height - 1) * row_step + width * point_step):
        raise InputError(
            f"A cloud of {width} x {height} points needs {needed} bytes but has {len(data)}. Fix its sender."
        )
    check_points(height * width)
    points: Array = np.ndarray((height, width), layout, data, strides=(row_step, point_step))
    return points[0] if height == 1 else points


def describe_points(points: Array, point_field: Callable[..., Any]) -> dict[str, Any]:
    """Every part of a message but its header and data. `point_field` is the PointField class."""
    assert points.dtype.fields is not None
    height, width = points.shape if points.ndim == 2 else (1, len(points))
    fields = [
        point_field(name=name, offset=offset, datatype=CODES[kind], count=1)
        for name, (kind, offset, *_) in points.dtype.fields.items()
    ]
    sizes = {
        "height": height,
        "width": width,
        "point_step": points.itemsize,
        "row_step": width * points.itemsize,
    }
    return sizes | {
        "fields": fields,
        "is_bigendian": False,
        "is_dense": bool(np.isfinite(points["x"]).all()),
    }


def _layout(message: Any) -> "np.dtype[Any]":
    order = ">" if message.is_bigendian else "<"
    fields = {one.name: one for one in message.fields if one.name and one.datatype in TYPES}
    if not fields:
        raise InputError("The cloud declares no fields. It needs x, y and z.")
    try:
        formats = [
            (order + TYPES[one.datatype], (one.count,) if one.count > 1 else ())
            for one in fields.values()
        ]
        offsets = [one.offset for one in fields.values()]
        return np.dtype(
            {
                "names": list(fields),
                "formats": formats,
                "offsets": offsets,
                "itemsize": message.point_step,
            }
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The cloud's fields do not fit its point_step of {message.point_step}. Fix its sender."
        ) from error
