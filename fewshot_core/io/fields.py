"""Between points with named fields, as messages and files hold them, and the plain arrays of the recognisers."""

import numpy as np

from fewshot_core.arrays import Array, Floats, Ints
from fewshot_core.errors import InputError

XYZ = ("x", "y", "z")
CHANNELS = [
    ("red", "green", "blue"),
    ("r", "g", "b"),
    ("diffuse_red", "diffuse_green", "diffuse_blue"),
]
VELOCITY_NAMES = ("velocity", "doppler", "radial_velocity", "radial_speed", "v")
LABEL_NAMES = ("label", "scalar_label", "class", "classification")


def field(points: Array, *names: str) -> Array | None:
    """The first of these fields that the points have, in any letter case."""
    known = {name.lower(): name for name in points.dtype.names or ()}
    return next((points[known[name]] for name in names if name in known), None)


def required(points: Array, *names: str) -> Array:
    if (values := field(points, *names)) is None or values.shape != points.shape:
        has = ", ".join(points.dtype.names or ()) or "none"
        raise InputError(
            f"The points need a field {names[0]!r} of one number each. Their fields are: {has}."
        )
    return values


def cloud_of(points: Array) -> Floats:
    """[..., 3] positions, or [..., 6] with colours in 0..1. Missing returns at (0, 0, 0) become NaN."""
    positions, (channels, full) = [required(points, name) for name in XYZ], _colours(points)
    columns = np.empty((3 + len(channels), *points.shape), np.result_type(np.float32, *positions))
    with np.errstate(invalid="ignore"):
        for column, values in zip(columns, positions + channels, strict=True):
            column[...] = values
        columns[3:] /= full
    np.copyto(columns[:3], np.nan, where=(columns[0] == 0) & (columns[1] == 0) & (columns[2] == 0))
    return np.moveaxis(columns, 0, -1)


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


def cloud_fields(cloud: Floats, **more: Array) -> Array:
    """The reverse of `cloud_of`."""
    colours = {"rgb": packed_rgb(cloud[..., 3:] * 255 + 0.5)} if cloud.shape[-1] == 6 else {}
    return with_fields(x=cloud[..., 0], y=cloud[..., 1], z=cloud[..., 2], **colours, **more)


def radar_fields(points: Floats, intensity: Floats) -> Array:
    columns = dict(zip((*XYZ, "velocity"), points.astype(np.float32).T, strict=True))
    return with_fields(**columns, intensity=intensity.astype(np.float32))


def packed_rgb(colours: Array) -> Floats:
    """[..., 3] values in 0..255 as the float32 that PCL and rviz2 read as a colour."""
    bits = np.zeros(colours.shape[:-1], np.int32)
    with np.errstate(invalid="ignore"):
        for channel in np.moveaxis(colours, -1, 0):
            bits <<= 8
            bits |= channel.astype(np.uint8)
    return bits.view(np.float32)


def _colours(points: Array) -> tuple[list[Array], int]:
    """Red, green and blue, if there are any, and the value of full brightness."""
    packed = field(points, "rgb", "rgba")
    if packed is not None and packed.dtype.itemsize == 4 and packed.shape == points.shape:
        bits = packed.view(f"{packed.dtype.byteorder}u4").astype(np.uint32)
        return [(bits >> shift).astype(np.uint8) for shift in (16, 8, 0)], 255
    for names in CHANNELS:
        if all(field(points, name) is not None for name in names):
            channels = [required(points, name) for name in names]
            brightest = max(np.fmax.reduce(channel, axis=None, initial=0) for channel in channels)
            fractions = channels[0].dtype.kind == "f" and brightest <= 1
            return channels, 1 if fractions else 255 if brightest <= 255 else 65_535
    return [], 1
