"""Between points with named fields, as messages and files hold them, and the plain arrays of the recognisers."""

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.errors import InputError

XYZ = ("x", "y", "z")
CHANNELS = [("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue")]
VELOCITY_NAMES = ("velocity", "doppler", "radial_velocity", "radial_speed", "v")
LABEL_NAMES = ("label", "scalar_label", "class", "classification")


def field(points: Array, *names: str) -> Array | None:
    """The first of these fields that the points have, in any letter case."""
    known = {name.lower(): name for name in points.dtype.names or ()}
    return next((points[known[name]] for name in names if name in known), None)


def required(points: Array, *names: str) -> Array:
    if (values := field(points, *names)) is None or values.shape != points.shape:
        has = ", ".join(points.dtype.names or ()) or "none"
        raise InputError(f"The points need a field {names[0]!r} of one number each. Their fields are: {has}.")
    return values


def cloud_of(points: Array) -> Floats:
    """[..., 3] positions, or [..., 6] with colours in 0..1. Missing returns at (0, 0, 0) become NaN."""
    columns = [required(points, name) for name in XYZ] + _colours(points)
    cloud = np.empty((*points.shape, len(columns)), np.result_type(np.float32, *columns[:3]))
    with np.errstate(invalid="ignore"):
        for index, column in enumerate(columns):
            cloud[..., index] = column
    cloud[(cloud[..., 0] == 0) & (cloud[..., 1] == 0) & (cloud[..., 2] == 0), :3] = np.nan
    return cloud


def radar_points_of(points: Array) -> Floats:
    """[N, 4]: x, y, z, velocity."""
    if not points.size:
        return np.empty((0, 4))
    columns = [*(required(points, name) for name in XYZ), required(points, *VELOCITY_NAMES)]
    with np.errstate(invalid="ignore"):
        return np.stack([column.ravel() for column in columns], 1).astype(np.float64)


def labels_of(points: Array) -> Ints:
    return np.nan_to_num(required(points, *LABEL_NAMES)).astype(np.int64)


def with_fields(**columns: Array) -> Array:
    """Equally shaped columns as points, each field aligned as C would."""
    layout = np.dtype([(name, column.dtype) for name, column in columns.items()], align=True)
    points = np.zeros(next(iter(columns.values())).shape, layout)
    for name, column in columns.items():
        points[name] = column
    return points


def radar_fields(points: Floats, intensity: Floats) -> Array:
    columns = dict(zip((*XYZ, "velocity"), points.astype(np.float32).T, strict=True))
    return with_fields(**columns, intensity=intensity.astype(np.float32))


def packed_rgb(colours: Array) -> Floats:
    """[..., 3] bytes as the float32 that PCL and rviz2 read as a colour."""
    red, green, blue = np.moveaxis(colours.astype(np.uint32), -1, 0)
    return np.asarray(red << 16 | green << 8 | blue).view(np.float32)


def _colours(points: Array) -> list[Floats]:
    packed = field(points, "rgb", "rgba")
    if packed is not None and packed.dtype.itemsize == 4 and packed.shape == points.shape:
        bits = packed.view(f"{packed.dtype.byteorder}u4")
        return [(bits >> shift & 255).astype(np.float32) / 255 for shift in (16, 8, 0)]
    for names in CHANNELS:
        if all(field(points, name) is not None for name in names):
            channels = [required(points, name) for name in names]
            brightest = max(np.fmax.reduce(channel, axis=None, initial=0) for channel in channels)
            full = 1 if channels[0].dtype.kind == "f" and brightest <= 1 else 255 if brightest <= 255 else 65_535
            return [channel / np.float32(full) for channel in channels]
    return []
