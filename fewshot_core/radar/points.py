"""The point TLVs of TI's firmwares, as [N, 4] points in ROS axes and their [N] intensities."""

import struct

import numpy as np

from fewshot_core.arrays import Bools, Floats
from fewshot_core.radar.headers import COUNTING_HEADER_BYTES, FIRST_FLOAT_SDK, Header

Detections = tuple[Floats, Floats]

POINTS_TLV = 1
COUNTING_POINTS_TLV = 6
SIDE_INFO_TLV = 7
LOW_POWER_POINTS_TLV = 301
SPHERICAL_POINTS_TLV = 1000
TRACKING_POINTS_TLV = 1020

SIDE_INFO_UNIT_DB = np.float32(0.1)
UNITS_BYTES = 20  # ahead of compressed points
MAX_ANGLE_RAD = np.pi / 2 + 0.01
MIN_SNR_RATIO = 1
MAX_PERSON_SPEED_MPS = 3

_TI_COLUMNS = np.array([1, 0, 2, 3])
_TI_SIGNS = np.array([1, -1, 1, 1], np.float32)
_FIXED_POINT_COLUMNS = [4, 3, 5, 1]  # of range index, Doppler index, peak, x, y, z
_TRACKING_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("velocity", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
_LOW_POWER_POINT = np.dtype([("xyzv", "<i2", 4), ("snr", "u1"), ("noise", "u1")])


def read_points(header: Header, tlvs: dict[int, bytes], velocity_step: float) -> Detections:
    """Raises ValueError or struct.error if a payload does not divide into points."""
    if header.counts_people:
        return _counting_points(header, tlvs)
    if tlvs.get(POINTS_TLV):
        if header.sdk < FIRST_FLOAT_SDK:
            return _fixed_point(tlvs[POINTS_TLV], velocity_step)
        points = from_ti_axes(_rows_of_four(tlvs[POINTS_TLV]))
        return points, _side_info(tlvs, len(points))
    if TRACKING_POINTS_TLV in tlvs:
        return _tracking_points(tlvs[TRACKING_POINTS_TLV])
    if LOW_POWER_POINTS_TLV in tlvs:
        return _low_power_points(tlvs[LOW_POWER_POINTS_TLV])
    if SPHERICAL_POINTS_TLV in tlvs:
        points = from_ti_spherical(*_rows_of_four(tlvs[SPHERICAL_POINTS_TLV]).T)
        return points, _side_info(tlvs, len(points))
    return _no_points()


def from_ti_axes(points: Floats) -> Floats:
    """TI's x is right and its y forward."""
    return points.take(_TI_COLUMNS, 1) * _TI_SIGNS


def from_ti_spherical(
    distance: Floats, azimuth: Floats, elevation: Floats, velocity: Floats
) -> Floats:
    """TI's azimuth is positive to the right."""
    ground_distance = distance * np.cos(elevation)
    x = ground_distance * np.cos(azimuth)
    y = -ground_distance * np.sin(azimuth)
    z = distance * np.sin(elevation)
    return np.array([x, y, z, velocity], np.float32).T


def _side_info(tlvs: dict[int, bytes], count: int) -> Floats:
    """Two int16 for each point: SNR and noise."""
    payload = tlvs.get(SIDE_INFO_TLV, b"")
    if len(payload) != 4 * count:
        return _unknown_intensity(count)
    return np.frombuffer(payload, "<i2")[::2] * SIDE_INFO_UNIT_DB


def _fixed_point(payload: bytes, velocity_step: float) -> Detections:
    _, fraction_bits = struct.unpack_from("<2H", payload)
    metres = 0.5**fraction_bits
    units = np.array([metres, -metres, metres, velocity_step], np.float32)
    rows = np.frombuffer(payload, "<i2", offset=4).reshape(-1, 6)
    peaks = rows[:, 2].astype(np.uint16)
    return rows.take(_FIXED_POINT_COLUMNS, 1) * units, peaks.astype(np.float32)


def _tracking_points(payload: bytes) -> Detections:
    units = struct.unpack_from("<5f", payload)
    elevation_unit, azimuth_unit, velocity_unit, range_unit, snr_unit = units
    rows = np.frombuffer(payload, _TRACKING_POINT, offset=UNITS_BYTES)
    points = from_ti_spherical(
        rows["range"] * range_unit,
        rows["azimuth"] * azimuth_unit,
        rows["elevation"] * elevation_unit,
        rows["velocity"] * velocity_unit,
    )
    return points, _decibels(rows["snr"] * snr_unit)


def _low_power_points(payload: bytes) -> Detections:
    metres, velocity_unit, snr_unit = struct.unpack_from("<3f", payload)
    units = np.array([metres, metres, metres, velocity_unit], np.float32)
    rows = np.frombuffer(payload, _LOW_POWER_POINT, offset=UNITS_BYTES)
    return from_ti_axes(rows["xyzv"] * units), rows["snr"] * np.float32(snr_unit)


def _counting_points(header: Header, tlvs: dict[int, bytes]) -> Detections:
    if COUNTING_POINTS_TLV not in tlvs:
        return _no_points()
    if header.size == COUNTING_HEADER_BYTES:
        return _tracking_points(tlvs[COUNTING_POINTS_TLV])
    return _old_counting_points(np.frombuffer(tlvs[COUNTING_POINTS_TLV], "<f4"))


def _old_counting_points(values: Floats) -> Detections:
    """Three layouts share this header and type. Only one gives plausible values."""
    if len(values) % 5 == 0:
        distance, azimuth, elevation, velocity, snr = values.reshape(-1, 5).T
        is_ahead = (distance > 0) & _is_angle(azimuth) & _is_angle(elevation)
        if (is_ahead & (snr > MIN_SNR_RATIO)).all():
            return from_ti_spherical(distance, azimuth, elevation, velocity), _decibels(snr)

    distance, azimuth, third, fourth = values.reshape(-1, 4).T
    fourth_is_snr = (fourth > MAX_PERSON_SPEED_MPS).all()
    third_is_velocity = (abs(third) > MAX_ANGLE_RAD).any()
    if fourth_is_snr or third_is_velocity:
        elevation = np.zeros_like(third)
        return from_ti_spherical(distance, azimuth, elevation, third), _decibels(fourth)
    return from_ti_spherical(distance, azimuth, third, fourth), _unknown_intensity(len(fourth))


def _is_angle(values: Floats) -> Bools:
    return abs(values) < MAX_ANGLE_RAD


def _rows_of_four(payload: bytes) -> Floats:
    return np.frombuffer(payload, "<f4").reshape(-1, 4)


def _decibels(ratio: Floats) -> Floats:
    return 10 * np.log10(np.maximum(ratio, MIN_SNR_RATIO), dtype=np.float32)


def _unknown_intensity(count: int) -> Floats:
    return np.full(count, np.nan, np.float32)


def _no_points() -> Detections:
    return np.empty((0, 4), np.float32), np.empty(0, np.float32)
