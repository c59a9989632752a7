"""Between radar points and the point clouds that ROS drivers publish."""

from typing import Any

import numpy as np

from fewshot_core.arrays import Array, Floats
from fewshot_core.errors import InputError
from fewshot_core.io.fields import XYZ, field, required, velocity_fields, with_fields
from fewshot_core.radar.points import from_ti_spherical

INTENSITY_FIELDS = ("intensity", "snr", "snr_db", "power", "amplitude", "rcs")


def radar_points_of(points: Array, velocity_field: str = "") -> Floats:
    """[N, 4]: x, y, z, velocity. Without a name, the field that is called like a velocity."""
    if not points.size:
        return np.empty((0, 4))
    columns = [required(points, name) for name in XYZ]
    columns.append(required(points, velocity_field or _velocity_field(points)))
    with np.errstate(invalid="ignore"):
        return np.stack([column.ravel() for column in columns], 1).astype(np.float64)


def intensity_of(points: Array) -> Floats:
    """[N], NaN if there is no such field."""
    intensity = field(points, *INTENSITY_FIELDS)
    if intensity is None or intensity.shape != points.shape:
        return np.full(points.size, np.nan)
    return intensity.ravel()


def radar_fields(points: Floats, intensity: Floats) -> Array:
    """An unknown intensity becomes 0, as many readers drop a point that has a NaN in any field."""
    x, y, z, velocity = points.astype(np.float32).T
    known_intensity = np.nan_to_num(intensity.astype(np.float32))
    return with_fields(x=x, y=y, z=z, velocity=velocity, intensity=known_intensity)


def points_of_scan(scan: Any) -> tuple[Floats, Floats]:
    """The [N, 4] points and [N] intensities of a radar_msgs/RadarScan."""
    rows = [
        (one.range, one.azimuth, one.elevation, one.doppler_velocity, one.amplitude)
        for one in scan.returns
    ]
    distance, azimuth, elevation, velocity, amplitude = np.array(rows).reshape(-1, 5).T
    with np.errstate(invalid="ignore"):
        return from_ti_spherical(distance, -azimuth, elevation, velocity), amplitude


def _velocity_field(points: Array) -> str:
    names = points.dtype.names or ()
    candidates = velocity_fields(names)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        problem = f"The fields {' and '.join(candidates)} may each be the radial velocity."
    else:
        problem = f"The points need a field 'velocity'. Their fields are: {', '.join(names)}."
    raise InputError(
        f"{problem} Name the one that holds it, in m/s: with --columns velocity=NAME, or the"
        " node's parameter velocity_field."
    )
