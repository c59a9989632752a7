"""The point TLVs of TI's firmwares, as [N, 4] points in ROS axes and their [N] intensities."""

import struct

import numpy as np

from fewshot_core.arrays import Floats
from fewshot_core.radar.headers import Header

Detections = tuple[Floats, Floats]
POINTS, COUNTED_POINTS, SIDE_INFO, LOW_POWER_POINTS, SPHERICAL_POINTS, TRACKED_POINTS = (
    1,
    6,
    7,
    301,
    1000,
    1020,
)

_TI_COLUMNS, _TI_SIGNS = np.array([1, 0, 2, 3]), np.array([1, -1, 1, 1], np.float32)
_TRACKED = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("velocity", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
_LOW_POWER = np.dtype([("xyzv", "<i2", 4), ("snr", "u1"), ("noise", "u1")])
_QUARTER_TURN = np.pi / 2 + 0.01


def read_points(header: Header, tlvs: dict[int, bytes], velocity_step: float) -> Detections:
    """Raises ValueError or struct.error if a payload does not divide into points."""
    if header.counts_people:
        if COUNTED_POINTS in tlvs:
            return (_tracked if header.size == 48 else _counted)(tlvs[COUNTED_POINTS])
    elif tlvs.get(POINTS):
        if header.sdk < 3:
            return _fixed_point(tlvs[POINTS], velocity_step)
        points = from_ti_axes(np.frombuffer(tlvs[POINTS], "<f4").reshape(-1, 4))
        return points, _side_info(tlvs.get(SIDE_INFO, b""), len(points))
    elif TRACKED_POINTS in tlvs:
        return _tracked(tlvs[TRACKED_POINTS])
    elif LOW_POWER_POINTS in tlvs:
        return _low_power(tlvs[LOW_POWER_POINTS])
    elif SPHERICAL_POINTS in tlvs:
        points = _from_spherical(*np.frombuffer(tlvs[SPHERICAL_POINTS], "<f4").reshape(-1, 4).T)
        return points, _side_info(tlvs.get(SIDE_INFO, b""), len(points))
    return np.empty((0, 4), np.float32), np.empty(0, np.float32)


def from_ti_axes(points: Floats) -> Floats:
    """TI's x is right and its y forward."""
    return points.take(_TI_COLUMNS, 1) * _TI_SIGNS


def _side_info(payload: bytes, count: int) -> Floats:
    if len(payload) != 4 * count:
        return np.full(count, np.nan, np.float32)
    return np.frombuffer(payload, "<i2")[::2] * np.float32(0.1)


def _fixed_point(payload: bytes, velocity_step: float) -> Detections:
    _, fraction_bits = struct.unpack_from("<2H", payload)
    rows, metres = np.frombuffer(payload, "<i2", offset=4).reshape(-1, 6), 0.5**fraction_bits
    points = rows.take([4, 3, 5, 1], 1) * np.array(
        [metres, -metres, metres, velocity_step], np.float32
    )
    return points, rows[:, 2].astype(np.uint16).astype(np.float32)


def _tracked(payload: bytes) -> Detections:
    elevation, azimuth, velocity, distance, snr = struct.unpack_from("<5f", payload)
    rows = np.frombuffer(payload, _TRACKED, offset=20)
    spherical = rows["range"] * distance, rows["azimuth"] * azimuth, rows["elevation"] * elevation
    return _from_spherical(*spherical, rows["velocity"] * velocity), _decibels(rows["snr"] * snr)


def _low_power(payload: bytes) -> Detections:
    metres, velocity, snr = struct.unpack_from("<3f", payload)
    rows = np.frombuffer(payload, _LOW_POWER, offset=20)
    units = np.array([metres, metres, metres, velocity], np.float32)
    return from_ti_axes(rows["xyzv"] * units), rows["snr"] * np.float32(snr)


def _counted(payload: bytes) -> Detections:
    """Three layouts share this header and type; only one of them reads as ranges, angles and strengths."""
    values = np.frombuffer(payload, "<f4")
    if len(values) % 5 == 0:
        distance, azimuth, elevation, velocity, snr = values.reshape(-1, 5).T
        if (
            (distance > 0)
            & (abs(azimuth) < _QUARTER_TURN)
            & (abs(elevation) < _QUARTER_TURN)
            & (snr > 1)
        ).all():
            return _from_spherical(distance, azimuth, elevation, velocity), _decibels(snr)
    distance, azimuth, third, fourth = values.reshape(-1, 4).T
    if (fourth > 3).all() or (
        abs(third) > _QUARTER_TURN
    ).any():  # too strong for velocities, or too wide for angles
        return _from_spherical(distance, azimuth, np.zeros_like(third), third), _decibels(fourth)
    return _from_spherical(distance, azimuth, third, fourth), np.full(
        len(fourth), np.nan, np.float32
    )


def _from_spherical(
    distance: Floats, azimuth: Floats, elevation: Floats, velocity: Floats
) -> Floats:
    ground = distance * np.cos(elevation)
    columns = [
        ground * np.cos(azimuth),
        -ground * np.sin(azimuth),
        distance * np.sin(elevation),
        velocity,
    ]
    return np.array(columns, np.float32).T


def _decibels(ratio: Floats) -> Floats:
    return 10 * np.log10(np.maximum(ratio, 1), dtype=np.float32)
